// Source files as they really come, through the whole nightly job and a real OSRM.
import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { parse } from "csv-parse/sync";
import { cli } from "../support/executable.ts";
import { hasShared, SHARED } from "../support/needs.ts";
import { realOsrm } from "../support/osrm.ts";
import { fromParquet } from "../support/parquet.ts";
import { newSite } from "../support/stores.ts";

const run = async (name: string, ...settings: string[]) => runOn(await newSite("folder"), name, settings);

async function runOn({ input, output, flags, env }, name: string, settings: string[] = []) {
  await input.put(`2025-12/${basename(name)}`, readFileSync(join(SHARED, "inputs", name)));
  const args = [...flags, "--osrm", await realOsrm(), "--now", "2025-12-15", "--json"];
  const result = await cli(["run", ...args, ...settings.flatMap((setting) => ["--set", setting])], { env });
  const rowsUnder = async (folder) => {
    const files = await Promise.all((await output.list(folder)).map(({ key }) => output.get(key)));
    return files.flatMap(({ bytes }) => fromParquet(bytes));
  };
  const plan = () => cli(["plan", ...args], { env });
  return { ...result, rows: await rowsUnder("osrm_landing/"), rejects: await rowsUnder("osrm_rejects/"), plan };
}

function expectTheSix(rows, meters = 0.05) {
  const reference = parse(readFileSync(join(SHARED, "osrm/reference.csv")), { columns: true, to: 6 });
  expect(rows).toHaveLength(6);
  for (const [row, { distance }] of rows.entries())
    expect(Math.abs(distance - reference[row].expected_distance)).toBeLessThan(meters);
}

describe.skipIf(!hasShared())("each sample file gives its stated result", () => {
  const six = (key) => Array.from({ length: 6 }, (_, row) => key(row));
  const usual = six((row) => `R0000${row}`);

  test.each([
    ["clean.snappy.parquet", usual],
    ["clean.csv", usual],
    ["decimal-38-18.zstd.parquet", usual],
    ["text-with-decimal-commas.gzip.parquet", usual],
    ["dictionary.parquet", usual],
    ["spark-nested-int96.parquet", usual],
    ["float32.parquet", usual],
    ["degrees-minutes-seconds.csv", usual],
    ["firehose-2026-03-02-09-15-00-7c1e", usual],
    ["int64-keys.parquet", six((row) => 2n ** 53n + BigInt(row))],
    ["decimal-keys.parquet", six((row) => `10000000000000000000${row}`)],
    ["lookalike-keys.parquet", ["7", "07", "007", "7.0", "a7", "A7"]],
  ])("%s", async (name, keys) => {
    const { rows } = await run(name);
    expectTheSix(rows, { "float32.parquet": 5, "degrees-minutes-seconds.csv": 1 }[name]);
    expect(rows.map((row) => row.order_number)).toEqual(keys);
  });

  test.each(["excel-pt-br.csv", "title-and-bom.csv"])("%s", async (name) => {
    const { rows } = await run(
      name,
      "input.carry=[bairro]",
      "output.audit_columns=false",
      "output.quality_columns=true",
    );
    expectTheSix(rows);
    expect(rows[3].bairro).toBe("Três Figueiras");
    expect(Object.keys(rows[3]).join()).toStartWith("order_number,distance,duration,bairro,origin_snap_meters,");
  });

  test("no-rows.parquet", async () => {
    const { code, rows, plan } = await run("no-rows.parquet");
    expect([code, rows]).toEqual([0, []]);
    expect((await plan()).json.months.flatMap((month) => month.files)).toEqual([]);
  });

  test("bad-rows.parquet", async () => {
    const { json, rows, rejects } = await run("bad-rows.parquet");
    expect(json.rows).toEqual({ read: 14, routed: 6, duplicates: 1, rejected: 7 });
    expectTheSix(rows);
    expect(rejects.map(({ order_number, reason }) => `${order_number} ${reason}`)).toEqual([
      "null missing_key",
      "B1 missing_coordinate",
      "B2 missing_coordinate",
      "B3 invalid_coordinate",
      "B4 invalid_coordinate",
      "B5 far_from_road",
      "B6 no_route",
    ]);
  });

  test.each([
    ["truncated.parquet", "is cut short or not Parquet"],
    ["excel-rounded-keys.csv", 'has the key "4,17002E+14": a spreadsheet rounded it'],
    ["no-header.csv", "seems to have no header"],
  ])("%s", async (name, cause) => {
    const { code, stderr, rows } = await run(name);
    expect([code, rows]).toEqual([1, []]);
    expect(stderr).toContain(`2025-12/${name} ${cause}`);
  });

  test.each([
    ["integer-keys.csv", "integer-keys-after-pandas.csv"],
    ["integer-keys-after-pandas.csv", "integer-keys.csv"],
  ])("%s, then %s", async (first, second) => {
    const site = await newSite("folder");
    await runOn(site, first);
    const { code, stderr, rows } = await runOn(site, second);
    expect(code).toBe(1);
    expect(stderr).toMatch(/"500\.0".* pandas /);
    expectTheSix(rows);
  });

  test("null-words.csv", async () => {
    const { json, rows } = await run("null-words.csv");
    expectTheSix(rows);
    expect(json.rejects).toMatchObject({ missing_key: 4 });
  });

  test("excel-thousands.csv", async () => {
    const { json } = await run("excel-thousands.csv");
    expect(json.rejects).toMatchObject({ invalid_coordinate: 6 });
    expect(json.warnings.map(({ message }) => message).join()).toMatch(/"-51.205.310".* thousands separator/);
  });

  test.each(["pasted-from-a-map.csv", "geoparquet.parquet"])("%s", async (name) => {
    expectTheSix((await run(name, "input.origin=store", "input.destination=customer")).rows);
  });

  test("workbook.xlsx", async () => {
    const { stdout } = await cli([
      "route",
      join(SHARED, "inputs/workbook.xlsx"),
      "-o",
      "-",
      "--osrm",
      await realOsrm(),
    ]);
    expectTheSix(parse(stdout, { columns: true }));
  });

  test("renamed-column.parquet", async () => {
    const { code, stderr } = await run("renamed-column.parquet");
    expect(code).toBe(1);
    expect(stderr).toContain('no column "poc_latitude" (it has "poc_lat"');
    expectTheSix((await run("renamed-column.parquet", "input.aliases={poc_latitude: [poc_lat]}")).rows);
  });
});

