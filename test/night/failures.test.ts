import { expect, test } from "bun:test";
import { cli } from "../support/executable.ts";
import { keysOf, newJob, order, orders, set } from "../support/orders.ts";
import { toParquet } from "../support/parquet.ts";
import { scratch } from "../support/scratch.ts";

function expectClearFailure({ code, stderr }, exit: number, ...words: string[]) {
  expect(code).toBe(exit);
  for (const word of words) expect(stderr).toContain(word);
  expect(stderr).not.toMatch(/^\s+at |Unexpected failure/m);
}

test("with OSRM stopped it exits 3 and claims nothing; with nothing to read it does not wait", async () => {
  const job = await newJob();
  await job.add("2025-12/_SUCCESS", "");
  job.osrm.stop();
  expect((await job.run()).code).toBe(0);

  await job.add("2025-09/a.parquet", orders(0, 5));
  expectClearFailure(await job.run(...set({ "osrm.ready_seconds": 0.2 })), 3, job.osrm.url);
  expect(await job.bookmark()).toBeNull();
  expect(await job.list("osrm_failed/")).toEqual([expect.stringMatching(/\d{4}-\d\d-\d\d_\d{6}_osrm_timeout\.log$/)]);
});

test("a bad file fails alone, and the bookmark stays strictly below it", async () => {
  const job = await newJob();
  const renamed = orders(0, 5).map(({ poc_latitude, ...rest }) => ({ ...rest, poc_lat: poc_latitude }));
  await job.add("2025-12/a.parquet", orders(10, 15), "2025-12-01T04:00:00Z");
  await job.add("2025-12/b.parquet", orders(15, 20), "2025-12-02T04:00:00Z");
  await job.add("2025-12/renamed.parquet", renamed, "2025-12-02T04:00:00.900Z");
  await job.add("2025-12/z.parquet", orders(20, 25), "2025-12-03T04:00:00Z");
  await job.add("2025-09/cut.parquet", toParquet(orders(0, 5)).slice(0, -20));
  await job.add("2025-09/good.parquet", orders(0, 5));
  const failed = await job.run();
  expectClearFailure(failed, 1, '"poc_latitude"', "poc_lat", "2025-09/cut.parquet is cut short");
  expect(failed.json).toMatchObject({
    rows: { routed: 20 },
    failed_files: ["2025-12/renamed.parquet", "2025-09/cut.parquet"],
  });
  expect(failed.stderr).not.toContain("concluída");
  const bookmark = await job.bookmark();
  expect([bookmark.completed_partitions, bookmark.delta_timestamps["2025-12"]]).toEqual([
    [],
    "2025-12-01T04:00:00+00:00",
  ]);

  const mended = await job.run(
    ...set({ "input.aliases": { poc_latitude: ["poc_lat"] }, "input.exclude": ["cut.parquet"] }),
  );
  expect(mended.json).toMatchObject({ status: "success", rows: { read: 5, routed: 5 } });
  expect(await job.bookmark()).toMatchObject({
    completed_partitions: ["2025-09"],
    delta_timestamps: { "2025-12": "2025-12-03T04:00:00+00:00" },
  });
});

test("a file with swapped axes says so, and its rejects go once the settings are right", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", orders(0, 150));
  const swapped = {
    "input.origin": ["poc_latitude", "poc_longitude"],
    "input.destination": ["order_latitude", "order_longitude"],
  };
  expectClearFailure(await job.run("--osrm", "builtin", ...set(swapped)), 1, "100 %", "swapped");
  expect(await job.rejects()).toHaveLength(150);

  expect((await job.run("--osrm", "builtin")).json).toMatchObject({ status: "success", rows: { routed: 150 } });
  expect(await job.rejects()).toEqual([]);
});

test("the reject share is that of the whole file, not of its first block", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", [...orders(0, 150, { poc_latitude: null }), ...orders(150, 400)]);
  expect((await job.run(...set({ "run.block_rows": 120 }))).json).toMatchObject({
    status: "success",
    rows: { rejected: 150 },
  });
});

