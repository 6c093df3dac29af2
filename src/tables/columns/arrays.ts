// Arrow arrays and tables from plain values, without a builder's work per row.
import {
  type Data,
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

/** Empty text becomes null. */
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

/** NaN becomes null. */
export function numberArray(data: Float64Array): Data {
  const nullBitmap = bitmapOf(data.length, (row) => !Number.isNaN(data[row]));
  return makeData({ type: new Float64(), length: data.length, nullBitmap, data });
}

/** Makes the array of an output column. `length` is the number of rows, which a repeated text cannot tell. */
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

export function cut(slice: Slice, start: number, end: number): Slice {
  return slice.map((data) => (start === 0 && end === data.length ? data : data.slice(start, end - start)));
}

/** A table as bytes, which is how it crosses to another thread or into wasm. */
export function pack(table: Table): Uint8Array {
  return tableToIPC(table, "stream");
}

export function unpack(bytes: Uint8Array): Table {
  return tableFromIPC(bytes);
}
