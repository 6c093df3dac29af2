// The model for histories in which rows are replaced, retracted and forgotten. It remembers what people have asked for,
// and checks every single change to the output. It knows the promises and the layout, and takes no rule from the product.
import { hashKeys, keysFrom } from "../../../../src/core/keys.ts";
import { decode } from "../json-tables.ts";
import type { Stored } from "../memory-store.ts";
import { keysIn } from "../model.ts";
import { cellOf, rangeOf, type SourceFile, vehicleOf, verdictOf } from "../orders.ts";
import { isPublished, landingOf, rejectsOf } from "../places.ts";
import type { Run } from "../run.ts";
import type { World } from "../world.ts";
import { MonthView, routes, rowsOf } from "./month-view.ts";
import { checkRemoval } from "./removals.ts";
import { checkRouting } from "./routing.ts";

const holds = ({ key: name, bytes }: Stored, key: string) =>
  Buffer.from(bytes).includes(name.endsWith(".keys") ? Buffer.from(hashKeys(keysFrom([key])).buffer) : `"${key}"`);

/** The output just before a run. */
export interface Before {
  months: Map<string, MonthView>;
  settled: boolean;
  /** Some results are from before pairs were recorded. */
  lacksPairs: boolean;
}

export class CrossedModel {
  /** Both count from when a command ended in success. */
  readonly forgotten = new Set<string>();
  readonly retracted = new Set<SourceFile>();
  /** The source files that an undisturbed run has read. Other runs may have read more. */
  readonly read = new Set<SourceFile>();
  /** The files that were already removed or overwritten when `run --month` last read their month. */
  readonly outlived = new Set<SourceFile>();
  /** The months that `run --month` has not read since `input.on_change` changed, where a night need not catch up. */
  readonly switched = new Set<string>();
  /** Every row that was ever published, with its month. */
  readonly delivered: object[] = [];
  /** A retract or a forget has failed, and may have taken effect all the same. */
  private halfDone = false;
  private readonly usedNames = new Set<string>();

  constructor(private readonly world: World) {}

  /** Every month that has ever had a source file, as it is now. */
  look() {
    const months = new Set(this.world.versions.map(({ month }) => month));
    return new Map(Array.from(months, (month) => [month, new MonthView(this.world, month)]));
  }

  /** Call it before a run starts. Returns the check for when that run has ended. */
  expectRun() {
    const { world } = this;
    const lacksPairs =
      world.output.under("control/pairs/").length <
      world.published().filter(({ bytes }) => decode(bytes).length > 0).length;
    const before = { months: this.look(), settled: world.isSettled, lacksPairs };
    return (run: Run) => this.judge(run, before);
  }

  changed(run: Run | undefined, name: string, before?: Stored, after?: Stored) {
    const { world } = this;
    if (!run) return;
    // What a run that was overtaken still stages, the next one sweeps away.
    if (after && !(run.rivalled && name.includes("staging"))) {
      for (const key of this.forgotten) world.require(!holds(after, key), `${name} brings back ${key}`);
    }
    if (after && name.startsWith(landingOf())) for (const row of decode(after.bytes)) this.checkResult(name, row);
    if (after && name.startsWith(rejectsOf())) for (const row of decode(after.bytes)) this.checkReject(name, row);
    if (!isPublished(name)) return;
    const month = name.replace(/.*year=(\d+).month=(\d+).*/, "$1-$2");
    if (!after) return this.checkNothingLost(month, before);
    world.require(before || !this.usedNames.has(name), `${name} came back`);
    this.usedNames.add(name);
    this.delivered.push(...decode(after.bytes).map((row) => ({ ...row, month })));
  }

  /** The rows that any version of this source file has had, retracted versions aside. */
  rowsEverIn(path: string) {
    return rowsOf(this.world.versions.filter((file) => file.key === path && !this.retracted.has(file)));
  }

  requireErased() {
    for (const key of this.forgotten) {
      for (const file of this.world.output.under("")) this.world.require(!holds(file, key), `${file.key} holds ${key}`);
    }
  }

  private judge(run: Run, before: Before) {
    const { status, errors } = run.summary;
    const { retract, forget, dedupe, shard } = run.options;
    this.world.require(!/Unexpected|someone removed/.test(errors.join()), `Run ${run.number} failed with ${errors}`);
    if (retract || forget) {
      this.halfDone = status !== "success" && !run.undisturbed;
      return checkRemoval(this.world, run, before);
    }
    if (!run.undisturbed || this.halfDone) return;
    if (dedupe || shard) this.world.require(status === "success", `Run ${run.number} ended as ${status}: ${errors}`);
    else checkRouting(this.world, run, before);
  }

  private checkResult(
    name: string,
    { order_number, distance, duration: _, source_file, processing_timestamp, ...others },
  ) {
    const { distance_low, distance_high, doubts, vehicle, ...carried } = others;
    const expected = this.world.settings.input.vehicle ? vehicleOf(distance) : undefined;
    this.world.requireSame(vehicle, expected, `The vehicle of order ${distance} in ${name}`);
    if (this.world.settings.output.range_columns) {
      const found = [distance_low, distance_high, doubts.includes("ambiguous_road")];
      const [low, high] = rangeOf(distance);
      this.world.requireSame(found, [low, high, high - low > 300], `The range of order ${distance} in ${name}`);
    }
    const isOwn = (row) => row.id === distance && row.key === order_number && routes(row);
    const sourced = this.rowsEverIn(source_file).some(isOwn);
    this.world.require(sourced, `${name} has order ${distance} for ${order_number}, which ${source_file} may not give`);
    for (const [column, cell] of Object.entries(carried)) {
      this.world.require(
        ["", cellOf(column, distance)].includes(cell),
        `${name} carries ${cell} for order ${distance}`,
      );
    }
  }

  private checkReject(name: string, { id, reason, source_file, source_row, city }) {
    this.world.require(!city || city === cellOf("city", id), `${name} gives order ${id} the city ${city}`);
    const isOwn = (row) => row.id === id && row.row === source_row && verdictOf(row) === reason;
    this.world.require(this.rowsEverIn(source_file).some(isOwn), `${name} wrongly rejects order ${id} as ${reason}`);
  }

  /** A key leaves the published files only if someone asked for that, or if a source has a row of it that does not route. */
  private checkNothingLost(month: string, file: Stored) {
    const { world } = this;
    const held = new Set(keysIn(world.published(month)));
    const unroutable = rowsOf(world.versions.filter((each) => each.month === month)).filter((row) => !routes(row));
    for (const { order_number: key, source_file } of decode(file.bytes).filter((row) => !held.has(row.order_number))) {
      const mayTake = ({ options, replacing }: Run) =>
        options.forget?.includes(key) ||
        options.retract === source_file ||
        ((replacing || options.reprocess) && unroutable.some((row) => row.key === key));
      world.require(world.runs.some(mayTake), `${key} was lost with ${file.key}`);
    }
  }
}
