import { messageOf } from "../../core/errors.ts";
import type { Log } from "../../core/log.ts";
import { emptyAnswers } from "../../core/rows.ts";
import { WorkerHandle } from "../../core/workers.ts";
import type { Batch, WorkerSetup } from "../batch-router.ts";
import { noTraffic } from "../router.ts";
import type { PoolCalls, Report, RoutingCalls } from "./routing.worker.ts";

const DEATHS_TOLERATED = 3;
/** How long a worker has to hand back a stopped batch before it counts as dead. */
const STOP_GRACE_MS = 1500;

interface PoolParts {
  size: number;
  setup: WorkerSetup;
  log: Log;
  startWorker(): Worker;
  /** Resolves once OSRM answers a probe, and rejects if it stays down. */
  untilReady(): Promise<void>;
}

type RoutingWorker = WorkerHandle<RoutingCalls>;
type OnProgress = (answered: number) => void;

/** Hands batches to workers, which start when there is work for them and are replaced when they die. */
export class RoutingPool {
  /** The workers, each with the progress callbacks of its running batches, by batch id. */
  private readonly workers = new Map<RoutingWorker, Map<number, OnProgress>>();
  private lastId = 0;
  private deaths = 0;
  private failure: string | null = null;

  constructor(private readonly parts: PoolParts) {}

  /** Routes a batch on a worker, and never rejects. If the worker dies, `pack` is called again for its replacement. */
  async run(pack: () => Batch, signal: AbortSignal, onProgress: OnProgress): Promise<Report> {
    while (!signal.aborted && !this.failure) {
      const [worker, batches] = this.leastBusy();
      const id = ++this.lastId;
      const stop = (): void => {
        if (!worker.death) void worker.remote.stop.asEvent(id);
        setTimeout(() => batches.has(id) && worker.kill("stopped responding"), STOP_GRACE_MS).unref();
      };
      batches.set(id, onProgress);
      signal.addEventListener("abort", stop);
      try {
        return await worker.remote.route(id, pack(), this.parts.setup);
      } catch (error) {
        this.remove(worker, worker.death ?? `failed (${messageOf(error)})`);
      } finally {
        batches.delete(id);
        signal.removeEventListener("abort", stop);
      }
    }
    return { answers: emptyAnswers(0), traffic: noTraffic(), failure: this.failure };
  }

  close(): void {
    this.failure ??= "The router was closed.";
    for (const worker of this.workers.keys()) worker.kill("was closed");
    this.workers.clear();
  }

  private leastBusy(): [RoutingWorker, Map<number, OnProgress>] {
    const [least] = [...this.workers].sort(([, a], [, b]) => a.size - b.size);
    if (least && (least[1].size === 0 || this.workers.size >= this.parts.size)) return least;
    const batches = new Map<number, OnProgress>();
    const worker: RoutingWorker = new WorkerHandle(this.parts.startWorker(), {
      progress: (id, answered) => batches.get(id)?.(answered),
      untilReady: this.parts.untilReady,
    } satisfies PoolCalls);
    this.workers.set(worker, batches);
    return [worker, batches];
  }

  private remove(worker: RoutingWorker, cause: string): void {
    if (!this.workers.delete(worker)) return;
    worker.kill(cause);
    if (++this.deaths > DEATHS_TOLERATED) {
      this.failure ??= `Routing workers keep dying: the last ${cause}. Check the machine's free memory, or lower run.workers.`;
    } else {
      this.parts.log.warn(`A routing worker ${cause}. Another takes over its pairs.`);
    }
  }
}
