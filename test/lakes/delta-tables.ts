// Tables that deltalake wrote, and under spark/ those that Spark wrote: see make-delta-tables.py and make-spark-tables.py.
import { join } from "node:path";
import { fakeAnswer } from "../support/fake-osrm.ts";

const unpack = async (name: string) => new Bun.Archive(await Bun.file(join(import.meta.dir, name)).bytes()).files();
const archive = await unpack("delta-tables.tar.gz");
for (const [path, file] of await unpack("spark-tables.tar.gz")) archive.set(`spark/${path}`, file);

/** Adds what the input lacks of the log up to `version`, and of all data files, since only the log tells what counts. */
export async function putTable(job, name: string, folder: string, version = 0) {
  for (const [path, file] of archive) {
    if (!path.startsWith(`${name}/`) || Number(/_delta_log\/(\d+)/.exec(path)?.[1] ?? 0) > version) continue;
    const key = folder + path.slice(name.length + 1);
    if (!(await job.input.stat(key))) await job.add(key, await file.bytes());
  }
}

export const liveRows = async (name: string, version: number) => (await archive.get(`${name}.json`).json())[version];

export const commit = (version: number) => `_delta_log/${String(version).padStart(20, "0")}.json`;

export async function editCommit(job, key: string, edit: (text: string) => string) {
  await job.add(key, edit(new TextDecoder().decode((await job.input.get(key)).bytes)));
}

/** By key, for source rows and for results. Of several rows, the last counts. */
export const distances = (rows) =>
  Object.fromEntries(
    rows.map((row) => [
      row.order_number,
      row.distance ??
        fakeAnswer([row.poc_longitude, row.poc_latitude], [row.order_longitude, row.order_latitude]).distance,
    ]),
  );
