// The range and the doubts as a user gets them.
import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { cli } from "../support/executable.ts";
import { hasShared, SHARED } from "../support/needs.ts";
import { newJob, orders, set } from "../support/orders.ts";
import { realOsrm } from "../support/osrm.ts";
import { osrmBin } from "../support/osrm-map.ts";
import { fromParquet, toParquet } from "../support/parquet.ts";
import { scratch } from "../support/scratch.ts";

const RANGE = set({ "output.range_columns": true });
const ROUNDED = { order_longitude: -51.23, order_latitude: -30.045 };
/** The fake's roads run due north in nine tenths of the straight line. */
const TOO_SHORT = { order_longitude: -51.210_001, order_latitude: -29.5 };
const byKey = (rows) => Object.fromEntries(rows.map((row) => [row.order_number, row]));
const figures = (rows) =>
  byKey(rows.map(({ ingestion_date, processing_timestamp, source_file, ...figures }) => figures));

test("doubts are counted without the range, and warn above a tenth of at least 100 rows", async () => {
  const job = await newJob();
  const night = async (from: number, rows: number, odd: number, changes: object) => {
    await job.add(`2025-12/${from}.parquet`, [
      ...orders(from, from + odd, changes),
      ...orders(from + odd, from + rows, { order_longitude: -51.250_001 }),
    ]);
    const { doubts, warnings } = (await job.run()).json;
    return [doubts, ...warnings.map(({ code, message }) => `${code}: ${message}`)];
  };
  expect(await night(0, 100, 10, ROUNDED)).toEqual([{ coarse_coordinates: 10 }]);
  expect(await night(100, 99, 99, ROUNDED)).toEqual([{ coarse_coordinates: 99 }]);
  expect(await night(200, 100, 11, ROUNDED)).toEqual([
    { coarse_coordinates: 11 },
    expect.stringMatching(/^doubtful_distances: 11 of 100 .* look rounded[^.]*\.$/),
  ]);
  expect(await night(300, 100, 20, TOO_SHORT)).toEqual([
    { shorter_than_straight_line: 20 },
    expect.stringMatching(/^doubtful_distances: 20 of 100 new distances are doubtful. 20 are shorter .* end too soon/),
  ]);
  expect(Object.keys((await job.published())[0])).not.toContain("doubts");
});

test("shards and a correction give the figures of a plain night", async () => {
  const [plain, sharded] = [await newJob(), await newJob()];
  const rows = [...orders(1, 40), ...orders(40, 42, ROUNDED)];
  await plain.add("2025-12/a.parquet", rows);
  const { doubts } = (await plain.run(...RANGE)).json;
  expect(doubts.coarse_coordinates).toBe(2);

  await sharded.add("2025-12/a.parquet", orders(1, 42), "2025-12-01");
  for (const shard of ["0/2", "1/2"]) await sharded.run(...RANGE, "--job", "j", "--shard", shard);
  const other = await sharded.run(...RANGE, ...set({ "osrm.pin_meters": 10 }), "--job", "j", "--finish");
  expect([other.code, other.stderr]).toEqual([2, expect.stringContaining("osrm.pin_meters = 25")]);
  expect((await sharded.run(...RANGE, "--job", "j", "--finish")).json.traffic.requests).toBe(0);
  await sharded.add("2025-12/b.parquet", rows, "2025-12-02");
  expect((await sharded.run(...RANGE, ...set({ "input.on_change": "replace" }))).json.doubts).toEqual(doubts);
  expect(figures(await sharded.published())).toEqual(figures(await plain.published()));
  expect(byKey(await plain.published()).K1.doubts).toBeNull();
});

test("a job whose shards knew no range still finishes, but not with the range", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", orders(0, 20));
  await job.run("--job", "j", "--shard", "0/1");
  const plan = JSON.parse(await job.text("control/jobs/j/job.json"));
  delete plan.settings["output.range_columns"];
  await job.output.put("control/jobs/j/job.json", JSON.stringify({ ...plan, version: 2 }));
  const [answers] = await job.list("control/jobs/j/answers/");
  const stored = await fromParquet((await job.output.get(answers)).bytes);
  await job.output.put(answers, toParquet(stored.map(({ lows, highs, ...released }) => released)));

  const refused = await job.run(...RANGE, "--job", "j", "--finish");
  expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining("output.range_columns = false")]);
  expect((await job.run("--job", "j", "--finish")).json).toMatchObject({
    rows: { routed: 20 },
    traffic: { requests: 0 },
  });
});

