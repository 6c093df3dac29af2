// From a judged block to the change that the saver commits.

import { inParallel } from "../../core/parallel.ts";
import { reasonOf, rowsWhere } from "../../core/rows.ts";
import type { MonthKeys } from "../../keys/month-keys.ts";
import type { Session } from "../../runs/session.ts";
import type { StagedResults } from "../../state/commit.ts";
import type { Move } from "../../state/ledger-format.ts";
import { type Detected, detectChanges } from "../correct/detect-changes.ts";
import type { OpenMonth } from "../open-month.ts";
import type { Piece } from "./file-reading.ts";
import type { JudgedBlock } from "./judge-block.ts";
import type { MonthColumns } from "./month-columns.ts";
import type { SourceBlock } from "./read-blocks.ts";
import { type Change, changeOf } from "./saver.ts";
import { type PreparedPart, prepareParts, prepareRejects } from "./stage-rows.ts";

/** Adds the winners to the month's keys now, and returns the slow part, which no longer needs the block. */
export function stageBlock(
  block: SourceBlock,
  judged: JudgedBlock,
  counted: Pick<Change, "counts" | "newRejects">,
  month: OpenMonth,
  columns: MonthColumns,
  session: Session,
): () => Promise<Change> {
  const { verdicts, answers, winners, unfinished } = judged;
  const parts = prepareParts(block, answers, winners, columns, session);
  for (const part of parts) placeWinners(part, block, judged, month.keys);
  const { places, firstOf } = judged;
  for (let row = 0; row < block.rows && parts.length > 0; row++) places[row] = places[firstOf[row]!]!;
  const whole = unfinished ? [] : block.pieces;
  const rejects = whole.map((piece) => {
    const rows = rowsWhere(piece.rows, (row) => reasonOf(verdicts[piece.start + row]!) !== undefined);
    return prepareRejects(
      block,
      answers,
      rows.map((row) => row + piece.start),
      piece,
      columns,
      session,
    );
  });
  const change = { ...changeOf(block.pieces.map(({ reading }) => reading)), ...counted };
  if (parts.length > 0)
    change.landed = { keys: month.keys.index.size, key_type: columns.keyType, carried: { ...columns.carried } };
  return staging(change, parts, rejects, block.pieces, detectChanges(block, judged, month.keys), session);
}

function staging(
  change: Change,
  parts: PreparedPart[],
  rejects: (() => Promise<Move[]>)[],
  pieces: readonly Piece[],
  detect: () => Promise<Detected>,
  { tally, settings }: Session,
): () => Promise<Change> {
  const about = { file: pieces[0]!.reading.file.key, first_row: pieces[0]!.firstRow };
  return () =>
    tally.timed("write", about, async ({ extras }) => {
      const staged: StagedResults[] = [];
      for (let part = parts.shift(); part; part = parts.shift()) staged.push(await part.stage());
      const released = (await inParallel(rejects, (stage) => stage())).map((moves, at) =>
        pieces[at]!.reading.release(moves, pieces[at]!),
      );
      const { changed, changesFrom } = await detect();
      const sum = (field: "rows" | "size"): number => staged.reduce((total, part) => total + part[field], 0);
      Object.assign(extras, { rows: sum("rows"), bytes: sum("size") });
      return {
        ...change,
        parts: staged,
        rejects: released.flatMap((each) => each.rejects),
        removes: released.flatMap((each) => each.removes),
        // Under `replace`, the rows that take another's place are counted when they do.
        changed: settings.input.on_change === "keep" ? changed : 0,
        changesFrom,
      };
    });
}

function placeWinners(
  { key, rows, pairs }: PreparedPart,
  block: SourceBlock,
  judged: JudgedBlock,
  keys: MonthKeys,
): void {
  const firstPlace = keys.addPart(key, block.keys, rows, pairs);
  for (let i = 0, piece = 0; i < rows.length; i++) {
    while (rows[i]! >= (block.pieces[piece + 1]?.start ?? block.rows)) piece++;
    block.pieces[piece]!.reading.changed.landed(firstPlace + i);
    judged.places[judged.firstOf[rows[i]!]!] = firstPlace + i;
  }
}
