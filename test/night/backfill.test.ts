import { describe, expect, test } from "bun:test";
import { cli } from "../support/executable.ts";
import { NO_ROUTE } from "../support/fake-osrm.ts";
import { hasMinio } from "../support/minio.ts";
import { keysOf, newJob, order, orders, set } from "../support/orders.ts";
import { realOsrm } from "../support/osrm.ts";
import { waitFor } from "../support/servers.ts";

const shard = (index: number, count: number) => ["--job", "backlog", "--shard", `${index}/${count}`];
const FINISH = ["--job", "backlog", "--finish"];

const results = async (job, month) =>
  (await job.published(month))
    .map((row) => `${row.order_number} ${row.distance} ${row.duration} ${row.source_file}`)
    .sort();
const rejects = async (job, month) =>
  (await job.rejects(month)).map((row) => JSON.stringify(row, (_, v) => (typeof v === "bigint" ? `${v}` : v))).sort();

async function addBacklog(job) {
  const stranded = order(5, { order_longitude: NO_ROUTE[0], order_latitude: NO_ROUTE[1] });
  await job.add("2025-09/a.parquet", [stranded, order(6, { poc_latitude: null }), ...orders(0, 2400)]);
  await job.add("2025-09/b.parquet", orders(2000, 3000, { poc_latitude: -30.05 }));
  await job.add("2025-10/a.parquet", orders(0, 600));
}

describe.skipIf(!hasMinio())("a backfill on MinIO", () => {
  test("gives a single run's rows, though one shard is killed and one runs twice", async () => {
    const [single, job] = await Promise.all([newJob("s3"), newJob("s3")]);
    const flags = [...set({ "osrm.method": "route", "run.block_rows": 400 }), ...["--osrm", await realOsrm()]];
    await Promise.all([addBacklog(single), addBacklog(job)]);
    expect((await single.run(...flags)).code).toBe(0);

    const doomed = job.start(...flags, ...shard(1, 4));
    await waitFor("the first answers", async () => (await job.list("control/jobs/backlog/answers/")).length > 0);
    doomed.child.kill("SIGKILL");
    await doomed.ended;
    const shards = await Promise.all([0, 2, 2].map((index) => job.run(...flags, ...shard(index, 4))));
    expect(shards.map(({ code }) => code)).toEqual([0, 0, 0]);

    const early = await job.run(...flags, ...FINISH);
    expect(early.code).toBe(1);
    expect(early.stderr).toMatch(/share (1, )?3 of 4 is missing/);
    expect(await job.list("osrm_landing/")).toEqual([]);

    await Promise.all([1, 3].map((index) => job.run(...flags, ...shard(index, 4))));
    const finish = await job.run(...flags, ...FINISH);
    expect(finish.code).toBe(0);
    expect(finish.json.traffic.requests).toBeLessThan(5);
    for (const month of ["2025-09", "2025-10"]) {
      expect(await results(job, month)).toEqual(await results(single, month));
      expect(await rejects(job, month)).toEqual(await rejects(single, month));
    }
    expect((await job.bookmark()).completed_partitions).toEqual(["2025-09", "2025-10"]);
    expect(await job.list("control/jobs/backlog/answers/")).toEqual([]);
  });
});

test("shares are even, and together route each key once", async () => {
  const job = await newJob();
  await job.add("2025-09/a.parquet", orders(0, 6000));
  await job.add("2025-09/b.parquet", orders(0, 6000));
  const shards = await Promise.all([0, 1, 2].map((index) => job.run(...shard(index, 3))));
  for (const { json } of shards) expect(Math.abs(json.rows.routed - 2000)).toBeLessThan(20);
  expect(shards.reduce((sum, { json }) => sum + json.rows.routed, 0)).toBe(6000);

  job.osrm.stop();
  expect((await job.run(...FINISH, ...set({ "run.block_rows": 777 }))).json.rows).toMatchObject({
    routed: 6000,
    duplicates: 6000,
  });
  expect((await job.run(...FINISH)).json).toMatchObject({ status: "success", rows: { read: 0 } });
});

test("files may arrive, and the nightly run may start, in the middle of a backfill", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", orders(0, 300), "2025-12-02");
  await job.add("2025-09/a.parquet", orders(0, 300));
  await job.run(...shard(0, 2));
  await job.run("--month", "2025-12");
  await job.add("2025-12/b.parquet", orders(200, 400), "2025-12-03");
  await job.add("2025-09/a.parquet", orders(0, 300, { poc_latitude: -30.06 }));
  await job.run(...shard(1, 2));
  expect((await job.run(...FINISH)).code).toBe(0);

  const single = await newJob();
  await single.add("2025-09/a.parquet", orders(0, 300, { poc_latitude: -30.06 }));
  await single.run();
  expect(await results(job, "2025-09")).toEqual(await results(single, "2025-09"));
  expect(keysOf(await job.published())).toEqual(keysOf(orders(0, 400)));
});

test("a reprocess in shards takes its answers from one map", async () => {
  const job = await newJob();
  const flags = ["--month", "2025-09", "--reprocess", ...set({ "output.quality_columns": true })];
  await job.add("2025-09/a.parquet", orders(0, 200));
  job.osrm.version = "old";
  await job.run();
  await job.run(...flags, ...shard(0, 2));
  job.osrm.version = "new";
  await job.run(...flags, ...shard(1, 2));
  const mixed = await job.run(...flags, ...FINISH);
  expect([mixed.code, mixed.json.errors[0]]).toEqual([1, expect.stringContaining("different maps")]);

  await job.run(...flags, ...shard(0, 2));
  expect((await job.run("--month", "2025-09", ...FINISH)).code).toBe(2);
  const finish = await job.run(...flags.slice(3), ...FINISH);
  expect(finish.json).toMatchObject({ status: "success", rows: { routed: 200 }, traffic: { requests: 0 } });
  expect((await job.published("2025-09")).map((row) => row.map_version)).toEqual(Array(200).fill("new"));
});

test("auto takes the engine's index, and shards that disagree are refused", async () => {
  const job = await newJob();
  await job.add("2025-09/a.parquet", orders(0, 50));
  const auto = ["run", ...job.flags, "--osrm", job.osrm.url, "--job", "backlog", "--shard", "auto/2"];
  expect((await cli(auto, { env: { JOB_COMPLETION_INDEX: "1" } })).stderr).toContain(
    "Share 1 of job backlog is complete",
  );
  expect((await cli(auto, { env: { AWS_BATCH_JOB_ARRAY_INDEX: "0" } })).stderr).toContain("Share 0 of");
  const refused = await Promise.all([
    cli(auto),
    job.run(...shard(2, 2)),
    job.run(...shard(0, 3)),
    job.run(...shard(0, 2), ...set({ "osrm.method": "route" })),
    job.run(...shard(0, 2), "--osrm", `${job.osrm.url}?exclude=ferry`),
    job.run("--job", "../x", "--finish"),
    job.run("--finish"),
  ]);
  expect(refused.map(({ code }) => code)).toEqual([2, 2, 2, 2, 2, 2, 2]);
});
