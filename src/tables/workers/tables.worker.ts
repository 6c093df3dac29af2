import { FileError, messageOf, ServiceError } from "../../core/errors.ts";
import { buffersIn, connect } from "../../core/workers.ts";
import { MB } from "../limits.ts";
import { wasmBytes } from "../parquet/wasm.ts";
import type { Annotator } from "../tables.ts";
import { type Jobs, jobs } from "./jobs.ts";

declare const self: Worker;

type SourceInfo = Pick<Annotator, "name" | "size">;
/** What a job may ask of its `ByteSource` or `Annotator`, which stays on the main thread. */
export type Question = Exclude<keyof Annotator, keyof SourceInfo>;
/** The worker's requests to the main thread. Null means that a request failed, and the main thread keeps the error. */
export type SourceCalls = { ask(question: Question, args: unknown[]): Promise<{ value: unknown } | null> };
export type TableCalls = typeof calls;
/** The outcome of one step of a job. If `spent` is true, the worker must not be given another job. */
export type Step = { spent: boolean } & (
  | { result: IteratorResult<unknown> }
  | { message: string; blame: "file" | "machine" }
);

const MOST_WASM_BYTES = 96 * MB;
/**
 * Garbage is collected after this many bytes were sent or received, because typed arrays rarely trigger the collector.
 */
const COLLECT_AFTER_BYTES = 8 * MB;

let job: Iterator<unknown> | AsyncIterator<unknown> | undefined;
let source: SourceInfo | null = null;
let moved = 0;

const calls = {
  start(name: string, info: SourceInfo | null, args: unknown[]): Promise<Step> {
    const start = jobs[name as keyof Jobs] as (...args: unknown[]) => typeof job;
    source = info;
    job = info ? start(remoteSource(info), ...args) : start(...args);
    countMoved(args);
    return calls.next();
  },

  async next(): Promise<Step> {
    try {
      const result = await job!.next();
      countMoved(result);
      return { result, spent: wasmBytes() > MOST_WASM_BYTES };
    } catch (error) {
      source = null;
      const panicked =
        error instanceof WebAssembly.RuntimeError || (error as Error)?.cause instanceof WebAssembly.RuntimeError;
      const blame = error instanceof FileError ? "file" : "machine";
      return { message: messageOf(error), blame, spent: panicked || wasmBytes() > MOST_WASM_BYTES };
    }
  },

  end(): void {
    [job, source] = [undefined, null];
  },
};
const main = connect<SourceCalls>(self, calls);

function remoteSource(info: SourceInfo): Annotator {
  // Requests of a job that has ended never settle, so that its column readers stop and cannot read the next job's file.
  const ask = <Answer>(question: Question, args: unknown[]): Promise<Answer> =>
    new Promise((resolve, reject) => {
      if (info !== source) return;
      countMoved(args);
      main.ask(question, args).then((answer) => {
        if (info !== source) return;
        countMoved(answer);
        if (answer) resolve(answer.value as Answer);
        else reject(new ServiceError("The main thread could not answer."));
      }, reject);
    });
  return {
    ...info,
    read: (...args) => ask("read", args),
    judge: (...args) => ask("judge", args),
    warn: (...args) => ask("warn", args),
  };
}

function countMoved(message: unknown): void {
  for (const buffer of buffersIn(message)) moved += buffer.byteLength;
  if (moved < COLLECT_AFTER_BYTES) return;
  moved = 0;
  // Collect garbage only after the message has been sent.
  setImmediate(() => Bun.gc(true));
}
