// Parses a workbook into the filled rows of its visible sheets.
import * as XLSX from "@e965/xlsx";
import type { ByteSource } from "../../core/bytes.ts";
import { FileError, messageOf } from "../../core/errors.ts";
import { LIMITS, megabytes } from "../limits.ts";
import type { Member } from "../packing/zip.ts";

export type Cell = string | number | boolean | Date | null;

export interface Row {
  /** The row's index in the worksheet, counted from 0 and including empty rows. */
  index: number;
  /** The row's cells up to the last filled one. The array may have holes. */
  cells: Cell[];
}

export interface Worksheet {
  name: string;
  rows: Row[];
  merges: XLSX.Range[];
  /** The formulas that were saved with no value, or with the 0 that some libraries write in its place. */
  formulas: { address: string; column: number; isZero: boolean }[];
}

const DAY_MS = 86_400_000;
/** Excel counts a 29 February 1900, which is its day 60. */
const LEAP_DAY = 60;
/**
 * Matches text that begins plain and continues in styled runs. SheetJS reads all runs only if the start is a run too.
 */
const MIXED_TEXT = /(<(\w+:|)(?:si|is)>\s*)(<\2t\b[^<>]*>[^<]*<\/\2t>)(?=\s*<\2r>)/g;
const OPTIONS = { dense: true, sheetStubs: true, cellNF: true, cellText: false, cellHTML: false };

/** SheetJS exports this function, but declares no type for it. */
const parseParts = (XLSX as unknown as { parse_zip(parts: unknown, options: object): XLSX.WorkBook }).parse_zip;

export async function worksheetsOf({ name, size }: ByteSource, members: readonly Member[]): Promise<Worksheet[]> {
  const unpacked = members.reduce((sum, member) => sum + member.size, 0);
  if (size > LIMITS.workbookBytes || unpacked > LIMITS.unpackedWorkbookBytes) {
    throw new FileError(
      `${name} is a workbook over the limit of ${megabytes(LIMITS.workbookBytes)}, or of ` +
        `${megabytes(LIMITS.unpackedWorkbookBytes)} once unpacked. Save it as CSV.`,
    );
  }
  // Unpack the archive here, because SheetJS would do so without a size limit and without verifying checksums.
  const parts = XLSX.CFB.utils.cfb_new();
  for (const { path, pieces } of members) {
    const text = Buffer.concat(await Array.fromAsync(pieces())).toString("latin1");
    const bytes = Buffer.from(text.replace(MIXED_TEXT, "$1<$2r>$3</$2r>"), "latin1");
    XLSX.CFB.utils.cfb_add(parts, path, bytes, { unsafe: true });
  }
  try {
    const { SheetNames, Sheets, Workbook } = parseParts(parts, { ...OPTIONS });
    const visible = SheetNames.filter((_, at) => !Workbook?.Sheets?.[at]?.Hidden);
    return visible.map((title) => worksheetOf(title, Sheets[title], Workbook?.WBProps?.date1904 ?? false));
  } catch (error) {
    throw new FileError(
      `${name} is damaged, or a zip archive but no workbook: ${messageOf(error).slice(0, 200)}. Save it again as .xlsx or CSV.`,
    );
  }
}

function worksheetOf(name: string, sheet: XLSX.WorkSheet | undefined, from1904: boolean): Worksheet {
  if (!sheet) throw new Error(`the sheet "${name}" cannot be parsed`);
  const worksheet: Worksheet = { name, rows: [], merges: sheet["!merges"] ?? [], formulas: [] };
  // forEach skips the holes in the sparse rows, which a distant cell makes very long.
  (sheet["!data"] as XLSX.CellObject[][] | undefined)?.forEach((stored, index) => {
    const cells: Cell[] = [];
    stored.forEach((cell, column) => {
      const value = cellOf(cell, from1904);
      if (value !== null && value !== "") cells[column] = value;
      if (cell.f === undefined || (cell.t !== "z" && cell.v !== 0)) return;
      const address = XLSX.utils.encode_cell({ r: index, c: column });
      worksheet.formulas.push({ address, column, isZero: cell.t === "n" });
    });
    if (cells.some((cell) => `${cell}`.trim() !== "")) worksheet.rows.push({ index, cells });
  });
  return worksheet;
}

/**
 * Converts a cell to its value. A time of day or a duration becomes text, such as `30:00:00`, because it has no date.
 */
function cellOf(cell: XLSX.CellObject, from1904: boolean): Cell {
  const { t: type, v: value, z: format = "General" } = cell;
  if (type === "z") return null;
  if (type === "e") return XLSX.utils.format_cell(cell);
  if (typeof value !== "number" || format === "General" || !XLSX.SSF.is_date(format)) return value ?? null;
  const codes = `${format}`.replace(/"[^"]*"|\\.|\[(?![hms]+\])[^\]]*\]/gi, "");
  const hasDay = /[dy]/i.test(codes) || !/[hs]/i.test(codes);
  const milliseconds = Math.round(value * DAY_MS);
  if (codes.includes("[") || value < (hasDay ? 1 : LEAP_DAY)) return clockText(milliseconds);
  const dayZero = from1904 ? Date.UTC(1904, 0, 1) : Date.UTC(1899, 11, value < LEAP_DAY ? 31 : 30);
  const date = new Date(dayZero + milliseconds);
  return Number.isNaN(date.getTime()) ? value : date;
}

function clockText(milliseconds: number): string {
  const size = Math.abs(milliseconds);
  const hours = `${Math.floor(size / 3_600_000)}`.padStart(2, "0");
  const rest = new Date(size % DAY_MS)
    .toISOString()
    .slice("1970-01-01T00".length)
    .replace(/(\.000)?Z$/, "");
  return `${milliseconds < 0 ? "-" : ""}${hours}${rest}`;
}
