import { FileError } from "../core/errors.ts";
import { formatCount } from "../core/words.ts";

export const MB = 2 ** 20;

/** A block ends early once the columns that it keeps have this size. */
export const BLOCK_BYTES = 64 * MB;

/** The most cells in one slice of a text file. */
export const SLICE_CELLS = 2 ** 20;

/** Far above real use. They keep a damaged file from taking the machine's memory. */
export const LIMITS = {
  columns: 10_000,
  footerBytes: 64 * MB,
  /** One Parquet page, or one row group of a nested column, once decompressed. */
  decodedBytes: 512 * MB,
  lineBytes: 4 * MB,
  /** How much JSON Lines from a pipe is held, to learn its fields. */
  pipeFieldsBytes: 16 * MB,
  /** How many times its size a compressed file may grow. Orders grow about 5 times. */
  growth: 200,
  zipMembers: 1000,
  /** A workbook is held whole, both when it is read and when it is written. */
  workbookBytes: 20 * MB,
  unpackedWorkbookBytes: 256 * MB,
  /** The rows that hold a value, times the columns up to the last value. */
  readWorkbookCells: 20_000_000,
  workbookCells: 4_000_000,
} as const;

export function megabytes(bytes: number): string {
  return `${formatCount(Math.ceil(bytes / MB))} MB`;
}

export function checkColumnCount(file: string, count: number): void {
  if (count <= LIMITS.columns) return;
  throw new FileError(
    `${file} has ${formatCount(count)} columns, over the limit of ${formatCount(LIMITS.columns)}. Export fewer columns.`,
  );
}

/** The most rows of a row group that we write. */
export const GROUP_ROWS = 2 ** 17;
