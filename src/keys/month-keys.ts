import { isMissingKey, type Keys, takeKeys } from "../core/keys.ts";
import { COORDINATES_PER_ROW, type Coordinates, type Pairs, rowsWhere, takePairs } from "../core/rows.ts";
import { type Changes, matchPairs } from "../rules/changed-keys.ts";
import { Held } from "../rules/decide.ts";
import type { Forgotten } from "../state/forgotten.ts";
import { pairFileOf, readPairs } from "../state/pair-files.ts";
import type { MonthListing } from "../state/snapshot.ts";
import type { Entry } from "../store/store.ts";
import type { Block } from "../tables/tables.ts";
import type { KeyFileWriter } from "./key-file-writer.ts";
import { KeyIndex } from "./key-index.ts";
import { ResultKeys } from "./result-keys.ts";
import { type PlacedFile, RowValues } from "./row-values.ts";
import { type Scan, type StoredFiles, scanRows } from "./scan-rows.ts";

const FETCHED_ROWS = 1 << 20;

/** The result of looking up a block's keys in a month. */
export interface Lookup {
  /** For each row, what the month holds for its key, as a `Held`. */
  held: Uint8Array;
  /** The place of each row's key, or -1 if the key has no result. */
  places: Int32Array;
  /** For each row, the first row of the block with the same key. */
  firstOf: Int32Array;
}

/** The rows of a block that come from one source file. `rank` is that file's position among the month's files. */
export interface Ranked {
  start: number;
  rows: number;
  rank: number;
}

/** A month's keys: those with a result and their routed pairs, and those that are rejected, deleted or forgotten. */
export class MonthKeys extends ResultKeys {
  /** Rejected keys that have no result, each with the rank of the last source file that rejected it. */
  readonly rejected: KeyIndex;
  /** The keys that a change log deletes, each with the rank of the last source file that does. */
  readonly deleted: KeyIndex;
  /** The routed pair of each result, by place. A pair may be unrecorded, so check it with `isKnownPair`. */
  readonly pairs: RowValues;
  private pairFiles: readonly Entry[] = [];

  constructor(
    private readonly forgotten: Forgotten,
    stored: StoredFiles & { workDir: string },
  ) {
    super(stored);
    this.rejected = new KeyIndex(stored.workDir);
    this.deleted = new KeyIndex(stored.workDir);
    this.pairs = new RowValues(COORDINATES_PER_ROW, this.files, (file) => this.fetchPairs(file), stored.workDir);
  }

  override read(files: readonly Entry[], listing: Partial<MonthListing> = {}, writer?: KeyFileWriter): Promise<void> {
    this.pairFiles = listing.pairs ?? [];
    return super.read(files, listing, writer);
  }

  /**
   * Reads rejects files. A key that one source file rejected then overrules that key's rows in earlier source files.
   */
  async readRejects(files: readonly Entry[], rankOf: (file: Entry) => number, scan?: Scan): Promise<void> {
    const lastFirst = files.toSorted((a, b) => rankOf(b) - rankOf(a));
    for await (const { cells, spans } of scanRows(lastFirst, this.stored, scan)) {
      const { known } = await this.sift(cells);
      const ranked = spans.map((span) => ({ ...span, rank: rankOf(span.file) }));
      const withoutResult = rowsWhere(known.length, (row) => !known[row]);
      this.addRejects(cells, withoutResult, ranked);
    }
  }

  /** Records rejected keys. Add later source files first, because a key keeps the rank that it is first added with. */
  addRejects(keys: Keys, rows: Uint32Array, ranked: readonly Ranked[]): void {
    this.rejected.admit(takeKeys(keys, rows), (i) => ranked.findLast(({ start }) => start <= rows[i]!)!.rank);
  }

  /** Registers a part that is being written, and adds the keys of its rows, which must be new. */
  addPart(name: string, keys: Keys, rows: Uint32Array, pairs: Pairs): void {
    const part = this.place({ key: name, size: 0, etag: "", modified: 0 }, rows.length);
    this.index.add(keys, rows, (i) => part.firstPlace + i);
    this.pairs.put(part, pairs);
  }

  /** Looks up a block's keys. Only the rows in `ranked` are checked against the rejects and deletes of later files. */
  async lookUp(
    { keys, coordinates }: { keys: Keys; coordinates?: Coordinates },
    ranked: readonly Ranked[] = [],
  ): Promise<Lookup> {
    const { known: held, places, firstOf } = await this.sift(keys);
    for (let row = 0; row < held.length; row++) if (!held[row]) places[row] = -1;
    for (const overruling of [this.rejected, this.deleted].filter(({ size }) => size > 0 && ranked.length > 0)) {
      const { known, places: ranks } = overruling.sift(keys);
      for (const { start, rows, rank } of ranked) {
        for (let row = start; row < start + rows; row++)
          if (known[row] && ranks[row]! > rank) held[row] ||= Held.overruled;
      }
    }
    for (const row of this.forgotten.rowsIn(keys, coordinates)) held[row] = Held.forgotten;
    return { held, places, firstOf };
  }

  /** Adds the keys that the month neither holds nor has forgotten. Returns 1 for the first row of each, and 0 otherwise. */
  async admit(keys: Keys): Promise<Uint8Array> {
    const { held, firstOf } = await this.lookUp({ keys });
    const isNew = held.map((each, row) => Number(!each && firstOf[row] === row && !isMissingKey(keys, row)));
    const newRows = rowsWhere(isNew.length, (row) => isNew[row] === 1);
    this.index.add(keys, newRows);
    return isNew;
  }

  /** Compares the rows of a source file's block with the pairs that were routed for their keys. */
  async compare(file: Entry, block: Block, changes: Changes, lookup?: Lookup): Promise<void> {
    const { places, matches } = await this.match(block, lookup);
    changes.compare(file.key, places, matches);
  }

  /** Returns the block's rows that are compared with a result, each with that result's place and a `Match`. */
  async match(block: Block, lookup?: Lookup): Promise<{ rows: Uint32Array; places: Int32Array; matches: Uint8Array }> {
    const { held, places: allPlaces } = lookup ?? (await this.lookUp(block));
    const rows = rowsWhere(block.rows, (row) => held[row] === Held.result && !block.inert?.[row]);
    const places = placesOf(rows, allPlaces);
    const [own, routed] = [takePairs(block.coordinates, rows), await this.pairs.get(places)];
    return { rows, places, matches: matchPairs(rows, own, routed, block.deletes) };
  }

  override [Symbol.dispose](): void {
    super[Symbol.dispose]();
    for (const scratch of [this.rejected, this.deleted, this.pairs]) scratch[Symbol.dispose]();
  }

  private async *fetchPairs(file: PlacedFile): AsyncGenerator<Pairs> {
    const pairFile = pairFileOf(file, this.pairFiles);
    for (let row = 0; row < file.rows; row += FETCHED_ROWS) {
      yield readPairs(this.stored.output, pairFile, row, Math.min(FETCHED_ROWS, file.rows - row));
    }
  }
}

export function placesOf(rows: Uint32Array, places: Int32Array): Int32Array {
  const taken = new Int32Array(rows.length);
  for (let i = 0; i < rows.length; i++) taken[i] = places[rows[i]!]!;
  return taken;
}
