// The Router for an OSRM server. It plans the pairs on the main thread, and hands batches to the routing workers.
import { availableParallelism } from "node:os";
import PQueue from "p-queue";
import type { Environment } from "../config/load.ts";
import type { Settings } from "../config/settings-schema.ts";
import { messageOf, ServiceError } from "../core/errors.ts";
import { copyAnswer, emptyAnswers, type MapInfo, type Pairs, pickPairs, Verdict } from "../core/rows.ts";
import { workerUrl } from "../core/workers.ts";
import { type Endpoint, endpointOf, exchange, type Reply } from "./exchange.ts";
import { PairCache } from "./pair-cache.ts";
import { batchesOf, planPairs } from "./pair-order.ts";
import type { Query } from "./queries.ts";
import { type Wait, waitUntilReady } from "./readiness.ts";
import {
  addTraffic,
  type MapVersion,
  noTraffic,
  type RangeEnds,
  type Routed,
  type RouteOptions,
  type Router,
  sameMap,
} from "./router.ts";
import { RoutingPool } from "./workers/routing-pool.ts";

/** Each worker gets this many batches at once, to keep OSRM busy while one batch waits for its last replies. */
const BATCHES_PER_WORKER = 3;
/** The cache holds as many pairs as this many blocks have rows. */
const CACHED_BLOCKS = 2;

/** Bun's `fetch` queues any requests beyond this many in one process. */
const MOST_IN_FLIGHT = 256;
const REMOTE_IN_FLIGHT = 32;
/** Enough requests per core to keep a local OSRM busy while the client waits for the CPU. More would only queue. */
const IN_FLIGHT_PER_CORE = 16;

export interface RouterParts extends Wait {
  environment: Environment;
  /** Throws when the map with this version must not be used. */
  checkMap?(version: string | null): void;
  /** Ends a server that was started for this router. */
  stopServer?(): Promise<void>;
  startWorker?(): Worker;
}

export class OsrmRouter implements Router {
  private readonly endpoint: Endpoint;
  private readonly pool: RoutingPool;
  private readonly batchesAtOnce: number;
  private readonly closing = new AbortController();
  private cache: PairCache | undefined;
  private mapVersion: MapVersion;
  private comeback: Promise<void> | undefined;

  constructor(private readonly parts: RouterParts) {
    const { settings, environment, log } = parts;
    const { osrm, output } = settings;
    this.endpoint = endpointOf(osrm, environment);
    const { workers, concurrency } = parallelismOf(settings, availableParallelism(), this.endpoint.loopback);
    this.batchesAtOnce = workers * BATCHES_PER_WORKER;
    this.pool = new RoutingPool({
      size: workers,
      log,
      startWorker: parts.startWorker ?? (() => new Worker(workerUrl("routing/workers/routing.worker.ts"))),
      untilReady: () => (this.comeback ??= this.awaitComeback().finally(() => (this.comeback = undefined))),
      setup: {
        endpoint: this.endpoint,
        concurrency,
        attempts: osrm.attempts,
        requestsPerSecond: osrm.max_requests_per_second,
        longestWaitSeconds: Math.max(osrm.ready_seconds, osrm.timeout_seconds),
        method: osrm.method,
        tableSize: osrm.table_size,
        maxSnapMeters: osrm.max_snap_meters ?? Number.POSITIVE_INFINITY,
        allSnaps: output.quality_columns || output.range_columns,
        pinMeters: output.range_columns ? osrm.pin_meters : null,
      },
    });
  }

  async ready(signal?: AbortSignal): Promise<MapInfo> {
    this.expectSameMap(await waitUntilReady(this.endpoint, this.parts, signal));
    this.parts.checkMap?.(this.mapVersion ?? null);
    return { version: this.mapVersion ?? null };
  }

