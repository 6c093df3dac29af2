// retract and forget remove what their dry runs announce, and nothing else.
import { expect, test } from "bun:test";
import { utimesSync } from "node:fs";
import { join } from "node:path";
import { keysOf, newJob, order, orders, set } from "../support/orders.ts";

const planOf = ({ code, json = {} }) => {
  const { results_removed, rejects_removed, delivered_again, files, deleted_files, not_found } = json;
  return { code, results_removed, rejects_removed, delivered_again, files, deleted_files, not_found };
};

test.each([
  ["forget", ["K1", "K900", "nobody"], { results_removed: 1, delivered_again: 7, not_found: ["nobody"] }],
  ["retract", ["2025-12/a.parquet"], { results_removed: 5, delivered_again: 3 }],
])("the dry run of %s gives the real run's plan in a month with a damaged part", async (command, args, expected) => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", [...orders(0, 5), order(900, { order_latitude: null })], "2025-12-01");
  await job.add("2025-12/b.parquet", orders(5, 8), "2025-12-02");
  await job.run();
  const part = "osrm_landing/year=2025/month=12/part-1-000-00000.parquet";
  await job.output.put(part, "not Parquet");
  const before = await job.output.list("");

  const planned = planOf(await job.cli(command, ...args, "--dry-run"));
  expect(await job.output.list("")).toEqual(before);
  expect(planned).toEqual(planOf(await job.cli(command, ...args)));
  expect(planned).toMatchObject({ code: 0, rejects_removed: 1, deleted_files: [part], ...expected });
  expect(await job.parts()).toEqual([]);
});

test("retract leaves the rows of another file whose path ends in the same way", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", orders(0, 3));
  await job.add("2025-12/redo/2025-12/a.parquet", [...orders(10, 15), order(900, { order_latitude: null })]);
  await job.run();
  const { json } = await job.cli("retract", "2025-12/a.parquet");
  expect(json).toMatchObject({ status: "success", results_removed: 3, rejects_removed: 0 });
  expect(keysOf(await job.published())).toEqual(keysOf(orders(10, 15)));
  expect(keysOf(await job.rejects())).toEqual(["K900"]);
});

test("retract and its dry run warn that a file has changed since it was read, and say how to keep it out", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", orders(0, 5), "2025-12-01");
  await job.add("2025-12/b.parquet", orders(5, 8), "2025-12-02");
  await job.run();
  await job.add("2025-12/a.parquet", orders(100, 105), "2025-12-03");
  const warning = { code: "file_changed", message: expect.stringContaining("input.exclude") };
  expect((await job.cli("retract", "2025-12/a.parquet", "--dry-run")).json.warnings).toMatchObject([warning]);
  expect((await job.cli("retract", "2025-12/b.parquet", "--dry-run")).json.warnings).toEqual([]);
  expect((await job.cli("retract", "2025-12/a.parquet")).json).toMatchObject({
    status: "success",
    warnings: [warning],
  });

  expect((await job.cli("plan")).json.months[0].files).toContain("2025-12/a.parquet");
  expect((await job.run(...set({ "input.exclude": ["a.parquet"] }))).code).toBe(0);
  expect(keysOf(await job.published())).toEqual(keysOf(orders(5, 8)));
});

test("only new content lifts the retraction of a large file on a folder", async () => {
  const path = "2025-12/large.csv";
  const padded = (rows) => {
    const lines = rows.map((row) => [...Object.values(row), "x".repeat(60_000)]);
    return [[...Object.keys(rows[0]), "note"], ...lines].join("\n");
  };
  const wrong = padded(orders(10, 40));
  expect(wrong.length).toBeGreaterThan(2 ** 20);
  const job = await newJob();
  await job.add(path, wrong, "2025-12-01");
  expect((await job.run()).json.rows.routed).toBe(30);
  await job.cli("retract", path);

  utimesSync(join(job.input.url, path), new Date("2025-12-02"), new Date("2025-12-02"));
  expect((await job.cli("plan")).json.months.flatMap(({ files }) => files)).toEqual([]);
  expect((await job.cli("status")).json).toMatchObject({ retracted_files: [path], waiting_files: [] });
  expect(await job.cli("verify")).toMatchObject({ code: 0, json: { retracted: [path], missing: 0 } });
  expect((await job.run()).json).toMatchObject({ status: "success", rows: { read: 0 } });
  expect(await job.published()).toEqual([]);

  // The size stays the same, and so do the first and the last bytes.
  await job.add(path, wrong.replace("K25,", "K99,"), "2025-12-03");
  expect((await job.run()).json).toMatchObject({ status: "success", rows: { routed: 30 } });
  expect(keysOf(await job.published())).toContain("K99");
});
