// The main thread's side of the table workers.
import PQueue from "p-queue";
import type { ByteSource } from "../../core/bytes.ts";
import { FileError, messageOf, ServiceError } from "../../core/errors.ts";
import { WorkerHandle, workerUrl } from "../../core/workers.ts";
import type { Jobs } from "./jobs.ts";
import type { Question, SourceCalls, Step, TableCalls } from "./tables.worker.ts";

const TICK_MS = 1000;

type Yielded<Job extends keyof Jobs> =
  ReturnType<Jobs[Job]> extends AsyncGenerator<infer Value> | Generator<infer Value> ? Value : never;

const MOST_IDLE = 4;
const MOST_CALLS = 2;
const PATIENCE_SECONDS = 120;

/** Runs jobs on a pool of workers. A worker is reused unless it has panicked or its memory has grown large. */
export class TablePool {
  private readonly all = new Set<TableWorker>();
  private readonly idle: TableWorker[] = [];
  private readonly calls = new PQueue({ concurrency: MOST_CALLS });
  private closed = false;

  constructor(
    private readonly url = workerUrl("tables/workers/tables.worker.ts"),
    private readonly patienceSeconds = PATIENCE_SECONDS,
  ) {}

  /**
   * Yields a job's values, and computes the next while the caller works on the current one. Streams are never queued,
   * because one stream may be waiting for another.
   */
  async *stream<Job extends keyof Jobs>(job: Job, ...args: Parameters<Jobs[Job]>): AsyncGenerator<Yielded<Job>> {
    const worker = this.take();
    const source = isSource(args[0]) ? args[0] : null;
    let coming = worker.start(job, source, args.slice(source ? 1 : 0));
    let settled = false;
    const note = (): void => {
      settled = true;
    };
    try {
      for (;;) {
        const step = await coming.finally(note);
        if (step.done) return;
        settled = false;
        coming = worker.next();
        coming.then(note, note);
        yield step.value as Yielded<Job>;
      }
    } finally {
      worker.abandon();
      const release = (): void => this.release(worker);
      if (settled) release();
      else coming.then(release, release);
    }
  }

  /** Collects all of a job's values. */
  call<Job extends keyof Jobs>(job: Job, ...args: Parameters<Jobs[Job]>): Promise<Yielded<Job>[]> {
    return this.calls.add(() => Array.fromAsync(this.stream(job, ...args)));
  }

  close(): void {
    this.closed = true;
    for (const worker of this.all) worker.kill("was closed");
    this.all.clear();
  }

  private take(): TableWorker {
    if (this.closed) throw new ServiceError("The table workers were closed.");
    for (let worker = this.idle.pop(); worker; worker = this.idle.pop()) if (worker.reusable) return worker;
    const worker = new TableWorker(this.url, this.patienceSeconds);
    this.all.add(worker);
    return worker;
  }

  private release(worker: TableWorker): void {
    worker.end();
    if (worker.reusable && this.idle.length < MOST_IDLE) this.idle.push(worker);
    else {
      worker.kill("was closed");
      this.all.delete(worker);
    }
  }
}

function isSource(value: unknown): value is ByteSource {
  return typeof (value as ByteSource | undefined)?.read === "function";
}

interface Job {
  source: ByteSource | null;
  abandoned?: boolean;
  /**
   * The source's error is kept here and thrown unchanged, because an error loses its class on the way through a worker.
   */
  sourceFailure?: { error: unknown };
  /**
   * The number of the worker's requests to the main thread that are unanswered. The watchdog pauses while there are
   * any.
   */
  questions: number;
}

/**
 * Controls one worker, which runs one job at a time, step by step. Every step settles, even if the worker dies or
 * hangs.
 */
class TableWorker extends WorkerHandle<TableCalls> {
  private spent = false;
  private job: Job = { source: null, questions: 0 };
  private silentTicks = 0;

  constructor(
    url: string,
    private readonly patienceSeconds: number,
  ) {
    const worker = new Worker(url);
    super(worker, { ask: (question, args) => this.answer(question, args) } satisfies SourceCalls);
    worker.unref();
  }

  get reusable(): boolean {
    return !this.spent && !this.death;
  }

  start(name: string, source: ByteSource | null, args: unknown[]): Promise<IteratorResult<unknown>> {
    this.job = { source, questions: 0 };
    return this.step(this.remote.start(name, source && { name: source.name, size: source.size }, args));
  }

  next(): Promise<IteratorResult<unknown>> {
    return this.step(this.remote.next());
  }

  /** Makes the running step fail at its next request to the main thread. */
  abandon(): void {
    this.job.abandoned = true;
  }

  /** Ends the worker's current job. Call it only between steps. */
  end(): void {
    if (!this.death) void this.remote.end.asEvent();
  }

  private async step(call: Promise<Step>): Promise<IteratorResult<unknown>> {
    const { job } = this;
    const task = job.source ? `read ${job.source.name}` : "write a table";
    this.silentTicks = 0;
    // The watchdog counts ticks, not elapsed time, so that a process that was frozen does not time out when it wakes.
    const watchdog = setInterval(() => {
      if (job.questions === 0 && ++this.silentTicks > this.patienceSeconds) this.kill("stopped answering");
    }, TICK_MS);
    const step = await call
      .catch((error) => {
        const cause = this.death ?? `failed (${messageOf(error)})`;
        this.kill(cause);
        throw new ServiceError(`The worker that was to ${task} ${cause}. Check the machine's memory and run again.`);
      })
      .finally(() => clearInterval(watchdog));
    this.spent ||= step.spent;
    if ("result" in step) return step.result;
    if (job.sourceFailure) throw job.sourceFailure.error;
    throw step.blame === "file" ? new FileError(step.message) : new ServiceError(`Could not ${task}: ${step.message}`);
  }

  private async answer(question: Question, args: unknown[]): Promise<{ value: unknown } | null> {
    const { job } = this;
    if (job.abandoned) return null;
    this.silentTicks = 0;
    job.questions++;
    try {
      const source = job.source as unknown as Record<Question, (...args: unknown[]) => Promise<unknown>>;
      return { value: await source[question](...args) };
    } catch (error) {
      job.sourceFailure ??= { error };
      return null;
    } finally {
      job.questions--;
    }
  }
}
