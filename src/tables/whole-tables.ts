import type { Table } from "apache-arrow";
import { bytesIn, slicesOf, tableOf } from "./columns/arrays.ts";

/** Roughly what the rows take in memory. */
export function bytesOf(table: Table): number {
  return slicesOf(table)
    .flat()
    .reduce((sum, data) => sum + bytesIn(data), 0);
}

/** They must have the same columns. */
export function joinTables(tables: readonly Table[]): Table {
  return tableOf(tables[0]!.schema.fields, tables.flatMap(slicesOf));
}
