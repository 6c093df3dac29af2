// Compares the `input.follow` columns of source rows with those of their results, by a hash of each row's values.
import type { Table } from "apache-arrow";
import { rowsWhere } from "../core/rows.ts";
import { type Changes, Match } from "../rules/changed-keys.ts";
import { type Entry, sourceOf } from "../store/store.ts";
import { slicesOf, tableOf } from "../tables/columns/arrays.ts";
import { cellsOf } from "../tables/columns/cells.ts";
import { findColumn } from "../tables/columns/column-names.ts";
import { type ColumnTypes, fitTable } from "../tables/columns/fit.ts";
import { takeRows } from "../tables/columns/take.ts";
import type { Block } from "../tables/tables.ts";
import { type MonthKeys, placesOf } from "./month-keys.ts";
import { RowValues } from "./row-values.ts";
import type { StoredFiles } from "./scan-rows.ts";

/** A 64-bit hash is stored as two 32-bit integers. */
const WIDTH = 2;

export class FollowedValues implements Disposable {
  private readonly stored: RowValues;
  private readonly names: readonly string[];

  /** `entryOf` returns the store's listing entry for a result file. */
  constructor(
    private readonly keys: MonthKeys,
    entryOf: (file: Entry) => Entry,
    { settings, tables, output, stop, workDir }: StoredFiles & { workDir: string },
  ) {
    const names = settings.input.follow;
    async function* fetch(file: Entry): AsyncGenerator<Int32Array> {
      // The key column is read too, so that a file without any followed column still yields its rows.
      for await (const table of tables.readTable(sourceOf(output, entryOf(file), stop), [settings.input.key, ...names]))
        yield hashRows(table, names);
    }
    this.names = names;
    this.stored = new RowValues(WIDTH, keys.files, fetch, workDir);
  }

  /** Compares the followed values of the rows that have the routed pair with the stored ones, and tells `changes`. */
  async compare(file: Entry, block: Block, types: ColumnTypes, changes: Changes): Promise<void> {
    const { rows, places } = await this.rowsWithRoutedPair(block);
    const [own, stored] = [
      hashRows(takeRows(this.valuesIn(block, types), rows), this.names),
      await this.stored.get(places),
    ];
    const isSame = (at: number): boolean => own[at] === stored[at] && own[at + 1] === stored[at + 1];
    changes.compare(
      file.key,
      places,
      Uint8Array.from(rows, (_, i) => (isSame(i * WIDTH) ? Match.same : Match.other)),
    );
  }

  async rowsWithRoutedPair(block: Block): Promise<{ rows: Uint32Array; places: Int32Array }> {
    const { rows, places, matches } = await this.keys.match(block);
    const same = rowsWhere(rows.length, (i) => matches[i] === Match.same);
    return { rows: same.map((i) => rows[i]!), places: placesOf(same, places) };
  }

  /** Returns a block's followed columns as they would be stored. */
  valuesIn({ carried }: Block, types: ColumnTypes): Table {
    const { fields } = carried!.schema;
    const isFollowed = (_: unknown, at: number): boolean => this.names.includes(fields[at]!.name);
    const slices = slicesOf(carried!).map((slice) => slice.filter(isFollowed));
    return fitTable(tableOf(fields.filter(isFollowed), slices), types).table;
  }

  [Symbol.dispose](): void {
    this.stored[Symbol.dispose]();
  }
}

/** Hashes each row's values as text, so that widening a column's type keeps the hash. An absent column is null. */
function hashRows(table: Table, names: readonly string[]): Int32Array {
  const { fields } = table.schema;
  const columns = names.map((name) =>
    findColumn(
      fields.map((field) => field.name),
      name,
    ),
  );
  const hashes = new BigUint64Array(table.numRows);
  let at = 0;
  for (const slice of slicesOf(table)) {
    const cells = columns.map((column) => (column < 0 ? () => null : cellsOf(slice[column]!, fields[column]!)));
    for (let row = 0; row < slice[0]!.length; row++)
      hashes[at++] = Bun.hash.xxHash64(JSON.stringify(cells.map((cell) => cell(row))));
  }
  return new Int32Array(hashes.buffer);
}
