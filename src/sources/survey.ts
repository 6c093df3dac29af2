// Reads a new source file once, to learn which months its rows belong to.
import type { Table } from "apache-arrow";
import type { ByteSource } from "../core/bytes.ts";
import { type Month, monthOf, numberedMonth } from "../core/months.ts";
import { COORDINATES_PER_ROW, toMicrodegrees } from "../core/rows.ts";
import type { Survey } from "../state/file-months.ts";
import type { Block } from "../tables/tables.ts";
import type { TableFile } from "./delta-table.ts";
import { openOrders, type RowSource } from "./source-rows.ts";

export async function surveyFile(file: TableFile, bytes: ByteSource, from: RowSource): Promise<Survey> {
  const home = monthOf(new Date(file.modified));
  const survey: Survey = { etag: file.etag, home, months: {} };
  const shares = new Map<number, Survey["months"][string]>();
  const shareOf = (number: number): Survey["months"][string] =>
    (survey.months[number ? numberedMonth(number) : home] ??= { rows: 0, sum: 0 });
  const { operation_column, vehicle } = from.settings.input;
  const carry = operation_column ? [operation_column] : [];
  // Only a Delta table's fingerprint needs the vehicle, and an older plain file may lack that column.
  const input = { ...from.settings.input, carry, vehicle: file.schema ? vehicle : null };
  const orders = await openOrders(file, bytes, { ...from, settings: { ...from.settings, input } }, "optional");
  for await (const block of orders.blocks(0, from.settings.run.block_rows)) {
    from.stop?.throwIfAborted();
    if (block.carried && !survey.changes && hasChanges(block.carried)) survey.changes = true;
    for (let row = 0; row < block.rows; row++) {
      if (block.skipped?.[row]) continue;
      const share = shares.getOrInsertComputed(block.months![row]!, shareOf);
      share.rows++;
      share.sum = (share.sum + hashOf(block, row)) >>> 0;
    }
  }
  return survey;
}

/** Whether a column of operations has an update or a delete. */
function hasChanges(operations: Table): boolean {
  for (const operation of operations.getChildAt(0)!) if (/^[ud]$/i.test(operation)) return true;
  return false;
}

/** Returns a fingerprint of the keys and pairs of a month's rows. It does not depend on how files divide the rows. */
export function fingerprintOf(month: Month, surveys: readonly Survey[]): string {
  const shares = surveys.flatMap(({ months }) => months[month] ?? []);
  const rows = shares.reduce((total, share) => total + share.rows, 0);
  return `${rows}-${shares.reduce((total, { sum }) => (total + sum) >>> 0, 0)}`;
}

/** Hashes a row's key, pair and vehicle. The last step scatters the bits, so that changes to two rows do not cancel in a sum. */
function hashOf({ keys, coordinates }: Block, row: number): number {
  const mix = (hash: number, value: number): number => Math.imul(hash ^ (hash >>> 15) ^ value, 0x9e3779b1);
  let hash = 1;
  for (let at = keys.offsets[row]!; at < keys.offsets[row + 1]!; at++) hash = mix(hash, keys.bytes[at]!);
  for (let at = row * COORDINATES_PER_ROW; at < (row + 1) * COORDINATES_PER_ROW; at++)
    hash = mix(hash, toMicrodegrees(coordinates.degrees[at]!));
  return mix(hash, coordinates.vehicles?.codes[row] ?? 0) >>> 0;
}
