// Change logs, deletes and followed columns, through the executable.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { hasShared, SHARED } from "../support/needs.ts";
import { keysOf, newJob, order, orders, set } from "../support/orders.ts";
import { realOsrm } from "../support/osrm.ts";
import { distances } from "./delta-tables.ts";

const REPLACE = set({ "input.on_change": "replace" });
const LOG = [...REPLACE, ...set({ "input.operation_column": "Op", "input.on_delete": "remove" })];
const codesOf = ({ warnings }) => warnings.map(({ code }) => code);

test.skipIf(!hasShared()).each([1, 2])("AWS DMS's files give their last rows, in %d nights", async (nights) => {
  const [job, osrm] = [await newJob(), ["--osrm", await realOsrm()]];
  for (const [day, name] of ["LOAD00000001.parquet", "20261225-101500123.parquet"].entries()) {
    await job.add(`2025-12/${name}`, readFileSync(join(SHARED, "inputs/changes", name)), `2025-12-0${day + 1}`);
    if (day + nights < 2) continue;
    expect((await job.run(...LOG, ...osrm)).json).toMatchObject({ status: "success", removed: day * (nights - 1) * 2 });
  }
  const [far, near] = [11_008.8, 2021.3].map((meters) => expect.closeTo(meters, -1));
  const expected = { moved_once: far, moved_twice: far, new_then_moved: far, moved_and_back: near };
  expect([distances(await job.published()), await job.rejects()]).toEqual([expected, []]);
  expect((await job.cli("verify", ...LOG)).json).toMatchObject({ status: "success", published: 4, orphans: 0 });
});

test("a change log that is read as plain orders is named, and so is an unknown operation", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", orders(0, 3, { operation: "delivery" }), "2025-12-01");
  await job.add("2025-12/b.parquet", orders(0, 3, { __op: "u" }), "2025-12-02");
  const { json } = await job.run();
  expect(json.warnings).toEqual([{ code: "change_log", message: expect.stringContaining("b.parquet") }]);
  const wrong = await job.run("--month", "2025-12", ...set({ "input.operation_column": "operation" }));
  expect(wrong.json.errors).toEqual([expect.stringContaining('a.parquet has "delivery" in row 0')]);
});

test("a night that would remove most of a month fails until it is told to go on", async () => {
  const job = await newJob();
  await job.add("2025-12/load.parquet", orders(0, 100), "2025-12-01");
  await job.run(...LOG);
  await job.add("2025-12/b.parquet", [...orders(0, 60, { Op: "D" }), ...orders(100, 200, { Op: "I" })], "2025-12-02");
  for (let night = 0; night < 2; night++) {
    const { code, json } = await job.run(...LOG);
    expect([code, json.removed, json.errors]).toEqual([1, 0, [expect.stringContaining("60 of the 100 orders")]]);
  }
  const listed = await job.cli("verify", ...LOG, "--list", "deleted");
  expect([listed.code, listed.json.keys.sort()]).toEqual([1, keysOf(orders(0, 60))]);
  expect((await job.run(...LOG, ...set({ "run.max_reject_share": 1 }))).json.removed).toBe(60);
  expect(keysOf(await job.published())).toEqual(keysOf(orders(60, 200)));
});

test("a followed column is updated without routing, even in results that lacked it", async () => {
  const job = await newJob();
  const FOLLOW = [...REPLACE, ...set({ "input.carry": ["claimed_meters"], "input.follow": ["claimed_meters"] })];
  await job.add("2025-12/a.parquet", orders(0, 200), "2025-12-01");
  await job.run(...REPLACE);
  const claims = (from: number, to: number, more: number) =>
    Array.from({ length: to - from }, (_, i) => order(to - 1 - i, { claimed_meters: to - i + more }));
  const byKey = (rows) => Object.fromEntries(rows.map((row) => [row.order_number, row.claimed_meters ?? null]));

  for (const [day, rows, followed] of [
    [2, claims(0, 150, 0), 150],
    [3, [...claims(0, 100, 0), ...claims(100, 150, 0.5)], 50],
  ]) {
    await job.add(`2025-12/${day}.parquet`, rows, `2025-12-0${day}`);
    expect((await job.cli("verify", ...FOLLOW)).json).toMatchObject({ status: "pipeline_failed", stale: followed });
    const { json } = await job.run(...FOLLOW);
    expect(json).toMatchObject({ status: "success", followed, changed: 0, traffic: { requests: 0 } });
    expect(codesOf(json)).not.toContain("many_changed");
    const published = await job.published();
    expect([published.length, distances(published)]).toEqual([200, distances(orders(0, 200))]);
    expect(byKey(published)).toEqual(byKey([...orders(0, 200), ...rows]));
  }
  expect((await job.cli("verify", ...FOLLOW)).json).toMatchObject({ status: "success", unknown_pairs: 0 });
});
