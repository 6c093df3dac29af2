// Parquet for tests, through parquet-wasm's own whole-file calls rather than the product's reader and writer.
import { readFileSync } from "node:fs";
import {
  Bool,
  type DataType,
  Float64,
  Int64,
  Table,
  tableFromIPC,
  tableToIPC,
  Utf8,
  vectorFromArray,
} from "apache-arrow";
import * as wasm from "parquet-wasm/esm";
import wasmPath from "parquet-wasm/esm/parquet_wasm_bg.wasm" with { type: "file" };

wasm.initSync({ module: readFileSync(wasmPath) });

type Options = {
  /** Arrow types by column. Otherwise a string is Utf8, a bigint Int64, and a number or nothing Float64. */
  types?: Record<string, DataType>;
  rowGroupRows?: number;
  compression?: keyof typeof wasm.Compression;
  stamp?: Record<string, string>;
};

const ORDER_COLUMNS = ["order_number", "poc_longitude", "poc_latitude", "order_longitude", "order_latitude"];
const TYPES = { string: new Utf8(), bigint: new Int64(), boolean: new Bool(), number: new Float64() };

/** No rows give a file with the default order columns. */
export function toParquet(rows: object[], options: Options = {}) {
  const names = rows.length > 0 ? [...new Set(rows.flatMap(Object.keys))] : ORDER_COLUMNS;
  const columns = names.map((name) => {
    const values = rows.map((row) => row[name] ?? null);
    const sample = values.find((value) => value !== null) ?? (name === "order_number" ? "" : 0);
    return [name, vectorFromArray(values, options.types?.[name] ?? TYPES[typeof sample])];
  });
  return tableToParquet(new Table(Object.fromEntries(columns)), options);
}

export function tableToParquet(
  table: Table,
  { rowGroupRows = 2 ** 20, compression = "SNAPPY", stamp = {} }: Options = {},
) {
  const properties = new wasm.WriterPropertiesBuilder()
    .setCompression(wasm.Compression[compression])
    .setMaxRowGroupSize(rowGroupRows)
    .setKeyValueMetadata(new Map(Object.entries(stamp)))
    .build();
  return wasm.writeParquet(wasm.Table.fromIPCStream(tableToIPC(table, "stream")), properties);
}

export function tableFromParquet(bytes: Uint8Array) {
  return tableFromIPC(wasm.readParquet(bytes, { batchSize: 65536 }).intoIPCStream());
}

/** Plain objects; a 64-bit integer is a bigint. */
// biome-ignore lint/suspicious/noExplicitAny: a test knows its columns.
export function fromParquet(bytes: Uint8Array): Record<string, any>[] {
  return Array.from(tableFromParquet(bytes), (row) => row.toJSON());
}
