// Reads an .xlsx file as a sheet. Unlike other formats it is held in memory whole, so only `route` reads it.
import { Bool, type Data, DateDay, Field, TimestampMillisecond, vectorFromArray } from "apache-arrow";
import type { ByteSource } from "../../core/bytes.ts";
import { FileError } from "../../core/errors.ts";
import type { Warning } from "../../core/log.ts";
import { counted, formatCount } from "../../core/words.ts";
import { numberArray, textsArray } from "../columns/arrays.ts";
import { matches, type Wanted } from "../columns/column-names.ts";
import { checkHeader, HEADER_WITHIN_LINES, likeliestHeader } from "../csv/header.ts";
import { holdsCoordinate, laterHeader } from "../csv/later-header.ts";
import { checkColumnCount, LIMITS } from "../limits.ts";
import type { Member } from "../packing/zip.ts";
import type { Sheet, Slice } from "../sheet.ts";
import { type Cell, type Row, type Worksheet, worksheetsOf } from "./worksheets.ts";

const DAY_MS = 86_400_000;

/** Opens the first visible worksheet that has the wanted columns. */
export async function openWorkbook(
  source: ByteSource,
  members: readonly Member[],
  wanted: readonly Wanted[],
): Promise<Sheet> {
  const file = source.name;
  const candidates = (await worksheetsOf(source, members)).flatMap((sheet) =>
    sheet.rows.slice(0, HEADER_WITHIN_LINES).map((row, at) => ({ sheet, at, names: Array.from(row.cells, textOf) })),
  );
  const header = checkHeader(file, likeliestHeader(candidates, wanted), wanted);
  const { sheet } = header;
  const body = sheet.rows.slice(header.at + 1);
  const names = widened(file, header.names, body);
  const coordinates = matches(names, wanted).flat();
  fillMerged(body, sheet, coordinates);
  const rows = inHeaderOrder(file, body, names, wanted);
  const columns = names.map((_, column) => arrayOf(rows.map((row) => row[column] ?? null)));
  const alike = candidates.filter(
    (each) => each.sheet !== sheet && matches(each.names, wanted).every((found) => found.length > 0),
  );
  const others = [...new Set(alike.map((each) => each.sheet))];
  return {
    names,
    rows: rows.length,
    warnings: [...unreadSheets(file, sheet, others), ...formulasWithoutValues(file, sheet, coordinates)],
    as: (_, column) => column,
    fields: (chosen) => chosen.map((column) => new Field(names[column]!, columns[column]!.type, true)),
    async *scan(chosen, fromRow): AsyncGenerator<Slice> {
      if (fromRow < rows.length) yield chosen.map((column) => columns[column]!.slice(fromRow, rows.length - fromRow));
    },
  };
}

/** Adds an empty name for each column that has values but no header. */
function widened(file: string, names: readonly string[], rows: readonly Row[]): string[] {
  const width = rows.reduce((most, { cells }) => Math.max(most, cells.length), names.length);
  checkColumnCount(file, width);
  if (width * rows.length > LIMITS.readWorkbookCells) {
    throw new FileError(
      `${file} spans over the limit of ${formatCount(LIMITS.readWorkbookCells)} cells. Save it as CSV.`,
    );
  }
  return Array.from({ length: width }, (_, at) => names[at] ?? "");
}

/**
 * Copies a coordinate cell that is merged over several rows into each of them. Other merged cells are not copied,
 * because repeating an amount would change its sum.
 */
function fillMerged(rows: readonly Row[], { merges }: Worksheet, coordinates: readonly number[]): void {
  const positions = new Map(rows.map(({ index }, at) => [index, at]));
  for (const { s: first, e: last } of merges) {
    const top = positions.get(first.r);
    if (top === undefined || !coordinates.includes(first.c)) continue;
    for (let at = top + 1; at < rows.length && rows[at]!.index <= last.r; at++) {
      rows[at]!.cells[first.c] = rows[top]!.cells[first.c] ?? null;
    }
  }
}

/** Returns the rows in the first header's column order, even below a second header that was pasted in. */
function inHeaderOrder(file: string, rows: readonly Row[], names: string[], wanted: readonly Wanted[]): Cell[][] {
  const [first] = matches(names, wanted).flat();
  let order: number[] | null = null;
  return rows.flatMap(({ index, cells }) => {
    const own = order?.map((at) => cells[at] ?? null) ?? cells;
    if (first === undefined || holdsCoordinate(textOf(own[first]))) return [own];
    const texts = names.map((_, at) => textOf(cells[at]));
    const next = laterHeader(file, texts, names, wanted, () => `row ${index + 1}`);
    order = next ?? order;
    return next ? [] : [own];
  });
}

function unreadSheets(file: string, sheet: Worksheet, others: readonly Worksheet[]): Warning[] {
  if (others.length === 0) return [];
  const names = others.map(({ name }) => `"${name}"`).join(", ");
  const message = `Only the sheet "${sheet.name}" of ${file} was read, not ${names}. Save each as a file of its own.`;
  return [{ code: "unread_sheets", message }];
}

/** Warns of formulas saved without a value. A value of 0 counts as missing only in a coordinate column. */
function formulasWithoutValues(file: string, { formulas }: Worksheet, coordinates: readonly number[]): Warning[] {
  const unsaved = formulas.filter(({ column, isZero }) => !isZero || coordinates.includes(column));
  if (unsaved.length === 0) return [];
  const message =
    `${file} has ${counted(unsaved.length, "formula")} saved without a value, the first in ${unsaved[0]!.address}. ` +
    "Formulas are not calculated here. Open the workbook in a spreadsheet, recalculate it and save it.";
  return [{ code: "formulas_without_values", message }];
}

/** Returns a column's Arrow array: numbers, booleans or dates if all its cells are of that kind, and otherwise text. */
function arrayOf(cells: readonly Cell[]): Data {
  const filled = cells.filter((cell) => cell !== null);
  const all = (test: (cell: Cell) => boolean): boolean => filled.length > 0 && filled.every(test);
  if (all((cell) => typeof cell === "number")) {
    return numberArray(Float64Array.from(cells, (cell) => (typeof cell === "number" ? cell : Number.NaN)));
  }
  if (all((cell) => typeof cell === "boolean")) return vectorFromArray(cells, new Bool()).data[0]!;
  if (!all((cell) => cell instanceof Date)) return textsArray(cells.map(textOf));
  const times = cells.map((cell) => (cell instanceof Date ? cell.getTime() : null));
  const type = times.every((time) => (time ?? 0) % DAY_MS === 0) ? new DateDay() : new TimestampMillisecond();
  return vectorFromArray(times, type).data[0]!;
}

function textOf(cell: Cell | undefined): string {
  return cell instanceof Date ? cell.toISOString().replace(/(T00:00:00)?\.000Z$|Z$/, "") : `${cell ?? ""}`;
}
