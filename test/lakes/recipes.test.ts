// The recipes of docs/querying.md, run as they are printed.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { duckdb } from "../support/duckdb.ts";
import { fakeAnswer, NO_ROUTE } from "../support/fake-osrm.ts";
import { blocksOf } from "../support/manual.ts";
import { ROOT } from "../support/needs.ts";
import { newJob, order, set } from "../support/orders.ts";

const manual = await Bun.file(join(ROOT, "docs/querying.md")).text();
const [view, ...recipes] = blocksOf("querying.md", "sql");
const CARRY = set({ "input.carry": manual.match(/`input.carry: \[(.*)\]`/)[1].split(", ") });
const RANGE = set({ "output.range_columns": true });

function honest(n: number, changes = {}) {
  const row = order(n, { poc_longitude: -51.210013, store_id: `S${n % 2}`, courier_id: `C${n % 3}`, ...changes }, 2);
  const { distance } = fakeAnswer([row.poc_longitude, row.poc_latitude], [row.order_longitude, row.order_latitude]);
  return { claimed_meters: distance, ...row };
}

const asCsv = (rows) =>
  [Object.keys(rows[0]), ...rows.map((row) => Object.keys(rows[0]).map((name) => row[name]))].join("\n");

test.each([
  ["parquet", (rows) => rows],
  ["csv", asCsv],
])("each recipe finds what was planted in %s files", async (format, encode) => {
  const job = await newJob();
  const crowded = { order_longitude: -51.200113, order_latitude: -30.050113 };
  const planted = {
    1: { claimed_meters: 50_000 },
    2: { order_latitude: -31.000013 },
    3: { poc_longitude: -51.200013 },
    4: { claimed_meters: 50_000, order_longitude: -51.2, order_latitude: -30.02 },
    5: { claimed_meters: format === "csv" ? "n/a" : null },
    6: { claimed_meters: 900, order_longitude: NO_ROUTE[0], order_latitude: NO_ROUTE[1] },
  };
  await job.add(`2025-12/before.${format}`, encode([honest(60, { claimed_meters: 50_000 })]));
  await job.add(`2025-11/before.${format}`, encode([honest(0)]));
  await job.run(...CARRY);
  const rows = Array.from({ length: 60 }, (_, n) => honest(n, n >= 40 ? crowded : planted[n]));
  await job.add(`2025-12/after.${format}`, encode(rows));
  expect((await job.run(...CARRY, ...RANGE)).code).toBe(0);

  const query = await duckdb((await job.cli("schema", "duckdb", ...CARRY, ...RANGE)).json.sql + view);
  const found = [];
  for (const recipe of recipes) found.push((await query(recipe)).map((row) => Object.values(row).slice(0, 2)));
  expect(found).toEqual([
    [["K1", "C1"]],
    [
      ["doubtful", expect.stringMatching(/^coarse_coordinates/)],
      ["doubtful", "shorter_than_straight_line"],
      ["no_claim", null],
      ["no_range", null],
    ],
    [["C1", 19n]],
    [["K6", "C0"]],
    [["K2", "S0"]],
    [[-51.2001, -30.0501]],
    [["S1", 30n]],
    [["K0", 202511]],
  ]);
});

test("a claim is suspect only beyond both margins of distance_high", async () => {
  const query = await duckdb(`CREATE TABLE distances AS
    SELECT *, '' AS order_number, '' AS courier_id, 500 AS distance, 'ambiguous_road' AS doubts, 2025 AS year, 12 AS month
    FROM (VALUES (1000, '1300'), (1000, '1301'), (5000, '5999'), (5000, '6001')) t(distance_high, claimed_meters); ${view}`);
  expect((await query("SELECT verdict FROM claims ORDER BY claimed")).flatMap(Object.values)).toEqual([
    "plausible",
    "suspect",
    "plausible",
    "suspect",
  ]);
});
