import type { Data, Field } from "apache-arrow";
import type { Warning } from "../core/log.ts";

/** A slice holds consecutive rows as one array per column, all of one length. */
export type Slice = Data[];

/** An open file of any format. Columns are addressed by position, because a header may hold a name twice. */
export interface Sheet {
  names: readonly string[];
  /** The number of rows, or null when the file must be read to count them. */
  rows: number | null;
  warnings?: Warning[];
  /** Set for JSON Lines, where a column that is null in every row may have no name in the file. */
  omitsNulls?: boolean;
  /**
   * Returns the position at which to scan a column in this role. In CSV, the coordinate role makes the cells of a row
   * with too many cells unreadable, and the key role reads a word such as NULL as a missing key.
   */
  as(role: "key" | "coordinate", column: number): number;
  fields(columns: readonly number[]): Field[];
  /** Reads the rows. A sheet can be scanned only once, and no slice is empty. */
  scan(columns: readonly number[], fromRow: number): AsyncIterable<Slice>;
}

type Format = "parquet" | "csv";

/** Returns the format that a file's name indicates. */
export function formatOf(name: string): Format | null {
  if (/\.(parquet|parq|pq)$/i.test(name)) return "parquet";
  return /\.(csv|tsv)(\.gz)?$/i.test(name) ? "csv" : null;
}
