import { describe, expect, test } from "bun:test";
import { FAR_FROM_ROAD, fakeAnswer, NO_ROUTE } from "../support/fake-osrm.ts";
import { hasMinio } from "../support/minio.ts";
import { fixtureOrder, keysOf, newJob, order, orders, set } from "../support/orders.ts";
import { realOsrm } from "../support/osrm.ts";

const to = ([order_longitude, order_latitude]) => ({ order_longitude, order_latitude });

describe.skipIf(!hasMinio())("on MinIO, with real OSRM where it is present", () => {
  test("three nights leave each key once per month, and a fourth routes nothing", async () => {
    const job = await newJob("s3");
    const flags = [...set({ "run.block_rows": 700, "output.file_rows": 500 }), ...["--osrm", await realOsrm()]];
    const night = async (now: string) => {
      const { code, json } = await job.run(...flags, "--now", now);
      expect(code).toBe(0);
      expect(json.rows.read).toBe(json.rows.routed + json.rows.duplicates + json.rows.rejected);
      return json;
    };

    await job.add("2025-08/a.parquet", orders(0, 900));
    await job.add("2025-09/a.parquet", [...orders(0, 1500), ...orders(0, 30), order(9999, { poc_latitude: null })]);
    await job.add("2025-11/day-28.parquet", orders(0, 800));
    await job.add("2025-11/_SUCCESS", "");
    const first = await night("2025-11-29T07:00:00Z");
    expect(first.rows).toEqual({ read: 3231, routed: 3200, duplicates: 30, rejected: 1 });
    expect(first.months.map(({ month, mode }) => `${month} ${mode}`)).toEqual([
      "2025-11 incremental",
      "2025-09 historical",
      "2025-08 historical",
    ]);

    await job.add("2025-11/day-29.parquet", orders(0, 1000));
    expect((await night("2025-11-30T07:00:00Z")).rows).toEqual({
      read: 1000,
      routed: 200,
      duplicates: 800,
      rejected: 0,
    });

    await job.add("2025-11/day-30.parquet", orders(900, 1100));
    await job.add("2025-12/day-01.parquet", orders(1000, 1300));
    expect((await night("2025-12-01T07:00:00Z")).rows).toEqual({
      read: 500,
      routed: 400,
      duplicates: 100,
      rejected: 0,
    });
    expect(await night("2025-12-02T07:00:00Z")).toMatchObject({
      rows: { read: 0 },
      months: [],
      traffic: { requests: 0 },
    });

    const expected = { "2025-08": [0, 900], "2025-09": [0, 1500], "2025-11": [0, 1100], "2025-12": [1000, 1300] };
    for (const [month, [from, end]] of Object.entries(expected)) {
      expect(keysOf(await job.published(month))).toEqual(keysOf(orders(from, end)));
    }
    for (const key of await job.list("osrm_landing/"))
      expect(key).toMatch(/month=\d\d\/dedupe_[0-9a-f]{8}_\d{3}\.parquet$/);
    expect(await job.list("control/staging/")).toEqual([]);
    expect(await job.list("osrm_success/")).toHaveLength(4);
    const bookmark = await job.bookmark();
    expect(bookmark.completed_partitions).toEqual(["2025-08", "2025-09"]);
    const { modified } = await job.input.stat("2025-11/day-30.parquet");
    expect(bookmark.delta_timestamps["2025-11"]).toBe(new Date(modified).toISOString().replace(".000Z", "+00:00"));
  });
});

