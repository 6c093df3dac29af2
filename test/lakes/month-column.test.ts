// `input.month_column` on flat folders. spark.test.ts and model.test.ts have it on Delta tables.
import { expect, test } from "bun:test";
import { DateDay, makeData, TimestampNanosecond, Utf8, vectorFromArray } from "apache-arrow";
import { monthsReader } from "../../src/tables/columns/dates.ts";
import { hasMinio } from "../support/minio.ts";
import { keysOf, newJob, order, orders, set } from "../support/orders.ts";
import { s3Proxy } from "../support/s3-proxy.ts";

const BY_DAY = set({ "input.month_column": "day" });
const [september, november, december] = ["2025-09-30", "2025-11-01", "2025-12-09"].map(
  (day) => (from: number, to: number) => orders(from, to, { day }),
);

function monthsOf(data) {
  const months = new Int32Array(data.length);
  const field = { name: "day", type: data.type, metadata: new Map() };
  monthsReader(field, "America/Sao_Paulo", "a.parquet")(data, months);
  return [...months];
}

test("an instant has the month of input.time_zone, and any other date the month that it shows", () => {
  const texts = {
    "2025-12-01": 202512,
    "2025-12-01 00:30:00": 202512,
    "2025-12-01T02:59:59.999Z": 202511,
    "2025-12-01T03:00:00Z": 202512,
    "2025-12-01 08:00:00+05:30": 202511,
    "2025-11-30 23:30:00-04": 202512,
    ...Object.fromEntries(
      ["", "01/12/2025", "2025-02-30", "2025-13-01", "9999-12-31", "1970-01-01"].map((it) => [it, 0]),
    ),
  };
  expect(monthsOf(vectorFromArray(Object.keys(texts), new Utf8()).data[0])).toEqual(Object.values(texts));
  const boundary = BigInt(Date.parse("2025-12-01T03:00:00Z")) * 10n ** 6n;
  const times = (zone?: string) =>
    makeData({ type: new TimestampNanosecond(zone), data: BigInt64Array.of(boundary - 1n, boundary) });
  expect([monthsOf(times("UTC")), monthsOf(times())]).toEqual([
    [202511, 202512],
    [202512, 202512],
  ]);
  expect(monthsOf(vectorFromArray([new Date("2025-12-01"), null], new DateDay()).data[0])).toEqual([202512, 0]);
  expect(() => monthsOf(vectorFromArray([20251201]).data[0])).toThrow("Set input.month_column");
});

test("each row lands in its own month and counts once, and one without a date is rejected in its file's month", async () => {
  const job = await newJob();
  const undated = order(20, { day: null });
  await job.add("a.parquet", [...december(0, 4), ...september(4, 9), undated, ...november(9, 12)], "2025-11-20");
  await job.add("more/b.parquet", [...november(9, 14), ...december(14, 16)], "2025-12-09");
  const flags = [...BY_DAY, ...set({ "run.block_rows": 5 })];
  const { code, json } = await job.run(...flags);
  expect([code, json.closed_months, json.rejects]).toEqual([0, ["2025-09"], { missing_date: 1 }]);
  expect(json.rows).toEqual({ read: 20, routed: 16, duplicates: 3, rejected: 1 });
  expect(keysOf(await job.published("2025-09"))).toEqual(keysOf(orders(4, 9)));
  expect(keysOf(await job.published("2025-11"))).toEqual(keysOf(orders(9, 14)));
  expect(await job.rejects("2025-11")).toMatchObject([{ order_number: "K20", reason: "missing_date", source_row: 9n }]);
  expect((await job.cli("verify", ...flags)).json).toMatchObject({ status: "success", source_rows: 20, orphans: 0 });
});

test("rows for a closed month are named until --month lands them, while the file's other rows land", async () => {
  const job = await newJob();
  await job.add("a.parquet", september(0, 3));
  await job.run(...BY_DAY);
  await job.add("b.parquet", [...september(3, 5), ...december(5, 8)]);
  const late = await job.run(...BY_DAY);
  expect([late.json.late_files, late.json.rows.read]).toEqual([["b.parquet"], 3]);
  expect(late.stderr).toContain("b.parquet is late: it has 2 rows for 2025-09");
  expect((await job.run(...BY_DAY, "--month", "2025-09")).json.rows.routed).toBe(2);
  expect((await job.cli("plan", ...BY_DAY)).json).toMatchObject({ months: [], late_files: [] });
});

