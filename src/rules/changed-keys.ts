// Decides whether a published key has changed or is deleted, and by which source file. Keys are identified by place.
import { Bitset } from "../core/bitset.ts";
import { isKnownPair, type Pairs, samePair } from "../core/rows.ts";

/** How a source row compares with the result of its key. */
export const Match = {
  same: 0,
  other: 1,
  /** The pair that the result was routed for was never recorded. */
  unknown: 2,
  deletes: 3,
} as const;

/**
 * Compares some `rows` of a block with their routed pairs, and returns a `Match` for each. `deletes` marks the deletes.
 */
export function matchPairs(rows: Uint32Array, own: Pairs, routed: Pairs, deletes?: Uint8Array): Uint8Array {
  const matches = new Uint8Array(rows.length);
  for (let i = 0; i < rows.length; i++) {
    if (deletes?.[rows[i]!]) matches[i] = Match.deletes;
    else if (!isKnownPair(routed, i)) matches[i] = Match.unknown;
    else if (!samePair(own, routed, i)) matches[i] = Match.other;
  }
  return matches;
}

/** Collects which published keys of a month have changed or are deleted, as its source files are compared. */
export abstract class Changes {
  readonly changed = new Bitset();
  /** The keys whose routed pair was never recorded. */
  readonly unknown = new Bitset();
  /** The keys whose last row in a change log deletes them. */
  readonly deleted = new Bitset();
  /** The keys that keep their result, although the Delta table has another live row for them that may be newer. */
  readonly undecided = new Bitset();
  /** The published keys that any compared source file holds. */
  readonly seen = new Bitset();

  /** Records the `Match` of some rows of a file. Pass all rows of one file before those of the next. */
  abstract compare(file: string, places: Int32Array, matches: Uint8Array): void;

  /** Whether this file decides the key, and its row differs from the one that was published. */
  abstract isOutdated(place: number, file: string): boolean;

  /** Notes a source file that failed or was not read. Its rows are unknown, though it may hold published keys. */
  passOver(_file: { key: string; modified: number }): void {}

  /** Finishes the comparison. Call it after the last file. */
  conclude(): void {}
}

/** The rule for plain files and change logs: a key has changed if its last file has no row with the routed pair. */
export class ChangedKeys extends Changes {
  /** The keys for which any row has a different pair, even if their last file has the routed pair. */
  readonly differing = new Bitset();
  private file = "";
  private confirmedInFile = new Bitset();
  private firstSeenInFile = new Bitset();

  constructor(private readonly newestFirst = false) {
    super();
  }

  compare(file: string, places: Int32Array, matches: Uint8Array): void {
    this.turnTo(file);
    for (let i = 0; i < places.length; i++) {
      const place = places[i]!;
      if (this.seen.add(place) && this.newestFirst) this.firstSeenInFile.add(place);
      if (this.newestFirst && !this.firstSeenInFile.has(place)) continue;
      this.deleted.delete(place);
      if (matches[i] === Match.same) this.confirm(place);
      else if (matches[i] === Match.other) this.contradict(place);
      else if (matches[i] === Match.unknown) this.unknown.add(place);
      else this.delete(place);
    }
  }

  /** Notes that the results from place `from` up to `to` were routed from this file. */
  landed(file: string, from: number, to: number): void {
    this.turnTo(file);
    for (let place = from; place < to; place++) this.confirm(place);
  }

  /** Valid only if the newest file is compared first, and only for the file that was compared last. */
  isOutdated(place: number): boolean {
    return this.firstSeenInFile.has(place) && (this.changed.has(place) || this.unknown.has(place));
  }

  private confirm(place: number): void {
    this.confirmedInFile.add(place);
    this.changed.delete(place);
  }

  private contradict(place: number): void {
    this.differing.add(place);
    if (!this.confirmedInFile.has(place)) this.changed.add(place);
  }

  private delete(place: number): void {
    this.deleted.add(place);
    this.changed.delete(place);
    this.unknown.delete(place);
  }

  private turnTo(file: string): void {
    if (file !== this.file)
      [this.file, this.confirmedInFile, this.firstSeenInFile] = [file, new Bitset(), new Bitset()];
  }
}
