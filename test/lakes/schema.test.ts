import { expect, test } from "bun:test";
import { join } from "node:path";
import { duckdb } from "../support/duckdb.ts";
import { newJob, orders, set } from "../support/orders.ts";
import { scratch } from "../support/scratch.ts";
import { mixedOutput, SETTINGS } from "./mixed-output.ts";

const mixed = await mixedOutput();
const schemaOf = async (engine: string) => (await mixed.cli("schema", engine, ...SETTINGS)).json.sql;
const duckdbSql = await schemaOf("duckdb");

async function expectEachKeyOnce(query) {
  const counts = await query(
    "SELECT month, count(*)::int AS rows, count(DISTINCT order_number)::int AS keys FROM distances GROUP BY 1 ORDER BY 1",
  );
  expect(counts.map(Object.values)).toEqual([
    [8, 2, 2],
    [9, 4, 4],
    [12, 63, 63],
  ]);
  expect(await query("SELECT distance, store_id FROM distances WHERE order_number = 'D'")).toEqual([
    { distance: 1, store_id: null },
  ]);
  expect(await query("SELECT order_number, reason, month FROM unrouted")).toEqual([
    { order_number: "K90", reason: "missing_coordinate", month: 12 },
  ]);
}

test("DuckDB counts each key once in the previous pipeline's files and ours, and has all our columns", async () => {
  const query = await duckdb(duckdbSql);
  await expectEachKeyOnce(query);
  const ours = (await mixed.published()).find((row) => row.order_number === "K5");
  expect(await query("FROM distances WHERE order_number = 'K5'")).toEqual([{ ...ours, year: 2025, month: 12 }]);
  const [unrouted] = await query("FROM unrouted");
  expect(Object.keys(unrouted)).toEqual([...Object.keys((await mixed.rejects())[0]), "year", "month"]);
});

test("the views hold with no rejects yet, a column that no file has, and names that need quoting", async () => {
  const job = await newJob();
  const flags = ["--output", join(scratch(), "O'Neil [1]"), ...set({ "input.key": 'nº "do" pedido' })];
  const rows = orders(0, 3).map(({ order_number, ...row }, n) => ({ 'nº "do" pedido': BigInt(n), ...row }));
  await job.add("2025-12/a.parquet", rows);
  await job.run(...flags, ...set({ "output.audit_columns": false }));
  const query = await duckdb(
    (await job.cli("schema", "duckdb", ...flags, ...set({ "input.carry": ["city"] }))).json.sql,
  );
  expect(await query('SELECT "nº ""do"" pedido" AS key, city, source_file FROM distances ORDER BY 1')).toEqual(
    [0n, 1n, 2n].map((key) => ({ key, city: null, source_file: null })),
  );
  expect(await query("FROM unrouted")).toEqual([]);
});

test("rejects with and without carried columns read as one table", async () => {
  const job = await newJob();
  const carry = set({ "input.carry": ["courier"] });
  const rowsFrom = (n: number, courier) => [
    ...orders(n, n + 1, { courier, order_latitude: 95 }),
    ...orders(n + 1, n + 3, { courier }),
  ];
  await job.add("2025-12/a.parquet", rowsFrom(0, 1n));
  await job.run();
  await job.add("2025-12/b.parquet", rowsFrom(3, 7n));
  await job.run(...carry);
  const sqlFor = async (engine: string) => (await job.cli("schema", engine, ...carry)).json.sql;
  const query = await duckdb(await sqlFor("duckdb"));
  expect((await query("SELECT order_number, courier FROM unrouted ORDER BY 1")).map(Object.values)).toEqual([
    ["K0", null],
    ["K3", 7n],
  ]);
  expect(await sqlFor("athena")).toMatch(/TABLE osrm_rejects \([^;]*`courier` bigint/);

  // Athena would fail on a file of the other type.
  await job.add("2026-01/a.parquet", rowsFrom(6, "Ana"));
  await job.run(...carry);
  expect(await sqlFor("athena")).not.toMatch(/TABLE osrm_rejects \([^;]*`courier`/);
});

test("Athena and Spark are told each month's types, and Athena's views count each key once", async () => {
  const [athena, spark] = [await schemaOf("athena"), await schemaOf("spark")];
  for (const sql of [athena, spark]) {
    expect(sql).toMatch(/osrm_landing(_parts)? \(\n {2}`order_number` string,[^;]*`claimed_meters` double/);
    expect(sql).toMatch(/osrm_landing_2(_parts)? \(\n {2}`order_number` bigint,/);
  }
  expect(athena).toContain(`'${mixed.output.url}/osrm_rejects/year=\${year}/month=\${month}/'`);
  // Its views are standard SQL, so DuckDB can run them over its own tables of the files.
  const tables = duckdbSql.slice(0, duckdbSql.indexOf("CREATE OR REPLACE VIEW distances"));
  const views = athena.slice(athena.indexOf("CREATE OR REPLACE VIEW distances"));
  const standIns = `${tables.replaceAll("'osrm_path'", "'$path'").replaceAll("osrm_path", '"$path"')}
    CREATE VIEW osrm_landing_2 AS FROM osrm_landing;`;
  await expectEachKeyOnce(await duckdb(standIns + views));
});

test("schema says when it has to assume types, and which engines it knows", async () => {
  const job = await newJob();
  expect((await job.cli("schema", "spark")).json.warnings).toMatchObject([{ code: "types_unknown" }]);
  expect(await job.cli("schema", "hive")).toMatchObject({ code: 2, stderr: expect.stringContaining("athena, spark") });
});

test.each([
  [{ "input.carry": ["Distance"] }, 'two columns "distance", since query engines take "Distance" for the same name'],
  [{ "input.carry": ["YEAR"] }, 'two columns "year"'],
  [{ "input.carry": ["city", "City"] }, 'two columns "city"'],
  [{ "input.carry": ["Map_Version"], "output.quality_columns": true }, 'two columns "map_version"'],
])("names clash whatever their case, as query engines see them: %j", async (settings, message) => {
  const job = await newJob();
  expect(await job.cli("run", ...set(settings))).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});
