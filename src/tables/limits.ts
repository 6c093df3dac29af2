import { FileError } from "../core/errors.ts";
import { formatCount } from "../core/words.ts";

export const MB = 2 ** 20;

/** A block ends early once the columns that it keeps have this size. */
export const BLOCK_BYTES = 64 * MB;

/** A block's keys count this many times towards its size, because a run holds several copies of them. */
export const KEY_WEIGHT = 3;

/** The most cells in one slice of a text file. */
export const SLICE_CELLS = 2 ** 20;

/** Limits that keep a damaged file from using up the machine's memory. They are far above what real files need. */
export const LIMITS = {
  columns: 10_000,
  footerBytes: 64 * MB,
  /** The decompressed size of one Parquet page, or of one row group of a nested column. */
  decodedBytes: 512 * MB,
  lineBytes: 4 * MB,
  /** How many bytes of JSON Lines from a pipe are buffered to find its fields. */
  pipeFieldsBytes: 16 * MB,
  /** The largest compression ratio that is accepted. Real orders compress about 5 times. */
  growth: 200,
  zipMembers: 1000,
  /** The size of a workbook, which is held in memory whole. */
  workbookBytes: 20 * MB,
  unpackedWorkbookBytes: 256 * MB,
  /** The cells of a workbook that is read: its filled rows times its columns up to the last value. */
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
