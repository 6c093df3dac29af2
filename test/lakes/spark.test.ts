// Tables that real Spark wrote, against the rows that Spark itself reads from them.
import { expect, test } from "bun:test";
import { keysOf, newJob, set } from "../support/orders.ts";
import { distances, liveRows, putTable } from "./delta-tables.ts";

const BY_DATE = set({ "input.month_column": "order_date" });
const HIVE = set({ "input.layout": "year={year}/month={month}" });
const CLAIMED = set({ "input.carry": ["claimed_meters"] });

const claims = (rows) => Object.fromEntries(rows.map((row) => [row.order_number, row.claimed_meters]));
const bothMonths = async (job) => [...(await job.published("2025-11")), ...(await job.published())];

async function night(job, name: string, version: number, flags: string[]) {
  await putTable(job, `spark/${name}`, "", version);
  const { code, json } = await job.run(...flags);
  expect([code, json.errors, json.late_files]).toEqual([0, [], []]);
  return json;
}

test.concurrent.each([
  ["inline_vector", 2, BY_DATE],
  ["vectors", 5, BY_DATE],
  ["vectors", 7, BY_DATE],
  ["mapped_by_name", 3, [...HIVE, ...CLAIMED]],
  ["mapped_by_id", 3, [...BY_DATE, ...CLAIMED]],
  ["clustered", 4, BY_DATE],
  ["prefixed", 4, HIVE],
  ["widened", 3, BY_DATE],
  ["added_column", 3, [...BY_DATE, ...CLAIMED]],
])("the table %s at version %d gives its live rows and no others", async (name, version, flags) => {
  const job = await newJob();
  const { rows, warnings } = await night(job, name, version, flags);
  const [live, published] = [await liveRows(`spark/${name}`, version), await bothMonths(job)];
  expect([rows.read, rows.routed, warnings]).toEqual([live.length, live.length, []]);
  expect(distances(published)).toEqual(distances(live));
  expect(claims(published)).toEqual(claims(live));
  expect(keysOf(await job.published("2025-11"))).toEqual(keysOf(live.filter((row) => row.order_date < "2025-12")));
});

test("verify and explain pass over the rows that a deletion vector marks, and the others keep their numbers", async () => {
  const job = await newJob();
  await night(job, "inline_vector", 2, BY_DATE);
  expect((await job.cli("verify", ...BY_DATE)).json).toMatchObject({ status: "success", source_rows: 7, orphans: 0 });
  const rowsOf = async (key: string) =>
    (await job.cli("explain", key, ...BY_DATE)).json.months.flatMap(({ rows }) => rows.map(({ row }) => row));
  expect([await rowsOf("K4"), await rowsOf("K6")]).toEqual([[], [6]]);
});

test("a deletion vector that is damaged or missing fails its file", async () => {
  const job = await newJob();
  await putTable(job, "spark/vectors", "2025-12/", 3);
  const vectors = (await job.input.list("")).map(({ key }) => key).filter((key) => key.endsWith(".bin"));
  for (const key of vectors) {
    const { bytes } = await job.input.get(key);
    bytes[bytes.length - 5] ^= 1;
    await job.add(key, bytes);
  }
  expect((await job.run()).json.errors).toEqual([expect.stringContaining("has a deletion vector that is damaged")]);
  await job.input.delete(vectors);
  expect((await job.run()).json.errors).toContainEqual(expect.stringContaining("deletion vector that is missing"));
});

test("a key that is widened after the first night lands, in a month that began with the narrower type", async () => {
  const job = await newJob();
  await night(job, "widened", 1, BY_DATE);
  const { warnings } = await night(job, "widened", 3, BY_DATE);
  expect(warnings).toEqual([{ code: "columns_changed", message: expect.stringContaining("keys as int64") }]);
  expect(distances(await job.published())).toEqual(distances(await liveRows("spark/widened", 3)));
});

test("a column that is added to the table and to input.carry has the table's type before any file holds it", async () => {
  const job = await newJob();
  await night(job, "added_column", 2, [...BY_DATE, ...CLAIMED]);
  expect((await night(job, "added_column", 3, [...BY_DATE, ...CLAIMED])).warnings).toEqual([]);
  expect(claims(await job.published())).toEqual(claims(await liveRows("spark/added_column", 3)));
});

test("Spark's timestamps are instants, which input.time_zone puts into months", async () => {
  const job = await newJob();
  await night(job, "clustered", 4, set({ "input.month_column": "ordered_at", "input.time_zone": "America/Sao_Paulo" }));
  expect(keysOf(await job.published("2025-11"))).toEqual(["K0", "K100", "K101", "K102", "K103"]);
});

test("a table without partitions is refused with the setting that reads it", async () => {
  const job = await newJob();
  await putTable(job, "spark/clustered", "", 4);
  const { code, json } = await job.run();
  expect([code, json.errors]).toEqual([1, [expect.stringContaining("Set input.month_column")]]);
  expect(json.errors[0]).not.toContain("Move");
});
