// Decides the fate of each row of a block: the first of a key's rows that routes wins.
import { ServiceError } from "../../core/errors.ts";
import { isMissingKey } from "../../core/keys.ts";
import {
  type Answers,
  checkCoordinates,
  copyAnswer,
  emptyAnswers,
  type Judged,
  rowsWhere,
  Verdict,
} from "../../core/rows.ts";
import type { Sifted } from "../../keys/key-index.ts";
import type { Routed } from "../../routing/router.ts";
import type { Block } from "../../tables/tables.ts";

export interface Evidence extends Pick<Sifted, "firstOf" | "known"> {
  /** What each row would get on its own. */
  answers: Answers;
  /**
   * The rows that an earlier reading of this file rejected. They are judged on their own again, or a later row that
   * landed their key would turn them into duplicates.
   */
  wasRejected(row: number): boolean;
}

/** The verdicts that need no router. */
export function screenRows({ rows, keys, coordinates }: Block): Answers {
  const answers = emptyAnswers(rows);
  for (let row = 0; row < rows; row++) {
    answers.verdicts[row] = isMissingKey(keys, row) ? Verdict.missing_key : checkCoordinates(coordinates.degrees, row);
  }
  return answers;
}

export async function judge(evidence: Evidence, route: (rows: Uint32Array) => Promise<Routed>): Promise<Judged> {
  const { answers, firstOf } = evidence;
  const ask = async (rows: Uint32Array): Promise<Routed["unfinished"]> => {
    if (rows.length === 0) return null;
    const routed = await route(rows);
    for (let i = 0; i < rows.length; i++) copyAnswer(routed.answers, i, answers, rows[i]!);
    return routed.unfinished;
  };

  let unfinished = await ask(firstCandidates(evidence));
  let verdicts = markDuplicates(evidence);
  if (!unfinished && verdicts.includes(Verdict.pending)) {
    // These follow a row of their key that did not route. They are few, so all are asked at once.
    unfinished = await ask(rowsWhere(verdicts.length, (row) => verdicts[row] === Verdict.pending));
    verdicts = markDuplicates(evidence);
  }
  if (!unfinished && verdicts.includes(Verdict.pending)) {
    throw new ServiceError(
      "The router left rows unanswered and gave no reason, so their block is not saved. Run again.",
    );
  }
  // An unfinished block is read again. Landing a key's later row now would turn its rejected rows into duplicates then.
  const wins = (row: number): boolean => verdicts[row] === Verdict.routed && (!unfinished || firstOf[row] === row);
  return { verdicts, answers, winners: rowsWhere(verdicts.length, wins), unfinished };
}

/** The first row of each new key that might route, where its answer is not at hand already. */
export function firstCandidates({ answers, firstOf, known }: Omit<Evidence, "wasRejected">): Uint32Array {
  const chosen = new Uint8Array(known.length);
  return rowsWhere(known.length, (row) => {
    const own = answers.verdicts[row];
    if (known[row] || chosen[firstOf[row]!] || (own !== Verdict.pending && own !== Verdict.routed)) return false;
    chosen[firstOf[row]!] = 1;
    return own === Verdict.pending;
  });
}

function markDuplicates({ answers, firstOf, known, wasRejected }: Evidence): Uint8Array {
  const verdicts = answers.verdicts.slice();
  const landed = known.slice();
  for (let row = 0; row < verdicts.length; row++) {
    const routed = verdicts[row] === Verdict.routed;
    if (!landed[firstOf[row]!]) landed[firstOf[row]!] = Number(routed);
    else if (routed || !wasRejected(row)) verdicts[row] = Verdict.duplicate;
  }
  return verdicts;
}