test("results have the key, the answer and the audit columns, in files of at most file_rows", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", orders(0, 250));
  await job.add("2025-12/b.parquet", orders(250, 260));
  await job.add("2025-12/c.parquet", orders(260, 270));
  const { json, stderr } = await job.run(...set({ "output.file_rows": 100 }));
  expect([...stderr.matchAll(/Published \S+ with (\d+) rows/g)].map((match) => match[1])).toEqual([
    "83",
    "83",
    "84",
    "20",
  ]);
  expect(json.months[0].published).toHaveLength(4);

  const source = order(255);
  const { distance, duration } = fakeAnswer(
    [source.poc_longitude, source.poc_latitude],
    [source.order_longitude, source.order_latitude],
  );
  expect(Object.entries((await job.published()).find((row) => row.order_number === "K255"))).toEqual([
    ["order_number", "K255"],
    ["distance", distance],
    ["duration", duration],
    ["ingestion_date", expect.stringMatching(/^\d{4}-\d\d-\d\d$/)],
    ["processing_timestamp", expect.stringMatching(/^[\d-]+T[\d:.]+\+00:00$/)],
    ["source_file", "2025-12/b.parquet"],
  ]);
  const log = await job.text((await job.list("osrm_success/"))[0]);
  expect(log).toContain("Partição 2025-12 concluída");
  expect(log).toContain("Total processado: 270\n");
});

test("carried and quality columns follow, and the audit columns can go", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", [
    fixtureOrder(1, { city: "Canoas" }),
    order(1, { city: "x" }),
    order(2, { city: null }),
  ]);
  job.osrm.version = "2025-11-30";
  await job.run(...set({ "input.carry": ["city"], "output.audit_columns": false, "output.quality_columns": true }));
  const [first, second] = await job.published();
  expect(Object.keys(first).join()).toBe(
    "order_number,distance,duration,city,origin_snap_meters,destination_snap_meters,straight_line_meters,map_version",
  );
  expect([first.city, second.city, first.map_version]).toEqual(["Canoas", null, "2025-11-30"]);
  expect(first.origin_snap_meters).toBeGreaterThan(0);
  expect(first.straight_line_meters).toBeCloseTo(Math.hypot(2036.3, 585.4), 0);
});

test("the first of a key's rows that routes wins, and every other row is accounted for", async () => {
  const job = await newJob();
  await job.add(
    "2025-12/z-older.parquet",
    [
      order(1, to(NO_ROUTE)),
      order(1, to(FAR_FROM_ROAD)),
      order(1),
      order(1, { poc_latitude: null }),
      order(2, { order_number: null, poc_latitude: null }),
      order(3, { order_latitude: Number.NaN }),
      order(4, to([0, 0])),
      order(5, { poc_latitude: -91 }),
    ],
    "2025-12-01",
  );
  await job.add("2025-12/a-newer.parquet", [order(1, { poc_latitude: -30 }), order(3)], "2025-12-02");
  const { code, json } = await job.run();
  expect([code, json.rows]).toEqual([0, { read: 10, routed: 2, duplicates: 2, rejected: 6 }]);
  expect((await job.published()).map((row) => `${row.order_number} ${row.source_file}`)).toEqual([
    "K1 2025-12/z-older.parquet",
    "K3 2025-12/a-newer.parquet",
  ]);
  const rejects = async () =>
    (await job.rejects()).map((row) => `${row.source_row} ${row.order_number} ${row.reason}: ${row.detail}`);
  const expected = [
    "0 K1 no_route: no road joins the origin to the destination",
    "1 K1 far_from_road: the destination is 50,000 m from the nearest road",
    "4 null missing_key: the key is null or empty",
    "5 K3 missing_coordinate: no value in order_latitude",
    "6 K4 invalid_coordinate: the destination is 0,0",
    "7 K5 invalid_coordinate: poc_latitude is out of range",
  ];
  expect(await rejects()).toEqual(expected);

  expect((await job.run("--month", "2025-12")).json.rows.routed).toBe(0);
  expect(await rejects()).toEqual(expected);
});

test("a month keeps the key type that it began with", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", [order(1, { order_number: 2n ** 53n + 1n })], "2025-12-01");
  await job.add(
    "2025-12/b.parquet",
    [order(1, { order_number: "9007199254740993" }), order(2, { order_number: "2" })],
    "2025-12-02",
  );
  await job.add("2025-12/c.parquet", [order(3, { order_number: "02" })], "2025-12-03");
  const { json } = await job.run();
  expect(json).toMatchObject({ status: "pipeline_failed", failed_files: ["2025-12/c.parquet"] });
  expect(json.errors[0]).toContain('"02"');
  expect((await job.published()).map((row) => row.order_number)).toEqual([2n ** 53n + 1n, 2n]);
});

