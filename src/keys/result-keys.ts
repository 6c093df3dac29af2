import { Failure, type FileError } from "../core/errors.ts";
import { isMissingKey, type Keys, type KeyType, keyCount } from "../core/keys.ts";
import { rowsWhere } from "../core/rows.ts";
import type { Entry } from "../store/store.ts";
import { hasFloatKeys } from "../tables/columns/damaged-keys.ts";
import { GROUP_ROWS } from "../tables/limits.ts";
import type { KeyFileWriter } from "./key-file-writer.ts";
import { KeyFilter } from "./key-filter.ts";
import { KeyIndex, type Sifted } from "./key-index.ts";
import type { PlacedFile } from "./row-values.ts";
import { type Batch, type StoredFiles, scanRows } from "./scan-rows.ts";

/** Adding one key to the index costs about as much as decoding this many keys. */
const INDEXING_COST = 4;

/**
 * The keys of a month's result files. A key's place is the position of its first row among all their rows.
 * A file that has a key file is not read until a looked-up key matches one of its hashes. The matching row's key is
 * then read into the index, so a hash alone never makes a key count as known.
 */
export class ResultKeys implements Disposable {
  /** The keys that were read or added so far. If `read` was given key files, this index is incomplete: use `sift`. */
  readonly index: KeyIndex;
  /** The result files, in the order of their places. */
  readonly files: PlacedFile[] = [];
  /** The files that repeat a key, as the previous pipeline's do. */
  readonly repeating = new Set<PlacedFile>();
  /** The key type of the first result file. */
  keyType: KeyType | null = null;
  hasFloatKeys = false;
  private readonly filter: KeyFilter;
  private readonly placed = new Map<Entry, PlacedFile>();
  /** What reading single rows of each file has cost so far, in keys decoded. */
  private readonly spent = new Map<Entry, number>();
  private unreadKeys = 0;

  constructor(protected readonly stored: StoredFiles & { workDir: string }) {
    this.index = new KeyIndex(stored.workDir);
    this.filter = new KeyFilter(stored);
  }

  /** The number of different keys. */
  get size(): number {
    return this.index.size + this.unreadKeys;
  }

  /** The number of rows in the result files, which is also the place of the next result. */
  get places(): number {
    const last = this.files.at(-1);
    return last ? last.firstPlace + last.rows : 0;
  }

  /** Registers result files, oldest first. Files without a valid key file are read, and their keys go to `writer`. */
  async read(
    files: readonly Entry[],
    { keys = [] }: { keys?: readonly Entry[] } = {},
    writer?: KeyFileWriter,
  ): Promise<void> {
    const { filter, stored } = this;
    const unfiltered = (): Entry[] => files.filter((file) => !filter.files.has(file));
    await filter.fetch(files, keys);
    if (await this.mayShareKeys(unfiltered())) {
      // A file without a key file may repeat other files' keys. That makes their counts of repeats wrong, so read every
      // file.
      filter.files.clear();
      if (writer) await stored.output.delete(keys.map(({ key }) => key));
    }
    const types = new Map<Entry, KeyType>();
    for (const [file, { rows, repeats, floats, type }] of filter.files) {
      const placed = this.place(file, rows);
      if (repeats > 0) this.repeating.add(placed);
      this.unreadKeys += rows - repeats;
      this.hasFloatKeys ||= floats;
      types.set(file, type);
    }
    for await (const batch of scanRows(unfiltered(), stored)) {
      for (const { file, rows, type } of batch.spans) {
        (this.placed.get(file) ?? this.place(file, 0)).rows += rows;
        types.set(file, type);
      }
      this.hasFloatKeys ||= hasFloatKeys(batch.cells);
      for (const [at, repeats] of this.take(batch).entries()) await writer?.add(batch.spans[at]!, repeats);
    }
    await writer?.finish();
    this.keyType = files.map((file) => types.get(file)).find(Boolean) ?? null;
  }

