import { describe, expect, test } from "bun:test";
import { hasMinio } from "../support/minio.ts";
import { keysOf } from "../support/orders.ts";
import { newBacklog, stepOf } from "./harness/backlog.ts";
import { Chance } from "./harness/chance.ts";

const KILLS = Number(process.env.KILLS ?? 5);
const REPROCESS = ["--month", "2025-12", "--reprocess"];

const chance = new Chance(Number(process.env.SEED ?? 1));
const landed: Record<string, number> = {};

/**
 * Kills a run a random number of requests, and then of milliseconds, after it has fenced a month: never while it starts
 * up or waits for the lease. False if its work was over first.
 */
async function killAtWork(job, mostRequests: number, ...flags: string[]) {
  const { child, ended } = job.startWatched(...job.impatient, ...flags);
  let [working, left, last] = [false, 1 + chance.below(mostRequests), ""];
  job.proxy.fault = (call) => {
    if (child.killed || call.path.includes("lease.json") || call.path.includes("telemetry")) return;
    last = stepOf(call);
    working = call.path.includes("osrm_runs") ? false : working || last === "PUT control/ledger";
    if (working && --left === 0) setTimeout(() => working && child.kill("SIGKILL"), chance.below(20));
  };
  const { code } = await ended;
  if (child.signalCode !== "SIGKILL") expect(code).toBe(0);
  const killed = JSON.parse(await job.text("control/lease.json")).holder !== null;
  if (killed) landed[last] = (landed[last] ?? 0) + 1;
  return killed;
}

describe.skipIf(!hasMinio())("the executable on MinIO", () => {
  test(
    `survives ${KILLS} kill -9 in the midst of its work`,
    async () => {
      for (let kills = 0; kills < KILLS; ) {
        const job = await newBacklog("s3", { fileRows: 1200, blockRows: 400 });
        // Each run is killed in turn, on the same output, until one gets through. The last kill is a reprocess's.
        while (kills < KILLS - 1 && (await killAtWork(job, 40))) {
          kills++;
          await job.expectNoKeyTwice();
        }
        expect((await job.takeOver()).code).toBe(0);
        await job.expectFinished();

        const keys = keysOf(await job.published());
        for (let tries = 0; tries < 3 && kills < KILLS; tries++) {
          if (await killAtWork(job, 70, ...REPROCESS)) kills++;
          expect([...new Set(keysOf(await job.published()))]).toEqual(keys);
        }
        expect((await job.takeOver()).code).toBe(0);
        await job.expectFinished();
      }
      if (process.env.KILLS) console.table(landed);
    },
    120_000 + KILLS * 20_000,
  );
});
