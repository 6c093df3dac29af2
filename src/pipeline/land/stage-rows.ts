// Encodes rows of a block and stages them. Each function takes what it needs from the block at once, so that the block
// can be freed, and returns the slow part.

import { type Answers, type Pairs, takePairs } from "../../core/rows.ts";
import { evenPieces } from "../../routing/pair-order.ts";
import type { Session } from "../../runs/session.ts";
import type { SourceFile } from "../../sources/source-files.ts";
import { type StagedResults, stage, stageResults } from "../../state/commit.ts";
import type { Move } from "../../state/ledger.ts";
import { partKey, rejectsKey } from "../../state/names.ts";
import { stampFor } from "../../state/stamp.ts";
import type { Block, Rejects, Results } from "../../tables/tables.ts";
import { bytesOf } from "../../tables/whole-tables.ts";
import type { SourceBlock } from "../read/read-blocks.ts";
import type { Piece } from "../read/reading.ts";
import type { MonthColumns } from "./month-columns.ts";
import { rejectsOf, resultsOf } from "./result-columns.ts";

export interface PreparedPart {
  key: string;
  rows: Uint32Array;
  pairs: Pairs;
  stage(): Promise<StagedResults>;
}

/** Even shares of at most `output.file_rows` rows, so that each can be published as it is. */
export function prepareParts(
  block: SourceBlock,
  answers: Answers,
  winners: Uint32Array,
  columns: MonthColumns,
  session: Session,
): PreparedPart[] {
  const { settings, clock, tally } = session;
  const { keyType, pieces } = block;
  if (winners.length > 0) columns.adopt(keyType);
  const files = pieces.map(({ reading, start }) => ({ path: reading.file.key, start }));
  const provenance = { files, keyName: columns.keyName, keyType, time: clock.now(), mapVersion: tally.mapVersion };
  const { reading } = pieces[0]!;
  return evenPieces(0, winners.length, settings.output.file_rows).map(([from, to]) => {
    const rows = winners.subarray(from, to);
    const key = partKey(reading.file.month, reading.file, reading.number, reading.parts++);
    const pairs = takePairs(block.coordinates.degrees, rows);
    return {
      key,
      rows,
      pairs,
      stage: partStager(reading.file, key, resultsOf(block, answers, rows, provenance, settings), pairs, session),
    };
  });
}

export function prepareRejects(
  block: Block,
  answers: Answers,
  rows: Uint32Array,
  { reading, start, firstRow }: Piece,
  columns: MonthColumns,
  session: Session,
): () => Promise<Move[]> {
  const { file, number } = reading;
  const about = { path: file.key, firstRow: firstRow - start, keyName: columns.keyName };
  const rejects = rejectsOf(block, answers, rows, about, session.settings);
  return rejectsStager(file, rejectsKey(file.month, file, number, firstRow), rejects, session);
}

function partStager(
  { month }: SourceFile,
  key: string,
  results: Results,
  pairs: Pairs,
  session: Session,
): PreparedPart["stage"] {
  const { tables, output, settings } = session;
  const weight = results.keys.bytes.length + (results.carried ? bytesOf(results.carried) : 0);
  return async () =>
    stageResults(output, month, key, await tables.encodeResults(results, stampFor(settings)), pairs, weight);
}

function rejectsStager({ month }: SourceFile, key: string, rejects: Rejects, session: Session): () => Promise<Move[]> {
  const { tables, output, settings } = session;
  const rows = rejects.reasons.length;
  return async () =>
    rows > 0 ? [await stage(output, month, key, rows, await tables.encodeRejects(rejects, stampFor(settings)))] : [];
}
