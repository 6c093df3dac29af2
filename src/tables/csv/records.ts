import { CsvError, type Options, parse } from "csv-parse/sync";
import { LIMITS } from "../limits.ts";
import { LINE_END } from "../text.ts";

const STRICT: Options = { record_delimiter: ["\r\n", "\n", "\r"], relax_column_count: true };

/** How a line with faulty quotes may have been meant: spaces around them, Spark's backslash, or inches and the like. */
const LENIENT: Options[] = [{ trim: true }, { escape: "\\" }, { relax_quotes: true }];

export interface Dialect {
  delimiter: string;
  /** The number of cells in the header, once it is known. */
  width?: number;
}

/**
 * The records in `text`, which ends where a line does. With `more` to come, a quoted cell that is still open is left
 * as `rest`. A line with faulty quotes is read on its own, so that it never swallows its neighbours.
 */
export function parseRecords(text: string, dialect: Dialect, more: boolean): { records: string[][]; rest: string } {
  const { delimiter } = dialect;
  // Several times faster, and the same where there are no quotes.
  if (!text.includes('"')) return { records: text.split(LINE_END).map((line) => line.split(delimiter)), rest: "" };
  const records: string[][] = [];
  let bytes = Buffer.from(text);
  for (;;) {
    let sound = 0;
    const keep = (record: string[], { bytes: end }: { bytes: number }): null => {
      records.push(record);
      sound = end;
      return null;
    };
    try {
      parse(bytes, { ...STRICT, delimiter, on_record: keep });
      return { records, rest: "" };
    } catch (error) {
      if (!(error instanceof CsvError)) throw error;
      bytes = bytes.subarray(sound);
      const mayClose = more && error.code === "CSV_QUOTE_NOT_CLOSED" && bytes.length <= LIMITS.lineBytes;
      if (mayClose) return { records, rest: bytes.toString() };
    }
    let end = 0;
    while (end < bytes.length && bytes[end] !== 0x0a && bytes[end] !== 0x0d) end++;
    records.push(salvage(bytes.toString("utf8", 0, end), dialect));
    bytes = bytes.subarray(end + (bytes[end] === 0x0d && bytes[end + 1] === 0x0a ? 2 : 1));
  }
}

function salvage(line: string, { delimiter, width }: Dialect): string[] {
  for (const options of LENIENT) {
    try {
      const [record] = parse(line, { ...options, delimiter });
      if (record && record.length === (width ?? record.length)) return record;
    } catch (error) {
      if (!(error instanceof CsvError)) throw error;
    }
  }
  return line.split(delimiter);
}

export function isBlank(record: readonly string[]): boolean {
  return record.every((cell) => cell.trim() === "");
}
