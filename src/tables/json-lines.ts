// JSON Lines as a sheet. Each field is a column of text, and a number keeps the digits with which it is written.
import { Field, Utf8 } from "apache-arrow";
import { FileError } from "../core/errors.ts";
import { textsArray } from "./columns/arrays.ts";
import { matches, type Wanted } from "./columns/column-names.ts";
import { checkColumnCount, LIMITS, megabytes, SLICE_CELLS } from "./limits.ts";
import type { Sheet, Slice } from "./sheet.ts";
import { headOf, LINE_END, type Lines } from "./text.ts";

type Row = Record<string, unknown>;
type Reviver = (name: string, value: unknown, context?: { source: string }) => unknown;

const LINES_TO_JUDGE = 50;
const JSON_NAME = /\.(json|jsonl|ndjson)(\.\w+)?$/i;
/**
 * Matches the JSON mistakes that can be repaired safely: objects without a line end between them (Firehose), a trailing
 * comma, and Python's NaN and Infinity. Strings are matched only so that their content is skipped.
 */
const SLIPS = /"(?:[^"\\]|\\.)*"|\}\s*\{|,\s*(?=\}|$)|NaN|-?Infinity/g;
const MENDED: Record<string, string> = {
  "}{": "},{",
  ",": "",
  NaN: "null",
  Infinity: '"Infinity"',
  "-Infinity": '"-Infinity"',
};

/** TypeScript does not know `JSON.rawJSON` yet. */
const { rawJSON } = JSON as unknown as { rawJSON(text: string): unknown };
const keepDigits: Reviver = (_, value, context) => (typeof value === "number" ? rawJSON(context!.source) : value);

