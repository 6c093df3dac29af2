import { type Data, DataType, makeData, type Table, Vector, vectorFromArray } from "apache-arrow";
import { takeKeys } from "../../core/keys.ts";
import type { Slice } from "../sheet.ts";
import { bitmapOf, slicesOf, tableOf } from "./arrays.ts";

/** Returns a copy of these rows of a table, in the given order. It is fastest when the rows ascend. */
export function takeRows(table: Table, rows: Uint32Array): Table {
  const slices = slicesOf(table);
  const starts = [0];
  for (const slice of slices) starts.push(starts.at(-1)! + slice[0]!.length);
  const taken: Slice[] = [];
  for (let from = 0, to = 0; from < rows.length; from = to) {
    const at = starts.findLastIndex((start) => start <= rows[from]!);
    if (at === slices.length) throw new RangeError(`A table of ${table.numRows} rows has no row ${rows[from]}.`);
    const [start, end] = [starts[at]!, starts[at + 1]!];
    while (to < rows.length && rows[to]! >= start && rows[to]! < end) to++;
    const local = rows.slice(from, to);
    for (let i = 0; i < local.length; i++) local[i]! -= start;
    taken.push(slices[at]!.map((data) => take(data, local)));
  }
  return tableOf(table.schema.fields, taken);
}

/** Whether two tables' columns have the same names, order and types. Nullability is ignored. */
export function sameSchema(a: Table, b: Table): boolean {
  const describe = (table: Table): string =>
    JSON.stringify(table.schema.fields.map(({ name, type }) => [name, `${type}`]));
  return describe(a) === describe(b);
}

function take(data: Data, rows: Uint32Array): Data {
  const { type } = data;
  const { length } = rows;
  if (DataType.isNull(type)) return makeData({ type, length });
  const nullBitmap = data.nullCount > 0 ? bitmapOf(length, (i) => data.getValid(rows[i]!)) : undefined;
  const common = { length, nullBitmap };
  if (DataType.isUtf8(type) || DataType.isBinary(type)) {
    const { offsets, bytes } = takeKeys({ offsets: data.valueOffsets, bytes: data.values }, rows);
    return makeData({ ...common, type, valueOffsets: offsets, data: bytes } as never);
  }
  if (DataType.isBool(type)) {
    const isTrue = (bit: number): boolean => (data.values[bit >> 3] & (1 << (bit & 7))) !== 0;
    return makeData({ ...common, type, data: bitmapOf(length, (i) => isTrue(data.offset + rows[i]!)) });
  }
  if (DataType.isStruct(type)) {
    return makeData({ ...common, type, children: data.children.map((child) => take(child, rows)) });
  }
  if (DataType.isList(type) || DataType.isMap(type) || DataType.isFixedSizeList(type)) {
    const startOf = (row: number): number => (data.valueOffsets ? data.valueOffsets[row] : row * data.stride);
    const { valueOffsets, items } = itemsOf(rows, startOf);
    return makeData({ ...common, type, valueOffsets, child: take(data.children[0]!, items) } as never);
  }
  if (data.valueOffsets || data.children.length > 0 || DataType.isUtf8View(type) || DataType.isBinaryView(type)) {
    const values = new Vector([data]);
    return vectorFromArray(
      Array.from(rows, (row) => values.get(row)),
      type,
    ).data[0]!;
  }
  return makeData({ ...common, type, dictionary: data.dictionary, data: takeFixed(data, rows) } as never);
}

function itemsOf(
  rows: Uint32Array,
  startOf: (row: number) => number,
): { valueOffsets: Int32Array; items: Uint32Array } {
  const valueOffsets = new Int32Array(rows.length + 1);
  for (const [i, row] of rows.entries()) valueOffsets[i + 1] = valueOffsets[i]! + startOf(row + 1) - startOf(row);
  const items = new Uint32Array(valueOffsets[rows.length]!);
  for (const [i, row] of rows.entries()) {
    for (let at = valueOffsets[i]!, item = startOf(row); at < valueOffsets[i + 1]!; at++) items[at] = item++;
  }
  return { valueOffsets, items };
}

/** Copies rows of a fixed-width column as raw words, because reading a 64-bit integer would allocate a BigInt. */
function takeFixed(data: Data, rows: Uint32Array): ArrayBufferLike {
  const values: Uint8Array = data.values;
  const width = data.stride * values.BYTES_PER_ELEMENT;
  const Words = width % 4 === 0 && values.byteOffset % 4 === 0 ? Int32Array : Uint8Array;
  const words = width / Words.BYTES_PER_ELEMENT;
  const from = new Words(values.buffer as ArrayBuffer, values.byteOffset, data.length * words);
  const to = new Words(rows.length * words);
  for (let i = 0, at = 0; i < rows.length; i++) {
    for (let word = rows[i]! * words, end = word + words; word < end; word++) to[at++] = from[word]!;
  }
  return to.buffer;
}
