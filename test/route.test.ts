import { expect, test } from "bun:test";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { parse } from "csv-parse/sync";
import { readXlsx, writeXlsx } from "hucre/xlsx";
import { parquetMetadata } from "hyparquet";
import { cli, EXECUTABLE, start } from "./support/executable.ts";
import { FAR_FROM_ROAD, fakeAnswer, fakeOsrm, NO_ROUTE } from "./support/fake-osrm.ts";
import { hasMinio } from "./support/minio.ts";
import { fromParquet, tableFromParquet, toParquet } from "./support/parquet.ts";
import { scratch } from "./support/scratch.ts";
import { newSite } from "./support/stores.ts";
import { fixture, fixturePath, order, orders, toCsv } from "./tables/orders.ts";

const osrm = await fakeOsrm();

function answered(row) {
  const answer = fakeAnswer([row.poc_longitude, row.poc_latitude], [row.order_longitude, row.order_latitude]);
  return { ...row, distance: answer.distance ?? null, duration: answer.duration ?? null, status: answer.status };
}

const rowsIn = async (workbook) => (await readXlsx(workbook)).sheets[0].rows;

async function folderWith(files) {
  const cwd = scratch();
  for (const [name, content] of Object.entries(files)) await Bun.write(join(cwd, name), content);
  return cwd;
}

/** Runs in a new folder that holds `files`. */
async function route(args, files = {}, options = {}) {
  const cwd = await folderWith(files);
  const result = await cli(["route", "--osrm", osrm.url, ...args], { cwd, ...options });
  return { ...result, names: readdirSync(cwd), file: (name) => readFileSync(join(cwd, name)) };
}

test("every row comes back in order, duplicates and all, across blocks, with counts per status", async () => {
  const to = ([order_longitude, order_latitude]) => ({ ...order(1), order_longitude, order_latitude });
  const rows = [...orders(700), to(FAR_FROM_ROAD), to(NO_ROUTE), order(0)];
  const bad = [to([null, -30]), to([0, 0])];
  const { json, stderr, file } = await route(
    ["in.parquet", "-o", "out.parquet", "--set", "run.block_rows=300", "--json"],
    {
      "in.parquet": toParquet([...bad, ...rows], { rowGroupRows: 250 }),
    },
  );
  expect(fromParquet(file("out.parquet"))).toEqual([
    { ...bad[0], distance: null, duration: null, status: "missing_coordinate" },
    { ...bad[1], distance: null, duration: null, status: "invalid_coordinate" },
    ...rows.map(answered),
  ]);
  expect(json).toMatchObject({ status: "success", router: "osrm", rows: { read: 705, routed: 701, rejected: 4 } });
  expect(stderr).toContain("701 ok, 1 missing_coordinate, 1 invalid_coordinate, 1 far_from_road, 1 no_route");
});

test("a spreadsheet's cells stay as typed, its coordinates get points, and its own distance gains _input", async () => {
  const sheet =
    'Viagens\r\nDistance;preço;De Lon;De Lat;x;y;;\r\n007;"1,50";-51,20;-30,05;-51,18;-30,02;a;b;c\r\n1;ã;-51,20;-30,05;-51,18;-30,02\r\n';
  const args = ["in.txt", "-o", "-", "--origin", "de_lon,de_lat", "--destination", "x,y"];
  const { stdout } = await route(args, { "in.txt": Buffer.from(sheet, "latin1") });
  const { distance, duration } = answered(order(0));
  expect(stdout.split("\n")).toEqual([
    "Distance_input,preço,De Lon,De Lat,x,y,,,distance,duration,status",
    '007,"1,50",-51.20,-30.05,-51.18,-30.02,a,b;c,,,invalid_coordinate',
    `1,ã,-51.20,-30.05,-51.18,-30.02,,,${distance},${duration},ok`,
    "",
  ]);
});

test("Parquet gets a name of its own for every column", async () => {
  const csv = toCsv(orders(1)).replace("order_number", "a,A,,status,status_input").replace("K0000", "1,2,3,4,5");
  const { file } = await route(["in.csv", "-o", "out.parquet"], { "in.csv": csv });
  const [row] = fromParquet(file("out.parquet"));
  expect(row).toMatchObject({ a: "1", A_2: "2", column_3: "3", status_input_2: "4", status_input: "5", status: "ok" });
});

