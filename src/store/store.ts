import type { ByteSource } from "../core/bytes.ts";
import { unlessAborted } from "../core/clock.ts";
import { FileError, ServiceError } from "../core/errors.ts";
import { REQUESTS_AT_ONCE } from "../core/parallel.ts";

export interface Entry {
  /** The path under the store's root, with `/` between folders. */
  key: string;
  size: number;
  /** Changes when the content does. It is no checksum. */
  etag: string;
  /** The store's own ETag, where `etag` also stands for a Delta deletion vector. */
  storedEtag?: string;
  /** Milliseconds since 1970, in whole seconds as S3 reports them. */
  modified: number;
  /** Its place among files of the same second, where a table's log tells it. */
  sequence?: number;
  /** Where such a log says that it only copies rows, as a compaction does: whether all come from files that pass. */
  copiesOnly?(test: (key: string) => boolean): boolean;
  /** Why it cannot be read, and the way out. The key of such a folder ends in `/`. */
  fault?: Fault;
}

export interface Fault {
  /** Follows the key in a sentence. */
  cause: string;
  /** It may hold no data at all, as a link that leads nowhere. */
  doubtful?: boolean;
}

export type Condition = { ifAbsent: true } | { ifMatch: string };

/** A bucket prefix or a folder. Every method has done its own retries, and a reader never sees half a write. */
export interface Store {
  /** For messages, without a trailing slash. */
  readonly url: string;
  /**
   * Every file under `folder` (empty, or ending in `/`) at any depth, sorted by key. `willRead` is for other people's
   * files: only those that it picks are sure of an ETag, and what cannot be read has a `fault` and fails no listing.
   */
  list(folder: string, willRead?: (key: string) => boolean): Promise<Entry[]>;
  stat(key: string): Promise<Entry | null>;
  get(key: string): Promise<{ bytes: Uint8Array; etag: string } | null>;
  /** A range of exactly this version of the file, or `ChangedError`. */
  read(entry: Entry, start: number, end: number): Promise<Uint8Array>;
  /** Returns the new ETag, or throws `ConflictError` when the condition does not hold. */
  put(key: string, bytes: Uint8Array | string, condition?: Condition): Promise<string>;
  /** Stores a local file of any size, without holding it in memory. */
  upload(key: string, path: string): Promise<void>;
  /** Copies inside the store, to a name that is new or holds an earlier copy. False when `from` does not exist. */
  copy(from: string, to: string): Promise<boolean>;
  /** Keys that do not exist count as deleted. */
  delete(keys: readonly string[]): Promise<void>;
}

/** Someone else wrote the file first. */
export class ConflictError extends ServiceError {
  constructor(url: string) {
    super(`${url} was changed by another writer.`);
  }
}

export class ChangedError extends FileError {
  constructor(url: string) {
    super(`${url} was replaced or removed while it was read. The next run reads what is there then.`);
  }
}

export function refuseFaulty({ key, fault }: Entry): void {
  if (fault) throw new FileError(`${key} ${fault.cause}`);
}

/** With `stop`, reading ends as soon as it aborts. */
export function sourceOf(store: Store, entry: Entry, stop?: AbortSignal): ByteSource {
  return {
    name: entry.key,
    size: entry.size,
    read: (start, end) =>
      unlessAborted(store.read({ ...entry, etag: entry.storedEtag ?? entry.etag }, start, end), stop),
  };
}

export function byKey(a: Entry, b: Entry): number {
  return a.key < b.key ? -1 : Number(a.key > b.key);
}

export function oldestFirst(a: Entry, b: Entry): number {
  return a.modified - b.modified || (a.sequence ?? 0) - (b.sequence ?? 0) || byKey(a, b);
}

const SMALL_BYTES = 1 << 20;

/** Each file with its bytes. While the caller has one, the small ones behind it are fetched whole. */
export function* fetchingAhead<File extends Entry>(
  store: Store,
  files: readonly File[],
  stop?: AbortSignal,
): Generator<[File, ByteSource]> {
  const sources: ByteSource[] = [];
  for (const [at, file] of files.entries()) {
    while (sources.length <= REQUESTS_AT_ONCE && at + sources.length < files.length) {
      const source = sourceOf(store, files[at + sources.length]!, stop);
      sources.push(sources.length > 0 && source.size > 0 && source.size <= SMALL_BYTES ? fetched(source) : source);
    }
    yield [file, sources.shift()!];
  }
}

function fetched(source: ByteSource): ByteSource {
  const whole = source.read(0, source.size);
  // A failure belongs to this file's turn.
  whole.catch(() => {});
  return { ...source, read: async (start, end) => new Uint8Array((await whole).subarray(start, end)) };
}