test("the built-in router gives a range too", async () => {
  const stdin = Buffer.from("lon,lat\n-51.1999,-30.0588\n0,0\n");
  const ends = ["--origin-point", "-51.2279,-30.0275", "--destination", "lon,lat"];
  const { stdout } = await cli(["route", "-", "-o", "-", "--range", "--osrm", "builtin", ...ends], { stdin });
  const [header, routed, rejected] = stdout.split(/\r?\n/).map((line) => line.split(","));
  expect(header.slice(2)).toEqual(["distance", "duration", "status", "distance_low", "distance_high", "doubts"]);
  expect(Number(routed[2])).toBeWithin(Number(routed[5]) + 24, Number(routed[6]) - 24);
  expect(rejected.slice(2)).toEqual(["", "", "invalid_coordinate", "", "", ""]);
});

describe.if(hasShared())("on real OSRM", () => {
  const roads = (name: string) => join(SHARED, "inputs/roads", name);
  const takesIn = (row, meters: number, slack = 0) =>
    row.distance_low - slack <= meters && meters <= row.distance_high + slack;
  async function inTheCity(name: string) {
    const out = join(scratch(), "out.parquet");
    const { json } = await cli(["route", roads(name), "-o", out, "--range", "--json", "--osrm", await realOsrm()]);
    return { json, rows: await fromParquet(await Bun.file(out).bytes()) };
  }

  test("each trap of the town shows in its range, its doubts or explain", async () => {
    const job = await newJob();
    await job.add("2025-12/a.csv", await Bun.file(roads("town-orders.csv")).text());
    const town = [...job.flags, "--map", roads("town.osm"), "--engine", "osrm", ...set({ "osrm.programs": osrmBin() })];
    await cli(["run", ...town, ...RANGE, "--now", "2025-12-10T07:00:00Z"]);
    const rows = byKey(await job.published());
    for (const [key, distance, doubts, ...within] of [
      ["tunnel_house", 5010, "ambiguous_road", 200],
      ["tunnel_store", 7012, "ambiguous_road", 200],
      ["tunnel_neighbour", 200, "ambiguous_road", 200],
      ["carriageway_far", 5920, "ambiguous_road", 501],
      ["carriageway_near", 501, "ambiguous_road", 5920],
      ["gated", 1852, null],
      ["island", 5022, "moved_far"],
      ["both_off_edge", 7960, "moved_far"],
      ["same_road_end", 0, "moved_far,shorter_than_straight_line"],
    ]) {
      const row = rows[key];
      const held = [row.distance, ...within].every((meters) => takesIn(row, meters));
      expect([key, Math.round(row.distance), row.doubts, held]).toEqual([key, distance, doubts, true]);
    }
    expect(rows.gated.distance_high - rows.gated.distance_low).toBeLessThan(200);

    expect((await cli(["explain", "ferry", ...town])).stdout).toContain("takes a ferry for 1999.7 m");
    const { months, today } = (await cli(["explain", "tunnel_house", ...town, "--json"])).json;
    const { distance_low, distance_high, doubts } = rows.tunnel_house;
    const range = { distance_low, distance_high, doubts };
    expect(months[0].results).toMatchObject([{ ...range, map_version: today.map_version }]);
    const [answer] = today.answers;
    expect(answer).toMatchObject({ ...range, ferries: [] });
    expect(answer.low.distance).toBeCloseTo(distance_low + 25, 0);

    const { features } = JSON.parse((await cli(["explain", "tunnel_house", ...town, "--geojson"])).stdout);
    const drawn = features.filter(({ geometry }) => geometry.type === "LineString");
    expect(drawn.map(({ properties: { role, distance } }) => [role, distance])).toEqual([
      ["route", rows.tunnel_house.distance],
      ["route_low", expect.closeTo(distance_low + 25, 0)],
      ["route_high", expect.closeTo(distance_high - 25, 0)],
    ]);
  });

  test("a pin over a tunnel and one beside it each take in the other's distance", async () => {
    const job = await newJob();
    await job.add("2025-12/a.csv", await Bun.file(roads("tunnel.csv")).text());
    const osrm = ["--osrm", await realOsrm()];
    await job.run(...osrm, ...RANGE);
    const rows = await job.published();
    expect(rows.map(({ distance }) => Math.round(distance))).toEqual([1757, 1020]);
    expect(rows.map((row) => rows.every(({ distance }) => takesIn(row, distance)))).toEqual([true, true]);
    const [answer] = (await job.cli("explain", "twelve_metres_west", ...osrm)).json.today.answers;
    expect(answer.destination_road).toBe("Rua Sarmento Leite");
    expect([answer.origin_road, answer.high.destination_road]).toEqual([expect.any(String), expect.any(String)]);
  });

  test.each(["two-decimals.csv", "three-decimals.csv"])("the ranges of %s hold what was rounded away", async (name) => {
    const { json, rows } = await inTheCity(name);
    expect(json.doubts.coarse_coordinates).toBe(rows.length);
    expect(json.warnings).toEqual([{ code: "doubtful_distances", message: expect.stringContaining("rounded") }]);
    expect(rows.filter((row) => takesIn(row, Number(row.true_distance), 50)).length).toBeGreaterThan(0.9 * rows.length);
  });
});