test("every Parquet type keeps its type and value", async () => {
  const { file } = await route([fixturePath("every-type"), "-o", "out.parquet"]);
  const [before, after] = [fixture("every-type"), file("out.parquet")].map(tableFromParquet);
  for (const { name, type } of before.schema.fields.filter(({ name }) => name !== "pair")) {
    expect(`${after.getChild(name).type}`).toBe(`${type}`);
    expect([...after.getChild(name)]).toEqual([...before.getChild(name)]);
  }
});

test("every Parquet type has an exact text in CSV", async () => {
  const rowsOf = async (name) => parse((await route([fixturePath(name), "-o", "-"])).stdout, { columns: true });
  const [full, nulls] = await rowsOf("every-type");
  expect(full).toMatchObject({
    flag: "true",
    huge: "18446744073709551615",
    single: "0.1",
    price: "-0.05",
    day: "1969-12-31",
    hour: "23:59:01.0005",
    instant: "1969-12-31T23:59:59.999999999Z",
    raw: "0xff00",
    id: "80000000-0000-0000-0000-00000000000a",
  });
  expect(nulls).toMatchObject({ flag: "", price: "", instant: "", nothing: "", pair: "[3,null]" });
  expect((await rowsOf("spark"))[0]).toMatchObject({
    valid_to: "9999-12-31T23:59:59.999999Z",
    items: '[{"sku":"a","count":2},null]',
    tags: '{"size":1.5}',
  });
});

test("CSV goes through pipes, and out as gzip with tabs", async () => {
  const rows = orders(3000).map((row) => ({ ...row, note: "x".repeat(1500) }));
  const stdin = Buffer.from(toCsv(rows));
  expect((await route(["-", "-o", "-"], {}, { stdin })).stdout).toBe(toCsv(rows.map(answered)));
  const { file } = await route(["-", "-o", "out.tsv.gz"], {}, { stdin });
  expect(gunzipSync(file("out.tsv.gz")).toString()).toBe(toCsv(rows.map(answered), "\t"));
});

test("a formula is pointed out, and --spreadsheet makes it text", async () => {
  const files = { "in.csv": toCsv([{ ...order(0), a: "=1+1", b: "-5", c: "+55 51 9999-0000" }]) };
  const typed = await route(["in.csv", "-o", "-"], files);
  expect(typed.stdout).toContain(",=1+1,");
  expect(typed.stderr).toContain("would take 1 cell for a formula");
  const { file } = await route(["in.csv", "-o", "out.csv", "--spreadsheet"], files);
  expect(file("out.csv").toString()).toStartWith("\ufefforder_number");
  expect(file("out.csv").toString()).toContain(",-30.02,'=1+1,-5,+55 51 9999-0000,");
});

test("a workbook's cells keep their kinds, and its text stays text", async () => {
  const [day, time] = [new Date("2025-12-01"), new Date("2025-12-01T09:15:07Z")];
  const own = { code: "007", note: "=1+1", paid: true, day, time, hour: new Date("1899-12-31T09:15Z"), mixed: 5 };
  const rows = [
    { ...order(0), ...own },
    { ...order(1), ...own, paid: null, mixed: "x" },
  ];
  const data = [["Entregas"], [], Object.keys(rows[0]), ...rows.map(Object.values)];
  const sheets = [
    { name: "Notes", rows: [["Read me"]] },
    { name: "Old", rows: data.slice(0, -1), hidden: true },
    ...["A", "B"].map((name) => ({ name, rows: data })),
  ];
  const workbook = await writeXlsx({ sheets });
  const { json, file } = await route(["in.xlsx", "-o", "out.xlsx", "--json"], { "in.xlsx": workbook });
  expect(json.warnings).toEqual([{ code: "unread_sheets", message: expect.stringContaining('not "B"') }]);
  const expected = rows.map((row) => answered({ ...row, mixed: `${row.mixed}`, hour: "09:15:00" }));
  expect(await rowsIn(file("out.xlsx"))).toEqual([Object.keys(expected[0]), ...expected.map(Object.values)]);
  const { stdout } = await route(["in.xlsx", "-o", "-"], { "in.xlsx": file("out.xlsx") });
  expect(stdout).toContain(",007,=1+1,true,2025-12-01,2025-12-01T09:15:07,09:15:00,5,");
});

