// All calls into parquet-wasm. They are synchronous, because a panic then throws, while a streaming call would hang.
import { readFileSync } from "node:fs";
import type { Field, Table } from "apache-arrow";
import * as wasm from "parquet-wasm/esm";
import wasmPath from "parquet-wasm/esm/parquet_wasm_bg.wasm" with { type: "file" };
import { pack, unpack } from "../columns/arrays.ts";

let loaded = false;

function load(): typeof wasm {
  if (!loaded) wasm.initSync({ module: readFileSync(wasmPath) });
  loaded = true;
  return wasm;
}

/** Returns the size of parquet-wasm's memory, which never shrinks. */
export function wasmBytes(): number {
  return loaded ? wasm.wasmMemory().buffer.byteLength : 0;
}

export function decodeFields(file: Uint8Array): Field[] {
  return unpack(load().readSchema(file).intoIPCStream()).schema.fields;
}

export function decodeRows(file: Uint8Array, offset: number, limit: number): Table {
  return unpack(load().readParquet(file, { offset, limit, batchSize: limit }).intoIPCStream());
}

/** Encodes a table as a Parquet file with one row group. */
export function encodeRows(table: Table, dictionary: boolean): Uint8Array {
  const properties = new (load().WriterPropertiesBuilder)()
    .setCompression(wasm.Compression.SNAPPY)
    .setDictionaryEnabled(dictionary)
    .setStatisticsEnabled(wasm.EnabledStatistics.Chunk)
    .setMaxRowGroupSize(Math.max(1, table.numRows))
    .build();
  return wasm.writeParquet(wasm.Table.fromIPCStream(pack(table)), properties);
}
