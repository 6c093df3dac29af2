// `output.delta_log`, as the real deltalake reads it. test/promises has the kills and the races.
import { afterAll, describe, expect, test } from "bun:test";
import { typeNamed } from "../../src/tables/columns/fit.ts";
import { hasDeltalake, startDeltalake } from "../support/deltalake.ts";
import { duckdb } from "../support/duckdb.ts";
import { blocksOf } from "../support/manual.ts";
import { hasMinio } from "../support/minio.ts";
import { keysOf, newJob, order, orders, partition, set } from "../support/orders.ts";
import { toParquet } from "../support/parquet.ts";

const ON = set({ "output.delta_log": true });
const REPLACE = set({ "input.on_change": "replace" });
const LOG = "osrm_landing/_delta_log/";

const byKey = (rows) => rows.map((row) => `${row.order_number} ${row.distance}`).sort();

const previous = (job, month: string, name: string, keys) =>
  job.output.put(
    `osrm_landing/${partition(month)}/${name}.parquet`,
    toParquet(keys.map((order_number) => ({ order_number, distance: 1, duration: 0 }))),
  );

describe.if(hasDeltalake())("the results as a Delta table", () => {
  const deltalake = hasDeltalake() && startDeltalake();
  afterAll(() => deltalake[Symbol.dispose]());
  const tableOf = (job) => deltalake.rows(`${job.output.url}/osrm_landing`, job);

  test("follow every correction", async () => {
    const job = await newJob(hasMinio() ? "s3" : "folder");
    const step = async (command: string, ...flags: string[]) => {
      expect(await job.cli(command, ...flags)).toMatchObject({ code: 0 });
      const rows = await tableOf(job);
      expect(byKey(rows)).toEqual(byKey([...(await job.published("2025-09")), ...(await job.published())]));
      return rows;
    };
    await job.add("2025-09/a.parquet", orders(0, 3));
    await job.add("2025-12/a.parquet", orders(0, 20));
    expect(await step("run", ...ON)).toContainEqual({ ...(await job.published("2025-09"))[0], year: 2025, month: 9 });
    await job.add("2025-12/b.parquet", [order(1, { order_latitude: -30.1 }), ...orders(20, 25)]);
    await step("run", ...ON, ...REPLACE);
    // These two lack the setting.
    await step("forget", "K2");
    expect(await step("retract", "2025-12/b.parquet")).toHaveLength(20);
    await step("run", "--month", "2025-12", "--reprocess", ...ON);
    for (const key of await job.list(LOG)) expect(await job.text(key)).not.toMatch(/"K\d|-30\.|-51\.|stats/);
  });

  test("open from a checkpoint, take added columns, and refuse other writers", async () => {
    const job = await newJob();
    await job.add("2025-12/a.parquet", orders(0, 3));
    await job.run(...ON);
    const columns = {
      local: "Timestamp<NANOSECOND>",
      hash: "Uint64",
      tags: "List<Utf8>",
      opens: "Time32<MILLISECOND>",
    };
    const types = Object.fromEntries(Object.entries(columns).map(([name, type]) => [name, typeNamed(type)]));
    const flags = [...ON, ...set({ "input.carry": Object.keys(columns) })];
    const values = { local: 1000, hash: 2n ** 64n - 1n, tags: ["a"], opens: 5 };
    // Each month takes a version.
    const months = Array.from({ length: 10 }, (_, at) => `2024-${`${at + 1}`.padStart(2, "0")}`);
    for (const month of months) await job.add(`${month}/a.parquet`, toParquet([order(9, values)], { types }));
    const { code, json } = await job.run(...flags);
    expect(code).toBe(0);
    expect(json.warnings).toContainEqual({ code: "column_left_out", message: expect.stringContaining('"opens"') });

    await job.output.delete((await job.list(LOG)).filter((key) => /0\d\.json$/.test(key)));
    expect((await job.cli("forget", "K0")).json.warnings).toEqual([]);
    const rows = await tableOf(job);
    expect(rows).toHaveLength(12);
    expect(rows.find((row) => row.order_number === "K1")).toMatchObject({ local: null, hash: null });
    expect(rows.find((row) => row.month === 3)).toMatchObject({
      local: "1970-01-01 00:00:01",
      hash: "18446744073709551615",
      tags: ["a"],
    });
    const url = `${job.output.url}/osrm_landing`;
    await expect(deltalake.run("DeltaTable(url).delete()", { url })).rejects.toThrow("writtenByOsrmDistance");

    // Nothing else of ours takes the checkpoint for results.
    expect(await job.cli("verify", ...flags)).toMatchObject({ code: 0 });
    const query = await duckdb((await job.cli("schema", "duckdb")).json.sql);
    expect(await query("SELECT order_number FROM distances")).toHaveLength(12);
  });

  test("take in the previous pipeline's files on a night with nothing to do, or name the remedy", async () => {
    const job = await newJob();
    await previous(job, "2025-08", "part-aaaaaaaa-000-00000", ["A", "B"]);
    await previous(job, "2025-09", "part-aaaaaaaa-000-00000", ["A", "B"]);
    await previous(job, "2025-09", "part-bbbbbbbb-001-00000", ["B", "C"]);
    await previous(job, "2025-12", "consolidated-2025-12 #1", ["D"]);
    await job.output.put("control/bookmark.json", JSON.stringify({ completed_partitions: ["2025-08", "2025-09"] }));
    await job.add("2025-08/a.parquet", [order(0, { order_number: "A" })]);
    expect(await job.run(...ON)).toMatchObject({
      code: 1,
      json: { errors: [expect.stringMatching(/^output.delta_log is refused: .* dedupe --month 2025-09$/)] },
    });
    expect(await job.list(LOG)).toEqual([]);

    await job.cli("dedupe", "--month", "2025-09");
    expect(await job.run(...ON)).toMatchObject({ code: 0, json: { late_files: [] } });
    expect(keysOf(await tableOf(job)).join("")).toBe("AABBCD");
    await job.cli("forget", "A");
    expect(keysOf(await tableOf(job)).join("")).toBe("BBCD");
    const versions = await job.list(LOG);
    await job.run(...ON);
    expect(await job.list(LOG)).toEqual(versions);
  });

  test("leave out a file that repeats keys or has other types, and fail each run until it is mended", async () => {
    const job = await newJob();
    const flags = [...ON, ...set({ "input.carry": ["store"] })];
    await job.add("2025-11/a.parquet", orders(0, 2, { store: 1n }));
    await job.run(...flags);
    await previous(job, "2025-11", "dedupe_aaaaaaaa_000", ["K1"]);
    await job.add("2025-12/a.parquet", orders(2, 4, { store: "one" }));
    expect((await job.run(...flags)).json.errors).toEqual([
      expect.stringMatching(/repeats keys.* run --month 2025-11 --reprocess$/),
      expect.stringMatching(/Utf8 in the column "store".* run --month 2025-12 --reprocess$/),
    ]);
    expect(await job.cli("forget", "K0")).toMatchObject({ code: 0 });
    expect(await tableOf(job)).toHaveLength(1);

    await job.add("2025-12/a.parquet", orders(2, 4, { store: 1n }));
    expect(await job.run("--month", "2025-12", "--reprocess", ...flags)).toMatchObject({ code: 1 });
    expect(await job.run("--month", "2025-11", "--reprocess", ...flags)).toMatchObject({ code: 0 });
    expect(keysOf(await tableOf(job))).toEqual(["K1", "K2", "K3"]);
  });

  test("a damaged log holds up no results, and is written anew once it is deleted", async () => {
    const job = await newJob();
    await job.add("2025-12/a.parquet", orders(0, 2));
    await job.run(...ON);
    await job.output.put((await job.list(LOG)).at(-1), "{");
    await job.add("2025-12/b.parquet", orders(2, 4));
    expect((await job.run(...ON)).json.errors).toEqual([expect.stringContaining("Delete that folder")]);
    await job.output.delete(await job.list(LOG));
    await job.run(...ON);
    expect(await tableOf(job)).toHaveLength(4);
  });
});

test("the manual's loader ends with the published rows after corrections, a forget and a retract", async () => {
  const job = await newJob();
  const [recipe] = blocksOf("loading.md", "sql");
  const query = await duckdb("SELECT 1");
  const load = async (command: string, ...flags: string[]) => {
    expect(await job.cli(command, ...flags)).toMatchObject({ code: 0 });
    await query(recipe.replaceAll("s3://results/osrm_distance", job.output.url));
    expect(byKey(await query("FROM loaded"))).toEqual(byKey(await job.published()));
  };
  await job.add("2025-12/a.parquet", orders(0, 20));
  await load("run", ...REPLACE);
  await job.add("2025-12/b.parquet", [order(1, { order_latitude: -30.1 }), ...orders(20, 25)]);
  await load("run", ...REPLACE);
  await load("forget", "K2");
  await load("retract", "2025-12/b.parquet");
  await load("run", ...REPLACE);
  expect(await query("FROM loaded")).toHaveLength(19);
});
