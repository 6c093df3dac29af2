// A month whose source updates and deletes orders, under `replace`, `remove` and `follow`, with the mishaps of `History`.
// After each undisturbed night the results must be the source's orders, and `verify` and `explain` must say so.
import { readerOf } from "../crossed/questions.ts";
import { History } from "../history.ts";
import { rowsIn } from "../json-tables.ts";
import { type Order, verdictOf } from "../orders.ts";
import { explainKey, verifyOutput } from "../product.ts";
import type { RunOptions } from "../run.ts";

export const MONTH = "2025-12";
export const KEYS = ["k0", "k1", "k2", "k3", "k4", "k5"];
const FATES = [...Array(6).fill("routed"), "missing_coordinate", "no_route"];

/** This history judges only the nights that `check` starts. */
class NoJudge {
  expectRun = () => () => {};
  changed() {}
}

export abstract class ChangingHistory extends History {
  protected readonly forgotten = new Set<string>();
  private serial = 1000;

  constructor(seed: number, counts: Record<string, number>, input = {}) {
    super(seed, counts, { Judge: NoJudge, onChange: "replace" });
    this.world.keepDeltaLog(seed % 3 === 1);
    this.world.configure({ on_delete: "remove", carry: ["claimed"], follow: ["claimed"], ...input });
    // Another month keeps the input from ever being empty.
    this.world.arrive("2025-11/orders.parquet", "other");
  }

  /** The rows that may give the key its result. There are several only where the source cannot tell which is newest. */
  protected abstract candidatesOf(key: string): Order[];
  protected abstract retract(): Promise<void>;

  protected events() {
    return [
      [12, () => this.arrive()],
      [1, () => this.passTime()],
      [6, () => this.check()],
      [4, () => this.disturbedRun()],
      [1, () => this.frozenRun()],
      [1, () => this.retract()],
      [1, () => this.forget()],
      [1, () => this.backfill()],
      [1, () => this.damagePart()],
    ];
  }

  protected command(): RunOptions {
    return this.chance.pick([{}, {}, {}, { month: MONTH }, { month: MONTH, reprocess: true }]);
  }

  protected async end() {
    const { world } = this;
    await this.check();
    const before = world.published().map(({ key }) => key);
    await world.run({ month: MONTH });
    const after = world.published().map(({ key }) => key);
    world.requireSame(after, before, "The files after one more run --month");
  }

  /** Each new order has a pair and a claim of its own. */
  protected newOrder(key = this.chance.oneIn(15) ? "" : this.chance.pick(KEYS)): Order {
    return this.claimedAnew({ id: ++this.serial, key, fate: this.chance.pick(FATES) });
  }

  protected claimedAnew(order: Order): Order {
    return { ...order, cells: { claimed: `${++this.serial} m` } };
  }

  protected get results() {
    return rowsIn(this.world.published(MONTH));
  }

  /** Runs a night, and lands late files as its warning says. Returns the errors. */
  protected async night() {
    const { summary } = await this.world.run();
    return (summary.late_files.length > 0 ? (await this.world.run({ month: MONTH })).summary : summary).errors;
  }

  protected async check() {
    const { world } = this;
    await world.calm();
    world.requireSame(await this.night(), [], "The night's errors");
    this.count("checked nights");
    const reader = readerOf(world);
    for (const key of KEYS) {
      const spell = (id: number, claimed: string) => `order ${id}, claimed ${claimed}`;
      const found = this.results
        .filter((row) => row.order_number === key)
        .map((row) => spell(row.distance, row.claimed));
      const allowed = (this.forgotten.has(key) ? [] : this.candidatesOf(key)).map((order) =>
        verdictOf(order) === "routed" ? spell(order.id, order.cells.claimed) : "",
      );
      world.require(
        (allowed.length > 0 ? allowed : [""]).includes(found.join()),
        `${key} has "${found}", not "${allowed}"`,
      );
      const fates =
        (await explainKey(key, MONTH, reader).catch(() => null))?.months[0]?.rows.map(({ fate }) => fate) ?? [];
      const owing = fates.filter((fate) => ["missing", "waiting", "late", "failed"].includes(fate));
      world.requireSame(owing, [], `What explain says is owed for ${key}`);
    }
    for (const audit of (await verifyOutput(null, reader)).months) {
      const { missing, duplicated, changed, undecided, stale, orphans } = audit;
      const faults = { missing, duplicated, changed: changed - undecided, stale, orphans };
      world.require(!Object.values(faults).some(Boolean), `verify finds ${JSON.stringify(faults)}`);
    }
  }

  protected async calmRun(command: RunOptions) {
    await this.world.calm();
    return this.world.run(command);
  }

  private async forget() {
    const key = this.chance.pick(KEYS);
    await this.calmRun({ forget: [key] });
    this.forgotten.add(key);
  }

  private async backfill() {
    const request = { job: `job-${this.world.runs.length}`, ...this.command() };
    for (const index of [0, 1]) await this.calmRun({ ...request, shard: { index, count: 2 } });
    await this.calmRun(request);
  }
}
