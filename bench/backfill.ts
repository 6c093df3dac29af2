// One month by a single run, and by shards and their final step. The shards take turns, as each would have a machine.
import { linkSync } from "node:fs";
import { join } from "node:path";
import { formatCount } from "../src/core/words.ts";
import { emptyFolder, MONTH, type Result, runNight } from "./contenders.ts";
import { Inputs } from "./inputs.ts";
import { costCells, printTable } from "./markdown.ts";
import type { ScaleOptions } from "./scale.ts";
import type { Server } from "./servers.ts";

const ROWS = 6_000_000;
const SHARDS = 8;

export async function compareBackfill({ scratch, prepare }: ScaleOptions, osrm: Server): Promise<void> {
  const file = await new Inputs(scratch).orders({ rows: ROWS, "first-key": 0, seed: 1 });
  if (prepare) return;
  const site = emptyFolder(join(scratch, "backfill"));
  linkSync(file, join(emptyFolder(join(site, "in", MONTH)), "orders.parquet"));
  const run = (output: string, rows: number | null, ...flags: string[]): Promise<Result> =>
    runNight(["--input", join(site, "in"), "--output", join(site, output), ...flags], rows, osrm, {
      XDG_STATE_HOME: site,
    });

  const single = await run("single", ROWS);
  const shards: Result[] = [];
  for (let i = 0; i < SHARDS; i++)
    shards.push(await run("shared", null, "--job", "bench", "--shard", `${i}/${SHARDS}`));
  const finish = await run("shared", ROWS, "--job", "bench", "--finish");

  console.log(`### A backfill in ${SHARDS} shards, on real OSRM, one run each\n`);
  printTable([
    { step: "a single run", ...costCells([single]) },
    ...shards.map((shard, i) => ({ step: `shard ${i}`, ...costCells([shard]) })),
    { step: "the final step", ...costCells([finish]) },
  ]);
  const largest = Math.max(...shards.map(({ rows }) => rows));
  const requests = [...shards, finish].reduce((sum, step) => sum + step.requests!, 0);
  console.log(
    `The largest share is ${((largest * SHARDS) / ROWS).toFixed(3)} × an even one. All steps together send ` +
      `${formatCount(requests)} requests, ${(requests / single.requests!).toFixed(3)} × the single run's.\n`,
  );
}
