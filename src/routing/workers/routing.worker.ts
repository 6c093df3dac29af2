import { systemClock, unlessAborted } from "../../core/clock.ts";
import { messageOf } from "../../core/errors.ts";
import type { Answers } from "../../core/rows.ts";
import { connect } from "../../core/workers.ts";
import { type Batch, BatchRouter, type Shared, TableLimit, type WorkerSetup } from "../batch-router.ts";
import { Client } from "../client.ts";
import { type MapVersion, noTraffic, type Traffic } from "../router.ts";

declare const self: Worker;

export interface Report {
  answers: Answers;
  traffic: Traffic;
  mapVersion?: MapVersion;
  /** Why OSRM left some answers owed. */
  owedCause?: string | null;
  /** Why OSRM left some answers pending. */
  failure: string | null;
}

export interface PoolCalls {
  progress(id: number, answered: number): void;
  /** Resolves once OSRM answers a probe, and rejects if it stays down. */
  untilReady(): Promise<void>;
}

export type RoutingCalls = typeof calls;

const STOPPED = Symbol("stopped");
const PROGRESS_MS = 250;
const endings = new Map<number, AbortController>();
let shared: Shared | undefined;

const calls = {
  async route(id: number, batch: Batch, setup: WorkerSetup): Promise<Report> {
    shared ??= {
      setup,
      client: new Client(setup, systemClock, () => pool.untilReady()),
      limit: new TableLimit(setup.tableSize),
      hubs: new Map(),
    };
    const { client } = shared;
    const ending = new AbortController();
    const { signal } = ending;
    const sender = { signal, traffic: noTraffic(), mapVersion: batch.mapVersion };
    const router = new BatchRouter(batch, shared, sender);
    const end = (error: unknown): void => ending.abort(error);
    endings.set(id, ending);
    const ticker = setInterval(() => pool.progress.asEvent(id, router.single.answered), PROGRESS_MS);

    const steps: Promise<unknown>[] = [];
    for (const step of router.steps()) {
      steps.push(step.catch(end));
      const backlog = client.backlog();
      if (backlog) await unlessAborted(backlog, signal).catch(end);
      if (signal.aborted) break;
    }
    await unlessAborted(Promise.all(steps), signal).catch(end);

    clearInterval(ticker);
    endings.delete(id);
    const failure = signal.aborted && signal.reason !== STOPPED ? messageOf(signal.reason) : null;
    const { answers, owedCause } = router.single;
    return { answers, traffic: sender.traffic, mapVersion: sender.mapVersion, owedCause, failure };
  },

  /** Makes `route` return at once, with the answers so far. */
  stop: (id: number): void => endings.get(id)?.abort(STOPPED),
};
const pool = connect<PoolCalls>(self, calls);
