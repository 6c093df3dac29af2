import { cli } from "../support/executable.ts";
import { type newJob, partition } from "../support/orders.ts";
import { toParquet } from "../support/parquet.ts";

export type Job = Awaited<ReturnType<typeof newJob>>;

/** What a command prints for a person. */
export const inWords = (job: Job, ...args: string[]) =>
  cli([...args, ...job.flags, "--osrm", job.osrm.url, "--now", "2025-12-10"], { env: job.env });

export const result = (key: string | bigint, distance: number | null = 100, duration = 10) => ({
  order_number: key,
  distance,
  duration,
});

export const plant = (output, month: string, name: string, rows: object[]) =>
  output.put(`osrm_landing/${partition(month)}/${name}.parquet`, toParquet(rows));

export const plantBookmark = (output, completed_partitions: string[], delta_timestamps = {}) =>
  output.put("control/bookmark.json", JSON.stringify({ completed_partitions, delta_timestamps }));
