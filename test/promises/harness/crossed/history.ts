// A history that crosses every way to change a month with every other, and with the mishaps of `History`.
// To add a feature: give it an event here, its rule in `month-view.ts`, and its checks in `routing.ts` or `questions.ts`.
import { History } from "../history.ts";
import { type SourceFile, VEHICLES } from "../orders.ts";
import { landingOf } from "../places.ts";
import { monthAt } from "../previous-pipeline.ts";
import type { Run, RunOptions } from "../run.ts";
import { CrossedModel } from "./model.ts";
import { routes, rowsOf } from "./month-view.ts";
import { dryRun, verifyAndExplain } from "./questions.ts";

/** So few that they repeat everywhere, and that `verify` names every one among its samples. */
const KEYS = ["k0", "k1", "k2", "k3", "k4", "k5", "k6", "k7"];
const FATES = [...Array(7).fill("routed"), "missing_coordinate", "missing_coordinate", "no_route"];
/** See `VEHICLES`. */
const EIGHTHS = [0, 0, 0, 1, 1, 1, 2, 2, 2, 3];
const CARRIES = [[], ["city"], ["city", "zone"], ["zone"]];

export class CrossedHistory extends History {
  constructor(seed: number, counts: Record<string, number>) {
    super(seed, counts, {
      Judge: CrossedModel,
      range: seed % 2 === 0,
      onChange: seed % 3 === 0 ? "keep" : "replace",
      fleet: seed % 5 < 2,
    });
    this.world.keepDeltaLog(seed % 3 === 1);
  }

  protected events() {
    const { world, chance } = this;
    return [
      [12, () => this.arrive()],
      [2, () => this.passTime()],
      [6, () => this.calmRun(this.command())],
      [4, () => this.disturbedRun()],
      [1, () => this.frozenRun()],
      [2, () => this.retract()],
      [1, () => this.forget()],
      [2, () => this.backfill()],
      [1, () => this.damagePart()],
      [1, () => this.spoilKeyFile()],
      [2, () => this.ask()],
      [1, () => this.changeMap()],
      [world.settings.input.vehicle ? 3 : 0, () => this.loseRouter()],
      [world.settings.output.delta_log ? 3 : 0, () => world.keepDeltaLog(chance.oneIn(2))],
      [chance.pick([0, 1]), () => this.changeCarry()],
      [chance.pick([0, 0, 1]), () => this.changePolicy(world.settings.input.on_change === "keep" ? "replace" : "keep")],
    ];
  }

  protected async end() {
    const { world } = this;
    await this.ask();
    await world.run();
    await this.ask();
    for (const month of world.months) {
      await world.run({ month });
      const before = world.output.under(landingOf());
      const idle = await world.run({ month });
      world.requireSame(this.routedBy(idle), [], "The orders that one more run --month routed");
      world.requireSame(idle.summary.rows.routed, 0, "The rows that one more run --month counts as routed");
      const names = (files) => files.map(({ key }) => key);
      world.requireSame(names(world.output.under(landingOf())), names(before), "The files after one more run --month");
    }
    await this.ask();
  }

  protected command(): RunOptions {
    const month = this.chance.pick(this.world.months);
    return this.chance.pick([{}, {}, {}, {}, { month }, { month }, { month, reprocess: true }, { dedupe: true }]);
  }

  protected arrive(replaced = this.chance.oneIn(4) && this.chance.pick([...this.world.sources.values()])) {
    const { world, chance } = this;
    world.time += 2000;
    if (replaced && world.sources.size > 1 && chance.oneIn(2)) {
      this.count("removed files");
      return world.remove(replaced.key);
    }
    // Most files go to a month that has some, whether or not it has closed since.
    const fresh = monthAt(world.time, chance.pick([0, 0, -1, -2]));
    const month = replaced?.month ?? ((!chance.oneIn(6) && chance.pick([...world.sources.values()])?.month) || fresh);
    const sibling = chance.pick(world.filesOf(month));
    const key = replaced?.key ?? this.nameIn(month, sibling);
    const modified = sibling && chance.oneIn(4) ? sibling.modified - chance.pick([0, 1000]) : world.time;
    this.count(world.sources.has(key) ? "overwritten files" : modified < world.time ? "older files" : "new files");
    world.arrive(key, this.ordersFor(month), { modified });
  }

  /** Now and then a path ends with the whole path of another file. */
  private nameIn(month: string, sibling?: SourceFile) {
    if (sibling && this.chance.oneIn(8)) return `${month}/redo/${sibling.key}`;
    return `${month}/orders-${this.chance.below(1000)}.parquet`;
  }

  /** Half of the rows repeat a pair that their key has had before, so that a key's pairs go A, B, B or A, B, A. */
  private ordersFor(month: string) {
    const { world, chance } = this;
    const earlier = world.versions.filter((file) => file.month === month).flatMap(({ orders }) => orders);
    return Array.from({ length: chance.below(9) }, () => {
      const eighths = world.settings.input.vehicle ? chance.pick(EIGHTHS) : 0;
      if (earlier.length === 0 || !chance.oneIn(2))
        return { key: chance.oneIn(20) ? "" : chance.pick(KEYS), fate: chance.pick(FATES), eighths };
      const order = chance.pick(earlier);
      if (!world.settings.input.vehicle || chance.oneIn(2)) return order;
      this.count("pairs repeated with any vehicle");
      return { ...order, id: Math.floor(order.id) + eighths / 8 };
    });
  }

