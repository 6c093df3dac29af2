// Correcting, retracting and forgetting, in a month that began in format 1.
import { describe, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { FolderStore } from "../../src/store/folder-store.ts";
import { fakeAnswer, NO_ROUTE } from "../support/fake-osrm.ts";
import { hasMinio } from "../support/minio.ts";
import { keysOf, newJob, fixtureOrder as order, set } from "../support/orders.ts";
import { fromParquet, toParquet } from "../support/parquet.ts";
import { scratch } from "../support/scratch.ts";

const REPLACE = set({ "input.on_change": "replace" });

/**
 * In format 1: export-1 has K0 to K299 and the reject K900; wrong.parquet has TEST0 to TEST49, the reject
 * TEST-bad, and the real order K300. Each has a published file of its own.
 */
async function begunInFormat1(kind: "s3" | "folder" = "folder") {
  const job = await newJob(kind);
  for (const side of ["input", "output"]) {
    const fixture = new FolderStore(join(import.meta.dir, "../fixtures/format-1", side));
    for (const { key } of await fixture.list("")) await job[side].put(key, (await fixture.get(key)).bytes);
  }
  // A later export must have a later second.
  await Bun.sleep(1000);
  return job;
}

const orders = (from, to, changes = {}) => Array.from({ length: to - from }, (_, i) => order(from + i, changes));
const moved = (n: number) => order(n, { order_longitude: -51.15 - n / 1e5 });
const distanceOf = (row) =>
  fakeAnswer([row.poc_longitude, row.poc_latitude], [row.order_longitude, row.order_latitude]).distance;
const distances = (rows) => Object.fromEntries(rows.map((row) => [row.order_number, row.distance ?? distanceOf(row)]));

/** The objects under the output in which these bytes stand, or a cell that holds them. */
async function holdersOf(job, text: string) {
  const holds = async (key: string) => {
    const { bytes } = await job.output.get(key);
    const cells = key.endsWith(".parquet") ? fromParquet(bytes).flatMap(Object.values).join() : "";
    return cells.includes(text) || Buffer.from(bytes).includes(text);
  };
  const keys = await job.list("");
  const found = await Promise.all(keys.map(holds));
  return keys.filter((_, at) => found[at]);
}

// lakes/model.test.ts replaces and retracts on S3.
describe("in a month of format 1", () => {
  test("corrected addresses are counted, and under replace get their new distance", async () => {
    const job = await begunInFormat1();
    const [, untouched] = (await job.output.list("osrm_landing/")).sort((a, b) => b.size - a.size);
    const second = [...[0, 1, 2].map(moved), ...orders(3, 310)];
    await job.add("2025-12/x-export-2.parquet", second);
    // Format 1 recorded no pairs: nothing is known to differ until each key has been routed once more.
    expect((await job.run()).json).toMatchObject({ changed: 0, rows: { routed: 9 }, warnings: [] });
    const { json } = await job.run(...REPLACE);
    expect(json).toMatchObject({ status: "success", changed: 3, rows: { read: 3, routed: 3 } });
    expect(json.months[0]).toMatchObject({ replaced: { length: 1 }, delivered_again: 297 });
    expect(await job.output.stat(untouched.key)).toEqual(untouched);
    expect(distances(await job.published())).toMatchObject(distances(second));

    const third = [
      ...second.slice(0, 305),
      moved(305),
      order(306, { order_latitude: NO_ROUTE[1] }),
      ...orders(307, 320),
    ];
    await Bun.sleep(1000);
    await job.add("2025-12/y-export-3.parquet", third);
    job.osrm.pairs = 0;
    expect((await job.run(...REPLACE)).json).toMatchObject({
      changed: 2,
      rows: { read: 320, routed: 11, duplicates: 308, rejected: 1 },
    });
    expect(job.osrm.pairs).toBeLessThan(20);
    const published = await job.published();
    expect(published).toHaveLength(50 + 319);
    expect(distances(published)).toMatchObject(distances(third.filter((row) => row.order_number !== "K306")));
    expect(keysOf(await job.rejects())).toEqual(["K306", "K900", "TEST-bad"]);
    expect((await job.run(...REPLACE)).json.months).toEqual([]);
  });

  test("a wrong export is taken back, and its real orders are routed from the other files", async () => {
    const job = await begunInFormat1();
    await job.add("2025-12/x-export-2.parquet", orders(290, 305));
    await job.run();
    const before = await job.output.list("");
    const removed = { results_removed: 51, rejects_removed: 1, delivered_again: 0 };
    expect((await job.cli("retract", "2025-12/wrong.parquet", "--dry-run")).json).toMatchObject(removed);
    expect(await job.output.list("")).toEqual(before);

    expect((await job.cli("retract", "2025-12/wrong.parquet")).json).toMatchObject({ status: "success", ...removed });
    expect((await job.run()).json).toMatchObject({ status: "success", rows: { routed: 1 } });
    await job.run("--month", "2025-12", "--reprocess");
    expect(keysOf(await job.published())).toEqual(keysOf(orders(0, 305)));
    expect(keysOf(await job.rejects())).toEqual(["K900"]);
    const [record] = await job.list("control/removals/");
    expect(JSON.parse(await job.text(record))).toMatchObject({ command: "retract", finished: true, ...removed });

    await job.add("2025-12/wrong.parquet", orders(400, 402));
    expect((await job.run()).json.rows.routed).toBe(2);
  });

  test("forgotten keys leave every object and never return, though one was erased by hand first", async () => {
    const job = await begunInFormat1(hasMinio() ? "s3" : "folder");
    await job.add("2025-09/a.parquet", orders(270, 280));
    await job.run();
    const [byHand] = await job.list("osrm_landing/year=2025/month=09/");
    const rows = fromParquet((await job.output.get(byHand)).bytes);
    await job.output.put(byHand, toParquet(rows.filter((row) => row.order_number !== "K271")));
    await job.output.put("control/replaced/then/consolidated-2025-09.parquet", toParquet(rows));

    const list = join(scratch(), "keys.txt");
    writeFileSync(list, "\ufeffK900\r\n\r\n K272 \r\nnobody\r\n");
    const { json } = await job.cli("forget", "K271", "--keys", list);
    expect(json).toMatchObject({ status: "success", results_removed: 3, rejects_removed: 1, not_found: ["nobody"] });
    expect(json).toMatchObject({
      delivered_again: 298 + 8,
      out_of_reach: expect.arrayContaining(["the source files"]),
    });
    expect(JSON.parse(await job.text("control/ledger/2025-09.json")).keys).toBe(8);

    await job.add("2025-12/x-export-2.parquet", [...orders(270, 273), order(900), order(301)]);
    expect((await job.run()).json.rows).toEqual({ read: 5, routed: 1, duplicates: 4, rejected: 0 });
    expect((await job.run("--month", "2025-09")).json).toMatchObject({ status: "success", rows: { routed: 0 } });
    expect((await job.run("--month", "2025-12", "--reprocess")).code).toBe(0);
    for (const key of ["K271", "K272", "K900"]) expect(await holdersOf(job, key)).toEqual([]);
    expect(await holdersOf(job, "K273")).toHaveLength(3);
  });
});

test("under keep a change is counted once a key, whatever the blocks, and nothing is replaced", async () => {
  const job = await newJob();
  const first = [order(5, { order_latitude: null }), ...orders(0, 20), moved(6)];
  await job.add("2025-12/a.parquet", first, "2025-12-01T00:00:00Z");
  expect((await job.run(...set({ "run.block_rows": 4 }))).json.changed).toBe(0);
  await job.add("2025-12/b.parquet", [...first.slice(0, 10), moved(9), ...first.slice(11), moved(9), moved(19)]);
  expect((await job.run(...set({ "run.block_rows": 4 }))).json).toMatchObject({ changed: 1, rows: { routed: 0 } });
  expect(distances(await job.published())).toEqual(distances(orders(0, 20)));
});

test("small exports that would take most distances away take none, and cost no other correction", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", orders(0, 160), "2025-12-01T00:00:00Z");
  await job.run(...REPLACE);
  await job.add("2025-12/b.parquet", [...orders(0, 75, { order_latitude: null }), order(160)], "2025-12-02T00:00:00Z");
  await job.add("2025-12/c.parquet", orders(75, 150, { order_latitude: null }), "2025-12-03T00:00:00Z");
  await job.add("2025-12/d.parquet", [moved(150)]);
  const { code, json } = await job.run(...REPLACE);
  expect([code, json.errors]).toEqual([1, [expect.stringContaining("1 other file change 150 published keys")]]);
  expect(distances(await job.published())).toEqual(distances([...orders(0, 161), moved(150)]));
  await job.cli("retract", "2025-12/b.parquet");
  expect((await job.run(...REPLACE)).json).toMatchObject({ status: "success", changed: 75 });
});

