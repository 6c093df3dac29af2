// A random stretch of an output's life, all of it decided by one seed. This file has the mishaps that every history shares.
import { Chance } from "./chance.ts";
import { DAMAGED } from "./json-tables.ts";
import type { SourceFile } from "./orders.ts";
import { monthAt } from "./previous-pipeline.ts";
import type { RunOptions } from "./run.ts";
import { World } from "./world.ts";

const EVENTS = 24;
const DAY_MS = 86_400_000;
export const FAULTS = ["before", "after", "partly", "late"] as const;

export abstract class History {
  protected readonly world: World;
  protected readonly chance: Chance;

  /** What happens in the history is added to `counts`. */
  constructor(
    seed: number,
    private readonly counts: Record<string, number>,
    worldOptions = {},
  ) {
    const chance = new Chance(-seed);
    const sizes = { blockRows: chance.pick([2, 3, 5, 40]), fileRows: chance.pick([2, 5, 100]) };
    this.world = new World({ seed, ...sizes, encrypted: chance.oneIn(2), ...worldOptions });
    this.chance = this.world.chance;
  }

  /** What may happen next, each with its weight. */
  protected abstract events(): [number, () => unknown][];
  /** Changes the input. With `replaced`, that file is overwritten or removed. */
  protected abstract arrive(replaced?: SourceFile): void;
  protected abstract command(): RunOptions;
  /** The last runs, which nothing disturbs. */
  protected abstract end(): Promise<void>;

  /** Throws if the history breaks a promise. */
  async play() {
    using world = this.world;
    const events = this.events().flatMap(([weight, event]) => Array(weight).fill(event));
    this.arrive();
    for (let left = EVENTS; left > 0; left--) await this.chance.pick(events)();
    await world.calm();
    await this.end();

    const logs = [...world.output.under("osrm_success/"), ...world.output.under("osrm_failed/")];
    const writers = world.runs.filter(({ options }) => !options.shard);
    world.require(logs.length === writers.length, `${writers.length} runs left ${logs.length} logs`);
    for (const run of world.runs) {
      this.count("runs");
      this.count("calls", run.calls.length);
      if (run.faults > 0) this.count(run.dead ? "deaths" : "runs with errors");
      if (run.summary.status === "interrupted") this.count("stops");
      if (run.summary.status === "locked") this.count("runs locked out");
      if (run.options.reprocess) this.count("reprocessings");
    }
    this.count("closed months", world.bookmark.completed_partitions.length);
  }

  protected passTime() {
    const month = monthAt(this.world.time);
    this.world.time += this.chance.pick([1, 12, 25]) * DAY_MS;
    if (month !== monthAt(this.world.time)) this.count("month turns");
  }

  /** Up to three mishaps, each at a random call, while frozen runs and delayed writes go on at other random calls. */
  protected disturbedRun(command = this.command(), mishaps = 1 + this.chance.below(3)) {
    const { world, chance } = this;
    const pace = chance.pick([15, 40, 100]);
    const stirring = chance.pick([5, 20, 100]);
    const script = async (call, run) => {
      if (chance.oneIn(stirring)) await world.deliverDelayed();
      if (!run.rivalled || run === world.runs.at(-1)) {
        const frozen = world.runs.filter((other) => other !== run && !other.summary);
        if (frozen.length > 0 && chance.oneIn(stirring)) await this.stir(chance.pick(frozen));
      }
      if (mishaps === 0 || !chance.oneIn(call.verb === "route" ? 8 : pace)) return undefined;
      mishaps--;
      const mishap = chance.pick(["error", "error", "death", "death", "stop", "arrival"]);
      if (mishap === "error" || mishap === "death") return { when: chance.pick(FAULTS), fatal: mishap === "death" };
      if (mishap === "stop") run.stop();
      else {
        this.count("files that came in mid-run");
        this.arrive(world.sources.get(run.calls.findLast(({ verb }) => verb === "read")?.keys[0]));
      }
      return undefined;
    };
    return world.run({ ...command, script });
  }

  private stir(frozen) {
    this.count("wakings in mid-run");
    return frozen.wake(this.chance.pick([1, 2, 5, 15, 40, Number.POSITIVE_INFINITY]));
  }

  protected async frozenRun() {
    const { chance } = this;
    const freezeAfter = chance.below(chance.pick([60, 250]));
    const run = await this.disturbedRun({ ...this.command(), freezeAfter }, chance.below(2));
    if (run.summary) return;
    this.count("frozen runs");
    if (chance.oneIn(3)) this.arrive();
    await this.disturbedRun(this.command(), chance.below(2));
    if (!chance.oneIn(3)) await run.wake();
  }

  /** A run dies once it has landed a part, and that part is then damaged. Returns false if the run landed none. */
  protected async damagePart() {
    const { world, chance } = this;
    await world.calm();
    this.arrive();
    const earlier = world.parts();
    const landed = () => world.parts().filter((part) => !earlier.includes(part));
    const recorded = ({ verb, keys }) => verb === "delete" && keys[0]?.includes("staging") && landed().length > 0;
    await world.run({ script: (call) => (recorded(call) ? { when: "after", fatal: true } : undefined) });
    const part = chance.pick(landed());
    if (!part) return false;
    this.count("damaged parts");
    world.trace.push(`${part.key} is damaged`);
    world.output.set(part.key, DAMAGED);
    return true;
  }

  /** A key file is lost, or one of its bytes changes. */
  protected async spoilKeyFile() {
    const { world, chance } = this;
    const file = chance.pick(world.output.under("control/keys/"));
    if (!file) return;
    this.count("spoilt key files");
    world.trace.push(`${file.key} is spoilt`);
    const at = file.size - 1 - chance.below(chance.pick([8, file.size]));
    if (chance.oneIn(2)) await world.output.delete([file.key]);
    else world.output.set(file.key, file.bytes.with(at, ~file.bytes[at]));
  }

  protected count(what: string, times = 1) {
    this.counts[what] = (this.counts[what] ?? 0) + times;
  }
}