test("in a workbook a CSV's coordinates are numbers, and what Excel would round is text", async () => {
  const csv = toCsv([{ ...order(0), order_number: "417002123456789012" }], ";").replaceAll(".", ",");
  const cellsFrom = async (name, content) => {
    const { file } = await route([name, "-o", "out.xlsx"], { [name]: content });
    const [header, row] = await rowsIn(file("out.xlsx"));
    return Object.fromEntries(header.map((name, at) => [name, row[at]]));
  };
  expect(await cellsFrom("in.csv", csv)).toEqual(answered({ ...order(0), order_number: "417002123456789012" }));
  expect(await cellsFrom("in.parquet", fixture("every-type"))).toMatchObject({
    huge: "18446744073709551615",
    price: -0.05,
    day: new Date("1969-12-31"),
    instant: "1969-12-31T23:59:59.999999999Z",
  });
});

test("one end may be a fixed point and the other one column, and --quality gives the nightly job's columns", async () => {
  const { order_number, order_longitude, order_latitude } = order(0);
  const csv = toCsv([
    { order_number, customer: `"${order_latitude}, ${order_longitude}"` },
    { order_number: "x", customer: "" },
  ]);
  const args = [
    "in.csv",
    "-o",
    "out.parquet",
    "--origin-point",
    "-51.2,-30.05",
    "--destination",
    "customer",
    "--quality",
  ];
  const { json, file } = await route([...args, "--json"], { "in.csv": csv });
  const [row, missing] = fromParquet(file("out.parquet"));
  expect(json.warnings).toEqual([]);

  const { input, output, flags, env } = await newSite("folder");
  await input.put("2025-12/a.csv", toCsv([order(0)]));
  const settings = ["output.quality_columns=true", "output.audit_columns=false"].flatMap((each) => ["--set", each]);
  await cli(["run", ...flags, "--osrm", osrm.url, ...settings], { env });
  const [published] = fromParquet((await output.get((await output.list("osrm_landing/"))[0].key)).bytes);
  expect(row).toEqual({ ...published, customer: "-30.02, -51.18", status: "ok" });
  expect(row.origin_snap_meters).toBeNumber();
  expect(missing).toMatchObject({ status: "missing_coordinate", straight_line_meters: null, map_version: null });
});

test("when few rows are ok, the warnings say so and show why", async () => {
  const rows = orders(120).map((row) => ({ ...row, poc_longitude: "-51.205.310" }));
  const { code, json } = await route(["in.csv", "-o", "out.csv", "--json"], { "in.csv": toCsv(rows) });
  expect([code, json.warnings]).toEqual([
    0,
    [
      { code: "unreadable_coordinates", message: expect.stringMatching(/"-51.205.310" .* thousands separator/) },
      { code: "few_routed", message: expect.stringMatching(/^None of the 120 rows .* invalid_coordinate/) },
    ],
  ]);
});

test("a row that OSRM always fails on gets no status: route fails and names it", async () => {
  const own = await fakeOsrm();
  const isStuck = ([x, y]) => x === order(6).order_longitude && y === order(6).order_latitude;
  own.fault = ({ points }) => (points.some(isStuck) ? new Response("", { status: 500 }) : undefined);
  const args = ["in.csv", "-o", "out.csv", "--osrm", own.url, "--set", "osrm.attempts=2", "--set", "run.block_rows=4"];
  const { code, stderr, names } = await route(args, { "in.csv": toCsv(orders(10)) });
  expect(stderr).toContain("OSRM fails each time on row 7 of in.csv");
  expect([code, names]).toEqual([1, ["in.csv"]]);
});

test("a file without rows keeps its header, and needs no router", async () => {
  const { stdout } = await route(["in.parquet", "-o", "-", "--osrm", "http://127.0.0.1:9"], {
    "in.parquet": toParquet([]),
  });
  expect(stdout).toBe(`${Object.keys(answered(order(0)))}\n`);
});

