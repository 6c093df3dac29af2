// Outputs that the release of format 1 could leave behind with exit 0.
import { expect, test } from "bun:test";
import { Null } from "apache-arrow";
import { checkRejects } from "../../src/inspect/verify/source-check.ts";
import { newJob, order, orders, partition } from "../support/orders.ts";
import { toParquet } from "../support/parquet.ts";
import { inWords, type Job, plant, result } from "./harness.ts";

const audited = (key, more = {}) => ({ ...result(key), source_file: "a", ...more });
const keyed = (keys) => keys.map((order_number, n) => order(n, { order_number }));
const csv = (rows) => [Object.keys(rows[0]), ...rows.map(Object.values)].map((cells) => cells.join(";")).join("\n");
const messagesOf = ({ warnings }) => Object.fromEntries(warnings.map(({ code, message }) => [code, message]));

function plantRejects(job: Job, month: string, name: string, rows: object[]) {
  const rejects = rows.map(({ order_number, ...cells }) => ({ order_number, reason: "no_route", ...cells }));
  return job.output.put(`osrm_rejects/${partition(month)}/rejects-${name}.parquet`, toParquet(rejects));
}

async function land(job: Job, month: string, name: string, keys: string[]) {
  await job.add(`${month}/${name}.csv`, csv(keyed(keys)));
  await plant(
    job.output,
    month,
    `dedupe_${name}`,
    keys.map((key) => audited(key)),
  );
}

test("verify warns of mostly rejected new rows, damaged keys and two definitions, and still exits 0", async () => {
  const job = await newJob();
  await land(
    job,
    "2025-12",
    "a",
    orders(0, 600).map(({ order_number }) => order_number),
  );
  await job.add("2025-12/b.parquet", orders(0, 900));
  await plantRejects(job, "2025-12", "b", orders(600, 900));
  await land(job, "2025-11", "a", ["500", "501", "502"]);
  await land(job, "2025-11", "b", ["500.0", "501.0", "503.0"]);
  await land(job, "2025-10", "a", ["K1", "\\N", "NULL"]);
  await plant(job.output, "2025-09", "dedupe_a", [audited("4,17002E+14")]);
  await plantRejects(job, "2025-08", "a", [order(1)]);
  await plantRejects(job, "2025-08", "b", [
    { order_number: "K2", hub_lon: 1, hub_lat: 1, order_longitude: 1, order_latitude: 1 },
  ]);
  await job.add("2025-08/a.parquet", orders(1, 3));

  const { code, json } = await job.cli("verify");
  expect(code).toBe(0);
  expect(messagesOf(json)).toEqual({
    mostly_rejected: expect.stringContaining("100% of the 300 new orders in 2025-12/b.parquet"),
    float_keys: expect.stringContaining('2025-11 has published 2 orders twice, as in "500" and "500.0"'),
    null_word_keys: expect.stringContaining('2025-10 has published "\\N", "NULL"'),
    rounded_keys: expect.stringContaining('2025-09 has the key "4,17002E+14"'),
    mixed_measures: expect.stringContaining("2025-08 were read from (hub_lon, hub_lat, "),
  });
  const { stdout } = await inWords(job, "verify", "--month", "2025-11");
  expect(stdout).toMatch(/Warnings\n {2}float_keys: .*\n\nVerified, with 1 warning:/);
});

test("verify warns when the results are not one table", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", keyed(["1"]));
  const put = (month, name, row, options?) =>
    job.output.put(`osrm_landing/${partition(month)}/dedupe_${name}.parquet`, toParquet([row], options));
  await put("2025-11", "a", audited(1n, { note: 1 }));
  await put("2025-12", "a", audited("1", { note: "x" }));
  await put("2025-12", "b", audited("2", { note: null }), { types: { note: new Null() } });
  await put("2025-12", "c", { Order_Number: "3", distance: 1, duration: 1, source_file: "a" });
  await put("2025-12", "d", result("4"), { stamp: { "osrm-distance.router": "builtin" } });
  expect(messagesOf((await job.cli("verify")).json)).toEqual({
    key_name: expect.stringMatching(/order_number in 4 files .* but Order_Number in .*dedupe_c/),
    key_type: expect.stringMatching(/Int64 in .*month=11.* but Utf8 in 4 files of 2025-12/),
    null_column: expect.stringMatching(/"note" has the null type in .*dedupe_b/),
    column_type: expect.stringMatching(/"note" has the type Float64 .* but Utf8/),
    column_set: expect.stringMatching(/\(note, source_file\) in 3 files .* but \(source_file\) in/),
    mixed_measures: expect.stringMatching(/OSRM in 3 files .* but the built-in router/),
  });
});

test("an ordinary output has no warning, and a data file that nothing reads fails", async () => {
  const job = await newJob();
  await plant(job.output, "2025-12", "consolidated-2025-12", [result("K0"), result("K1")]);
  const rejected = orders(1000, 1150, { order_latitude: null });
  const lookalikes = keyed(["7", "07", "7.0", "NULL"]);
  await job.add("2025-12/a.parquet", [...orders(0, 200), ...rejected, ...lookalikes]);
  await job.add("2025-12/b.parquet", [...orders(0, 205), ...rejected]);
  await job.run();
  expect(await job.cli("verify")).toMatchObject({ code: 0, json: { warnings: [], unread_files: [] } });

  await job.add("2025-3/a.parquet", orders(0, 1));
  expect(await job.cli("verify")).toMatchObject({
    code: 1,
    json: { missing: 0, warnings: [{ code: "unread_file" }], unread_files: ["2025-3/a.parquet"] },
  });
});

test("small files are judged together, and a month as a whole", () => {
  const check = (...counts) =>
    checkRejects(
      "2025-12",
      counts.map(([count, rejected], n) => ({ file: `f${n}`, routed: count - rejected, rejected })),
      0.5,
    );
  expect(check([5000, 9], ...Array(5).fill([90, 90]))[0].message).toContain(
    "450 new orders in f1 and the next 4 files",
  );
  expect(check([90, 90], [5, 0], [90, 90])[0].message).toContain("185 new orders in 2025-12");
  expect(check([90, 90], [5000, 9], [90, 90])).toEqual([]);
});