describe.skipIf(!hasShared())("each export gives its stated result", () => {
  const three = [5346.3, 4818.1, 4864.9];
  const distances = (rows) => rows.map(({ distance }) => Number(distance));

  async function route(name: string, ...flags: string[]) {
    const args = [join(SHARED, "inputs/exports", name), "-o", "-", "--osrm", await realOsrm(), ...flags];
    const result = await cli(["route", ...args]);
    return { ...result, rows: parse(result.stdout, { columns: true }) };
  }
  const both = (name: string) => Promise.all([run(`exports/${name}`), route(name)]);

  test.each([
    ...["0000_part_00", "orders.txt", "orders.csv.zst", "orders.zip", "000000000000.json.gz"].map((name) => [
      name,
      ["o0", "o1", "o2"],
    ]),
    ["long-keys.jsonl", ["9007199254740993", "9007199254740994", "9007199254740995"]],
    ["joined.csv", ["o0", "o1", "o2", "po0", "po1", "po2"]],
  ])("%s", async (name, keys) => {
    for (const { code, rows } of await both(name)) {
      expect([code, rows.map((row) => row.order_number)]).toEqual([0, keys]);
      expect(distances(rows)).toEqual(keys.map((_, row) => three[row % 3]));
    }
  });

  test.each([
    ["escaped_part_00.gz", /ESCAPE.* FORMAT CSV/],
    ["orders.orc", /is ORC.* Export it as Parquet/],
    ["orders.ods", /OpenDocument.* Save it as CSV/],
    ["debezium-envelope.parquet", /Debezium's envelope.* ExtractNewRecordState/],
  ])("%s", async (name, message) => {
    for (const { code, stderr, rows } of await both(name)) {
      expect([code, rows]).toEqual([1, []]);
      expect(stderr).toMatch(message);
    }
  });

  test.each(["chart-tab.xlsx", "far-cell.xlsx", "merged-store.xlsx"])("%s", async (name) => {
    expect(distances((await route(name)).rows)).toEqual(three);
  });

  test("empty-shared-string.xlsx", async () => {
    const flags = ["--origin-point", "-51.2279,-30.0275", "--destination", "customer"];
    const { rows } = await route("empty-shared-string.xlsx", ...flags);
    expect(rows).toMatchObject([{ distance: "5346.3" }, { customer: "", status: "missing_coordinate" }]);
  });

  test("times.xlsx", async () => {
    expect((await route("times.xlsx")).rows).toMatchObject([{ clock: "12:00:00", wait: "30:00:00" }]);
  });

  test("formulas-without-values.xlsx", async () => {
    const { stderr } = await route("formulas-without-values.xlsx");
    expect(stderr).toContain("6 formulas saved without a value, the first in B2");
    expect(stderr).not.toContain("Check the map");
  });

  test("sign-lost.csv", async () => {
    const [night, file] = await both("sign-lost.csv");
    expect([night.rejects.length, file.rows.filter((row) => row.status !== "ok").length]).toEqual([3, 3]);
    for (const { stderr } of [night, file]) expect(stderr).toMatch(/latitudes .* with a minus sign/);
  });
});
