// Parses a Parquet footer into plain data, and writes it back. The field numbers are those of parquet.thrift.
// hyparquet is used only for Thrift. Its parsed footer cannot be written back: it rounds a wide decimal's statistics to
// a double, and writes an integer's width in a way that pyarrow refuses.
import { deserializeTCompactProtocol } from "hyparquet/src/thrift.js";
import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { serializeTCompactProtocol, ThriftStruct } from "hyparquet-writer/src/thrift.js";
import type { Stamp } from "../tables.ts";

/** A Thrift struct's fields by their number, in ascending order. A `number` is an i32 and a `bigint` an i64. */
// biome-ignore lint/suspicious/noExplicitAny: the wire format carries no schema, and the callers check what they take.
export type Struct = { [field: `field_${number}`]: any };

export const MAGIC = Buffer.from("PAR1");
/** The size of a Parquet file's trailer, which holds the footer's length and the magic number. */
export const TRAILER_BYTES = 8;

/** The key under which Arrow writers leave their own schema. */
export const ARROW_SCHEMA = "ARROW:schema";

/** A top-level column. */
export interface Column {
  name: string;
  /** The column's `SchemaElement`s, depth first. */
  elements: Struct[];
  /** The positions of the column's chunks in a row group. */
  leaves: number[];
  /** Whether the column has one value per row, so that any page boundary is a row boundary. */
  flat: boolean;
}

/** The pages of one leaf column in one row group. */
export interface Chunk {
  start: number;
  bytes: number;
  values: number;
  /** The number of bytes from `start` to the first data page. */
  dictionaryBytes: number;
  /** The chunk's `ColumnMetaData`, for its codec, encodings and statistics. */
  details: Struct;
}

export interface RowGroup {
  rows: number;
  chunks: Chunk[];
}

export interface Footer {
  columns: Column[];
  groups: RowGroup[];
  metadata: Stamp;
  createdBy: string;
}

const REPEATED = 2;
const THRIFT = { true: 1, false: 2, i8: 3, struct: 12 };
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** Reads the footer's length from the last bytes of a Parquet file. */
export function footerLength(tail: Uint8Array): number {
  return new DataView(tail.buffer, tail.byteOffset).getUint32(tail.length - TRAILER_BYTES, true);
}

/** Parses the footer at the end of `tail`. Throws a plain Error if the bytes are not a valid footer. */
export function parseFooter(tail: Uint8Array): Footer {
  const end = tail.length - TRAILER_BYTES;
  // The bytes are copied, because the result points into them and may outlive the rest of the file.
  const { buffer } = new Uint8Array(tail.subarray(end - footerLength(tail), end));
  const struct: Struct = deserializeTCompactProtocol({ view: new DataView(buffer), offset: 0 });
  const columns = columnsOf(struct.field_2);
  const groups = (struct.field_4 as Struct[]).map((group) => ({
    rows: count(group.field_3),
    chunks: (group.field_1 as Struct[]).map((chunk) => chunkOf(chunk.field_3)),
  }));
  const leaves = columns.reduce((sum, column) => sum + column.leaves.length, 0);
  if (groups.some(({ chunks }) => chunks.length !== leaves)) throw new Error("a row group does not match the schema");
  if (rowsIn(groups) !== count(struct.field_3)) throw new Error("its row counts disagree");
  const pairs = ((struct.field_5 ?? []) as Struct[]).map((pair) => [text(pair.field_1), text(pair.field_2)]);
  return { columns, groups, metadata: Object.fromEntries(pairs), createdBy: text(struct.field_6) };
}

/** Writes the end of a file: the footer, its length and the magic number. */
export function writeFooter({ columns, groups, metadata, createdBy }: Footer): Uint8Array {
  const root = { field_4: "schema", field_5: columns.length };
  const typeDefinedOrder = { field_1: {} };
  const head = {
    field_1: 1,
    field_2: [root, ...columns.flatMap((column) => column.elements.map(elementStruct))],
    field_3: BigInt(rowsIn(groups)),
  };
  const footer = thriftOf({
    ...head,
    field_4: groups.map(({ rows, chunks }) => ({
      field_1: chunks.map(chunkStruct),
      field_2: chunks.reduce((sum, { details }) => sum + details.field_6, 0n),
      field_3: BigInt(rows),
    })),
    field_5: unlessEmpty(Object.entries(metadata).map(([key, value]) => ({ field_1: key, field_2: value }))),
    field_6: createdBy,
    field_7: unlessEmpty(columns.flatMap((column) => column.leaves.map(() => typeDefinedOrder))),
  });
  // Patch in the type of the empty row group list: hyparquet omits it, and parquet-wasm refuses a list without one.
  if (groups.length === 0) footer[thriftOf(head).length] = THRIFT.struct;
  return Buffer.concat([footer, new Uint8Array(Uint32Array.of(footer.length).buffer), MAGIC]);
}

