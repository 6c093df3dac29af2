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
  /** Text for every row, as from a folder `city=Santos/`. It serves a carried column that the file itself lacks. */
  constants?: Readonly<Record<string, string | null>>;
  /** Serves a carried column that both the file and `constants` lack as Arrow's Null type, where it would else fail. */
  optionalCarry?: boolean;
  /** The column that gives `Coordinates.vehicles`, and the `labelsOf` the settings. */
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
  /** Whether a file's columns are found as they are, by their stored name or by their field id. */
  mapping: "none" | "name" | "id";
  columns: TableColumn[];
}

export interface TableColumn {
  name: string;
  /** Its name in files and in partition values. */
  stored: string;
  id?: number;
  /** As `ColumnTypes` spell it. */
  type: string;
  /** Older files may hold a narrower type. */
  widened: boolean;
  members: TableColumn[];
}

/** Consecutive rows of a source file. */
export interface Block extends RowMarks {
  firstRow: number;
  rows: number;
  /** No rows follow. */
  last: boolean;
  keys: Keys;
  coordinates: Coordinates;
  /** The `input.carry` columns under their configured names, or null when there are none. */
  carried: Table | null;
  /** Under `input.month_column`: each row's month as the number 202603, or 0 if it has no date. */
  months?: Int32Array;
}

export interface OrderFile {
  /** An integer column keeps its type; every other kind of key is text. */
  keyType: KeyType;
  /** The names of all its columns. */
  columns?: readonly string[];
  /** The carried fields that no line of a JSON Lines file has. They are read as null. */
  absent?: readonly string[];
  /** Null when only reading tells, as with CSV. */
  rows: number | null;
  /**
   * A block ends at `blockRows` rows, or sooner with the row that brings its keys and carried columns to `BLOCK_BYTES`.
   * The next is read while the caller works on this one. There is always a last block, though it may be empty.
   */
  blocks(fromRow: number, blockRows: number): AsyncIterable<Block>;
}

/** The values of a column to write. A string is the same text in every row, and `Keys` hold a text per row. */
export type Values = Float64Array | BigInt64Array | Keys | string | null;

/** A column of an output file. Its type is Hive's, or null where it follows the source. */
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
  /** The four coordinates as read, under these names. */
  coordinateNames: readonly string[];
  coordinates: Coordinates;
}

/** Key-value metadata for a Parquet footer. */
export type Stamp = Readonly<Record<string, string>>;

/**
 * Reads and writes tables off the main thread. A file that is bad in itself throws `FileError`; what its `ByteSource`
 * throws passes through unchanged; a worker that dies on sound data throws `ServiceError`. No call hangs. Calls may
 * overlap, and leaving an iteration early frees what it held. The `encode` methods may detach the arrays they are given.
 */
export interface Tables {
  /** A small file is fetched and decoded here, in one read, so several can be opened ahead. */
  openOrders(source: ByteSource, columns: OrderColumns): Promise<OrderFile>;
  /** The keys of a result or rejects file, ours or the previous pipeline's, in bounded chunks: all, or those of ascending `rows`. */
  readKeys(source: ByteSource, keyName: string, rows?: Uint32Array): AsyncIterable<{ keys: Keys; type: KeyType }>;
  /** A Parquet file in chunks of bounded size: the named columns that it has, however spelt, or all of them. */
  readTable(source: ByteSource, columns?: readonly string[]): AsyncIterable<Table>;
  encodeResults(results: Results, stamp: Stamp): Promise<Uint8Array>;
  encodeRejects(rejects: Rejects, stamp: Stamp): Promise<Uint8Array>;
  /** One compressed Parquet file from tables of one schema. */
  encodeTables(tables: readonly Table[], stamp: Stamp): Promise<Uint8Array>;
  /** The key-value metadata of a Parquet file. */
  readStamp(source: ByteSource): Promise<Stamp>;
  /** The bytes of a file with every row and column of this one, then the `added` columns. */
  annotate(file: Annotator, annotation: Annotation): AsyncIterable<Uint8Array>;
  /** Ends the workers; calls under way reject. */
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

/** A file, and who decides on its rows. A pipe has the size Infinity, is read in order, and ends with a short read. */
export interface Annotator extends ByteSource {
  /** Called for a block before the one before it has its answer. `total` is the file's rows. */
  judge(coordinates: Coordinates, total: number | null): Promise<Outcomes>;
  warn(warning: Warning): Promise<void>;
}
