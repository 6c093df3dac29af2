// Copies rows out of a block, to be staged as parts or rejects. Each function copies its rows at once, so that the
// block can be freed, and returns a function that stages them. It uses `bind`, because a closure would keep the block
// alive.
import { takeKeys } from "../../core/keys.ts";
import { type Answers, type Pairs, reasonOf, takePairs, Verdict } from "../../core/rows.ts";
import { detailOf } from "../../routing/diagnose.ts";
import { evenPieces } from "../../routing/pair-order.ts";
import type { Session } from "../../runs/session.ts";
import { type StagedResults, stage, stageResults } from "../../state/commit.ts";
import type { Move } from "../../state/ledger.ts";
import { stampFor } from "../../state/measures.ts";
import { monthOfKey, partKey, rejectsKey } from "../../state/names.ts";
import { bytesOf } from "../../tables/columns/arrays.ts";
import { coordinateNames } from "../../tables/columns/column-names.ts";
import { takeRows } from "../../tables/columns/take.ts";
import { unknownVehicleWarning } from "../../tables/columns/vehicles.ts";
import { resultValues } from "../../tables/output-columns.ts";
import type { Block, Rejects, Results } from "../../tables/tables.ts";
import type { SourceBlock } from "../read/read-blocks.ts";
import type { Piece } from "../read/reading.ts";
import type { MonthColumns } from "./month-columns.ts";

export interface PreparedPart {
  key: string;
  rows: Uint32Array;
  pairs: Pairs;
  stage(): Promise<StagedResults>;
}

/** Splits the winners into equal parts of at most `output.file_rows` rows, so that each can be published unchanged. */
export function prepareParts(
  { keys, keyType, carried, coordinates, pieces }: SourceBlock,
  answers: Answers,
  winners: Uint32Array,
  columns: MonthColumns,
  session: Session,
): PreparedPart[] {
  const { settings, clock, tally } = session;
  if (winners.length > 0) columns.adopt(keyType);
  const files = pieces.map(({ reading, start }) => ({ path: reading.file.key, start }));
  const block = { ...answers, ...coordinates, files, time: clock.now(), map: tally.map };
  const { reading } = pieces[0]!;
  return evenPieces(0, winners.length, settings.output.file_rows).map(([from, to]) => {
    const rows = winners.subarray(from, to);
    const key = partKey(reading.file.month, reading.file, reading.number, reading.parts++);
    const pairs = takePairs(coordinates, rows);
    const own = {
      keyName: columns.keyName,
      keyType,
      keys: takeKeys(keys, rows),
      carried: carried && takeRows(carried, rows),
    };
    const results = { ...own, ...resultValues(block, rows, settings) };
    return { key, rows, pairs, stage: stagePart.bind(null, key, results, pairs, session) };
  });
}

async function stagePart(key: string, results: Results, pairs: Pairs, session: Session): Promise<StagedResults> {
  const weight = results.keys.bytes.length + (results.carried ? bytesOf(results.carried) : 0);
  const bytes = await session.tables.encodeResults(results, stampFor(session.settings));
  return stageResults(session, monthOfKey(key)!, key, bytes, pairs, weight);
}

/** Copies these rejected rows, which must lie in the piece, and returns a function that stages them. */
export function prepareRejects(
  block: Block,
  answers: Answers,
  rows: Uint32Array,
  { reading, start, firstRow }: Piece,
  { keyName }: MonthColumns,
  session: Session,
): () => Promise<Move[]> {
  const { file, number } = reading;
  const unknown = rows.filter((row) => answers.verdicts[row] === Verdict.unknown_vehicle);
  reading.warnOnce(unknownVehicleWarning(file.key, block.coordinates.vehicles, unknown), session.log);
  const names = coordinateNames(session.settings.input);
  const degrees = new Float64Array(rows.length * 4);
  const unreadable = new Map<number, string>();
  for (let cell = 0; cell < degrees.length; cell++) {
    const from = rows[cell >> 2]! * 4 + (cell & 3);
    degrees[cell] = block.coordinates.degrees[from]!;
    const text = block.coordinates.unreadable.get(from);
    if (text !== undefined) unreadable.set(cell, text);
  }
  const rejects: Rejects = {
    keyName,
    keys: takeKeys(block.keys, rows),
    reasons: Array.from(rows, (row) => reasonOf(answers.verdicts[row]!)!),
    details: Array.from(rows, (row) => detailOf(row, answers, block.coordinates, names)),
    sourceFile: file.key,
    sourceRows: Float64Array.from(rows, (row) => firstRow + row - start),
    carried: block.carried && takeRows(block.carried, rows),
    coordinateNames: names,
    coordinates: { degrees, unreadable },
  };
  return stageRejects.bind(null, rejectsKey(file.month, file, number, firstRow), rejects, session);
}

async function stageRejects(key: string, rejects: Rejects, { tables, output, settings }: Session): Promise<Move[]> {
  const rows = rejects.reasons.length;
  if (rows === 0) return [];
  return [await stage(output, monthOfKey(key)!, key, rows, await tables.encodeRejects(rejects, stampFor(settings)))];
}
