import { type Data, DataType, type Field } from "apache-arrow";
import { type CellValue as Cell, XlsxStreamWriter } from "hucre/xlsx";
import { FileError } from "../../core/errors.ts";
import { formatCount } from "../../core/words.ts";
import { cellsOf } from "../columns/cells.ts";
import { parseDecimal } from "../columns/degrees.ts";
import { LIMITS } from "../limits.ts";
import type { Slice } from "../sheet.ts";

/** Excel's limits. */
const EXCEL = { rows: 2 ** 20, characters: 32_767, digits: 15, firstDay: "1900-03-01" };

/**
 * Writes an .xlsx file, held in memory until the end. Text stays text, so it never runs as a formula or loses zeros.
 */
export class WorkbookWriter {
  private readonly workbook: XlsxStreamWriter;
  private rows = 0;

  /** `coordinates` are the positions of the columns whose text becomes numbers. `file` is the source's name. */
  constructor(
    private readonly fields: readonly Field[],
    private readonly coordinates: readonly number[],
    private readonly file: string,
  ) {
    const columns = fields.map(({ name, type }) => {
      const numFmt = DataType.isDate(type)
        ? "yyyy-mm-dd"
        : DataType.isTimestamp(type)
          ? "yyyy-mm-dd hh:mm:ss"
          : undefined;
      return { numFmt, width: Math.max(name.length, numFmt?.length ?? 10) + 2 };
    });
    this.workbook = new XlsxStreamWriter({ name: "distances", columns, freezePane: { rows: 1 } });
    this.workbook.addRow(fields.map(({ name }) => name));
  }

  start(): Uint8Array {
    return new Uint8Array(0);
  }

  write(slices: Iterable<Slice>): Uint8Array[] {
    for (const slice of slices) {
      this.rows += slice[0]!.length;
      checkWorkbookSize(this.file, this.rows, slice.length);
      const columns = slice.map((data, at) => this.column(data, at));
      for (let row = 0; row < slice[0]!.length; row++) this.workbook.addRow(columns.map((cell) => cell(row)));
    }
    return [];
  }

  end(): Promise<Uint8Array> {
    return this.workbook.finish();
  }

  private column(data: Data, at: number): (row: number) => Cell {
    const field = this.fields[at]!;
    const textAt = cellsOf(data, field);
    const typed = this.coordinates.includes(at) ? asCoordinate : typedCell(field.type);
    return (row) => {
      const text = textAt(row);
      if (text === null || text.length <= EXCEL.characters) return text && typed(text);
      throw new FileError(
        `${this.file} has a cell in "${field.name}" over a workbook's limit of ${formatCount(EXCEL.characters)} characters. ` +
          "Give -o a .csv or .parquet file.",
      );
    };
  }
}

export function checkWorkbookSize(file: string, rows: number, columns: number): void {
  const most = Math.min(EXCEL.rows - 1, Math.floor(LIMITS.workbookCells / columns));
  if (rows <= most) return;
  throw new FileError(
    `${file} has over ${formatCount(most)} rows, the limit for a workbook of ${columns} columns. Give -o a .csv or .parquet file.`,
  );
}

function asCoordinate(text: string): Cell {
  return Number.isFinite(parseDecimal(text)) ? parseDecimal(text) : text;
}

/**
 * Returns a converter from a cell's text to Excel's type. A long number, a zoned time or a very early date stays text.
 */
function typedCell(type: DataType): (text: string) => Cell {
  if (DataType.isBool(type)) return (text) => text === "true";
  if (DataType.isFloat(type)) return (text) => (Number.isFinite(Number(text)) ? Number(text) : text);
  if (DataType.isInt(type) || DataType.isDecimal(type)) {
    const digitsIn = (text: string): number => text.replace(/(?<=\.\d*)0+$|^[-0.]+|\./g, "").length;
    return (text) => (digitsIn(text) <= EXCEL.digits ? Number(text) : text);
  }
  if (!DataType.isDate(type) && !DataType.isTimestamp(type)) return (text) => text;
  const ending = DataType.isDate(type) ? "T00:00Z" : "Z";
  const fits = (text: string): boolean => /^\d{4}-[-\dT:]+(\.\d{1,3})?$/.test(text) && text >= EXCEL.firstDay;
  return (text) => (fits(text) ? new Date(text + ending) : text);
}
