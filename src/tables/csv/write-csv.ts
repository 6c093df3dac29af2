import { DataType, type Field } from "apache-arrow";
import { stringify } from "csv-stringify/sync";
import type { Warning } from "../../core/log.ts";
import { counted } from "../../core/words.ts";
import { type CellText, cellsOf } from "../columns/cells.ts";
import { parseDecimal, withDecimalPoint } from "../columns/degrees.ts";
import type { Slice } from "../sheet.ts";
import type { CsvStyle } from "../tables.ts";

const ROWS_AT_A_TIME = 8192;
/** Matches text that a spreadsheet would run as a formula. A signed number or a phone number is harmless. */
const FORMULA = /^[=@\t\r]|^[+-](?![\d\s.,()-]*$|[\d.,]+e[+-]?\d+$)/i;

export class CsvWriter {
  private formulas = 0;

  /** `coordinates` are the positions of the columns whose decimal commas are written as points. */
  constructor(
    private readonly fields: readonly Field[],
    private readonly coordinates: readonly number[],
    private readonly style: CsvStyle,
  ) {}

  start(): Uint8Array {
    return this.encode([this.fields.map(({ name }) => this.guard(name))], this.style.spreadsheet);
  }

  *write(slices: Iterable<Slice>): Generator<Uint8Array> {
    for (const slice of slices) {
      const columns = slice.map((_, at) => this.column(slice, at));
      for (let start = 0, rows = slice[0]!.length; start < rows; start += ROWS_AT_A_TIME) {
        const length = Math.min(ROWS_AT_A_TIME, rows - start);
        yield this.encode(Array.from({ length }, (_, row) => columns.map((cell) => cell(start + row))));
      }
    }
  }

  end(): Uint8Array {
    return new Uint8Array(0);
  }

  warning(): Warning | null {
    if (this.formulas === 0 || this.style.spreadsheet) return null;
    const cells = counted(this.formulas, "cell");
    const message = `A spreadsheet would take ${cells} for a formula. Add --spreadsheet, or write .xlsx, to open it in one.`;
    return { code: "formulas", message };
  }

  private column(slice: Slice, at: number): CellText {
    const field = this.fields[at]!;
    const cell = cellsOf(slice[at]!, field);
    if (![DataType.isUtf8, DataType.isBinary, DataType.isFixedSizeBinary].some((is) => is(field.type))) return cell;
    const isCoordinate = this.coordinates.includes(at);
    return (row) => {
      const text = cell(row);
      if (text === null) return null;
      return isCoordinate && Number.isFinite(parseDecimal(text)) ? withDecimalPoint(text) : this.guard(text);
    };
  }

  private guard(text: string): string {
    if (!FORMULA.test(text)) return text;
    this.formulas++;
    return this.style.spreadsheet ? `'${text}` : text;
  }

  /**
   * Encodes records as CSV. With gzip each call makes one gzip member, and the concatenated members are a valid file.
   */
  private encode(records: (string | null)[][], bom = false): Uint8Array {
    const text = stringify(records, { delimiter: this.style.delimiter, bom });
    return this.style.gzip ? Bun.gzipSync(text) : new TextEncoder().encode(text);
  }
}
