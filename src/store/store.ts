import type { ByteSource } from "../core/bytes.ts";
import { unlessAborted } from "../core/clock.ts";
import { FileError, ServiceError } from "../core/errors.ts";
import { REQUESTS_AT_ONCE } from "../core/parallel.ts";

export interface Entry {
  /** The path under the store's root, with `/` between folders. */
  key: string;
  size: number;
  /** A tag that changes when the content does. It is not a checksum. */
  etag: string;
  /** The store's own ETag, set when `etag` also includes a Delta deletion vector. */
  storedEtag?: string;
  /** The modification time in milliseconds since 1970, rounded down to a second as S3 reports it. */
  modified: number;
  /** The file's position in its Delta table's log, which orders files with the same modification time. */
  sequence?: number;
  /**
   * Whether this Delta file only copies rows, as a compaction does, and all of them come from files that pass `test`.
   */
  copiesOnly?(test: (key: string) => boolean): boolean;
  /** Why the file cannot be read, and how to mend that. If the entry is an unreadable folder, its key ends in `/`. */
  fault?: Fault;
}

export interface Fault {
  /** The cause, worded to follow the file's path in a sentence. */
  cause: string;
  /** The entry may hold no data at all, as with a dangling link. */
  doubtful?: boolean;
}

export type Condition = { ifAbsent: true } | { ifMatch: string };

/** A bucket prefix or a folder. Every method retries by itself, and a reader never sees a partial write. */
export interface Store {
  /** The store's address for messages, without a trailing slash. */
  readonly url: string;
  /**
   * Lists every file under `folder` (empty, or ending in `/`) at any depth, sorted by key. Pass `willRead` for input
   * files: only the files that it accepts then get a reliable ETag, and an unreadable file gets a `fault` instead of
   * throwing.
   */
  list(folder: string, willRead?: (key: string) => boolean): Promise<Entry[]>;
  stat(key: string): Promise<Entry | null>;
  get(key: string): Promise<{ bytes: Uint8Array; etag: string } | null>;
  /** Reads a range of exactly this version of the file. Throws `ChangedError` if the file has changed. */
  read(entry: Entry, start: number, end: number): Promise<Uint8Array>;
  /** Writes a file and returns its new ETag. Throws `ConflictError` if the condition does not hold. */
  put(key: string, bytes: Uint8Array | string, condition?: Condition): Promise<string>;
  /** Stores a local file of any size, without holding it in memory. */
  upload(key: string, path: string): Promise<void>;
  /** Copies inside the store, to a name that is new or holds an earlier copy. False when `from` does not exist. */
  copy(from: string, to: string): Promise<boolean>;
  /** Deletes the files. A file that does not exist is no error. */
  delete(keys: readonly string[]): Promise<void>;
}

/** A conditional write failed, because someone else wrote the file first. */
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

/** Returns a ByteSource for a stored file. If `stop` is given, a read rejects as soon as it aborts. */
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

/** Yields each file with its ByteSource, and meanwhile prefetches the small files that come next. */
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
  // A failed prefetch is ignored here, and thrown when the caller reads this file.
  whole.catch(() => {});
  return { ...source, read: async (start, end) => new Uint8Array((await whole).subarray(start, end)) };
}
