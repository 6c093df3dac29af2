// The recipes of docs/trips.md, run as they are printed, on real OSRM.
import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { duckdb } from "../support/duckdb.ts";
import { EXECUTABLE } from "../support/executable.ts";
import { blocksOf } from "../support/manual.ts";
import { ROOT } from "../support/needs.ts";
import { osrmBin } from "../support/osrm-map.ts";
import { scratch } from "../support/scratch.ts";
import { STREET, shortcuts } from "./shortcuts.ts";

const [makeLegs, routeLegs, sumLegs, routeBack, addReturn, routeShortest] = blocksOf("trips.md", "sql|sh");
const claims = blocksOf("querying.md", "sql").find((block) => block.includes("VIEW claims"));

const { extract } = shortcuts([
  { ...STREET, oneway: "yes" },
  { ...STREET, maxspeed: "5" },
  { ...STREET, access: "private" },
]);
const maps = scratch();

/** Doors lie on the detours, 111 m from the ends of the shortcuts: door 1 at the first one's west, door 2 at its east. */
const door = (n: number) => `${n / 100}::double, 0.001001::double`;
const NOWHERE = "NULL, NULL";
const [SHORTCUT, DETOUR] = [1.3, 3.1];
const kilometres = (metres: number | null) => metres && Math.round(metres / 100) / 10;

/** A folder with these orders, each as its trip, claim, hour of delivery, store and customer. */
async function analyst(orders: [string | null, number, number | null, string, string][]) {
  const folder = scratch();
  symlinkSync(join(ROOT, "config"), join(folder, "config"));
  const query = await duckdb("SELECT 1");
  const sql = (text: string) => query(text.replace(/'(\w+\.parquet)'/g, `'${folder}/$1'`));
  const rows = orders.map(
    ([trip, claim, hour, store, customer], n) =>
      `(${n}, ${trip && `'${trip}'`}, 'C', ${claim}, make_timestamp(2025, 12, 1, ${hour}, 0, 0), ${store}, ${customer})`,
  );
  await sql(`COPY (FROM (VALUES ${rows}) t(order_number, trip_id, courier_id, claimed_meters, delivered_at,
    poc_longitude, poc_latitude, order_longitude, order_latitude)) TO 'orders.parquet'`);
  const env = {
    ...process.env,
    PATH: [dirname(EXECUTABLE), osrmBin(), process.env.PATH].join(":"),
    OSRM_DISTANCE_OSRM_URL: "local",
    OSRM_DISTANCE_OSRM_MAP: extract,
    OSRM_DISTANCE_RUN_WORK_DIR: maps,
  };
  const shell = (text: string) => Bun.$`sh -c ${text.replace("city.osm.pbf", extract)}`.cwd(folder).env(env).quiet();
  return {
    sql,
    shell,
    kilometresIn: async (file: string) => (await sql(`FROM '${file}'`)).map(({ distance }) => kilometres(distance)),
    async verdicts() {
      await shell(routeLegs);
      const trips = await sql(`${sumLegs} ${claims} FROM claims ORDER BY order_number`);
      return trips.map(({ order_number, distance, verdict }) => [order_number, kilometres(distance), verdict]);
    },
  };
}

test("a trip is judged by the sum of its legs, in the order of delivery, and never by a part of them", async () => {
  const { sql, verdicts } = await analyst([
    ["honest", 4400, 11, door(1), door(1)],
    ["honest", 4400, 10, door(1), door(2)],
    ["inflated", 4400, 10, door(1), door(2)],
    ["lost pin", 9000, 10, door(1), NOWHERE],
    ["lost pin", 9000, 11, door(1), door(2)],
    ["undated", 9000, null, door(1), door(2)],
    ["undated", 9000, 11, door(1), door(1)],
    [null, 9000, 10, door(1), door(2)],
  ]);
  await sql(makeLegs);
  expect(await verdicts()).toEqual([
    ["honest", 4.4, "plausible"],
    ["inflated", SHORTCUT, "suspect"],
    ["lost pin", null, "no_range"],
    ["undated", null, "no_range"],
  ]);
});

test("the way back goes round a one-way street, for an order and from a trip's last drop", async () => {
  const { sql, shell, kilometresIn, verdicts } = await analyst([
    ["round", 4400, 11, door(1), door(2)],
    ["round", 4400, 10, door(1), door(1)],
  ]);
  await shell(routeBack);
  expect(await kilometresIn("back.parquet")).toEqual([DETOUR, 0]);
  await sql(makeLegs + addReturn);
  expect(await verdicts()).toEqual([["round", 4.4, "plausible"]]);
});

test("the shortest route takes a slow street, but neither a private one nor a one-way street backwards", async () => {
  const { shell, kilometresIn } = await analyst([
    ["slow", 0, 10, door(3), door(4)],
    ["private", 0, 10, door(5), door(6)],
    ["one-way", 0, 10, door(2), door(1)],
  ]);
  await shell(`${routeShortest}\nosrm-distance route orders.parquet -o quickest.parquet`);
  expect(await kilometresIn("shortest.parquet")).toEqual([SHORTCUT, DETOUR, DETOUR]);
  expect(await kilometresIn("quickest.parquet")).toEqual([DETOUR, DETOUR, DETOUR]);
});