test("plan shows the work and writes nothing; a file in a closed month is late until --month lands it", async () => {
  const job = await newJob();
  await job.add("2025-09/a.parquet", orders(0, 5));
  await job.add("2025-09/broken.parquet", "x");
  const exclude = set({ "input.exclude": ["**/broken*"] });
  expect((await job.cli("plan", ...exclude)).json).toMatchObject({
    months: [{ month: "2025-09", mode: "historical", files: ["2025-09/a.parquet"] }],
    late_files: [],
  });
  expect([await job.list(""), job.osrm.requests]).toEqual([[], 0]);

  await job.run(...exclude);
  await job.add("2025-09/b.parquet", orders(3, 8));
  expect((await job.run(...exclude)).json).toMatchObject({
    status: "success",
    months: [],
    late_files: ["2025-09/b.parquet"],
  });
  expect((await job.run(...exclude, "--month", "2025-09")).json.rows).toMatchObject({ routed: 3, duplicates: 7 });
  expect((await job.cli("plan", ...exclude)).json).toMatchObject({ months: [], late_files: [] });
});

test("a carried column that changes its type within a month is warned of", async () => {
  const job = await newJob();
  const carry = set({ "input.carry": ["weight"] });
  await job.add("2025-12/a.parquet", [order(1, { weight: 1n })]);
  expect((await job.run(...carry)).stderr).not.toContain("WARN");
  await job.add("2025-12/b.parquet", [order(2, { weight: 1.5 })]);
  expect((await job.run(...carry)).stderr).toContain(
    'Float64 in the carried column "weight", where 2025-12 began with Int64',
  );
});

test("a month that closes without work is logged for the monitors", async () => {
  const job = await newJob();
  await job.add("2025-11/a.parquet", [order(1)]);
  await job.run();
  const { json, stderr } = await job.run("--now", "2026-01-01");
  expect(json).toMatchObject({ months: [], closed_months: ["2025-11"] });
  expect(stderr).toContain("Partição 2025-11 concluída");
});

test("--reprocess refuses to reject most of a month, however small its files", async () => {
  const job = await newJob();
  await job.add("2025-09/a.parquet", orders(0, 60));
  await job.run();
  const { code, stderr } = await job.run("--month", "2025-09", "--reprocess", ...set({ "osrm.max_snap_meters": 0.5 }));
  expect([code, stderr]).toEqual([1, expect.stringContaining("would reject 60 of its 60 rows")]);
  expect([(await job.published("2025-09")).length, await job.rejects("2025-09")]).toEqual([60, []]);
});

test("--reprocess drops the rejects of a file's earlier versions", async () => {
  const job = await newJob();
  for (const rows of [10, 11]) {
    await job.add("2025-12/a.parquet", [order(99, { poc_latitude: null }), ...orders(0, rows)]);
    await job.run();
  }
  expect(await job.rejects()).toHaveLength(2);
  await job.run("--month", "2025-12", "--reprocess");
  expect(await job.rejects()).toHaveLength(1);
});

test("--reprocess replaces a month, names what it replaced, and keeps the keys that no source holds", async () => {
  const job = await newJob();
  await job.add("2025-09/a.parquet", orders(0, 10));
  await job.add("2025-09/b.parquet", [...orders(10, 20), order(99, { poc_latitude: null })]);
  const before = await job.run();
  await job.input.delete(["2025-09/a.parquet"]);
  const { json } = await job.run("--month", "2025-09", "--reprocess", ...set({ "output.audit_columns": false }));
  expect(json.months[0].replaced).toEqual(before.json.months[0].published);
  const rows = await job.published("2025-09");
  expect(keysOf(rows)).toEqual(keysOf(orders(0, 20)));
  expect(keysOf(rows.filter((row) => row.source_file))).toEqual(keysOf(orders(0, 10)));
  expect(await job.rejects("2025-09")).toHaveLength(1);
  expect(await job.list("control/staging/")).toEqual([]);
});
