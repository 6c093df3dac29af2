// A map and orders small enough for an emulated guest, and what one run on this machine makes of them.
import { expect } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Store } from "../../../src/store/store.ts";
import { MONTH, publishedRows } from "../../appliance/orders.ts";
import { encodePbf, type Nodes, saveMap, type Way } from "../../builtin/write-pbf.ts";
import { cli } from "../../support/executable.ts";
import { order, orders, set } from "../../support/orders.ts";
import { osrmBin } from "../../support/osrm-map.ts";
import { toParquet } from "../../support/parquet.ts";
import { scratch } from "../../support/scratch.ts";
import { newSite } from "../../support/stores.ts";

const SIDE = 12;

/** A grid under the orders. Its streets differ in speed, so that no two paths are equally good. */
function grid() {
  const [nodes, ways]: [Nodes, Way[]] = [{}, []];
  const street = (from: number, to: number) =>
    ways.push({ nodes: [from, to], tags: { highway: "residential", maxspeed: `${20 + ((from * to) % 31)}` } });
  for (let node = 1; node <= SIDE * SIDE; node++) {
    const [column, row] = [(node - 1) % SIDE, Math.floor((node - 1) / SIDE)];
    nodes[node] = [-51.222 + column * 0.006, -30.072 + row * 0.005];
    if (column > 0) street(node - 1, node);
    if (row > 0) street(node - SIDE, node);
  }
  return encodePbf(nodes, ways);
}

export const EXTRACT = saveMap(grid());

/** Two files with 100 orders that route, of which 20 are in both, and one that is rejected. */
export async function putOrders(input: Store) {
  await input.put(`${MONTH}/first.parquet`, toParquet(orders(0, 60)));
  await input.put(`${MONTH}/second.parquet`, toParquet([...orders(40, 100), order(100, { order_latitude: null })]));
}

/** The published rows by key, without the columns that differ between any two runs. */
export async function resultsIn(output: Store) {
  const rows = (await publishedRows(output)).map(({ ingestion_date: _, processing_timestamp: __, ...row }) => row);
  return rows.sort((a, b) => a.order_number.localeCompare(b.order_number));
}

const PROGRAMS = set({ "osrm.programs": osrmBin() });

export async function putMap(place: Store) {
  const folder = join(scratch(), "map");
  expect(await cli(["prepare-map", EXTRACT, folder, ...PROGRAMS])).toMatchObject({ code: 0 });
  for (const name of readdirSync(folder)) await place.put(name, readFileSync(join(folder, name)));
}

export async function singleRun() {
  const { input, output, flags, env } = await newSite("folder");
  await putOrders(input);
  const engine = ["--map", EXTRACT, "--engine", "osrm", ...PROGRAMS];
  expect(
    await cli(["run", ...flags, ...engine], { env: { ...env, XDG_CACHE_HOME: env.XDG_STATE_HOME } }),
  ).toMatchObject({ code: 0 });
  const rows = await resultsIn(output);
  expect(rows.filter(({ distance }) => distance > 0)).toHaveLength(100);
  return rows;
}