  /** One vehicle's router is down from the start, or after a few calls. */
  private async loseRouter() {
    const { world, chance } = this;
    const vehicle = chance.pick(VEHICLES);
    let calls = chance.pick([0, 0, 1, 2]);
    this.arrive();
    const script = ({ keys }) => (keys[0] === vehicle && calls-- <= 0 ? { when: "before" } : undefined);
    const { faults, summary } = await world.run({ ...this.command(), script });
    if (faults > 0) this.count("routers that went down");
    world.require(faults <= 1, `The run asked the router for ${vehicle} again after it had failed`);
    world.require(faults === 0 || summary.status !== "success", `The run hid that the router for ${vehicle} was down`);
  }

  private async calmRun(command: RunOptions) {
    await this.world.calm();
    return this.world.run(command);
  }

  /** Runs the command until it has succeeded, as a person would. */
  private async insist(command: RunOptions, between = () => {}) {
    if ((await this.disturbedRun(command)).summary.status === "success") return;
    await between();
    await this.calmRun(command);
  }

  private async ask() {
    await this.world.calm();
    if (!this.world.isSettled) return;
    this.count("questions to verify and explain");
    await verifyAndExplain(this.world, KEYS);
  }

  private retract() {
    this.count("retractions");
    return this.remove({ retract: this.chance.pick(this.world.versions).key });
  }

  private forget() {
    this.count("erasures");
    return this.remove({ forget: [this.chance.pick(KEYS)] });
  }

  private async remove(command: RunOptions) {
    const { world, chance } = this;
    if (chance.oneIn(3)) return this.insist(command, () => chance.oneIn(2) && this.disturbedRun());
    await world.calm();
    this.count(world.isSettled ? "dry runs" : "dry runs during a commit");
    const compare = await dryRun(world, command);
    compare(await world.run(command));
  }

  private async backfill() {
    const { world, chance } = this;
    const month = chance.pick(world.months);
    const job = `job-${world.runs.length}`;
    const request = { job, ...chance.pick([{}, { month }, { month, reprocess: true }, { month, reprocess: true }]) };
    const count = 1 + chance.below(3);
    const isQuiet = chance.oneIn(2);
    const meanwhile = [() => this.arrive(), () => this.disturbedRun(), () => this.retract(), () => this.forget()];
    const isPossible = () => !request.month || world.months.includes(month);
    this.count("backfills");
    if (isQuiet) await this.calmRun({ dedupe: true });

    for (let index = 0; index < count && isPossible(); index++) {
      const shard = { ...request, shard: { index, count } };
      if (!isQuiet) await this.disturbedRun(shard);
      if (isPossible()) await this.calmRun(shard);
      if (!isQuiet) await chance.pick(meanwhile)();
    }
    if (!isPossible()) return;
    if (!isQuiet) return chance.oneIn(2) ? this.disturbedRun(request) : this.calmRun(request);
    const finish = await world.run(request);
    const lacking = this.routedBy(finish).filter((id) => !this.isLeftTo(finish, id));
    world.requireSame(lacking, [], "The orders that the final step routed after complete shards");
  }

  /** A shard does not know that another found no route for a key's first row. It replaces keys only in a reprocess. */
  private isLeftTo({ replacing, options }: Run, id: number) {
    const { key, file } = this.world.orders.get(id);
    const rows = rowsOf(this.world.versions).filter((row) => row.key === key && row.file.month === file.month);
    return rows.some((row) => row.fate === "no_route" || (replacing && !options.reprocess && row.id !== id));
  }

  /** Files that were taken without a column give nulls. A new file that lacks one fails, until it is exported again. */
  private async changeCarry() {
    const { world, chance } = this;
    for (const month of world.months) await this.calmRun({ month });
    this.count("changes of input.carry");
    world.configure({ carry: chance.pick(CARRIES) });
    if (!chance.oneIn(3)) return;
    const month = monthAt(world.time);
    const key = this.nameIn(month);
    world.arrive(key, this.ordersFor(month), { columns: [] });
    await world.run();
    this.arrive(world.sources.get(key));
  }

  private changeMap() {
    this.count("changes of map");
    this.world.mapVersion = this.chance.pick(["first", "second", "third"]);
  }

  /** A night under `replace` takes up what `keep` passed over, but only in open months. */
  private async changePolicy(on_change: string) {
    const { world } = this;
    await world.calm();
    this.count("changes of input.on_change");
    world.configure({ on_change });
    for (const { name, closed } of world.model.look().values()) {
      if (closed || on_change === "keep") world.model.switched.add(name);
    }
  }

  /** The orders that the run asked the router about, and that have a route. */
  private routedBy(run: Run) {
    return [...run.answered].filter((id) => routes(this.world.orders.get(id)));
  }
}
