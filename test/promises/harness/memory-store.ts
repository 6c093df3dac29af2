import { digest } from "../../../src/core/digest.ts";
import {
  byKey,
  ChangedError,
  type Condition,
  ConflictError,
  type Entry,
  type Store,
} from "../../../src/store/store.ts";

export type Stored = Entry & { bytes: Uint8Array };

const entryOf = ({ bytes: _, ...entry }: Stored) => entry;

/** A store in which every call takes effect at once, in one step. */
export class MemoryStore implements Store {
  readonly files = new Map<string, Stored>();
  /** As under a KMS key, where the same bytes get another ETag each time. */
  encrypted = false;
  /** Hears of each change to each file, once it is made. */
  onChange = (_key: string, _before?: Stored, _after?: Stored) => {};
  private writes = 0;

  constructor(
    readonly url = "memory://store",
    private readonly now = Date.now,
  ) {}

  under(folder: string) {
    return [...this.files.values()].filter(({ key }) => key.startsWith(folder)).sort(byKey);
  }

  set(key: string, content: Uint8Array | string, time = this.now()) {
    const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
    const etag = this.encrypted ? `write-${++this.writes}` : digest(bytes);
    const [before, after] = [
      this.files.get(key),
      { key, size: bytes.length, etag, modified: time - (time % 1000), bytes },
    ];
    this.files.set(key, after);
    this.onChange(key, before, after);
    return after;
  }

  async list(folder: string) {
    return this.under(folder).map(entryOf);
  }

  async stat(key: string) {
    return this.files.has(key) ? entryOf(this.files.get(key)) : null;
  }

  async get(key: string) {
    const file = this.files.get(key);
    return file ? { bytes: file.bytes, etag: file.etag } : null;
  }

  async read({ key, etag }: Entry, start: number, end: number) {
    if (this.files.get(key)?.etag !== etag) throw new ChangedError(`${this.url}/${key}`);
    return this.files.get(key).bytes.slice(start, end);
  }

  async put(key: string, bytes: Uint8Array | string, condition?: Condition) {
    if (condition && this.files.get(key)?.etag !== condition.ifMatch) throw new ConflictError(`${this.url}/${key}`);
    return this.set(key, bytes).etag;
  }

  async upload(key: string, path: string) {
    this.set(key, await Bun.file(path).bytes());
  }

  async copy(from: string, to: string) {
    return this.files.has(from) && !!this.set(to, this.files.get(from).bytes);
  }

  async delete(keys: readonly string[]) {
    for (const key of keys) {
      const before = this.files.get(key);
      if (this.files.delete(key)) this.onChange(key, before, undefined);
    }
  }
}
