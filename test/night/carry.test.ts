// What input.carry may name, and what happens when it grows in the middle of a month.
import { describe, expect, test } from "bun:test";
import { newJob, orders, set } from "../support/orders.ts";
import { tableFromParquet } from "../support/parquet.ts";

const CARRY = set({ "input.carry": ["courier"] });

/** The types that the published files give the column, where they have it. */
async function courierTypes(job) {
  const files = await Promise.all((await job.list("osrm_landing/")).map((key) => job.output.get(key)));
  const columns = files.flatMap(({ bytes }) => tableFromParquet(bytes).getChild("courier") ?? []);
  return [...new Set(columns.map(({ type }) => `${type}`))];
}

const couriersOf = (rows) => Object.fromEntries(rows.map((row) => [row.order_number, row.courier ?? null]));

describe.each([
  ["text", "Ana", "Utf8"],
  ["integer", 7n, "Int64"],
])("a carried %s column that is added in mid-month", (_, courier, type) => {
  const [older, newer] = [orders(0, 6), orders(6, 9, { courier })];

  async function addedInMidMonth() {
    const job = await newJob();
    await job.add("2025-12/first.parquet", orders(0, 2), "2025-12-01");
    await job.add("2025-12/older.parquet", older, "2025-12-02");
    await job.run();
    await job.add("2025-12/newer.parquet", newer, "2025-12-03");
    expect((await job.run(...CARRY)).json).toMatchObject({ status: "success", rows: { routed: 3 } });
    return job;
  }

  async function expectNullInOlderRows(job, { json }, routed: number) {
    expect(json).toMatchObject({ errors: [], status: "success", rows: { routed } });
    expect(json.warnings.map(({ code }) => code)).not.toContain("column_types");
    expect(couriersOf(await job.published())).toEqual(couriersOf([...older, ...newer]));
    expect(await courierTypes(job)).toEqual([type]);
  }

  async function expectNewFileToNeedIt(job) {
    await job.add("2025-12/lacking.parquet", orders(20, 22), "2025-12-04");
    const refusal = {
      failed_files: ["2025-12/lacking.parquet"],
      errors: [expect.stringContaining('has no column "courier"')],
    };
    // Having failed once does not make it a file that was taken without the column.
    for (let night = 0; night < 2; night++) expect(await job.run(...CARRY)).toMatchObject({ code: 1, json: refusal });
  }

  test("is null for the older files after a retract, and a new file still needs it", async () => {
    const job = await addedInMidMonth();
    expect((await job.cli("retract", "2025-12/first.parquet", ...CARRY)).code).toBe(0);
    await expectNullInOlderRows(job, await job.run(...CARRY), 2);
    await expectNewFileToNeedIt(job);
  });

  test("is null for the older files after each --reprocess, and a new file still needs it", async () => {
    const job = await addedInMidMonth();
    for (let time = 0; time < 2; time++)
      await expectNullInOlderRows(job, await job.run(...CARRY, "--month", "2025-12", "--reprocess"), 9);
    await expectNewFileToNeedIt(job);
  });
});

test("a carried column may not have a result column's name, in any letter case", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", orders(0, 3, { Distance: 1 }));
  for (const name of ["distance", "Distance"]) {
    const { code, stderr } = await job.run(...set({ "input.carry": [name] }));
    expect([code, stderr]).toEqual([2, expect.stringContaining("input.carry")]);
  }
  expect(await job.list("osrm_landing/")).toEqual([]);
});

test("rejects have the carried columns before their coordinates, and keep them when another key is forgotten", async () => {
  const job = await newJob();
  const carry = set({ "input.carry": ["courier", "Reason", "reason_input", "order_latitude"] });
  const own = (n: number) => ({ courier: BigInt(n), Reason: `late ${n}`, reason_input: "x" });
  const rows = orders(0, 6).map((row, n) => ({ ...row, ...own(n), ...(n % 2 && { order_latitude: 95 }) }));
  await job.add("2025-12/a.parquet", rows.slice(0, 2));
  await job.add("2025-12/b.parquet", rows.slice(2));
  expect((await job.run(...carry)).json.rows).toMatchObject({ routed: 3, rejected: 3 });
  expect((await job.cli("forget", "K3", ...carry)).code).toBe(0);

  const rejects = (await job.rejects()).sort((a, b) => Number(a.courier - b.courier));
  const always = { reason: "invalid_coordinate", reason_input: "x", order_latitude_input: 95, order_latitude: "95" };
  expect(rejects).toMatchObject([
    { order_number: "K1", courier: 1n, Reason_input_input: "late 1", ...always },
    { order_number: "K5", courier: 5n, Reason_input_input: "late 5", ...always },
  ]);
  expect(Object.keys(rejects[1]).slice(-4).join()).toBe("poc_longitude,poc_latitude,order_longitude,order_latitude");
  expect(await job.cli("verify", ...carry)).toMatchObject({ code: 0, json: { warnings: [] } });
  expect((await job.cli("explain", "K5", ...carry)).stdout).toContain('"invalid_coordinate"');
});
