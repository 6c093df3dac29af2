// Real deltalake changes a table between runs, kills and retractions. The results must be its snapshot after each run.
// SEEDS=20 runs more histories, and SEED=7 begins with that one.
import { describe, expect, test } from "bun:test";
import { Chance } from "../promises/harness/chance.ts";
import { hasDeltalake, startDeltalake } from "../support/deltalake.ts";
import { fakeAnswer } from "../support/fake-osrm.ts";
import { hasMinio } from "../support/minio.ts";
import { newJob, set } from "../support/orders.ts";
import { CLOSED, LiveTable } from "./live-table.ts";

const CHANGES = ["append", "update", "merge", "delete", "optimize", "restore", "vacuum", "checkpoint"];
const SETTINGS = {
  "input.on_change": "replace",
  "input.on_delete": "remove",
  "input.carry": ["claimed_meters"],
  "input.follow": ["claimed_meters"],
  "output.delta_log": true,
  "run.block_rows": 16,
  "run.lease_seconds": 1,
};

const line = (month: string, { order_number, distance, claimed_meters }) =>
  `${month} ${order_number} ${distance} ${claimed_meters}`;

/** The model: each live row that routes, in its month. */
function resultsOf(snapshot) {
  const routed = snapshot.flatMap((row) => {
    if (row.order_latitude === null) return [];
    const { distance } = fakeAnswer([row.poc_longitude, row.poc_latitude], [row.order_longitude, row.order_latitude]);
    return distance === undefined ? [] : line(row.day.slice(0, 7), { ...row, distance });
  });
  return routed.sort();
}

async function play(kind: "folder" | "s3", seed: number) {
  using deltalake = startDeltalake();
  const [job, chance] = [await newJob(kind), new Chance(seed)];
  const partitions = seed % 3 === 0 ? ["year", "month"] : null;
  const months = partitions ? { "input.layout": "year={year}/month={month}" } : { "input.month_column": "day" };
  const flags = set({ ...SETTINGS, ...months });
  const table = new LiveTable(deltalake, job, chance, partitions);
  const story: string[] = [];

  async function published() {
    const lines = [];
    for (const month of [CLOSED, "2025-11", "2025-12"])
      lines.push(...(await job.published(month)).map((row) => line(month, row)));
    return lines.sort();
  }

  async function publishedTable() {
    const rows = await deltalake.rows(`${job.output.url}/osrm_landing`, job);
    return rows.map((row) => line(`${row.year}-${`${row.month}`.padStart(2, "0")}`, row)).sort();
  }

  async function night(retracted = []) {
    story.push("run");
    const { code, json } = await job.run(...flags);
    const told = story.join(", ");
    expect([code, json.errors, json.late_files], told).toEqual([0, [], []]);
    const keys = retracted.map(({ order_number }) => order_number);
    const live = (await table.rows()).filter(({ order_number }) => !keys.includes(order_number));
    expect(await published(), told).toEqual(resultsOf(live));
    expect(await publishedTable(), told).toEqual(resultsOf(live));
  }

  /** Kills a run once the ledgers have been seen to change a few times, unless it ends first. */
  async function kill() {
    story.push("kill");
    const ledgers = async () => `${(await job.output.list("control/ledger/")).map(({ etag }) => etag)}`;
    let [seen, left] = [await ledgers(), 1 + chance.below(12)];
    const { child, ended } = job.start(...flags);
    while (left > 0 && child.exitCode === null) {
      await Bun.sleep(25);
      const now = await ledgers();
      [seen, left] = [now, left - Number(now !== seen)];
    }
    child.kill("SIGKILL");
    await ended;
    // The newest version of the output's log names no missing file.
    await publishedTable();
  }

  async function retract() {
    const [path] = (await table.append()).sort();
    const rows = await table.rowsIn(path);
    if (!chance.oneIn(3)) await night();
    story.push("append", "retract");
    expect((await job.cli("retract", path, ...flags)).code, story.join(", ")).toBe(0);
    await night(rows);

    story.push("optimize", "run");
    await table.optimize();
    const { json } = await job.run(...flags);
    for (const error of json.errors) expect(error).toContain("Delete those rows in the table");
    const keys = (await published()).map((each) => each.split(" ")[1]);
    for (const { order_number } of rows) expect(keys, story.join(", ")).not.toContain(order_number);
    story.push("delete them");
    await table.delete(rows);
    table.floor = table.version;
  }

  await table.create();
  await night();
  const steps = [...CHANGES, "retract"];
  while (steps.length > 0) {
    const [step] = steps.splice(chance.below(steps.length), 1);
    if (step === "retract") await retract();
    else await table[step]();
    story.push(step);
    if (steps.length % 4 === 2) await kill();
    if (steps.length % 3 === 0) await night();
  }
  const { json } = await job.cli("verify", ...flags);
  expect(json, story.join(", ")).toMatchObject({ status: "success", changed: 0, orphans: 0 });
}

const [first, count] = [Number(process.env.SEED ?? 2), Number(process.env.SEEDS ?? 1)];

describe.skipIf(!hasDeltalake())("under replace and remove, the results are the table's snapshot", () => {
  for (let seed = first; seed < first + count; seed++) {
    const kind = seed % 2 ? "folder" : "s3";
    test.skipIf(kind === "s3" && !hasMinio())(`seed ${seed}, ${kind}`, () => play(kind, seed), 600_000);
  }
});
