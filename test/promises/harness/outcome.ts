// What must hold when a run has ended: a little after any run, and everything after one that nothing disturbed.

import { silentLog } from "../../support/doubles.ts";
import { decode, rowsIn } from "./json-tables.ts";
import { keysIn, missingFrom } from "./model.ts";
import { inOrder, type SourceFile, verdictOf, winnersOf } from "./orders.ts";
import { monthAt, takenByPrevious } from "./previous-pipeline.ts";
import * as product from "./product.ts";
import type { Run } from "./run.ts";
import type { World } from "./world.ts";

export async function judgeRun(world: World, run: Run, { bookmark, today }) {
  const { inputChanged } = run;
  const { status, errors } = run.summary;
  const { month: only, reprocess, dedupe } = run.options;
  world.require(!errors.some((error) => error.includes("Unexpected")), `Run ${run.number} crashed: ${errors}`);
  world.require(!errors.some((error) => error.includes("someone removed")), `A false alarm: ${errors}`);
  await checkWayBack(world);
  if (errors.some((error) => error.includes("would reject"))) {
    // These months are too small to be refused for anything less.
    const sources = run.listing.filter((file) => file.month === only);
    return world.require(winnersOf(sources, run.map).size === 0, `Run ${run.number} refused a month that routes`);
  }
  if (world.model.leaseholder === run && run.faults === 0 && !run.stopped && !inputChanged) {
    const hindrances = errors.filter((error) => !/is damaged|rows rejected|OSRM fails on/.test(error));
    world.require(hindrances.length === 0, `Run ${run.number} held the lease, yet was hindered: ${hindrances}`);
  }
  if (run.rivalled || run.dead) return;

  world.require(status !== "locked", `Run ${run.number} was alone, yet ended as locked`);
  const unpublished = world.parts().filter((part) => world.model.authorOf(part) === run);
  world.require(status === "dedupe_failed" || unpublished.length === 0, `Run ${run.number} left parts as ${status}`);
  if (inputChanged || dedupe || (status !== "success" && (run.faults > 0 || run.stopped))) return;

  const months = only ? [only] : world.months.filter((month) => standingOf(month, bookmark, today) !== "closed");
  // A month that was reopened is still owed its unfinished files once the previous pipeline has closed it.
  const wasTried = ({ month, key }) => months.includes(month) || run.summary.failed_files.includes(key);
  const flawed = [...world.sources.values()].filter((file) => file.flaw && wasTried(file));
  world.require(status === (flawed.length > 0 ? "pipeline_failed" : "success"), `Run ${run.number} ended as ${status}`);
  // The rejects of a repeated reading that broke off wait there for the next run's sweep.
  const brokeOff = only && !reprocess && flawed.length > 0;
  world.require(brokeOff || world.output.under("control/staging/").length === 0, "Staged files are left");
  for (const month of world.months) checkSettled(world, month);
  if (reprocess && flawed.length > 0) return;
  for (const month of months) {
    checkRows(world, month, run);
    // After a new map, a month's rejects are those of either map until it is reprocessed.
    if (world.map === 1 || reprocess) checkRejects(world, month);
    checkBookmark(world, month, standingOf(month, bookmark, today), errors);
  }
}

export function standingOf(month: string, { completed_partitions, delta_timestamps }, today: number) {
  const completed = completed_partitions.includes(month);
  if (month >= monthAt(today)) return "open";
  if (month === monthAt(today, -1)) return completed && !delta_timestamps[month] ? "closed" : "open";
  return completed ? "closed" : "closing";
}

/** No swap is half done, and loaders hear of every file. The previous pipeline's files may repeat any key. */
function checkSettled(world: World, month: string) {
  const ours = world.published(month).filter((file) => world.model.authorOf(file));
  const announced = world.output.under("control/outbox/").map(({ bytes }) => decode(bytes).object);
  for (const { key } of ours) world.require(announced.includes(`${world.output.url}/${key}`), `${key} has no event`);
  const keys = keysIn(ours);
  world.require(new Set(keys).size === keys.length, `${month} still has a key twice`);
  world.model.keepPublished(month);
}

