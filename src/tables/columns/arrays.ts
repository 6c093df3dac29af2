// Makes, cuts and measures Arrow arrays and tables. It avoids Arrow's builders, which do work for every row.
import {
  type Data,
  DataType,
  type Field,
  Float64,
  Int64,
  makeData,
  RecordBatch,
  Schema,
  Struct,
  Table,
  tableFromIPC,
  tableToIPC,
  Utf8,
} from "apache-arrow";
import { type Keys, keysFrom } from "../../core/keys.ts";
import type { Slice } from "../sheet.ts";
import type { Values } from "../tables.ts";

export function bitmapOf(length: number, isSet: (row: number) => boolean): Uint8Array {
  const bits = new Uint8Array((length + 7) >> 3);
  for (let row = 0; row < length; row++) if (isSet(row)) bits[row >> 3]! |= 1 << (row & 7);
  return bits;
}

/** Returns an Arrow text array, in which an empty text is null. */
export function textArray({ offsets, bytes }: Keys): Data {
  const length = offsets.length - 1;
  const nullBitmap = bitmapOf(length, (row) => offsets[row] !== offsets[row + 1]);
  return makeData({ type: new Utf8(), length, nullBitmap, valueOffsets: offsets, data: bytes });
}

export function textsArray(texts: readonly string[]): Data {
  return textArray(keysFrom(texts));
}

export function repeatedText(text: string | null, length: number): Data {
  if (text === null) return textArray({ offsets: new Int32Array(length + 1), bytes: new Uint8Array(0) });
  const width = Buffer.byteLength(text);
  const valueOffsets = new Int32Array(length + 1);
  for (let row = 1; row <= length; row++) valueOffsets[row] = row * width;
  return makeData({ type: new Utf8(), length, valueOffsets, data: Buffer.alloc(width * length, text) });
}

/** Returns an Arrow array of doubles, in which NaN is null. */
export function numberArray(data: Float64Array): Data {
  const nullBitmap = bitmapOf(data.length, (row) => !Number.isNaN(data[row]));
  return makeData({ type: new Float64(), length: data.length, nullBitmap, data });
}

/** Makes the Arrow array of an output column. `length` is the number of rows, which is needed for a repeated text. */
export function arrayOf(values: Values, length: number): Data {
  if (values instanceof Float64Array) return numberArray(values);
  if (values instanceof BigInt64Array) return makeData({ type: new Int64(), data: values });
  return values && typeof values === "object" ? textArray(values) : repeatedText(values, length);
}

/** Lists the row numbers from `start` up to `end`. */
export function rowsFrom(start: number, end: number): Uint32Array {
  return new Uint32Array(end - start).map((_, at) => start + at);
}

export function tableOf(fields: readonly Field[], slices: readonly Slice[]): Table {
  const schema = new Schema([...fields]);
  const type = new Struct(schema.fields);
  const batches = slices.map(
    (children) => new RecordBatch(schema, makeData({ type, length: children[0]?.length ?? 0, children })),
  );
  return new Table(schema, batches);
}

export function slicesOf(table: Table): Slice[] {
  return table.batches.filter((batch) => batch.numRows > 0).map((batch) => batch.data.children);
}

export function countRows(slices: readonly Slice[]): number {
  return slices.reduce((sum, slice) => sum + slice[0]!.length, 0);
}

export function cut(slice: Slice, start: number, end: number): Slice {
  return slice.map((data) => (start === 0 && end === data.length ? data : data.slice(start, end - start)));
}

/** Serializes a table, so that it can cross to another thread or into wasm. */
export function pack(table: Table): Uint8Array {
  return tableToIPC(table, "stream");
}

export function unpack(bytes: Uint8Array): Table {
  return tableFromIPC(bytes);
}

/**
 * Cuts slices into batches, each of which ends at `mostRows` or with the row that reaches `mostBytes`. The batches
 * depend only on the rows, not on where the slices end.
 */
export class Batches {
  /** The slices that `fill` has taken since the last full batch. */
  readonly rest: Slice[] = [];
  private rows = 0;
  private bytes = 0;

  constructor(
    private readonly mostRows: number,
    private readonly mostBytes: number,
  ) {}

  /** Takes a slice, and yields each batch that it completes. */
  *fill(slice: Slice): Generator<Slice[]> {
    for (const { piece, endsBatch } of this.cut(slice)) {
      this.rest.push(piece);
      if (endsBatch) yield this.rest.splice(0);
    }
  }

  /** Cuts a slice where batches end. Only the bytes of the `weighed` columns count towards a batch's size. */
  *cut(slice: Slice, weighed: Slice = slice): Generator<{ piece: Slice; endsBatch: boolean }> {
    for (let start = 0, length = slice[0]!.length; start < length; ) {
      const bytesUpTo = (end: number): number =>
        weighed.reduce((sum, data) => sum + bytesIn(data, start, end), this.bytes);
      let end = Math.min(length, start + this.mostRows - this.rows);
      for (let low = start + 1; low < end; ) {
        const middle = (low + end) >> 1;
        if (bytesUpTo(middle) >= this.mostBytes) end = middle;
        else low = middle + 1;
      }
      [this.rows, this.bytes] = [this.rows + end - start, bytesUpTo(end)];
      const endsBatch = this.rows === this.mostRows || this.bytes >= this.mostBytes;
      if (endsBatch) [this.rows, this.bytes] = [0, 0];
      yield { piece: cut(slice, start, end), endsBatch };
      start = end;
    }
  }
}

/** Counts the bytes of some rows. `byteLength` would count a whole buffer of which the array uses only a part. */
export function bytesIn(data: Data, start = 0, end = data.length): number {
  const { type, values, valueOffsets, stride, children } = data;
  const inChildren = (from: number, to: number): number =>
    children.reduce((sum, child) => sum + bytesIn(child, from, to), 0);
  if (start === end || DataType.isNull(type)) return 0;
  if (valueOffsets) {
    const [from, to] = [Number(valueOffsets[start]), Number(valueOffsets[end])];
    return (end - start) * 4 + (children.length > 0 ? inChildren(from, to) : to - from);
  }
  return values ? (end - start) * stride * values.BYTES_PER_ELEMENT : inChildren(start * stride, end * stride);
}

/** Returns roughly how many bytes a table's rows take in memory. */
export function bytesOf(table: Table): number {
  return slicesOf(table)
    .flat()
    .reduce((sum, data) => sum + bytesIn(data), 0);
}

/** Concatenates tables, which must have the same columns. */
export function joinTables(tables: readonly Table[]): Table {
  return tableOf(tables[0]!.schema.fields, tables.flatMap(slicesOf));
}