test("no month closes while a file's months are unknown", async () => {
  const job = await newJob();
  await job.add("a.parquet", september(0, 3));
  await job.add("b.parquet", orders(3, 5));
  const failed = await job.run(...BY_DAY);
  expect([failed.code, failed.json.closed_months, failed.json.rows.routed]).toEqual([1, [], 3]);
  expect(failed.json.errors).toEqual([expect.stringMatching(/^b.parquet has no column "day".*input.month_column/)]);
  await job.add("b.parquet", september(3, 5));
  expect((await job.run(...BY_DAY)).json).toMatchObject({ closed_months: ["2025-09"], rows: { routed: 2 } });
});

test("an output refuses another rule for its months, which could publish an order twice", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", november(0, 3));
  await job.run(...BY_DAY);
  for (const flags of [[], [...BY_DAY, ...set({ "input.time_zone": "Asia/Tokyo" })]]) {
    const { code, json } = await job.run(...flags);
    expect([code, json.errors]).toEqual([1, [expect.stringContaining("could be published in two months")]]);
  }
  expect(await job.published()).toEqual([]);
});

test("retract takes a file's rows from every month, read or not, and no row of a file with a like name", async () => {
  const job = await newJob();
  await job.add("more/a.parquet", [...december(0, 2), ...september(2, 4)]);
  await job.run(...BY_DAY);
  await job.add("a.parquet", [...december(4, 6), ...november(6, 8), ...september(8, 10)]);
  expect((await job.run(...BY_DAY)).json.late_files).toEqual(["a.parquet"]);
  expect((await job.cli("retract", "a.parquet", ...BY_DAY)).code).toBe(0);
  expect((await job.run(...BY_DAY)).json).toMatchObject({ status: "success", late_files: [] });
  const months = await Promise.all(["2025-09", "2025-11", "2025-12"].map((month) => job.published(month)));
  expect(months.map(keysOf)).toEqual([["K2", "K3"], [], ["K0", "K1"]]);
});

test("in a change log, a delete reaches every open month, and an order whose date moves leaves its old one", async () => {
  const job = await newJob();
  const log = set({ "input.operation_column": "Op", "input.on_change": "replace", "input.on_delete": "remove" });
  const flags = [...BY_DAY, ...log];
  await job.add("LOAD1.parquet", [...september(0, 2), ...november(2, 6), ...december(6, 8)], "2025-12-08");
  await job.run(...flags);
  const update = (n: number, day: string) => order(n, { Op: "U", day });
  const changes = [
    { Op: "D", order_number: "K2" },
    update(3, "2025-12-01"),
    update(4, "2025-12-01"),
    update(4, "2025-11-02"),
  ];
  await job.add("20251209.parquet", changes, "2025-12-09");
  const { code, json } = await job.run(...flags);
  expect([code, json.removed, json.late_files]).toEqual([0, 2, []]);
  expect(json.rows).toEqual({ read: 4, routed: 1, duplicates: 3, rejected: 0 });
  expect(keysOf(await job.published("2025-11"))).toEqual(["K4", "K5"]);
  expect(keysOf(await job.published())).toEqual(["K3", "K6", "K7"]);
  expect((await job.run(...flags, "--month", "2025-11")).json.rows.routed).toBe(0);
  expect((await job.cli("verify", ...flags)).json).toMatchObject({ status: "success", source_rows: 12, orphans: 0 });
});

test("shards answer each month's rows of a file, and the final step routes nothing", async () => {
  const job = await newJob();
  await job.add("a.parquet", [...december(0, 20), ...november(20, 40)]);
  const flags = [...BY_DAY, "--job", "load"];
  for (const index of [0, 1]) expect((await job.run("--shard", `${index}/2`, ...flags)).code).toBe(0);
  const asked = job.osrm.pairs;
  expect((await job.run(...flags, "--finish")).json.rows).toMatchObject({ read: 40, routed: 40 });
  expect(job.osrm.pairs).toBe(asked);
});

test.skipIf(!hasMinio())("a night fetches a new file once and an old one never, and plan writes nothing", async () => {
  const job = await newJob("s3");
  const proxy = await s3Proxy(job.env.AWS_ENDPOINT_URL);
  job.env.AWS_ENDPOINT_URL = proxy.url;
  const fetched = () => proxy.calls.splice(0).flatMap(({ path }) => /\/in\/(\w+\.parquet)/.exec(path)?.[1] ?? []);
  await job.add("a.parquet", [...december(0, 3), ...november(3, 6), ...september(6, 9)]);
  expect((await job.cli("plan", ...BY_DAY)).json.months).toHaveLength(3);
  expect([fetched(), await job.list("")]).toEqual([["a.parquet"], []]);
  await job.run(...BY_DAY);
  expect(fetched()).toEqual(["a.parquet"]);
  await job.add("b.parquet", [...december(9, 12), ...november(12, 15)]);
  expect((await job.run(...BY_DAY)).json.rows.routed).toBe(6);
  expect(fetched()).toEqual(["b.parquet"]);
});
