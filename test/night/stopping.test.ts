import { expect, test } from "bun:test";
import { keysOf, newJob, orders, set } from "../support/orders.ts";
import { waitFor } from "../support/servers.ts";

test.each(["SIGTERM", "SIGINT"])("%s in the middle of a block publishes the answers so far", async (signal) => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", orders(0, 400));
  job.osrm.fault = () => (job.osrm.pairs >= 100 ? "hang" : undefined);
  const run = job.start(...set({ "osrm.method": "route", "run.concurrency": 2 }));
  await waitFor("a request that hangs", () => job.osrm.requests > job.osrm.pairs + 2);
  run.child.kill(signal);
  const { code, json } = await run.ended;
  expect([code, json.status]).toEqual([6, "interrupted"]);
  expect(json.rows.routed).toBeGreaterThan(90);
  expect(await job.published()).toHaveLength(json.rows.routed);
  expect(await job.list("osrm_failed/")).toEqual([expect.stringMatching(/_interrupted\.log$/)]);
  expect(await job.bookmark()).toBeNull();

  job.osrm.fault = undefined;
  expect((await job.run()).json.rows.routed).toBe(400 - json.rows.routed);
  expect(keysOf(await job.published())).toEqual(keysOf(orders(0, 400)));
});

test("a night makes progress however short its deadline, newest month first", async () => {
  const job = await newJob();
  await job.add("2025-09/a.parquet", orders(0, 50));
  await job.add("2025-12/a.parquet", orders(0, 3000));
  job.osrm.delayMs = 50;
  const short = set({ "run.deadline_seconds": 0.001, "osrm.method": "route", "run.concurrency": 2 });
  let landed = 0;
  for (let night = 0; night < 2; night++) {
    const { code, json } = await job.run(...short);
    expect([code, json.status]).toEqual([6, "deadline"]);
    expect(json.rows.routed).toBeGreaterThan(0);
    landed += json.rows.routed;
  }
  expect([(await job.published()).length, await job.published("2025-09")]).toEqual([landed, []]);
});

test("a killed run's log is uploaded by the next, under failure", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", orders(0, 10));
  job.osrm.fault = () => (job.osrm.requests > 1 ? "hang" : undefined);
  const run = job.start();
  await waitFor("routing to begin", () => job.osrm.requests > 1);
  run.child.kill("SIGKILL");
  await run.ended;

  job.osrm.fault = undefined;
  expect((await job.run(...set({ "run.lease_seconds": 0.3 }))).code).toBe(0);
  const [log] = await job.list("osrm_failed/");
  expect(log).toEndWith("_pipeline_failed.log");
  expect(await job.text(log)).toMatch(/Reading 2025-12\/a.parquet.*it was killed/s);
});

test("a file that --month leaves unfinished in a closed month is reported as late", async () => {
  const job = await newJob();
  await job.add("2025-08/a.parquet", orders(0, 3000));
  await job.output.put("control/bookmark.json", '{"completed_partitions": ["2025-08"]}');
  job.osrm.delayMs = 50;
  const short = set({ "run.deadline_seconds": 0.001, "osrm.method": "route", "run.concurrency": 2 });
  expect((await job.run("--month", "2025-08", ...short)).stderr).toContain("run this command again");
  expect((await job.cli("plan")).json.late_files).toEqual(["2025-08/a.parquet"]);
});
