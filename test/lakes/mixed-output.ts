import { newJob, order, partition, set } from "../support/orders.ts";
import { tableFromParquet, tableToParquet, toParquet } from "../support/parquet.ts";

const carry = ["store_id", "claimed_meters", "poc_longitude", "poc_latitude", "order_longitude", "order_latitude"];
export const SETTINGS = set({ "input.carry": carry, "output.quality_columns": true });

const threeColumns = (keys, distance = 1) => keys.map((order_number) => ({ order_number, distance, duration: 0 }));
const stored = (n: number, changes = {}) => order(n, { store_id: `S${n % 2}`, claimed_meters: 100, ...changes }, 2);

/** The previous pipeline's files with ours, caught in the middle of publishing. */
export async function mixedOutput() {
  const job = await newJob();
  const put = (month: string, name: string, rows) =>
    job.output.put(`osrm_landing/${partition(month)}/${name}.parquet`, toParquet(rows));
  const empty = tableToParquet(tableFromParquet(toParquet(threeColumns([1n]))).slice(0, 0));
  // Closed months in parts that repeat keys, one of them with integer keys.
  await put("2024-08", "part-aaaaaaaa-000-00000", threeColumns([1n, 2n, 2n]));
  await job.output.put("osrm_landing/year=2024/month=08/part-bbbbbbbb-000-00000.parquet", empty);
  await put("2025-09", "part-aaaaaaaa-000-00000", threeColumns(["A", "B", "K0"]));
  await put("2025-09", "part-bbbbbbbb-001-00000", threeColumns(["B", "C"]));
  await job.output.put("control/bookmark.json", JSON.stringify({ completed_partitions: ["2024-08", "2025-09"] }));
  await put("2025-12", "dedupe_aaaaaaaa_000", threeColumns(["D", "E"]));
  await put("2025-12", "dedupe_bbbbbbbb_000", threeColumns(["E"]));

  const rows = Array.from({ length: 60 }, (_, n) => stored(n));
  const bad = [stored(90), stored(91), stored(92, { order_number: null })].map((row) => ({
    ...row,
    poc_latitude: null,
  }));
  await job.add("2025-12/a.parquet", [...rows, ...bad]);
  await job.add("2025-12/b.parquet", [...bad, stored(91)]);
  const { code, stderr } = await job.run(...SETTINGS);
  if (code !== 0) throw new Error(stderr);

  for (const key of await job.list(`osrm_landing/${partition("2025-12")}/`))
    await job.output.copy(key, key.replace("dedupe_", "part-"));
  await put("2025-12", "part-cccccccc-000-00000", threeColumns(["D"], 0.5));
  return job;
}