function checkRows(world: World, month: string, run: Run) {
  const rows = rowsIn(world.published(month));
  world.require(world.parts(month).length === 0, `${month} has parts left`);
  for (const key of winnersOf(world.filesOf(month), run.map).keys()) {
    const own = rows.filter((row) => row.order_number === key);
    world.require(own.length > 0, `${key} of ${month} is not published`);
    const replaced = own.every((row) => row.duration === run.number);
    world.require(!run.options.reprocess || replaced, `${key} of ${month} was not reprocessed`);
  }
}

/** A row that cannot route is a duplicate if its key landed before it, and is rejected once otherwise. */
function checkRejects(world: World, month: string) {
  const published = Map.groupBy(rowsIn(world.published(month)), (row) => row.order_number);
  const rejects = Map.groupBy(world.rejects(month), (row) => row.id);
  const stands = (file: SourceFile) => world.sources.get(file.key) === file;
  const surelyBefore = (a, b) =>
    a.file === b.file ? a.row < b.row : inOrder(a.file, b.file) < 0 && a.file.arrival < b.file.arrival;

  for (const { id } of world.filesOf(month).flatMap(({ orders }) => orders)) {
    const order = world.orders.get(id);
    if (verdictOf(order, world.map) === "routed") continue;
    if (order.fate === "owed") {
      world.require(!rejects.has(id), `Order ${id} is owed, yet rejected`);
      continue;
    }
    const rows = published.get(order.key) ?? [];
    const winner = rows.every((row) => row.duration > 0) && world.orders.get(rows[0]?.distance);
    const comparable = winner && stands(winner.file);
    const least = rows.length === 0 || (comparable && surelyBefore(order, winner)) ? 1 : 0;
    const most = comparable && surelyBefore(winner, order) ? 0 : 1;
    const times = rejects.get(id)?.length ?? 0;
    world.require(times >= least && times <= most, `Order ${id} of ${order.file.key} is rejected ${times} times`);
  }
}

/** The model sees that the bookmark never says too much. Here it must say enough. */
function checkBookmark(world: World, month: string, standing: string, errors: string[]) {
  const files = world.filesOf(month).sort(inOrder);
  // A small file with rejects is judged with the others, so it may fail beside one that is mostly rejects.
  const failsWithOthers = ({ key }) =>
    files.some(({ flaw }) => flaw === "mostly rejects") &&
    errors.some((error) => error.startsWith(`${key} and the files read with it`));
  const bound = files.find((file) => file.flaw || failsWithOthers(file))?.modified ?? Number.POSITIVE_INFINITY;
  const { completed_partitions, delta_timestamps } = world.bookmark;
  const due = files.findLast((file) => file.modified < bound);
  if (standing === "closing" && !files.some((file) => file.flaw)) {
    world.require(completed_partitions.includes(month) && !delta_timestamps[month], `${month} did not close`);
  } else if (standing !== "closed" && due) {
    world.require(Date.parse(delta_timestamps[month]) >= due.modified, `The bookmark stops short of ${due.key}`);
  }
}

/** The previous pipeline would take up each file with unpublished rows, or `plan` warns of it. */
async function checkWayBack(world: World) {
  const hidden = [...world.sources.values()].filter((file) => {
    if (world.model.closedByPrevious.has(file.month) || takenByPrevious(world, file)) return false;
    return missingFrom(new Set(keysIn(world.published(file.month))), file.orders, world.map).length > 0;
  });
  if (hidden.length === 0) return;
  const { input, output, settings } = world;
  const plan = await product.plan({ input, output, settings, log: silentLog, today: new Date(world.time) });
  for (const file of hidden) {
    const named = [...plan.behindBookmark, ...plan.lateFiles].some(({ key }) => key === file.key);
    const awaitsPublishing = plan.months.some(({ month, parts }) => month === file.month && parts > 0);
    world.require(named || awaitsPublishing, `Neither the previous pipeline nor plan would find ${file.key}`);
  }
}