  /** Returns which of the keys have a result, and at which place. The answer is exact. */
  async sift(keys: Keys): Promise<Sifted> {
    const candidates = this.filter.candidates(keys);
    const whole: Entry[] = [];
    for (const [file, { length }] of candidates) {
      const { rows } = this.placed.get(file)!;
      const spent = (this.spent.get(file) ?? 0) + Math.min(length * GROUP_ROWS, rows) + length * INDEXING_COST;
      this.spent.set(file, spent);
      // Read the whole file once reading its single rows has cost as much as that would.
      if (spent >= rows * INDEXING_COST) whole.push(file);
    }
    await this.fetch(candidates, whole);
    return this.index.sift(keys);
  }

  /** Reads the keys of the `repeating` files, so that the index knows the place of each. */
  readRepeating(): Promise<void> {
    const unread = [...this.filter.files].filter(([, { repeats }]) => repeats > 0);
    return this.fetch(
      new Map(),
      unread.map(([file]) => file),
    );
  }

  fileAt(place: number): PlacedFile {
    return this.files.findLast((file) => file.firstPlace <= place)!;
  }

  [Symbol.dispose](): void {
    for (const scratch of [this.index, this.filter]) scratch[Symbol.dispose]();
  }

  protected place(entry: Entry, rows: number): PlacedFile {
    const placed = { ...entry, firstPlace: this.places, rows };
    this.files.push(placed);
    this.placed.set(entry, placed);
    return placed;
  }

  private async mayShareKeys(files: readonly Entry[]): Promise<boolean> {
    if (this.filter.files.size === 0) return false;
    for await (const { cells } of scanRows(files, this.stored)) if (this.filter.candidates(cells).size > 0) return true;
    return false;
  }

  /** Reads these rows, and the `whole` files, into the index. */
  private async fetch(rows: Map<Entry, Uint32Array>, whole: readonly Entry[]): Promise<void> {
    const { filter, index } = this;
    const unread = [...filter.files.keys()];
    // A key must enter the index with its first row, so all files before one that repeats keys are read in full too.
    const lastRepeating = unread.findLastIndex((file) => whole.includes(file) && filter.files.get(file)!.repeats > 0);
    const inFull = new Set([...whole, ...unread.slice(0, lastRepeating + 1)]);
    for (const file of inFull) rows.delete(file);
    const files = unread.filter((file) => inFull.has(file) || rows.has(file));
    for await (const batch of scanRows(files, this.stored, { rows, onUnreadable: failMonth })) {
      const before = index.size;
      this.take(batch, rows);
      this.unreadKeys -= index.size - before;
    }
    for (const file of inFull) filter.files.delete(file);
  }

  /** Adds a batch to the index, and returns the number of repeated keys in each span. `picked` is the scan's `rows`. */
  private take({ cells, spans }: Batch, picked?: Map<Entry, Uint32Array>): number[] {
    const { known, places, firstOf } = this.index.sift(cells);
    const isNew = new Uint8Array(keyCount(cells));
    const repeats = spans.map(({ file, firstRow, start, rows }) => {
      const [placed, some] = [this.placed.get(file)!, picked?.get(file)];
      let count = 0;
      for (let cell = start, at = firstRow; cell < start + rows; cell++, at++) {
        const place = placed.firstPlace + (some ? some[at]! : at);
        if (!known[cell] && firstOf[cell] === cell && !isMissingKey(cells, cell)) {
          isNew[cell] = 1;
          places[cell] = place;
        } else if (!known[cell] || places[cell] !== place) count++;
      }
      if (count > 0) this.repeating.add(placed);
      return count;
    });
    const newCells = rowsWhere(isNew.length, (cell) => isNew[cell] === 1);
    this.index.add(cells, newCells, (i) => places[newCells[i]!]!);
    return repeats;
  }
}

/** Turns a published file's FileError into a failure of the month, or the source file being read would be blamed. */
function failMonth(_: Entry, error: FileError): never {
  throw new Failure(error.message, error.status, { cause: error });
}
