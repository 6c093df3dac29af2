// A history of nights under the default settings: bad source files, lost ledgers, and the previous pipeline in between.
import { FAULTS, History } from "./history.ts";
import type { Fate } from "./orders.ts";
import { isPublished } from "./places.ts";
import { monthAt, previousNight } from "./previous-pipeline.ts";
import type { RunOptions } from "./run.ts";

const BAD_FATES: Fate[] = ["no_route", "far_from_road", "invalid_coordinate", "missing_coordinate"];

export class NightHistory extends History {
  protected events() {
    const { world, chance } = this;
    return [
      [8, () => this.arrive()],
      [2, () => this.passTime()],
      [2, () => world.run(this.command())],
      [6, () => this.disturbedRun()],
      [3, () => this.frozenRun()],
      [chance.pick([0, 3]), () => this.previousNight()],
      [chance.pick([0, 0, 1]), () => this.deleteLedger()],
      [1, () => this.spoilKeyFile()],
      [1, () => this.outliveDamagedPart()],
    ];
  }

  protected async end() {
    const { world } = this;
    await world.run();
    for (const month of world.months) await world.run({ month });
  }

  protected arrive(replaced = this.chance.oneIn(4) && this.chance.pick([...this.world.sources.values()])) {
    const { world, chance } = this;
    const month = monthAt(world.time, chance.pick([0, 0, 0, 0, -1, -1, -2, 1]));
    const key = replaced?.key ?? `${month}/orders-${chance.below(1000)}.parquet`;
    world.time += 2000;
    if (replaced && world.sources.size > 1 && chance.oneIn(4)) {
      this.count("removed files");
      return world.remove(key);
    }
    const sibling = chance.pick(world.filesOf(key.slice(0, 7)))?.modified ?? world.time;
    const modified = chance.pick([world.time, world.time, world.time, sibling, sibling - 5000]);

    const blockRows = world.settings.run.block_rows;
    const flaw = chance.oneIn(8) ? chance.pick([blockRows > 5 ? "mostly rejects" : "damaged", "stuck"]) : undefined;
    // Few keys, so that they repeat within blocks, between blocks and between files.
    const keys = 6 + 2 * world.sources.size;
    const orders = Array.from({ length: flaw === "damaged" ? chance.below(3) * blockRows : chance.below(13) }, () => ({
      key: chance.oneIn(20) ? "" : `k${chance.below(keys)}`,
      fate: chance.oneIn(4) ? chance.pick(BAD_FATES) : "routed",
    }));
    if (flaw === "mostly rejects")
      orders.splice(
        5,
        0,
        ...Array.from({ length: 100 }, (_, i) => ({ key: `${world.time}-${i}`, fate: "missing_coordinate" })),
      );
    if (flaw === "stuck") orders.splice(chance.below(9), 0, { key: `${world.time}`, fate: "owed" });
    this.count(world.sources.has(key) ? "replaced files" : "new files");
    if (flaw) this.count(`files that are ${flaw}`);
    world.arrive(key, orders, { modified, flaw });
  }

  protected command(): RunOptions {
    const month = this.chance.pick(this.world.months);
    return this.chance.pick([{}, {}, {}, {}, {}, { month }, { month, reprocess: true }, { dedupe: true }]);
  }

  /** It knows no lease, so it never runs while anything of ours is alive. */
  private async previousNight() {
    const { world, chance } = this;
    // People go back to it after a crash, and the worst crash is one in the middle of publishing.
    if (chance.oneIn(2)) await this.dieWhilePublishing();
    await world.calm();
    this.count("nights of the previous pipeline");
    previousNight(world, { writes: chance.oneIn(2) ? chance.below(10) : undefined, drops: () => chance.oneIn(8) });
  }

  private async dieWhilePublishing() {
    const { world, chance } = this;
    const publishes = ({ keys }) => isPublished(keys[0]);
    const script = (call) =>
      call.write && publishes(call) && chance.oneIn(2) ? { when: chance.pick(FAULTS), fatal: true } : undefined;
    this.arrive();
    await world.run({ ...this.command(), script });
    if (chance.oneIn(2)) this.arrive();
  }

  private async outliveDamagedPart() {
    if (!(await this.damagePart())) return;
    await this.disturbedRun(this.command(), this.chance.below(2));
    await this.world.calm();
    await this.world.run();
  }

  /** The way out that the message for a damaged ledger gives. */
  private async deleteLedger() {
    const { world } = this;
    await world.calm();
    await world.run();
    const month = monthAt(world.time);
    this.count("deleted ledgers");
    world.trace.push(`The ledger of ${month} is deleted`);
    await world.output.delete([`control/ledger/${month}.json`]);
    await world.run();
  }
}