test("a month that a retract has emptied takes other types, and a damaged part holds up no forget", async () => {
  const job = await newJob();
  await job.add("2025-12/test.parquet", [order(1, { order_number: 1n })]);
  await job.run();
  await job.cli("retract", "2025-12/test.parquet");
  await job.add("2025-12/a.parquet", orders(0, 3));
  expect([(await job.run()).code, (await job.list("osrm_landing/")).length]).toEqual([0, 1]);
  await job.output.put("osrm_landing/year=2025/month=12/part-1-000-00000.parquet", "K1");
  expect([(await job.cli("forget", "K1")).code, await holdersOf(job, "K1")]).toEqual([0, []]);
});

test("a retract in a closed month has the next night read it, and is refused without source_file", async () => {
  const job = await newJob();
  await job.add("2025-09/a.parquet", [moved(1)], "2025-09-01T00:00:00Z");
  await job.add("2025-09/b.parquet", orders(0, 3));
  await job.add("2025-08/a.parquet", orders(0, 3));
  await job.run("--month", "2025-08", ...set({ "output.audit_columns": false }));
  await job.run();
  expect((await job.cli("retract", `${job.input.url}/2025-09/a.parquet`)).json.delivered_again).toBe(2);
  expect((await job.run()).json).toMatchObject({ rows: { routed: 1 }, late_files: [] });
  expect(distances(await job.published("2025-09"))).toEqual(distances(orders(0, 3)));

  const refused = await job.cli("retract", "2025-08/a.parquet");
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining("forget --keys")]);
  const misspelt = await job.cli("retract", "2025-09/b.parquett");
  expect([misspelt.code, misspelt.stderr]).toEqual([2, expect.stringContaining("Did you mean 2025-09/b.parquet?")]);
});

