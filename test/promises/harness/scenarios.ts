// The outputs that the sweeps start from, each with the run that they disturb.
import { CrossedModel } from "./crossed/model.ts";
import { spell } from "./orders.ts";
import { previousNight } from "./previous-pipeline.ts";
import type { RunOptions } from "./run.ts";
import { World } from "./world.ts";

export interface Scenario {
  name: string;
  command: RunOptions;
  /** Options for the `World`. */
  world?: object;
  prepare(world: World): Promise<void>;
}

export const NIGHT: Scenario = {
  name: "a night of three months",
  command: {},
  async prepare(world) {
    world.arrive("2025-12/a.parquet", "a b c! d e");
    previousNight(world, { writes: 2, drops: ({ key }) => key === "b" });
    world.arrive("2025-12/b.parquet", "a f! f g h? i i - h j# c k");
    world.arrive("2025-12/c.parquet", "j l! b");
    world.arrive("2025-11/a.parquet", "a b! b a");
    world.arrive("2025-11/damaged.parquet", "c d e! f", { flaw: "damaged", modified: world.time + 1000 });
    world.arrive("2025-11/z.parquet", "e c", { modified: world.time + 2000 });
    world.arrive("2025-09/a.parquet", "a b c d e! f");
  },
};

export const MONTH: Scenario = {
  name: "run --month",
  command: { month: "2025-09" },
  async prepare(world) {
    world.arrive("2025-09/a.parquet", "a! b c a d? e");
    await world.run();
    world.arrive("2025-09/late.parquet", "f! g b h i! i j k l# l");
    // It dies with one block of the late file landed.
    const parted = () => world.parts().length > 0;
    await world.run({ month: "2025-09", script: ({ verb }) => (verb === "delete" && parted() ? DEATH : undefined) });
    world.arrive("2025-09/later.parquet", "f d m!");
  },
};

export const REPROCESS: Scenario = {
  name: "a reprocess",
  command: { month: "2025-12", reprocess: true },
  async prepare(world) {
    world.arrive("2025-12/a.parquet", "gone a b");
    await world.run();
    world.arrive("2025-12/a.parquet", "a b~ c! c d e~ f g e");
    world.arrive("2025-12/b.parquet", "a h? i");
    await world.run();
    world.map = 2;
  },
};

/** Two nights, of which the first is from before pairs were recorded. Then a third export waits. */
async function beforeCorrections(world: World) {
  world.arrive("2025-12/a.parquet", "a b c d! e f g h");
  await world.run();
  await world.output.delete(world.output.under("control/pairs/").map(({ key }) => key));
  const [a, b, c] = world.sources.get("2025-12/a.parquet").orders;
  world.time += 2000;
  world.arrive("2025-12/b.parquet", [a, b, ...spell("i j k! l")]);
  await world.run();
  world.time += 2000;
  world.arrive("2025-12/c.parquet", [a, c, ...spell("b i! i j! m h")]);
}

export const REPLACE: Scenario = {
  name: "a night that replaces",
  command: {},
  world: { Judge: CrossedModel, onChange: "replace" },
  prepare: beforeCorrections,
};

export const RETRACT: Scenario = {
  name: "a retract",
  command: { retract: "2025-12/a.parquet" },
  world: { Judge: CrossedModel },
  prepare: beforeCorrections,
};

export const FORGET: Scenario = { ...RETRACT, name: "a forget", command: { forget: ["b", "d", "h", "m"] } };

/** The log begins on an output that has results, and the run that the sweep disturbs publishes and replaces. */
export const FIRST_LOG: Scenario = {
  ...REPLACE,
  name: "a night that begins a Delta log",
  async prepare(world) {
    await beforeCorrections(world);
    world.keepDeltaLog(true);
  },
};

export const FORGET_IN_LOG: Scenario = {
  ...FORGET,
  name: "a forget without output.delta_log, on an output that has a log",
  async prepare(world) {
    world.keepDeltaLog(true);
    await beforeCorrections(world);
    world.keepDeltaLog(false);
  },
};

export const REPROCESS_IN_LOG: Scenario = {
  ...REPROCESS,
  async prepare(world) {
    world.keepDeltaLog(true);
    await REPROCESS.prepare(world);
  },
};

export const DEATH = { when: "before", fatal: true } as const;

export async function worldFor(scenario: Scenario, seed = 0) {
  const world = new World({ seed, encrypted: seed % 2 === 1, ...scenario.world });
  await scenario.prepare(world);
  return world;
}

/** The results before and after the run when nothing disturbs it, and the calls that it makes. */
export async function undisturbed(scenario: Scenario) {
  using world = await worldFor(scenario);
  const before = world.results();
  const { calls } = await world.run(scenario.command);
  const after = world.results();
  await world.run();
  return { before, after, nextNight: world.results(), calls };
}
