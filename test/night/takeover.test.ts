import { expect, test } from "bun:test";
import { keysOf, newJob, orders, partition } from "../support/orders.ts";
import { toParquet } from "../support/parquet.ts";

const AUDIT = { ingestion_date: "2025-12-02", processing_timestamp: "2025-12-02T07:10:00", source_file: "a.parquet" };
const oldRows = (from: number, to: number, more = {}) =>
  toParquet(orders(from, to).map(({ order_number }) => ({ order_number, distance: 1, duration: 1, ...more })));
const landing = (month: string, name: string) => `osrm_landing/${partition(month)}/${name}.parquet`;

async function inherited() {
  const job = await newJob();
  await job.add("2025-09/a.parquet", orders(0, 10), "2025-09-30");
  await job.add("2025-12/a.parquet", orders(0, 60), "2025-12-02T04:00:00Z");
  await job.output.put(landing("2025-09", "part-0cc175b9-000-00000"), oldRows(0, 8));
  await job.output.put(landing("2025-12", "consolidated-2025-12"), oldRows(0, 20));
  await job.output.put(landing("2025-12", "dedupe_0000abcd_000"), oldRows(15, 30, AUDIT));
  await job.output.put(landing("2025-12", "part-0cc175b9-000-00000"), oldRows(25, 40));
  await job.output.put(landing("2025-12", "part-0cc175b9-000-00001"), oldRows(35, 50, AUDIT));
  const bookmark = {
    completed_partitions: ["2025-09"],
    delta_timestamps: { "2025-12": "2025-12-05T04:15:30.500000+00:00" },
    owner: { team: "anti-fraud" },
  };
  await job.output.put("control/bookmark.json", JSON.stringify(bookmark));
  return { job, bookmark };
}

test("the first run accepts the previous pipeline's files, and recovers the rows that it dropped", async () => {
  const { job, bookmark } = await inherited();
  expect((await job.cli("plan")).json.behind_bookmark).toEqual(["2025-12/a.parquet"]);
  expect((await job.run()).json).toMatchObject({
    status: "success",
    rows: { routed: 10, duplicates: 50 },
    late_files: [],
  });
  expect(keysOf(await job.published())).toEqual(keysOf([...orders(0, 60), ...orders(15, 20)]));
  expect(await job.parts()).toEqual([landing("2025-09", "part-0cc175b9-000-00000")]);
  expect(await job.bookmark()).toEqual(bookmark);

  await job.add("2025-12/b.parquet", orders(60, 61), "2025-12-06T04:00:00Z");
  await job.run();
  expect(await job.bookmark()).toEqual({
    ...bookmark,
    delta_timestamps: { "2025-12": "2025-12-06T04:00:00+00:00" },
    last_updated: expect.stringMatching(/^[\d-]+T[\d:]+\.\d{6}\+00:00$/),
  });
});

test("dedupe publishes the parts of open months, or of the month that it is given, without OSRM", async () => {
  const { job, bookmark } = await inherited();
  expect((await job.cli("dedupe")).json.months.map(({ month }) => month)).toEqual(["2025-12"]);
  expect(keysOf(await job.published())).toEqual(keysOf([...orders(0, 50), ...orders(15, 20)]));
  await job.cli("dedupe", "--month", "2025-09");
  expect(keysOf(await job.published("2025-09"))).toEqual(keysOf(orders(0, 8)));
  expect([await job.parts(), job.osrm.requests, await job.bookmark()]).toEqual([[], 0, bookmark]);
  expect((await job.cli("plan")).json.late_files).toEqual([]);
});

test("--reprocess leaves each key once, and keeps a copy of the file merged by hand", async () => {
  const { job } = await inherited();
  const { json } = await job.run("--month", "2025-12", "--reprocess");
  expect(json.months[0].replaced.sort()).toEqual(["consolidated-2025-12.parquet", "dedupe_0000abcd_000.parquet"]);
  const rows = await job.published();
  expect(keysOf(rows)).toEqual(keysOf(orders(0, 60)));
  expect(rows.filter((row) => row.distance === 1)).toEqual([]);
  expect(await job.list("control/replaced/")).toEqual([expect.stringContaining("consolidated-2025-12")]);
});