function thriftOf(struct: Struct): Uint8Array {
  const writer = new ByteWriter();
  serializeTCompactProtocol(writer, struct);
  return writer.getBytes();
}

function unlessEmpty(list: Struct[]): Struct[] | undefined {
  return list.length > 0 ? list : undefined;
}

export function rowsIn(groups: readonly { rows: number }[]): number {
  return groups.reduce((sum, group) => sum + group.rows, 0);
}

export function count(value: unknown): number {
  const number = typeof value === "bigint" || typeof value === "number" ? Number(value) : Number.NaN;
  if (!Number.isSafeInteger(number) || number < 0) throw new Error("a size or count in it is impossible");
  return number;
}

function text(bytes: Uint8Array | undefined): string {
  return decoder.decode(bytes);
}

function columnsOf([root, ...elements]: Struct[]): Column[] {
  const columns: Column[] = [];
  for (let at = 0, leaf = 0; at < elements.length; ) {
    const first = elements[at]!;
    const flat = !first.field_5 && first.field_3 !== REPEATED;
    const column: Column = { name: text(first.field_4), elements: [], leaves: [], flat };
    for (let open = 1; open > 0; open--) {
      const element = elements[at++]!;
      column.elements.push(element);
      open += count(element.field_5 ?? 0);
      if (!element.field_5 && element.field_1 !== undefined) column.leaves.push(leaf++);
    }
    columns.push(column);
  }
  if (columns.length !== (root!.field_5 ?? 0)) throw new Error("its schema is incomplete");
  return columns;
}

function chunkOf(details: Struct): Chunk {
  const [data, dictionary] = [count(details.field_9), count(details.field_11 ?? 0)];
  // Some writers give the offset 0 for a page that they did not write.
  const start = dictionary > 0 && (dictionary < data || data === 0) ? dictionary : data;
  return {
    start,
    bytes: count(details.field_7),
    values: count(details.field_5),
    dictionaryBytes: data - start,
    details,
  };
}

function chunkStruct({ start, bytes, values, dictionaryBytes, details }: Chunk): Struct {
  const { field_1, field_2, field_3, field_4, field_6, field_12 } = details;
  const place = {
    field_5: BigInt(values),
    field_6,
    field_7: BigInt(bytes),
    field_9: BigInt(start + dictionaryBytes),
    field_11: dictionaryBytes > 0 ? BigInt(start) : undefined,
  };
  return { field_2: 0n, field_3: { field_1, field_2, field_3, field_4, ...place, field_12 } };
}

/**
 * Rebuilds a schema element for writing. An integer type's width must be written as an i8, but was read like an i32.
 */
function elementStruct({ field_1, field_2, field_3, field_4, field_5, field_6, ...rest }: Struct): Struct {
  const { field_7, field_8, field_9, field_10: logical } = rest;
  const { field_1: width, field_2: signed } = logical?.field_10 ?? {};
  const integer = new ThriftStruct([
    [1, THRIFT.i8, width],
    [2, signed ? THRIFT.true : THRIFT.false, signed],
  ]);
  const field_10 = logical?.field_10 ? { field_10: integer } : logical;
  return { field_1, field_2, field_3, field_4, field_5, field_6, field_7, field_8, field_9, field_10 };
}

/** A row group whose pages are in memory, and not yet placed in a file. */
export interface LooseGroup {
  rows: number;
  chunks: (Omit<Chunk, "start" | "bytes"> & { pages: Uint8Array[] })[];
}

/** Lays row groups end to end after the magic number, and keeps their places for the footer. */
export class Layout {
  readonly groups: RowGroup[] = [];
  private end = MAGIC.length;

  /** Places a row group, and returns the bytes to append to the file. */
  add({ rows, chunks }: LooseGroup): Uint8Array[] {
    const placed = chunks.map(({ pages, ...chunk }) => {
      const start = this.end;
      for (const page of pages) this.end += page.length;
      return { ...chunk, start, bytes: this.end - start };
    });
    this.groups.push({ rows, chunks: placed });
    return chunks.flatMap((chunk) => chunk.pages);
  }
}
