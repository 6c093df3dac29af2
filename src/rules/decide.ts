// Decides which row of a key wins, for every command. changed-keys.ts decides whether a result is outdated.
// Under `keep`, the first row that routes wins.
// Under `replace`, the last file that holds the key decides. The key is unchanged if that file has the routed pair.
// Otherwise it gets the file's first row that routes, or is withdrawn if no row does. A pair includes its vehicle.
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
  /** The key has no result, because a later source file has rejected or deleted it. */
  overruled: 2,
  forgotten: 3,
} as const;

/**
 * Returns a row's `Verdict`, given the verdict it would get on its own. `pending` means that the row must be routed. A
 * row that an earlier reading rejected stays a reject, even if a later row has since given its key a result.
 */
export function decide(own: number, held: number, wasRejected: boolean): number {
  if (held === Held.nothing || own === Verdict.skipped) return own;
  if (held === Held.forgotten || own === Verdict.routed) return Verdict.duplicate;
  return wasRejected || (held === Held.overruled && own !== Verdict.pending) ? own : Verdict.duplicate;
}

export interface Policy {
  /** The whole month is routed again, so rows that earlier readings rejected are judged again too. */
  afresh: boolean;
  /** The files are read newest first, and the first file that holds a key decides that key. */
  newestFirst: boolean;
}

/** Under `replace`, a reprocess reads the newest file first, so that it routes no row which a later file replaces. */
export function policyOf(onChange: "keep" | "replace", reprocess: boolean): Policy {
  return { afresh: reprocess, newestFirst: reprocess && onChange === "replace" };
}

/** The facts about a block's rows from which their verdicts are decided. */
export interface Evidence {
  /** The verdict that each row would get if its key were new. */
  own: Uint8Array;
  /** For each row, what the month held for its key before this block, as a `Held`. */
  held: Uint8Array;
  /** For each row, the first row of the block with the same key. */
  firstOf: Int32Array;
  /** For each source file: its range of rows in the block, and its rows that an earlier reading rejected. */
  pieces: readonly { start: number; rows: number; firstRow: number; reading: { rejectedBefore: Bitset } }[];
}

/**
 * Decides a block's rows in order. With `hopeful` it assumes that pending rows route, leaving one pending row a key.
 */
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