  async route(pairs: Pairs, { signal, onProgress, withEnds = false }: RouteOptions = {}): Promise<Routed> {
    const answers = emptyAnswers(pairs.length / 4);
    this.cache?.fill(pairs, answers);
    const plan = planPairs(pairs, (row) => answers.verdicts[row] === Verdict.pending);
    const { firsts, order, inbound } = plan;
    const traffic = noTraffic();
    const ends = new Map<number, RangeEnds>();
    const failing = new AbortController();
    const ending = signal ? AbortSignal.any([signal, failing.signal]) : failing.signal;
    let answered = 0;
    let owedCause: string | null | undefined;

    const runBatch = async (rows: Uint32Array): Promise<void> => {
      if (ending.aborted) return;
      const asked = pickPairs(pairs, rows);
      let counted = 0;
      const count = (soFar: number): void => {
        if (soFar <= counted) return;
        answered += soFar - counted;
        counted = soFar;
        onProgress?.(Math.floor((answered / order.length) * firsts.length));
      };
      const report = await this.pool.run(
        () => ({ pairs: asked.slice(), inbound, withEnds, mapVersion: this.mapVersion }),
        ending,
        count,
      );
      addTraffic(traffic, report.traffic);
      this.expectSameMap(report.mapVersion);
      for (let i = 0; i < report.answers.verdicts.length; i++) copyAnswer(report.answers, i, answers, rows[i]!);
      for (const [i, found] of report.ends ?? []) ends.set(rows[i]!, found);
      this.cache ??= new PairCache(CACHED_BLOCKS * this.parts.settings.run.block_rows);
      this.cache.keep(asked, report.answers);
      owedCause ??= report.owedCause;
      if (report.failure) failing.abort(new ServiceError(report.failure));
      if (!ending.aborted) count(rows.length);
    };
    await new PQueue({ concurrency: this.batchesAtOnce }).addAll(
      batchesOf(pairs, plan).map((rows) => () => runBatch(rows).catch((error) => failing.abort(error))),
    );
    if (order.length === 0) onProgress?.(firsts.length);
    if (owedCause && answers.verdicts.includes(Verdict.owed)) {
      this.parts.log.warn(`OSRM at ${this.endpoint.base} ${owedCause}. Check its log and any proxy in front of it.`);
    }

    for (let row = 0; row < firsts.length; row++)
      if (firsts[row] !== row) copyAnswer(answers, firsts[row]!, answers, row);
    return { answers, ends, traffic, unfinished: answers.verdicts.includes(Verdict.pending) ? ending.reason : null };
  }

  ask<T>(query: Query<T>, signal?: AbortSignal): Promise<Reply<T>> {
    return exchange(this.endpoint, query, signal);
  }

  async close(): Promise<void> {
    this.closing.abort();
    this.pool.close();
    await this.parts.stopServer?.();
  }

  /**
   * Waits for OSRM to return in mid-run. A restarting container is expected then, so only the time limit ends the wait.
   */
  private async awaitComeback(): Promise<void> {
    const wait = { ...this.parts, checkServer: undefined };
    const version = await waitUntilReady(this.endpoint, wait, this.closing.signal).catch((error) => {
      throw new ServiceError(`Routing broke off. ${messageOf(error)}`);
    });
    this.expectSameMap(version);
  }

  private expectSameMap(seen: MapVersion): void {
    this.mapVersion = sameMap(this.mapVersion, seen, this.endpoint.base);
  }
}

/**
 * Resolves `auto` to a number of workers and of requests in flight per worker. OSRM does nearly all the work, so a
 * local OSRM is left nearly all the cores.
 */
export function parallelismOf(
  { run, osrm }: Settings,
  cores: number,
  loopback: boolean,
): { workers: number; concurrency: number } {
  const wanted = run.workers === "auto" ? (loopback ? Math.min(8, Math.ceil(cores / 4)) : 1) : run.workers;
  // Under a rate cap use one worker, which can space the requests evenly and is fast enough for such a server.
  const cap = osrm.max_requests_per_second;
  const workers = cap ? 1 : wanted;
  const inFlight = Math.min(
    loopback ? cores * IN_FLIGHT_PER_CORE : REMOTE_IN_FLIGHT,
    cap ? cap + 1 : MOST_IN_FLIGHT,
    MOST_IN_FLIGHT,
  );
  return {
    workers,
    concurrency: run.concurrency === "auto" ? Math.max(1, Math.floor(inFlight / workers)) : run.concurrency,
  };
}
