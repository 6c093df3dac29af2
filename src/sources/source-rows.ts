// Opens a source file for one month, and marks the rows that are deleted or belong to another month.

import type { Settings } from "../config/settings-schema.ts";
import { labelsOf } from "../config/vehicles.ts";
import type { Bitset } from "../core/bitset.ts";
import type { ByteSource } from "../core/bytes.ts";
import { blankKeys } from "../core/keys.ts";
import { monthNumber } from "../core/months.ts";
import { COORDINATES_PER_ROW, isOwnRow } from "../core/rows.ts";
import { refuseFaulty, type Store, sourceOf } from "../store/store.ts";
import type { Block, OrderFile, Tables } from "../tables/tables.ts";
import { readDeadRows } from "./deletion-vector.ts";
import type { TableFile } from "./delta-table.ts";
import { folderColumns } from "./layout.ts";
import type { SourceFile } from "./sort-sources.ts";

export interface RowSource {
  input: Store;
  settings: Settings;
  tables: Tables;
  stop?: AbortSignal;
}

/** A source file that may have no month yet. Without a month, the rows of all months are read. */
type AnyFile = TableFile & Partial<Pick<SourceFile, "month" | "dated">>;

/** How carried columns are read: `none` skips them, and `optional` gives nulls for one that the file lacks. */
export type Carry = "none" | "required" | "optional";

export async function openOrders(file: AnyFile, bytes: ByteSource, from: RowSource, carry: Carry): Promise<OrderFile> {
  refuseFaulty(file);
  const constants = folderColumns(file.partitionPath ?? file.key);
  const carried = carry === "none" ? { carry: [] } : { optionalCarry: carry === "optional" };
  const columns = {
    ...from.settings.input,
    labels: labelsOf(from.settings),
    constants,
    schema: file.schema,
    ...carried,
  };
  const dead = file.vector && (await readDeadRows(file.vector, file.key, from.input));
  const orders = await from.tables.openOrders({ ...bytes, name: file.key }, columns);
  if (!dead && !file.dated) return orders;
  return {
    ...orders,
    async *blocks(fromRow, blockRows): AsyncGenerator<Block> {
      for await (const block of orders.blocks(fromRow, blockRows)) yield marked(block, file, dead);
    },
  };
}

/** Reads a whole source file in the blocks that a run would. */
export async function* readSource(file: AnyFile, from: RowSource, carry: Carry = "none"): AsyncGenerator<Block> {
  const orders = await openOrders(file, sourceOf(from.input, file, from.stop), from, carry);
  for await (const block of orders.blocks(0, from.settings.run.block_rows)) {
    from.stop?.throwIfAborted();
    yield block;
  }
}

/**
 * Marks a block's rows, and blanks the key and coordinates of each skipped row, so that nothing takes it for an order.
 */
function marked(block: Block, { month, dated }: AnyFile, dead?: Bitset): Block {
  const { rows, firstRow, months, coordinates } = block;
  const marks = { skipped: new Uint8Array(rows), elsewhere: new Uint8Array(rows), undated: new Uint8Array(rows) };
  const [own, home] = dated ? [monthNumber(month!), monthNumber(dated.home)] : [];
  const ofOtherMonths = dated?.reachesAll ? marks.elsewhere : marks.skipped;
  for (let row = 0; row < rows; row++) {
    if (dead?.has(firstRow + row)) marks.skipped[row] = 1;
    else if (dated && (months![row] || home) !== own) ofOtherMonths[row] = 1;
    else if (dated && !months![row]) marks.undated[row] = 1;
    if (!isOwnRow(marks, row))
      coordinates.degrees.fill(Number.NaN, row * COORDINATES_PER_ROW, (row + 1) * COORDINATES_PER_ROW);
  }
  for (const cell of coordinates.unreadable.keys())
    if (!isOwnRow(marks, Math.floor(cell / COORDINATES_PER_ROW))) coordinates.unreadable.delete(cell);
  const present = Object.entries(marks).filter(([, mark]) => mark.includes(1));
  return { ...block, ...Object.fromEntries(present), keys: blankKeys(block.keys, marks.skipped) };
}