test("format 1 is taken up where it stopped, and is format 3 from its next write", async () => {
  const job = await begunInFormat1();
  expect((await job.run()).json).toMatchObject({ status: "success", rows: { read: 0 } });
  const before = JSON.parse(await job.text("control/ledger/2025-12.json"));
  await job.add("2025-12/x.parquet", [order(301, { x: -51.1, y: -30.1 })]);
  expect((await job.run(...set({ "input.origin": ["x", "y"] }))).stderr).toContain("two kinds of distance");
  await job.add("2025-12/x.parquet", [order(900, { order_latitude: NO_ROUTE[1] }), ...orders(299, 302)]);
  expect((await job.run()).json).toMatchObject({ rows: { routed: 1, duplicates: 2, rejected: 1 }, new_rejects: 0 });
  expect(before.version).toBe(1);
  expect(JSON.parse(await job.text("control/ledger/2025-12.json"))).toMatchObject({
    version: 3,
    keys: 352,
    files: before.files,
  });
});

test("a text file that format 2 left half read loses no row to a header that it had counted", async () => {
  const job = await newJob();
  const header = Object.keys(order(0));
  const lines = [header, Object.values(order(0)), header, ...orders(1, 3).map(Object.values)];
  await job.add("2025-12/a.csv", `${lines.slice(0, 2).join("\n")}\n`);
  await job.run();
  await job.add("2025-12/a.csv", `${lines.join("\n")}\n`);
  const { etag } = await job.input.stat("2025-12/a.csv");
  const ledger = JSON.parse(await job.text("control/ledger/2025-12.json"));
  const files = { "2025-12/a.csv": { etag, state: "landing", next_row: 2, rejected: 1 } };
  await job.output.put("control/ledger/2025-12.json", JSON.stringify({ ...ledger, version: 2, files }));
  expect((await job.run()).code).toBe(0);
  expect(keysOf(await job.published())).toEqual(keysOf(orders(0, 3)));
});