test.skipIf(!hasMinio())("IN and OUT may be in S3", async () => {
  const { input, output, env } = await newSite("s3");
  await input.put("a b.csv", toCsv(orders(3)));
  await route([`${input.url}/a b.csv`, "-o", `${output.url}/ç.csv`], {}, { env });
  expect(Buffer.from((await output.get("ç.csv")).bytes).toString()).toBe(toCsv(orders(3).map(answered)));
});

test("the built-in router says so in the log and in the file, and swapped axes are named", async () => {
  const args = ["in.csv", "-o", "out.parquet", "--osrm", "builtin", "--origin", "poc_latitude,poc_longitude"];
  const { stderr, file } = await route(args, { "in.csv": toCsv(orders(3)) });
  expect(stderr).toContain("not OSRM's");
  expect(stderr).toContain("The origin's longitude and latitude look swapped");
  expect(parquetMetadata(file("out.parquet")).key_value_metadata).toContainEqual({
    key: "osrm-distance.router",
    value: "builtin",
  });
});

test.each([
  [["in.csv"], 2, "route needs -o"],
  [["in.csv", "-o", "./in.csv"], 2, "the same file"],
  [["in.csv", "-o", "out.json"], 2, "Cannot tell the format"],
  [["in.csv", "-o", "."], 2, "is a folder"],
  [["in.csv", "-o", "-", "--json"], 2, "would share stdout"],
  [["in.csv", "-o", "out.csv", "--origin=-51.2,-30.1"], 2, "takes the names of two columns"],
  [["in.csv", "-o", "out.csv", "--origin", "poc_lon,poc_latitude"], 1, 'no column "poc_lon" (it has "poc_longitude"'],
  [["in.csv", "-o", "out.csv", "--origin", "a,a"], 2, "must be two different columns"],
  [["in.csv", "-o", "out.csv", "--origin-point", "-51,2,-30,1"], 2, "takes degrees, longitude first"],
  [["in.csv", "-o", "out.csv", "--origin-point", "-51.2,-30.1", "--origin", "a"], 2, "Give one"],
  [["in.csv", "-o", "absent/out.csv"], 1, "its folder does not exist"],
  [["absent.csv", "-o", "out.csv"], 1, "absent.csv does not exist"],
])("route %j exits %d and changes nothing", async (args, exit, message) => {
  const { code, stderr, names, file } = await route(args, { "in.csv": toCsv(orders(1)) });
  expect(stderr).toContain(message);
  expect([code, names, file("in.csv").toString()]).toEqual([exit, ["in.csv"], toCsv(orders(1))]);
});

test("IN is not overwritten through a link or the shell either", async () => {
  const cwd = await folderWith({ "in.csv": toCsv(orders(1)) });
  symlinkSync("in.csv", join(cwd, "link.csv"));
  for (const rest of ["in.csv -o link.csv", "- -o in.csv < in.csv", "in.csv -o - >> in.csv"]) {
    const shell = Bun.spawn(["sh", "-c", `"$0" route --osrm builtin ${rest}`, EXECUTABLE], { cwd, stderr: "ignore" });
    expect(await shell.exited).toBe(2);
  }
});

test.each([
  ["a signal", 6],
  ["a router that goes down", 1],
])("after %s in a later block, the old OUT stands and no draft is left", async (cause, exit) => {
  const own = await fakeOsrm();
  const cwd = await folderWith({ "in.csv": toCsv(orders(300)), "out.csv": "old" });
  const settings = ["run.block_rows=100", "run.work_dir=.", "osrm.attempts=1", "osrm.ready_seconds=1"];
  const args = ["route", "in.csv", "-o", "out.csv", "--osrm", own.url, ...settings.flatMap((each) => ["--set", each])];
  const { child, ended } = start(args, { cwd });
  own.fault = () => {
    if (own.pairs < 200) return undefined;
    if (cause === "a signal") child.kill("SIGTERM");
    else own.stop();
    return "hang";
  };
  expect((await ended).code).toBe(exit);
  expect(readdirSync(cwd).sort()).toEqual(["in.csv", "out.csv"]);
  expect(readFileSync(join(cwd, "out.csv"), "utf8")).toBe("old");
});