/** Whether the text is JSON Lines: at least half of its first lines are objects. */
export function isJsonLines(head: string): boolean {
  const lines = head.split(LINE_END, LINES_TO_JUDGE).filter((line) => line.trim() !== "");
  return lines.length > 0 && !/^\s*\[/.test(head) && lines.filter((line) => rowsIn(line)).length * 2 >= lines.length;
}

/** Whether this is an empty file with a JSON name. That is a valid export with no rows, as JSON Lines has no header. */
export function isEmptyPart(file: string, head: string): boolean {
  return JSON_NAME.test(file) && head.trim() === "";
}

export function refuseJsonDocument(file: string, head: string): void {
  if (!/^\s*(\[\s*(\{|\]\s*$)|\{\s*")/.test(head)) return;
  throw new FileError(
    `${file} is JSON, but not JSON Lines, which has one whole object on each line. ` +
      "Export it as newline-delimited JSON, or convert an array with: jq -c '.[]'",
  );
}

/**
 * Opens JSON Lines as a sheet. `again` rereads the file from its start, and is null for a pipe. With `everyField`, the
 * whole file is searched for field names; otherwise the search ends once the `wanted` ones are found.
 */
export async function openJsonLines(
  file: string,
  lines: Lines,
  again: (() => Lines) | null,
  wanted: readonly Wanted[],
  everyField: boolean,
): Promise<Sheet> {
  const [head, all] = again ? [null, again()] : await headOf(lines, LIMITS.pipeFieldsBytes);
  const isEnough = (names: string[]): boolean => !everyField && matches(names, wanted).every((at) => at.length > 0);
  const found = await namesIn(file, head === null ? lines : [head], isEnough);
  const names = found.length > 0 ? found : [...new Set(wanted.map(({ name }) => name))];
  const known = new Set(names);
  return {
    names,
    rows: null,
    omitsNulls: true,
    as: (role, column) => (role === "coordinate" ? column + names.length : column),
    fields: (columns) => columns.map((column) => new Field(names[column % names.length]!, new Utf8(), true)),
    async *scan(columns, fromRow): AsyncGenerator<Slice> {
      const copied = columns.filter((column) => column < names.length).map((column) => names[column]!);
      const cells = columns.map((column) => cellReader(names[column % names.length]!, column >= names.length));
      let skip = fromRow;
      for await (const rows of batchesOf(all, copied, Math.ceil(SLICE_CELLS / columns.length))) {
        if (!again) refuseLateFields(file, rows, known);
        const kept = rows.slice(skip);
        if (kept.length > 0) yield cells.map((cell) => textsArray(kept.map(cell)));
        skip = Math.max(0, skip - rows.length);
      }
    },
  };
}

/** Lists the fields in the order in which they first appear. BigQuery omits nulls, so any line may bring a new one. */
async function namesIn(
  file: string,
  lines: Lines | string[],
  isEnough: (names: string[]) => boolean,
): Promise<string[]> {
  const names = new Set<string>();
  for await (const text of lines) {
    for (const line of text.split(LINE_END)) {
      for (const row of rowsIn(line) ?? []) for (const name in row) names.add(name);
    }
    checkColumnCount(file, names.size);
    if (isEnough([...names])) break;
  }
  return [...names];
}

/**
 * Yields batches of rows, with a line number in place of each bad line. Numbers in `copied` fields keep their digits.
 */
async function* batchesOf(lines: Lines, copied: readonly string[], most: number): AsyncGenerator<(Row | number)[]> {
  const mayHaveNumbers = (row: Row): boolean =>
    copied.some((name) => typeof row[name] === "number" || (typeof row[name] === "object" && row[name] !== null));
  let [number, keepsDigits] = [0, false];
  for await (const text of lines) {
    const batch: (Row | number)[] = [];
    const split = text.split(LINE_END);
    if (split.at(-1) === "") split.pop();
    for (const line of split) {
      number++;
      if (line.trim() === "") continue;
      // Parsing with `keepDigits` takes four times as long, so it begins with the first line that needs it.
      let rows = rowsIn(line, keepsDigits ? keepDigits : undefined);
      if (!keepsDigits && rows?.some(mayHaveNumbers)) [rows, keepsDigits] = [rowsIn(line, keepDigits), true];
      for (const row of rows ?? [number]) batch.push(row);
    }
    for (let start = 0; start < batch.length; start += most) yield batch.slice(start, start + most);
  }
}

/** Returns the objects on a line, or null if it holds anything else. */
function rowsIn(line: string, reviver?: Reviver): Row[] | null {
  if (!line.trimStart().startsWith("{")) return null;
  const row = parsed(line, reviver);
  if (row) return [row as Row];
  const mended = line.replace(SLIPS, (slip) => MENDED[slip.replace(/\s/g, "")] ?? slip);
  const rows = parsed(`[${mended}]`, reviver) as Row[] | null;
  return rows?.every((each) => each && Object.getPrototypeOf(each) === Object.prototype) ? rows : null;
}

function parsed(text: string, reviver?: Reviver): unknown {
  try {
    return JSON.parse(text, reviver);
  } catch {
    return null;
  }
}

/**
 * Returns a reader for one field. A line that is no JSON object gets an empty key, and coordinates that name the line.
 */
function cellReader(name: string, isCoordinate: boolean): (row: Row | number) => string {
  return (row) => {
    if (typeof row === "number") return isCoordinate ? `line ${row} is no JSON object` : "";
    const value = Object.hasOwn(row, name) ? (row[name] ?? "") : "";
    // Replace lone surrogates, which JSON can express but UTF-8 cannot.
    return typeof value === "object" ? JSON.stringify(value) : `${value}`.toWellFormed();
  };
}

function refuseLateFields(file: string, rows: readonly (Row | number)[], known: ReadonlySet<string>): void {
  const late = rows.flatMap((row) => Object.keys(row)).find((name) => !known.has(name));
  if (late === undefined) return;
  throw new FileError(
    `${file} is a pipe whose first ${megabytes(LIMITS.pipeFieldsBytes)} lack the field "${late}", so the output has ` +
      "no column for it. Save the input as a file, and give its name.",
  );
}