test("OSRM that stays down in mid-run ends the month, rejects nothing and loses nothing", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", orders(0, 300), "2025-12-01");
  await job.add("2025-12/b.parquet", orders(0, 300, { poc_latitude: -30 }), "2025-12-02");
  job.osrm.fault = () => (job.osrm.pairs >= 150 ? "reset" : undefined);
  const failed = await job.run(...set({ "run.block_rows": 100, "osrm.ready_seconds": 0.5, "osrm.attempts": 2 }));
  expectClearFailure(failed, 1);
  expect(failed.json.rows.rejected).toBe(0);
  expect(await job.published()).toHaveLength(failed.json.rows.routed);
  expect(await job.bookmark()).toBeNull();

  job.osrm.fault = undefined;
  await job.run();
  expect((await job.published()).map((row) => row.source_file)).toEqual(Array(300).fill("2025-12/a.parquet"));
});

test("a source file that is replaced while it is read fails, and is read whole the next night", async () => {
  const job = await newJob();
  const many = (changes) => toParquet(orders(0, 3000, changes), { rowGroupRows: 100 });
  await job.add("2025-12/a.parquet", orders(5000, 5010), "2025-12-01");
  await job.add("2025-12/b.parquet", many({}), "2025-12-02");
  job.osrm.fault = async () => {
    job.osrm.fault = undefined;
    await job.add("2025-12/b.parquet", many({ poc_latitude: -30 }), "2025-12-03");
  };
  expectClearFailure(await job.run(), 1, "b.parquet was replaced or removed");
  expect((await job.run()).json.rows.routed).toBe(3000);
});

test("published files that someone removed stop the month until --month is asked for", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", orders(0, 20));
  await job.run();
  await job.output.delete(await job.list("osrm_landing/"));
  expect((await job.cli("status")).json.months[0].rows_removed).toBe(20);
  await job.add("2025-12/b.parquet", orders(0, 30));
  expectClearFailure(await job.run(), 1, "removed", "run --month 2025-12");
  expect(await job.published()).toEqual([]);
  expect((await job.run("--month", "2025-12")).code).toBe(0);
  expect(keysOf(await job.published())).toEqual(keysOf(orders(0, 30)));
});

test.each([
  ["control/bookmark.json", "", "is damaged"],
  ["control/bookmark.json", '{"completed_partitions": "2025-01"}', "is damaged"],
  ["control/ledger/2025-12.json", '{"version": 1, "files": ', "is damaged"],
  ["control/ledger/2025-12.json", '{"version": 4}', "later release"],
  ["control/lease.json", "[]", "is damaged"],
])("%s holding %j is refused, not taken for empty", async (key, content, words) => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", [order(1)]);
  await job.output.put(key, content);
  expectClearFailure(await job.run(), 1, key, words);
  expect([await job.text(key), await job.list("osrm_landing/")]).toEqual([content, []]);
  expect(await job.list("osrm_failed/")).toHaveLength(1);
});

test("too little disk, or an input without months, ends the run before any work", async () => {
  const job = await newJob();
  await job.add("december/a.parquet", [order(1)]);
  expectClearFailure(await job.run(), 1, "no YYYY-MM folder");
  expectClearFailure(await job.run(...set({ "run.min_free_disk_gb": 1e9 })), 1, "run.min_free_disk_gb");
  expect(await job.list("osrm_failed/")).toHaveLength(2);
});

test.each([
  [["run", "--set", "run.blok_rows=1"], "Did you mean run.block_rows?"],
  [["run", "--inptu", "x"], "--input"],
  [["run", "--output", "x"], "input.url is not set"],
  [["run", "--reprocess"], "--month"],
  [["run", "--month", "2025-13"], "not a month"],
  [["run", "--set", "input.carry=[distance]"], "two columns"],
  [["plan", "--now", "2025-02-30"], "not an ISO time"],
  [["plan", "--osrm", "user:secret@host:5000"], 'gives "host:5000"'],
  [["plan", "--set", "input.exclude=*.csv"], "must be a list"],
  [["nur"], "unknown command"],
])("%j is invalid usage, with one JSON object", async (args, words) => {
  const result = await cli([...args, "--json"]);
  expectClearFailure(result, 2, words);
  expect(result.json.status).toBe("invalid_usage");
});

test("--help has examples, and --version a version", async () => {
  expect((await cli(["--help"], { cwd: scratch() })).stdout).toContain("Examples:\n  osrm-distance run");
  expect((await cli(["--version"])).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
});
