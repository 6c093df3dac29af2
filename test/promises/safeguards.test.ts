// Corners too narrow for the sweeps and the simulation to be sure of reaching.
import { expect, test } from "bun:test";
import { World } from "./harness/world.ts";

/** Freezes the run just before the first call that fits. */
const freezeAt = (fits) => {
  let frozen = false;
  return (call, run) => {
    if (frozen || !fits(call)) return;
    frozen = true;
    run.wake(0);
  };
};
const routing = ({ verb }) => verb === "route";

test("the bookmark waits for parts that an overtaken run lands while its successor plans", async () => {
  using world = new World();
  world.arrive("2025-09/a.parquet", "a b");
  const frozen = await world.run({ script: freezeAt(routing) });
  const script = async ({ verb, keys }) => {
    if (verb !== "get" || !keys[0].includes("ledger")) return;
    while (!frozen.calls.some((call) => call.verb === "delete")) await frozen.wake(1);
  };
  await world.run({ script });
  expect(world.parts()).toHaveLength(1);
  expect(world.bookmark.completed_partitions).toEqual([]);
  await world.calm();
  await world.run();
  expect(world.bookmark.completed_partitions).toEqual(["2025-09"]);
});
