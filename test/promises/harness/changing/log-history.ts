// A change log, in which a key's last row wins.
import type { Order } from "../orders.ts";
import { ChangingHistory, MONTH } from "./history.ts";

export class LogHistory extends ChangingHistory {
  private readonly retracted = new Set<string>();

  constructor(seed: number, counts: Record<string, number>) {
    super(seed, counts, { operation_column: "Op" });
  }

  /** A third of the rows repeat an earlier pair with another claim. The first file is a full load, without the column. */
  protected arrive() {
    const { world, chance } = this;
    const earlier = world.filesOf(MONTH).flatMap(({ orders }) => orders);
    const rows = Array.from({ length: 1 + chance.below(7) }, (): Order => {
      const order = earlier.length > 0 && chance.oneIn(3) ? this.claimedAnew(chance.pick(earlier)) : this.newOrder();
      return earlier.length > 0 ? { ...order, cells: { ...order.cells, Op: chance.pick([..."IUUDcud"]) } } : order;
    });
    world.time += 2000;
    world.arrive(`${MONTH}/${world.versions.length}.parquet`, rows, { columns: Object.keys(rows[0].cells) });
    world.trace.push(`  with ${rows.map(({ cells }) => Object.values(cells).join(" ")).join(", ")}`);
  }

  protected candidatesOf(key: string) {
    const files = this.world.filesOf(MONTH).filter((file) => !this.retracted.has(file.key));
    const last = files.flatMap(({ orders }) => orders).findLast((order) => order.key === key);
    return last && last.cells.Op?.toUpperCase() !== "D" ? [last] : [];
  }

  protected async retract() {
    const { key } = this.chance.pick(this.world.filesOf(MONTH));
    await this.calmRun({ retract: key });
    this.retracted.add(key);
  }
}
