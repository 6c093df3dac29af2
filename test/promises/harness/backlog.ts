// Work for the compiled executable, and what it should make of it, worked out row by row.
import { expect } from "bun:test";
import { start } from "../../support/executable.ts";
import { FAR_FROM_ROAD, fakeAnswer, NO_ROUTE } from "../../support/fake-osrm.ts";
import { keysOf, newJob, order, set } from "../../support/orders.ts";
import { s3Proxy } from "../../support/s3-proxy.ts";

const MONTHS = ["2025-12", "2025-09"];
const FILES = ["a", "b"];

/** Keys repeat within a file and between files, and each of a key's rows has another answer. */
function ordersOf(file: number, rows: number) {
  return Array.from({ length: rows }, (_, row) => {
    const latitude = { 3: NO_ROUTE[1], 7: FAR_FROM_ROAD[1], 11: null }[row % 17];
    return order(file * rows + row, {
      order_number: `K${Math.floor(((file * rows) / 2 + row) * 0.8)}`,
      ...(latitude !== undefined && { order_latitude: latitude }),
    });
  });
}

function expectedOf(files: object[][]) {
  const [distances, rejects] = [new Map(), []];
  for (const [file, rows] of files.entries()) {
    for (const [row, each] of rows.entries()) {
      if (distances.has(each.order_number)) continue;
      const answer = fakeAnswer([each.poc_longitude, each.poc_latitude], [each.order_longitude, each.order_latitude]);
      const status = each.order_latitude === null ? "missing_coordinate" : answer.status;
      if (status === "ok") distances.set(each.order_number, answer.distance);
      else rejects.push(`${FILES[file]}.parquet ${row} ${status}`);
    }
  }
  return { rows: Array.from(distances, ([key, distance]) => `${key} ${distance}`).sort(), rejects: rejects.sort() };
}

/** An open month and an old one, of two files each. On S3, the runs of `startWatched` go through `proxy`. */
export async function newBacklog(kind: "s3" | "folder", { fileRows, blockRows }) {
  const job = await newJob(kind);
  const files = FILES.map((_, file) => ordersOf(file, fileRows));
  for (const month of MONTHS) {
    for (const [file, rows] of files.entries()) await job.add(`${month}/${FILES[file]}.parquet`, rows);
  }
  const proxy = kind === "s3" ? await s3Proxy(job.env.AWS_ENDPOINT_URL) : null;
  const flags = set({ "run.block_rows": blockRows, "output.file_rows": blockRows, "run.workers": 1 });
  const impatient = set({ "run.lease_seconds": 0.3 });
  const watched = { env: { ...job.env, ...(proxy && { AWS_ENDPOINT_URL: proxy.url }) } };
  const common = [...job.flags, "--osrm", job.osrm.url, "--now", "2025-12-10T07:00:00Z", "--json", ...flags];

  return {
    ...job,
    proxy,
    impatient,
    startWatched: (...more: string[]) => start(["run", ...common, ...more], watched),
    /** Takes over a lease that has stood still for a moment. */
    takeOver: (...more: string[]) => job.run(...flags, ...impatient, ...more),

    /** Reading them also shows that no file is half written. */
    async expectNoKeyTwice() {
      for (const month of MONTHS) {
        const keys = keysOf(await job.published(month));
        expect(keys).toEqual([...new Set(keys)]);
      }
    },

    async expectFinished() {
      for (const month of MONTHS) {
        const [rows, rejects] = await Promise.all([job.published(month), job.rejects(month)]);
        expect({
          rows: rows.map((row) => `${row.order_number} ${row.distance}`).sort(),
          rejects: rejects.map((row) => `${row.source_file.slice(8)} ${row.source_row} ${row.reason}`).sort(),
        }).toEqual(expectedOf(files));
      }
      const newest = new Date((await job.input.stat("2025-12/b.parquet")).modified);
      expect(await job.bookmark()).toMatchObject({
        completed_partitions: ["2025-09"],
        delta_timestamps: { "2025-12": newest.toISOString().replace(".000Z", "+00:00") },
      });
      expect([...(await job.parts()), ...(await job.list("control/staging/"))]).toEqual([]);
    },
  };
}

/** Where a request lies in the protocol, such as `PUT control/ledger`. */
export function stepOf({ method, path }) {
  const place = /(control\/\w+|part-|dedupe_|osrm_\w+\/$|rejects-|\/in\/|\?delete|list-type)/.exec(path)?.[1];
  return `${method} ${place ?? "other"}`;
}
