import { Field, Utf8 } from "apache-arrow";
import { FileError } from "../../core/errors.ts";
import { textsArray } from "../columns/arrays.ts";
import type { Wanted } from "../columns/column-names.ts";
import { withoutNullWords } from "../columns/damaged-keys.ts";
import { SLICE_CELLS } from "../limits.ts";
import type { Sheet, Slice } from "../sheet.ts";
import type { Lines } from "../text.ts";
import { showsEscapes } from "./escapes.ts";
import type { Header } from "./header.ts";
import { holdsCoordinate, laterHeader } from "./later-header.ts";
import { isBlank, parseRecords } from "./records.ts";

/** A column can be scanned in each of these roles. Each role has its own range of column numbers. */
const ROLES = ["plain", "coordinate", "key"] as const;
type Role = (typeof ROLES)[number];

/** Remembers a file's last record if no line end follows it, because it may have been cut off. */
const unterminated = new WeakSet<string[]>();

/** The records of one piece of the text. */
interface Batch {
  records: string[][];
  /** Returns the line at which a record begins. It is slow, so use it only for an error message. */
  placeOf(record: string[]): string;
}

/** Consecutive rows under one header, and the position in that header of each column of the file's first header. */
interface Run {
  rows: string[][];
  order: readonly number[];
}

export function openCsv(file: string, lines: Lines, header: Header, wanted: readonly Wanted[]): Sheet {
  const { names } = header;

  async function* runsOf(coordinate: number): AsyncGenerator<Run> {
    let order = [...names.keys()];
    let before: string[] | undefined;
    let above = header.records;
    for await (const { records, placeOf } of batchesOf(lines, header)) {
      let rows: string[][] = [];
      for (const record of records) {
        if (above-- > 0) continue;
        if (showsEscapes(record, before, names.length)) throw escaped(file, placeOf(record));
        before = record;
        const isData = holdsCoordinate(record[order[coordinate]!] ?? "");
        const next = isData ? null : laterHeader(file, record, names, wanted, () => placeOf(record));
        if (next) {
          yield { rows, order };
          [rows, order] = [[], next];
        } else rows.push(record);
      }
      yield { rows, order };
    }
  }

  return {
    names,
    rows: null,
    as: (role, column) => column + names.length * ROLES.indexOf(role),
    fields: (columns) => columns.map((column) => new Field(names[column % names.length]!, new Utf8(), true)),
    async *scan(columns: readonly number[], fromRow: number): AsyncGenerator<Slice> {
      const coordinate = columns.find((column) => roleOf(header, column) === "coordinate") ?? 0;
      const most = Math.ceil(SLICE_CELLS / columns.length);
      let skip = fromRow;
      for await (const { rows, order } of runsOf(coordinate % names.length)) {
        const cells = columns.map((column) =>
          cellReader(header, order[column % names.length]!, roleOf(header, column)),
        );
        for (let start = skip; start < rows.length; start += most) {
          const some = rows.slice(start, start + most);
          yield cells.map((cell) => textsArray(some.map(cell)));
        }
        skip = Math.max(0, skip - rows.length);
      }
    },
  };
}

function roleOf({ names }: Header, column: number): Role {
  return ROLES[Math.floor(column / names.length)]!;
}

function escaped(file: string, place: string): FileError {
  return new FileError(
    `${file} has a backslash that escapes a delimiter or a line break, at ${place}, as Redshift's UNLOAD writes with ` +
      "ESCAPE. Such text is not read. Unload with FORMAT CSV or PARQUET instead, or put such cells in quotes.",
  );
}

async function* batchesOf(lines: Lines, header: Header): AsyncGenerator<Batch> {
  let [rest, lineEnds] = ["", 0];
  const parse = (text: string, more: boolean): Batch => {
    const firstLine = 1 + lineEnds - countLineEnds(rest);
    const parsed = parseRecords(rest + text, { delimiter: header.delimiter, width: header.names.length }, more);
    const { records } = parsed;
    [rest, lineEnds] = [parsed.rest, lineEnds + countLineEnds(text)];
    const last = records.at(-1);
    if (last && !rest && /[^\r\n]/.test(text.slice(-1))) unterminated.add(last);
    const placeOf = (record: string[]): string => {
      const earlier = records.slice(0, records.indexOf(record));
      return `line ${firstLine + earlier.length + countLineEnds(earlier.join())}`;
    };
    return { records: records.filter((record) => !isBlank(record)), placeOf };
  };
  for await (const text of lines) yield parse(text, true);
  yield parse("", false);
}

function countLineEnds(text: string): number {
  return text.match(/\r\n?|\n/g)?.length ?? 0;
}

/**
 * Returns a reader for one cell of each record. In a row with more cells than the header, the coordinates are made
 * unreadable, because they may have shifted, and the last column gets the surplus cells. A coordinate at which the file
 * is cut off is made unreadable too.
 */
function cellReader({ names, delimiter }: Header, position: number, role: Role): (record: string[]) => string {
  const width = names.length;
  return (record) => {
    const cell = role === "key" ? withoutNullWords(record[position] ?? "") : (record[position] ?? "");
    const isCut = record.length < width && position === record.length - 1 && unterminated.has(record);
    if (isCut && role === "coordinate") return `${cell} (the file ends here, in mid-row)`;
    if (record.length <= width || isBlank(record.slice(width))) return cell;
    if (role === "coordinate") return `${cell} (the row has ${record.length} cells, the header ${width})`;
    return position === width - 1 ? record.slice(position).join(delimiter) : cell;
  };
}
