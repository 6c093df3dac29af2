import type { Store } from "../../src/store/store.ts";
import { fromParquet, toParquet } from "../support/parquet.ts";

export const MONTH = new Date().toISOString().slice(0, 7);

/** Two points in the built-in router's town. */
export const PROBE = [
  [-51.2177, -30.0346],
  [-51.1795, -30.0277],
];

/** `count` orders that route, and one more that is rejected. */
export function putOrders(input: Store, name: string, count = 20, columns = (_row: number) => ({})) {
  const [[poc_longitude, poc_latitude], [longitude, latitude]] = PROBE;
  const rows = Array.from({ length: count + 1 }, (_, row) => ({
    order_number: `${name}-${row}`,
    poc_longitude,
    poc_latitude,
    order_longitude: row === count ? null : longitude - row / 2000,
    order_latitude: latitude,
    ...columns(row),
  }));
  return input.put(`${MONTH}/${name}.parquet`, toParquet(rows));
}

export async function publishedRows(output: Store) {
  const files = (await output.list("osrm_landing/")).filter(({ key }) => key.includes("/dedupe_"));
  return (await Promise.all(files.map(async ({ key }) => fromParquet((await output.get(key)).bytes)))).flat();
}

export async function textsUnder(output: Store, ...folders: string[]) {
  const entries = (await Promise.all(folders.map((folder) => output.list(folder)))).flat();
  const read = async (key: string) => new TextDecoder().decode((await output.get(key)).bytes);
  return Promise.all(entries.map(async ({ key }) => ({ key, text: await read(key) })));
}

export async function logsOf(output: Store) {
  const logs = await textsUnder(output, "osrm_success/", "osrm_failed/");
  return logs.map((log) => ({ ...log, status: /\d_([a-z_]+)\.log$/.exec(log.key)[1] }));
}
