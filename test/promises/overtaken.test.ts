// A run is frozen at each of its steps in turn, overtaken, and woken: with a call on its way, or its answer.
// Without EVERY_STEP=1, it is frozen at a sample of them.
import { expect, test } from "bun:test";
import { sampleOf } from "./harness/sample.ts";
import { NIGHT, REPROCESS, REPROCESS_IN_LOG, undisturbed, worldFor } from "./harness/scenarios.ts";

/** How far apart the sampled steps lie. It is odd, so that they take turns before and after a call, and at wakings. */
const STRIDE = 13;

/** How many moments in the midst of the successor's work to try for each step, besides its end. */
const WAKINGS = Number(process.env.WAKINGS ?? 0);

/** Waking 0 is at the end. Without WAKINGS, calls take turns at that one and at one in the midst. */
const wakingsAt = (step: number) => (WAKINGS ? [...Array(WAKINGS + 1).keys()] : [Math.floor(step / 2) % 2]);

const RACES = [
  ["a night that a night overtakes", NIGHT, NIGHT.command],
  ["a night that a reprocess overtakes", NIGHT, REPROCESS.command],
  ["a reprocess that a night overtakes", REPROCESS, NIGHT.command],
  ["a reprocess that a reprocess overtakes, with a Delta log", REPROCESS_IN_LOG, REPROCESS.command],
] as const;

for (const [name, scenario, successor] of RACES) {
  test(
    `${name} damages nothing, wherever it was frozen`,
    async () => {
      const { before, after, calls } = await undisturbed(scenario);
      const statuses = new Set();
      for (const step of sampleOf([...Array(calls.length * 2).keys()], STRIDE, name)) {
        for (const waking of wakingsAt(step)) {
          using world = await worldFor(scenario, step * 1000 + waking + step);
          const frozen = await world.run({ ...scenario.command, freezeAfter: step });
          const [moment, steps] = [1 + world.chance.below(40), world.chance.pick([1, 3, 10, 1000])];
          const script = async ({ write }) => {
            if (waking > 0 && write >= moment) await frozen.wake(steps);
          };
          await world.run({ ...successor, script });
          const overtaken = world.results();
          await world.calm();
          statuses.add(frozen.summary.status);
          // What it may still stage, the next run sweeps away.
          if (waking === 0 && scenario.command === successor) {
            expect({ ...world.results(), leftovers: [] }).toEqual(overtaken);
          }

          await world.run();
          if (scenario.command === successor) expect(world.results()).toEqual(after);
          else if (scenario === REPROCESS) expect([before, after]).toContainEqual(world.results());
        }
      }
      expect(statuses).toContain("locked");
      expect(statuses).not.toContain("dedupe_failed");
    },
    300_000 * (WAKINGS + 1),
  );
}

test("of two runs that start together, exactly one is locked out, however their first steps interleave", async () => {
  for (let lead = 0; lead <= 8; lead++) {
    for (let reply = 1; reply <= 8; reply++) {
      using world = await worldFor(NIGHT);
      const runs = [await world.run({ freezeAfter: lead }), await world.run({ freezeAfter: reply })];
      while (runs.some((run) => !run.summary))
        for (const run of runs) await run.wake(run.calls.some((call) => call.write) ? 10 : 1);
      expect(runs.filter((run) => run.summary.status === "locked")).toHaveLength(1);
    }
  }
});
