// Reads a new source file once, to learn which months its rows belong to.
import type { ByteSource } from "../core/bytes.ts";
import { monthOf, numberedMonth } from "../core/months.ts";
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
  const orders = await openOrders(file, bytes, from, "none");
  for await (const block of orders.blocks(0, from.settings.run.block_rows)) {
    from.stop?.throwIfAborted();
    for (let row = 0; row < block.rows; row++) {
      if (block.skipped?.[row]) continue;
      const share = shares.getOrInsertComputed(block.months![row]!, shareOf);
      share.rows++;
      share.sum = (share.sum + hashOf(block, row)) >>> 0;
    }
  }
  return survey;
}

/**
 * A table rewrites whole files, with the rows of closed months that they hold. Those rows are not late, so this notes
 * each month in which the files that came hold the same rows as those that went, or copy only rows of those.
 */
export function noteRepeats(came: ReadonlyMap<TableFile, Survey>, gone: ReadonlyMap<string, Survey>): void {
  const totalOf = (surveys: Iterable<Survey>, month: string): string => {
    const shares = Array.from(surveys).flatMap(({ months }) => months[month] ?? []);
    return `${shares.reduce((sum, each) => sum + each.rows, 0)} ${shares.reduce((sum, each) => (sum + each.sum) >>> 0, 0)}`;
  };
  const rewrites = new Map([...came].filter(([file]) => file.table?.rewrite));
  for (const month of new Set([...rewrites.values()].flatMap(({ months }) => Object.keys(months)))) {
    const isSame = totalOf(rewrites.values(), month) === totalOf(gone.values(), month);
    const repeats = [...gone].flatMap(([key, { months }]) => (months[month] ? key : []));
    for (const [file, { months }] of rewrites) {
      if (months[month] && (isSame || file.copiesOnly?.((key) => gone.has(key)))) months[month].repeats = repeats;
    }
  }
}

/** Hashes a row's key and pair. The last step scatters the bits, so that changes to two rows do not cancel in a sum. */
function hashOf({ keys, coordinates }: Block, row: number): number {
  const mix = (hash: number, value: number): number => Math.imul(hash ^ (hash >>> 15) ^ value, 0x9e3779b1);
  let hash = 1;
  for (let at = keys.offsets[row]!; at < keys.offsets[row + 1]!; at++) hash = mix(hash, keys.bytes[at]!);
  for (let at = row * COORDINATES_PER_ROW; at < (row + 1) * COORDINATES_PER_ROW; at++)
    hash = mix(hash, toMicrodegrees(coordinates.degrees[at]!));
  return mix(hash, 0) >>> 0;
}
