// Which row of a key wins. Every command gets its answer here, and asks changed-keys.ts whether a result is outdated.
//
// Under `keep`, the first row that routes wins. Under `replace`, the last file that holds the key decides: the key is
// unchanged if that file has the routed pair, gets the file's first row that routes otherwise, and is withdrawn if none does.
// A pair includes its vehicle.
import type { Bitset } from "../core/bitset.ts";
import { isMissingKey, type Keys, keyCount } from "../core/keys.ts";
import {
  type Answers,
  type Coordinates,
  checkRow,
  emptyAnswers,
  isOwnRow,
  type RowMarks,
  reasonOf,
  Verdict,
} from "../core/rows.ts";

/** What a month holds for a row's key. */
export const Held = {
  nothing: 0,
  result: 1,
  /** The key has no result, because a later file than the row's has rejected or deleted it. */
  overruled: 2,
  forgotten: 3,
} as const;

/**
 * Returns a row's `Verdict`, given the one that it would get on its own. `pending` means that the row must be routed.
 * A row that an earlier reading rejected stays a reject, or a later row that landed its key would make it a duplicate.
 */
export function decide(own: number, held: number, wasRejected: boolean): number {
  if (held === Held.nothing || own === Verdict.skipped) return own;
  if (held === Held.forgotten || own === Verdict.routed) return Verdict.duplicate;
  return wasRejected || (held === Held.overruled && own !== Verdict.pending) ? own : Verdict.duplicate;
}

export interface Policy {
  /** The month is routed anew, so the rejects of earlier readings do not bind. */
  afresh: boolean;
  /** The files are read from the last to the first, and the first to hold a key decides it. */
  newestFirst: boolean;
}

/** Under `replace`, a reprocess reads the newest file first, so that it routes no row which a later file replaces. */
export function policyOf(onChange: "keep" | "replace", reprocess: boolean): Policy {
  return { afresh: reprocess, newestFirst: reprocess && onChange === "replace" };
}

/** What is known about the rows of a block. */
export interface Evidence {
  /** The verdict that each row would get on its own. */
  own: Uint8Array;
  /** A `Held` for each row, as of the block's start. */
  held: Uint8Array;
  /** For each row, the first row of the block with the same key. */
  firstOf: Int32Array;
  /** The stretch of the block that each file fills, and the rows of that file which an earlier reading rejected. */
  pieces: readonly { start: number; rows: number; firstRow: number; reading: { rejectedBefore: Bitset } }[];
}

/** Decides a block's rows in order. With `hopeful`, it assumes that pending rows route, so each key has one at most. */
export function decideRows({ own, held, firstOf, pieces }: Evidence, policy: Policy, hopeful = false): Uint8Array {
  const verdicts = new Uint8Array(own.length);
  const heldSince = new Uint8Array(own.length);
  for (const { start, rows, firstRow, reading } of pieces) {
    for (let row = start; row < start + rows; row++) {
      const first = firstOf[row]!;
      const holding = held[row] || heldSince[first]!;
      const recalls = holding !== Held.nothing && (!policy.afresh || holding === Held.overruled);
      const verdict = decide(own[row]!, holding, recalls && reading.rejectedBefore.has(firstRow + row - start));
      const lands = verdict === Verdict.routed || (hopeful && verdict === Verdict.pending);
      if (lands && holding === Held.nothing) heldSince[first] = Held.result;
      verdicts[row] = verdict;
    }
    for (let row = start; policy.newestFirst && row < start + rows; row++) {
      if (reasonOf(verdicts[row]!)) heldSince[firstOf[row]!] ||= Held.overruled;
    }
  }
  return verdicts;
}

/** Returns the verdicts that need no router. The other rows are `pending`. */
export function screenRows(block: { keys: Keys; coordinates: Coordinates } & RowMarks): Answers {
  const { keys, coordinates, undated, inert, deletes } = block;
  const answers = emptyAnswers(keyCount(keys));
  for (let row = 0; row < answers.verdicts.length; row++) {
    if (!isOwnRow(block, row)) answers.verdicts[row] = Verdict.skipped;
    else if (inert?.[row] || deletes?.[row]) answers.verdicts[row] = Verdict.duplicate;
    else if (isMissingKey(keys, row)) answers.verdicts[row] = Verdict.missing_key;
    else answers.verdicts[row] = undated?.[row] ? Verdict.missing_date : checkRow(coordinates, row);
  }
  return answers;
}
