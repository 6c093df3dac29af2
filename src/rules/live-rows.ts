// The change rule for a Delta table. Rewrites move old rows into new files, so the order of files is not that of rows.
// A result is replaced only by a live row that is certainly newer than every live row with the routed pair.
import { Bitset } from "../core/bitset.ts";
import type { Month } from "../core/months.ts";
import { counted } from "../core/words.ts";
import { Changes, Match } from "./changed-keys.ts";

/** When a file's rows were written, in milliseconds. For an appended file, all three times are equal. */
export interface Ages {
  /** The times of the first and the last append whose rows the file may carry. */
  oldest: number;
  newest: number;
  /** The time of the last commit that may have changed or inserted any row of the file. */
  written: number;
}

export interface AgedFile {
  key: string;
  modified: number;
  table?: { rewrite: boolean; ages: Ages };
}

export function isRewrite({ table }: AgedFile): boolean {
  return table?.rewrite === true;
}

export function agesOf({ table, modified }: AgedFile): Ages {
  return table?.ages ?? { oldest: modified, newest: modified, written: modified };
}

/** The warning for `undecided` keys. */
export function twoLiveRows(month: Month, keys: number): string {
  return (
    `${month} has ${counted(keys, "key")} with two live rows that differ, and the table's log cannot tell which is newer. ` +
    `The published distance stays. List them with: verify --month ${month} --list undecided. Then delete the wrong rows in the table.`
  );
}

const NONE = 0;

export class LiveRows extends Changes {
  /** The source files that hold the new row of an outdated key. */
  readonly deciding = new Set<string>();
  /** Each file's number, which is its position plus one. The number 0 means no file. */
  private readonly numbers: Map<string, number>;
  private readonly ages: Ages[];
  /** For each result, the number of the newest file that has the routed pair. */
  private readonly holders: Int32Array;
  /**
   * For each result, among the files with a different row: the file whose oldest row is newest, and the file written
   * last.
   */
  private readonly rivals: Int32Array;
  private readonly lastRivals: Int32Array;
  private readonly rivalDeletes = new Bitset();
  private unreadUpTo = Number.NEGATIVE_INFINITY;

  /** `files` are the month's source files, in order. `places` is the month's number of results. */
  constructor(
    private readonly files: readonly AgedFile[],
    places: number,
  ) {
    super();
    this.numbers = new Map(files.map(({ key }, at) => [key, at + 1]));
    this.ages = files.map(agesOf);
    this.holders = new Int32Array(places);
    this.rivals = new Int32Array(places);
    this.lastRivals = new Int32Array(places);
  }

  /** Records the `Match` of some rows of a file. The files may be compared in any order. */
  compare(file: string, places: Int32Array, matches: Uint8Array): void {
    const { holders, rivals, lastRivals } = this;
    const number = this.numbers.get(file)!;
    for (let i = 0; i < places.length; i++) {
      const place = places[i]!;
      this.seen.add(place);
      if (matches[i] === Match.same) {
        if (this.isLater(number, holders[place]!, "newest")) holders[place] = number;
        continue;
      }
      if (matches[i] === Match.unknown) this.unknown.add(place);
      if (this.isLater(number, lastRivals[place]!, "written")) lastRivals[place] = number;
      if (!this.isLater(number, rivals[place]!, "oldest")) continue;
      rivals[place] = number;
      this.rivalDeletes[matches[i] === Match.deletes ? "add" : "delete"](place);
    }
  }

  /**
   * A rewrite that cannot be compared may hold any routed pair, so only rows newer than its rows may replace a result.
   */
  override passOver(file: AgedFile): void {
    if (isRewrite(file)) this.unreadUpTo = Math.max(this.unreadUpTo, agesOf(file).newest);
  }

  override conclude(): void {
    for (let place = 0; place < this.rivals.length; place++) {
      const [rival, holder] = [this.rivals[place]!, this.holders[place]!];
      if (rival === NONE) continue;
      if (this.ages[rival - 1]!.oldest <= this.unreadUpTo) this.unknown.delete(place);
      else if (holder === NONE || this.isNewer(rival, holder)) this.outdate(place, rival);
      else if (this.mayBeNewer(this.lastRivals[place]!, holder)) this.undecided.add(place);
    }
  }

  isOutdated(place: number, file: string): boolean {
    return (this.changed.has(place) || this.unknown.has(place)) && this.files[this.rivals[place]! - 1]!.key === file;
  }

  /** Whether a result stays: a live row has its routed pair, and no other row is certainly newer. */
  stands(place: number): boolean {
    return this.holders[place] !== NONE && !this.changed.has(place) && !this.deleted.has(place);
  }

  /** Returns the two files that hold an undecided key's conflicting rows. They may be the same file. */
  filesOf(place: number): string[] {
    return [this.holders[place]!, this.lastRivals[place]!].map((number) => this.files[number - 1]!.key);
  }

  private outdate(place: number, rival: number): void {
    if (this.rivalDeletes.has(place)) {
      this.deleted.add(place);
      this.unknown.delete(place);
      return;
    }
    if (!this.unknown.has(place)) this.changed.add(place);
    this.deciding.add(this.files[rival - 1]!.key);
  }

  private isLater(file: number, other: number, age: keyof Ages): boolean {
    return other === NONE || (this.ages[file - 1]![age] - this.ages[other - 1]![age] || file - other) > 0;
  }

  /**
   * Whether the rival's row is certainly newer. A rewrite with the routed pair is assumed to have only copied that row.
   */
  private isNewer(rival: number, holder: number): boolean {
    if (this.areAppended(rival, holder)) return rival > holder;
    return this.ages[rival - 1]!.oldest > this.ages[holder - 1]!.newest;
  }

  private mayBeNewer(rival: number, holder: number): boolean {
    return !this.areAppended(rival, holder) && this.ages[rival - 1]!.written >= this.ages[holder - 1]!.oldest;
  }

  private areAppended(file: number, other: number): boolean {
    return !isRewrite(this.files[file - 1]!) && !isRewrite(this.files[other - 1]!);
  }
}
