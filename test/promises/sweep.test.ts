// One mishap at each call of a run, in turn. The model checks every write on the way; these tests compare the ends.
// Without EVERY_STEP=1, each mishap strikes a sample of the calls.
import { beforeAll, describe, expect, test } from "bun:test";
import { verdictOf } from "./harness/orders.ts";
import { previousNight } from "./harness/previous-pipeline.ts";
import type { Call, Run } from "./harness/run.ts";
import { sampleOf } from "./harness/sample.ts";
import {
  FIRST_LOG,
  FORGET,
  FORGET_IN_LOG,
  MONTH,
  NIGHT,
  REPLACE,
  REPROCESS,
  RETRACT,
  undisturbed,
  worldFor,
} from "./harness/scenarios.ts";
import type { World } from "./harness/world.ts";

/** How far apart the sampled calls lie. It is odd, because a world's seed is the call's number, and odd seeds encrypt. */
const STRIDE = 13;

const anyCall = () => true;
const aWrite = (call: Call) => call.write > 0;
const aLongDelete = (call: Call) => call.verb === "delete" && call.keys.length > 1;

const dieAfter = (number: number) => (call: Call) =>
  call.number === number ? { when: "after", fatal: true } : undefined;

const MISHAPS = [
  ["a death before any call", anyCall, () => ({ when: "before", fatal: true })],
  ["a death after any write", aWrite, () => ({ when: "after", fatal: true })],
  ["a death halfway through any delete", aLongDelete, () => ({ when: "partly", fatal: true })],
  ["an error from any call", anyCall, () => ({ when: "before" })],
  ["an error from any write that was applied", aWrite, () => ({ when: "after" })],
  ["an error halfway through any delete", aLongDelete, () => ({ when: "partly" })],
  ["an error from any write that is applied later", aWrite, () => ({ when: "late" })],
  ["a stop at any call", anyCall, (run: Run) => run.stop()],
] as const;

/** The blocks in which the second run asked for a distance that the first had been given. */
function blocksRoutedTwice(world: World, first: Run, second: Run) {
  const orders = Array.from(first.answered.intersection(second.answered), (id) => world.orders.get(id));
  const routed = orders.filter((order) => verdictOf(order) === "routed");
  return new Set(routed.map(({ file, row }) => `${file.key} ${Math.floor(row / world.settings.run.block_rows)}`)).size;
}

for (const scenario of [NIGHT, MONTH, REPROCESS, REPLACE, RETRACT, FORGET, FIRST_LOG, FORGET_IN_LOG]) {
  describe(`${scenario.name} ends as if undisturbed`, () => {
    let expected: Awaited<ReturnType<typeof undisturbed>>;
    beforeAll(async () => {
      expected = await undisturbed(scenario);
    });

    for (const [name, fits, strike] of MISHAPS) {
      test(`after ${name}`, async () => {
        const { before, after, nextNight, calls } = expected;
        const targets = sampleOf(calls.filter(fits), STRIDE, `${scenario.name}, ${name}`);
        expect(targets.length).toBeGreaterThan(0);

        for (const { number } of targets) {
          using world = await worldFor(scenario, number);
          const script = (call, run) => (call.number === number ? strike(run) : undefined);
          const first = await world.run({ ...scenario.command, script });
          expect(first.faults > 0 || first.stopped).toBe(true);
          await world.deliverDelayed();
          if (scenario === REPROCESS) {
            // Any next run finishes the swap or undoes it.
            await world.run();
            expect([before, after]).toContainEqual(world.results());
          }
          const second = await world.run(scenario.command);
          expect({ call: number, ...world.results() }).toEqual({ call: number, ...after });
          if (scenario.world) {
            await world.run();
            expect({ call: number, ...world.results() }).toEqual({ call: number, ...nextNight });
            continue;
          }
          // One block is saved while the next is routed, and a run that is asked to stop saves both.
          const inFlight = first.stopped ? 1 : 2;
          if (scenario !== REPROCESS) expect(blocksRoutedTwice(world, first, second)).toBeLessThanOrEqual(inFlight);
        }
      });
    }
  });
}

test("the night that the sweep compares with is the right one", async () => {
  const { after } = await undisturbed(NIGHT);
  const keysOf = (rows: string[]) => rows.map((row) => row.split(" ")[0]).join("");
  expect(keysOf(after.rows)).toBe("aaabbbcccdddeefffghijk");
  expect(after.rejects).toEqual([
    "2025-09/a.parquet 4 no_route",
    "2025-11/a.parquet 1 no_route",
    "2025-11/damaged.parquet 2 no_route",
    "2025-12/a.parquet 2 no_route",
    "2025-12/b.parquet 1 no_route",
    "2025-12/b.parquet 4 far_from_road",
    "2025-12/b.parquet 7 missing_key",
    "2025-12/b.parquet 9 invalid_coordinate",
    "2025-12/c.parquet 1 no_route",
  ]);
  expect(after.bookmark.completed_partitions).toEqual(["2025-09"]);
  expect(Object.keys(after.bookmark.delta_timestamps).sort()).toEqual(["2025-11", "2025-12"]);
  expect(after.leftovers).toEqual([]);
});

test("a reprocess replaces every row that a source holds, and carries over the others", async () => {
  const { after } = await undisturbed(REPROCESS);
  expect(after.rows.map((row) => row.replace(/ \d+ m, map /, ""))).toEqual("a2 c2 d2 e2 f2 g2 gone1 i2".split(" "));
});

test.each([
  [REPLACE, "a1 b17 c3 e5 f6 g7 h22 i19 l14 m21", ["a.parquet 3", "b.parquet 4", "c.parquet 3", "c.parquet 5"]],
  [RETRACT, "a1 b2 c3 h22 i11 j12 l14 m21", ["b.parquet 4"]],
  [FORGET, "a1 c3 e5 f6 g7 i11 j12 l14", ["b.parquet 4"]],
])("what the sweep of $name compares with is right", async (scenario, rows, rejects) => {
  const { nextNight } = await undisturbed(scenario);
  expect(nextNight.rows.map((row) => row.split(" ", 2).join("")).join(" ")).toBe(rows);
  expect(nextNight.rejects).toEqual(rejects.map((row) => `2025-12/${row} no_route`));
});

test("a night finishes the half-read file of a run --month that died at any write", async () => {
  const scenario = {
    ...MONTH,
    async prepare(world: World) {
      world.time = Date.parse("2025-09-20T04:00:00Z");
      await MONTH.prepare(world);
    },
  };
  const { after, calls } = await undisturbed(scenario);
  for (const { number } of sampleOf(calls.filter(aWrite), STRIDE, "a half-read file")) {
    using world = await worldFor(scenario);
    await world.run({ ...scenario.command, script: dieAfter(number) });
    await world.run();
    expect(world.results()).toEqual(after);
  }
});

test.each([NIGHT, REPROCESS])("the previous pipeline may run after $name died at any write", async (scenario) => {
  const { after, calls } = await undisturbed(scenario);
  const keysOf = ({ rows }) => new Set(rows.map((row) => row.split(" ")[0]));
  for (const { number } of sampleOf(calls.filter(aWrite), STRIDE, scenario.name)) {
    using world = await worldFor(scenario, number);
    await world.run({ ...scenario.command, script: dieAfter(number) });
    world.arrive("2025-12/next.parquet", "a new");
    previousNight(world);
    await world.run();
    for (const month of world.months) await world.run({ month });
    expect(keysOf(world.results()).isSupersetOf(keysOf(after).add("new"))).toBe(true);
  }
});
