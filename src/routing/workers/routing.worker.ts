import { systemClock } from "../../core/clock.ts";
import { messageOf } from "../../core/errors.ts";
import type { Answers } from "../../core/rows.ts";
import { connect } from "../../core/workers.ts";
import { type Batch, BatchRouter, type Shared, type WorkerSetup } from "../batch-router.ts";
import { Client } from "../client.ts";
import { Islands } from "../islands.ts";
import type { Findings } from "../pair-router.ts";
import { RangeRouter } from "../range-router.ts";
import { type MapVersion, noTraffic, type Traffic } from "../router.ts";
import { TableLimit } from "../table-limit.ts";

declare const self: Worker;

export interface Report extends Partial<Findings> {
  answers: Answers;
  traffic: Traffic;
  mapVersion?: MapVersion;
  /** Why OSRM left some answers pending, or null. */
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

function sharedFor(setup: WorkerSetup): Shared {
  const client = new Client(setup, systemClock, () => pool.untilReady());
  const limit = new TableLimit(setup.tableSize);
  return { setup, client, limit, islands: new Islands(client), hubs: new Map(), doors: new Map() };
}

const calls = {
  async route(id: number, batch: Batch, setup: WorkerSetup): Promise<Report> {
    shared ??= sharedFor(setup);
    const ending = new AbortController();
    const { signal } = ending;
    const stop = (reason: unknown): void => ending.abort(reason);
    const sender = { signal, stop, traffic: noTraffic(), mapVersion: batch.mapVersion };
    const { pinMeters } = setup;
    const router =
      pinMeters === null ? new BatchRouter(batch, shared, sender) : new RangeRouter(batch, shared, sender, pinMeters);
    endings.set(id, ending);
    const ticker = setInterval(() => pool.progress.asEvent(id, router.findings.answered), PROGRESS_MS);

    await router.run().catch(stop);

    clearInterval(ticker);
    endings.delete(id);
    const failure = signal.aborted && signal.reason !== STOPPED ? messageOf(signal.reason) : null;
    const { answers, owedCause, ends }: Findings = router.findings;
    return { answers, ends, traffic: sender.traffic, mapVersion: sender.mapVersion, owedCause, failure };
  },

  /** Makes `route` return at once, with the answers so far. */
  stop: (id: number): void => endings.get(id)?.abort(STOPPED),
};
const pool = connect<PoolCalls>(self, calls);
