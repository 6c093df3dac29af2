import type { Table } from "apache-arrow";
import type { ByteSource } from "../core/bytes.ts";
import type { Keys, KeyType } from "../core/keys.ts";
import type { Warning } from "../core/log.ts";
import type { Answers, Coordinates, MapInfo, Reason, RowMarks } from "../core/rows.ts";

/** One column of points, or a longitude and a latitude column. */
export type PointColumns = string | readonly [string, string];

/** Where the origin or the destination comes from. A `point` is the longitude and latitude for every row. */
export type End = PointColumns | { point: readonly [number, number] };

/** Which columns to read: the `input` settings. */
export interface OrderColumns {
  key: string;
  origin: PointColumns;
  destination: PointColumns;
  carry: readonly string[];
  aliases: Readonly<Record<string, readonly string[]>>;
  /** Constant columns from folder names, such as `city=Santos/`. They supply carried columns that the file lacks. */
  constants?: Readonly<Record<string, string | null>>;
  /**
   * If true, a carried column that neither the file nor `constants` has is read as nulls instead of failing the file.
   */
  optionalCarry?: boolean;
  /** The vehicle column, and the map from its labels to vehicle codes that `labelsOf` returns. */
  vehicle?: string | null;
  labels?: ReadonlyMap<string, number>;
  /** The column that gives `Block.months`, and the zone in which its instants are read. */
  month_column?: string | null;
  time_zone?: string;
  /** The schema of the Delta table that the file belongs to. */
  schema?: TableSchema;
}

/** A Delta table's columns. */
export interface TableSchema {
  /** How a file's columns are matched to the table's: by the same name, by their stored name, or by their field id. */
  mapping: "none" | "name" | "id";
  columns: TableColumn[];
}

export interface TableColumn {
  name: string;
  /** The column's name in data files and in partition values. */
  stored: string;
  id?: number;
  /** The column's type, in the spelling of `ColumnTypes`. */
  type: string;
  /** The column's type was widened, so older files may hold a narrower type. */
  widened: boolean;
  members: TableColumn[];
}

/** Consecutive rows of a source file. */
export interface Block extends RowMarks {
  firstRow: number;
  rows: number;
  /** Whether this is the file's last block. */
  last: boolean;
  keys: Keys;
  coordinates: Coordinates;
  /** The `input.carry` columns under their configured names, or null when there are none. */
  carried: Table | null;
  /** Under `input.month_column`: each row's month as the number 202603, or 0 if it has no date. */
  months?: Int32Array;
}

export interface OrderFile {
  /** The key's type: an integer column keeps its type, and every other kind of key is text. */
  keyType: KeyType;
  /** The names of all the file's columns. */
  columns?: readonly string[];
  /** The carried fields that no line of a JSON Lines file has. They are read as null. */
  absent?: readonly string[];
  /** The number of rows, or null if it is known only after reading, as with CSV. */
  rows: number | null;
  /**
   * Reads the file in blocks of `blockRows` rows, or fewer once keys and carried columns reach `BLOCK_BYTES`. The next
   * block is read while the caller works on the current one. There is always a last block, though it may be empty.
   */
  blocks(fromRow: number, blockRows: number): AsyncIterable<Block>;
}

/** The values of a column to write. A string is the same text in every row, and `Keys` hold a text per row. */
export type Values = Float64Array | BigInt64Array | Keys | string | null;

/** A column of an output file. Its type is in Hive's spelling, or null if the type comes from the source. */
export interface Declared {
  name: string;
  type: "double" | "bigint" | "string" | null;
}

export interface Results {
  keyName: string;
  keyType: KeyType;
  keys: Keys;
  /** The columns between the key and the carried columns, in order. NaN and null are written as nulls. */
  leading: Record<string, Values>;
  carried: Table | null;
  trailing: Record<string, Values>;
}

export interface Rejects {
  keyName: string;
  keys: Keys;
  reasons: Reason[];
  details: string[];
  sourceFile: string;
  sourceRows: Float64Array;
  carried: Table | null;
  /** The column names under which the four coordinates are written, as they were read. */
  coordinateNames: readonly string[];
  coordinates: Coordinates;
}

/** Key-value metadata for a Parquet footer. */
export type Stamp = Readonly<Record<string, string>>;

/**
 * Reads and writes tables on worker threads. A bad file throws `FileError`, an error from its `ByteSource` passes
 * through unchanged, and a worker that dies on valid data throws `ServiceError`. No call hangs.
 * Calls may overlap, and leaving an iteration early frees its memory. The `encode` methods may detach their arrays.
 */
export interface Tables {
  /**
   * Opens a source file. A small file is fetched and decoded at once, in one read, so that several can be opened ahead.
   */
  openOrders(source: ByteSource, columns: OrderColumns): Promise<OrderFile>;
  /** Reads the keys of a result or rejects file in chunks: those of all rows, or only of the ascending `rows`. */
  readKeys(source: ByteSource, keyName: string, rows?: Uint32Array): AsyncIterable<{ keys: Keys; type: KeyType }>;
  /** Reads a Parquet file in chunks: all its columns, or those of `columns` that it has, in any spelling. */
  readTable(source: ByteSource, columns?: readonly string[]): AsyncIterable<Table>;
  encodeResults(results: Results, stamp: Stamp): Promise<Uint8Array>;
  encodeRejects(rejects: Rejects, stamp: Stamp): Promise<Uint8Array>;
  /** Encodes tables with the same schema as one compressed Parquet file. */
  encodeTables(tables: readonly Table[], stamp: Stamp): Promise<Uint8Array>;
  /** The key-value metadata of a Parquet file. */
  readStamp(source: ByteSource): Promise<Stamp>;
  /** Yields the bytes of a copy of the file, with the `added` columns appended to every row. */
  annotate(file: Annotator, annotation: Annotation): AsyncIterable<Uint8Array>;
  /** Ends the workers. Calls that are still running reject. */
  close(): Promise<void>;
}

export interface CsvStyle {
  delimiter: "," | "\t";
  gzip: boolean;
  /** Adds a byte order mark, and an apostrophe before text that would be taken for a formula. */
  spreadsheet: boolean;
}

export interface Annotation extends Pick<OrderColumns, "aliases" | "vehicle" | "labels"> {
  origin: End;
  destination: End;
  blockRows: number;
  /** The columns to append, from `routeLayout`. */
  added: readonly Declared[];
  output: "parquet" | "xlsx" | CsvStyle;
  stamp: Stamp;
}

/** A routed block, from which the output's columns are made. */
export type Outcomes = Answers & Omit<Coordinates, "unreadable"> & { map: MapInfo };

/**
 * The input file of `route`, with a callback that routes its rows. A pipe has size Infinity, and ends with a short
 * read.
 */
export interface Annotator extends ByteSource {
  /** Routes a block. It may be called before the previous block is answered. `total` is the file's number of rows. */
  judge(coordinates: Coordinates, total: number | null): Promise<Outcomes>;
  warn(warning: Warning): Promise<void>;
}
