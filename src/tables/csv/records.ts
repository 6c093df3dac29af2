import { CsvError, type Options, parse } from "csv-parse/sync";
import { LIMITS } from "../limits.ts";
import { LINE_END } from "../text.ts";

const STRICT: Options = { record_delimiter: ["\r\n", "\n", "\r"], relax_column_count: true };

/**
 * Parser options to try on a line with faulty quotes: spaces around quotes, Spark's backslash, or quotes inside a cell.
 */
const LENIENT: Options[] = [{ trim: true }, { escape: "\\" }, { relax_quotes: true }];

export interface Dialect {
  delimiter: string;
  /** The number of cells in the header, once it is known. */
  width?: number;
}

/**
 * Parses the records in `text`, which ends at a line end. If `more` text follows, an unclosed quoted cell is returned
 * as `rest`. A line with faulty quotes is parsed on its own, so that it does not absorb the next lines.
 */
export function parseRecords(text: string, dialect: Dialect, more: boolean): { records: string[][]; rest: string } {
  const { delimiter } = dialect;
  // Text without quotes is simply split, which is several times faster than the parser.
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
