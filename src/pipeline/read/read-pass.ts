// The pass that routes source files: read a block, look up its keys, route the rows that need it, and hand the decided
// block to the caller. A night, a reprocess, `replace` and a shard all use it, with their own files and callbacks.
import { type FileError, ServiceError } from "../../core/errors.ts";
import type { Log } from "../../core/log.ts";
import { type Answers, copyAnswer, type Judged, reasonOf, rowsWhere, Verdict } from "../../core/rows.ts";
import { counted } from "../../core/words.ts";
import type { Lookup } from "../../keys/month-keys.ts";
import type { Routed } from "../../routing/router.ts";
import { decideRows, type Evidence, type Policy, screenRows } from "../../rules/decide.ts";
import type { Session } from "../../runs/session.ts";
import type { Routing } from "./block-router.ts";
import { type Destination, readBlocks, type SourceBlock } from "./read-blocks.ts";
import type { Piece, Reading } from "./reading.ts";

export type Ask = (rows: Uint32Array) => Promise<Routed>;

export interface Decided extends Judged, Lookup {}

export interface Pass<R extends Reading> extends Destination {
  policy: Policy;
  /** If given, this is called instead of `keys.lookUp`. */
  lookUp?(block: SourceBlock<R>): Promise<Lookup>;
  /** If given, this answers the rows instead of the router. It may call `ask` to route some of them. */
  route?(block: SourceBlock<R>, rows: Uint32Array, ask: Ask): Promise<Routed>;
  /** Is called with each decided block before the next is looked up. If routing ended early, the pass then throws. */
  onBlock(block: SourceBlock<R>, decided: Decided): Promise<void>;
  /** Is called for each bad source file, in the order of the files. */
  onBadFile(reading: R, error: FileError): Promise<void>;
  /** Is called after each block and each bad file. The pass ends if it returns true. */
  isOver?(): boolean;
}

/** Reads, decides and routes the files of `readings`, which are in the month's order. */
export async function readPass<R extends Reading>(
  readings: readonly R[],
  pass: Pass<R>,
  run: Session & Routing,
): Promise<void> {
  for await (const next of readBlocks(pass.policy.newestFirst ? readings.toReversed() : readings, pass, run)) {
    await ("error" in next ? pass.onBadFile(next.reading, next.error) : decideBlock(next, pass, run));
    if (pass.isOver?.()) return;
  }
}

async function decideBlock<R extends Reading>(
  block: SourceBlock<R>,
  pass: Pass<R>,
  run: Session & Routing,
): Promise<void> {
  const { pieces } = block;
  const about = { file: pieces[0]!.reading.file.key, first_row: block.firstRow };
  const { answers, ...lookup } = await run.tally.timed("sift", { ...about, rows: block.rows }, async () => ({
    ...(await (pass.lookUp?.(block) ?? pass.keys.lookUp(block, pieces))),
    answers: screenRows(block),
  }));
  for (const piece of pieces) await run.fillAnswers?.(piece.reading.file, piece.firstRow, viewOf(piece, answers));

  using progress = showProgress(block, run.log);
  const ask: Ask = (rows) => run.router.route(block, rows, about, progress.update);
  const evidence = { ...lookup, own: answers.verdicts, pieces };
  const judged = await judge(evidence, answers, pass.policy, (rows) => pass.route?.(block, rows, ask) ?? ask(rows));
  if (pass.policy.newestFirst) pass.keys.addRejects(block.keys, rejectsIn({ start: 0, ...block }, judged), pieces);
  await pass.onBlock(block, { ...judged, ...lookup });
  if (judged.unfinished) throw judged.unfinished;
}

async function judge(evidence: Evidence, answers: Answers, policy: Policy, ask: Ask): Promise<Judged> {
  let unfinished: Routed["unfinished"] = null;
  let verdicts = decideRows(evidence, policy, true);
  // Round one routes one row of each key. If that row is rejected, round two routes the key's other rows.
  for (let round = 0; round < 2 && !unfinished && verdicts.includes(Verdict.pending); round++) {
    const rows = rowsWhere(verdicts.length, (row) => verdicts[row] === Verdict.pending);
    const routed = await ask(rows);
    for (let i = 0; i < rows.length; i++) copyAnswer(routed.answers, i, answers, rows[i]!);
    [unfinished, verdicts] = [routed.unfinished, decideRows(evidence, policy)];
  }
  if (!unfinished && verdicts.includes(Verdict.pending)) {
    throw new ServiceError(
      "The router left rows unanswered and gave no reason, so their block is not saved. Run again.",
    );
  }
  // In an unfinished block only a key's first row lands, or rereading the block would count its rejects as duplicates.
  const wins = (row: number): boolean =>
    verdicts[row] === Verdict.routed && (!unfinished || evidence.firstOf[row] === row);
  return { verdicts, answers, winners: rowsWhere(verdicts.length, wins), unfinished };
}

/** Returns the rejected rows in a stretch of a block. An unfinished block has none, since it is read again. */
export function rejectsIn({ start, rows }: Pick<Piece, "start" | "rows">, judged: Judged): Uint32Array {
  const isRejected = (row: number): boolean => reasonOf(judged.verdicts[start + row]!) !== undefined;
  return rowsWhere(judged.unfinished ? 0 : rows, isRejected).map((row) => start + row);
}

function viewOf({ start, rows }: Piece, answers: Answers): Answers {
  const views = Object.entries(answers).map(([name, column]) => [name, column.subarray(start, start + rows)]);
  return Object.fromEntries(views);
}

/** Shows one progress bar for all blocks of a file. `update` takes the share of this block that is answered. */
function showProgress({ pieces, rows, firstRow }: SourceBlock, log: Log): { update(share: number): void } & Disposable {
  const { reading } = pieces[0]!;
  const [label, total] =
    pieces.length > 1
      ? [counted(pieces.length, "file"), rows]
      : [reading.file.key, reading.totalRows && reading.totalRows - reading.fromRow];
  reading.bar ??= log.progress(label, total);
  let shown = 0;
  return {
    update(share): void {
      shown = Math.max(shown, share);
      reading.bar!.update(firstRow - reading.fromRow + shown * rows);
    },
    [Symbol.dispose]: () => reading.bar!.end(),
  };
}
