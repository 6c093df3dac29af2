// A night of the pipeline that this one replaces, with its faults: it goes by timestamps, reuses the names of its
// parts, drops rows, deduplicates only the current month's parts among themselves, and closes every other month.
import { digest } from "../../../src/core/digest.ts";
import { encode, rowsIn } from "./json-tables.ts";
import { inOrder, type SourceFile, verdictOf } from "./orders.ts";
import { BOOKMARK, landingOf } from "./places.ts";
import type { World } from "./world.ts";

export function monthAt(time: number, shift = 0) {
  const date = new Date(time);
  return new Date(Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + shift)).toISOString().slice(0, 7);
}

const spelt = (time: number) => new Date(time).toISOString().replace(/\.\d+Z/, "+00:00");

export function takenByPrevious({ time, bookmark }: World, { month, modified }: SourceFile) {
  if (month !== monthAt(time)) return !bookmark.completed_partitions.includes(month);
  return spelt(modified) > (bookmark.delta_timestamps[month] ?? "");
}

/** It crashes after `writes` writes. Its rows have the duration 0, which no run of ours gives. */
export function previousNight(world: World, { writes = Number.POSITIVE_INFINITY, drops = () => false } = {}) {
  world.time += 60_000;
  world.trace.push(`The previous pipeline runs, for at most ${writes} writes`);
  for (const [key, content] of changes(world, drops).take(writes)) {
    world.trace.push(`    previous ${content ? "put" : "delete"} ${key} ${JSON.stringify(content) ?? ""}`);
    if (content) world.output.set(key, encode(content));
    else world.output.delete([key]);
  }
}

function* changes(world: World, drops) {
  const current = monthAt(world.time);
  for (const month of world.months) {
    const files = world
      .filesOf(month)
      .filter((file) => takenByPrevious(world, file))
      .sort(inOrder);
    if (files.length === 0) continue;
    for (const [number, file] of files.entries()) yield* parts(world, file, number, drops);
    const bookmark = structuredClone(world.bookmark);
    if (month === current) bookmark.delta_timestamps[month] = spelt(files.at(-1).modified);
    else bookmark.completed_partitions = [...bookmark.completed_partitions, month].sort();
    yield [BOOKMARK, bookmark];
  }

  const found = world.parts(current);
  if (found.length === 0) return;
  const unique = Map.groupBy(rowsIn(found), (row) => row.order_number).values();
  const rows = Array.from(unique, ([{ order_number, distance, duration }]) => ({ order_number, distance, duration }));
  yield [`${landingOf(current)}dedupe_${digest(`${world.time}`).slice(0, 8)}_000.parquet`, rows];
  for (const { key } of found) yield [key];
}

function* parts(world: World, file: SourceFile, number: number, drops) {
  const hash = digest(file.key.slice(8).replace(".parquet", "")).slice(0, 8);
  const size = world.settings.run.block_rows;
  for (let block = 0; block * size < file.orders.length; block++) {
    const rows = file.orders
      .slice(block * size, (block + 1) * size)
      .filter((order) => verdictOf(order, world.map) === "routed" && !drops(order))
      .map(({ key, id }) => ({ order_number: key, distance: id, duration: 0 }));
    const name = `part-${hash}-${`${number}`.padStart(3, "0")}-${`${block}`.padStart(5, "0")}.parquet`;
    if (rows.length > 0) yield [landingOf(file.month) + name, rows];
  }
}
