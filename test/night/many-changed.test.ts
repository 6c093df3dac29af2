// Under input.on_change: replace, an export that changes much of a month is named.
import { expect, test } from "bun:test";
import { newJob, orders, set } from "../support/orders.ts";

const REPLACE = set({ "input.on_change": "replace" });
const CENTRE = { order_longitude: -51.200123, order_latitude: -30.030456 };

async function warningsAfter(rows, { firstNight = true } = {}) {
  const job = await newJob();
  await job.add("2025-12/a.parquet", orders(0, 2000), "2025-12-01");
  if (firstNight) await job.run(...REPLACE);
  await job.add("2025-12/b.parquet", rows, "2025-12-02");
  const { code, json } = await job.run(...REPLACE);
  expect(code).toBe(0);
  return json.warnings;
}

const warning = (text: string) => [{ code: "many_changed", message: expect.stringContaining(text) }];

test("an export that moves the old orders warns, however many new ones it has", async () => {
  expect(await warningsAfter([...orders(0, 250, CENTRE), ...orders(2000, 4000)])).toEqual(
    warning("2025-12/b.parquet changed 12.5% of the keys that 2025-12 had (250 of 2,000): 250 have a new distance"),
  );
});

test("it warns when both exports are read in one run", async () => {
  expect(await warningsAfter(orders(0, 2000, CENTRE), { firstNight: false })).toEqual(warning("(2,000 of 2,000)"));
});

test("an export that takes distances away warns, though run.max_reject_share lets it", async () => {
  const rows = [...orders(0, 900, { order_latitude: null }), ...orders(900, 2000, CENTRE)];
  expect(await warningsAfter(rows)).toEqual(warning("1,100 have a new distance, and 900 have none any more"));
});

test("an export of ordinary corrections alone does not warn", async () => {
  expect(await warningsAfter([...orders(0, 150, CENTRE), ...orders(150, 160, { order_latitude: null })])).toEqual([]);
});
