// The types that an output stores, and what `schema` tells Spark and Athena about them.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { typeNamed } from "../../src/tables/columns/fit.ts";
import { duckdb } from "../support/duckdb.ts";
import { ROOT } from "../support/needs.ts";
import { newJob, order, partition, set } from "../support/orders.ts";
import { tableFromParquet, toParquet } from "../support/parquet.ts";

const typed = (rows: object[], types: Record<string, string>) =>
  toParquet(rows, { types: Object.fromEntries(Object.entries(types).map(([name, type]) => [name, typeNamed(type)])) });

/** Publishes one row in November, as an earlier release would have. */
const begin = (job, row: object, types: Record<string, string>) =>
  job.output.put(
    `osrm_landing/${partition("2025-11")}/dedupe_aaaaaaaa_000.parquet`,
    typed([{ order_number: "old", distance: 1, duration: 1, ...row }], types),
  );

async function december(job) {
  const [key] = await job.list(`osrm_landing/${partition("2025-12")}/`);
  const table = tableFromParquet((await job.output.get(key)).bytes);
  return { table, types: Object.fromEntries(table.schema.fields.map(({ name, type }) => [name, `${type}`])) };
}

const sqlOf = async (job, engine: string, flags: string[]) => (await job.cli("schema", engine, ...flags)).json.sql;

const UNSIGNED = { order_number: "Uint64", store: "Uint32", hash: "Uint64" };
const LARGE = { order_number: 2n ** 64n - 1n, store: 2 ** 32 - 1, hash: 2n ** 64n - 2n };
const unsignedOrders = typed([order(1, LARGE), order(2, { order_number: 7n, store: null, hash: 5n })], UNSIGNED);
const CARRY_UNSIGNED = set({ "input.carry": ["store", "hash"] });

test("a new output stores wide unsigned integers in types that Athena reads", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", unsignedOrders);
  expect(await job.run(...CARRY_UNSIGNED)).toMatchObject({ code: 0, json: { warnings: [] } });
  expect((await december(job)).types).toMatchObject({ order_number: "Utf8", store: "Int64", hash: "Decimal[20e0]" });
  const query = await duckdb(await sqlOf(job, "duckdb", CARRY_UNSIGNED));
  expect(await query("SELECT order_number, store, hash::text AS hash FROM distances ORDER BY 1")).toEqual([
    { order_number: "18446744073709551615", store: 4294967295n, hash: "18446744073709551614" },
    { order_number: "7", store: null, hash: "5" },
  ]);
});

test("an existing output keeps them, and Athena's view undoes the sign that Athena gives them", async () => {
  const job = await newJob();
  await begin(job, LARGE, UNSIGNED);
  await job.add("2025-12/a.parquet", unsignedOrders);
  await job.run(...CARRY_UNSIGNED);
  expect((await december(job)).types).toMatchObject(UNSIGNED);

  const athena = await sqlOf(job, "athena", CARRY_UNSIGNED);
  expect(athena).toMatch(/`order_number` bigint,[^;]*`store` bigint,\n {2}`hash` bigint\n/);
  const query = await duckdb(`
    CREATE TABLE osrm_landing AS
    SELECT *, 1 AS distance, 1 AS duration, '' AS ingestion_date, '' AS processing_timestamp, '' AS source_file,
      2025 AS year, 12 AS month, '' AS "$path"
    FROM (VALUES (-1::bigint, -1::bigint, -2::bigint), (7, NULL, 5)) AS signed(order_number, store, hash);
    ${/CREATE OR REPLACE VIEW distances[^;]+/.exec(athena)}`);
  expect(await query("SELECT order_number::text AS key, store, hash::text AS hash FROM distances ORDER BY 1")).toEqual([
    { key: "18446744073709551615", store: 4294967295n, hash: "18446744073709551614" },
    { key: "7", store: null, hash: "5" },
  ]);
});

const int96 = await Bun.file(join(ROOT, "test/fixtures/spark.parquet")).bytes();
const CARRY_INT96 = set({ "input.carry": ["valid_to"] });
const END_OF_9999 = 253_402_300_799_999_999n;

test.each([
  ["a new output stores them as instants", false, "Timestamp<MICROSECOND, UTC>"],
  ["an existing output goes on without a zone", true, "Timestamp<MICROSECOND>"],
])("Spark is told that its INT96 values are instants, when %s", async (_, exists, stored) => {
  const job = await newJob();
  if (exists) await begin(job, { valid_to: 0 }, { valid_to: stored });
  await job.add("2025-12/a.parquet", int96);
  const { json } = await job.run(...CARRY_INT96);
  expect(json.warnings.map(({ code }) => code)).not.toContain("column_types");
  // A rewritten file must still tell what its column holds.
  await job.cli("forget", (await job.published()).find((row) => row.valid_to === null).order_number);
  const { table, types } = await december(job);
  expect([types.valid_to, table.getChild("valid_to").data[0].values[0]]).toEqual([stored, END_OF_9999]);
  const spark = await sqlOf(job, "spark", CARRY_INT96);
  expect(spark).toContain("`valid_to` timestamp\n");
  expect(spark).not.toContain("timestamp_ntz");
});

test("a time without a zone is timestamp_ntz in Spark, and only Athena reads nanoseconds", async () => {
  const job = await newJob();
  const flags = set({ "input.carry": ["local", "fine"] });
  await begin(job, { local: 0, fine: 0 }, { local: "Timestamp<MICROSECOND>", fine: "Timestamp<NANOSECOND>" });
  const { sql, warnings } = (await job.cli("schema", "spark", ...flags)).json;
  expect(sql).toContain("`local` timestamp_ntz\n");
  expect(warnings).toEqual([{ code: "column_left_out", message: expect.stringContaining('"fine"') }]);
  expect(await sqlOf(job, "athena", flags)).toContain("`local` timestamp,\n  `fine` timestamp\n");
});
