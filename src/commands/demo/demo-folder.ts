// The demo's scratch folder, the orders that arrive in it each night, and reading the results back.
import { mkdir, mkdtemp, readdir, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve, sep } from "node:path";
import { Table, Vector } from "apache-arrow";
import { stringify } from "yaml";
import { BUILTIN, LOCAL } from "../../config/osrm.ts";
import type { Settings } from "../../config/settings-schema.ts";
import { codeOf, messageOf, UsageError } from "../../core/errors.ts";
import { type Month, monthOf } from "../../core/months.ts";
import { townExtract } from "../../engines/builtin/town-extract.ts";
import { generateOrders } from "../../engines/builtin/town-orders.ts";
import { FolderStore } from "../../store/folder-store.ts";
import { sourceOf } from "../../store/store.ts";
import { numberArray, textsArray } from "../../tables/columns/arrays.ts";
import type { Tables } from "../../tables/tables.ts";
import { withCourier } from "./demo-claims.ts";

export interface DemoFolder {
  folder: string;
  input: string;
  output: string;
  config: string;
}

export type Row = Record<string, unknown>;

/**
 * Sets the demo up in `dir`, or in a new temporary folder. `configured` are the user's own settings, whose data must
 * stay untouched. `programs` is OSRM's folder, or null for the built-in router.
 */
export async function createFolder(
  dir: string | undefined,
  configured: Settings,
  programs: string | null,
): Promise<DemoFolder> {
  const wanted = resolve(dir ?? join(tmpdir(), "osrm-distance-demo-"));
  refuseOverlap(wanted, configured);
  const folder = await (dir === undefined ? mkdtemp(wanted) : claim(wanted)).catch((error) => {
    const cause = ["EEXIST", "ENOTDIR"].includes(codeOf(error) ?? "") ? "a file is in the way" : messageOf(error);
    throw new UsageError(`The demo cannot use ${wanted}: ${cause}. Give --dir a new or empty folder.`);
  });
  const [input, output, config] = [join(folder, "input"), join(folder, "output"), join(folder, "settings.yaml")];
  const map = join(folder, "town.osm");
  if (programs) await writeFile(map, townExtract());
  const settings = {
    input: { url: input, carry: ["courier_id", "claimed_meters"] },
    output: { url: output, range_columns: true },
    osrm: programs ? { url: LOCAL, map, programs } : { url: BUILTIN },
    run: { work_dir: join(folder, "work"), min_free_disk_gb: 0.05 },
  };
  await writeFile(config, stringify(settings));
  return { folder, input, output, config };
}

async function claim(folder: string): Promise<string> {
  await mkdir(folder, { recursive: true });
  if ((await readdir(folder)).length > 0) throw new Error("it is not empty");
  return folder;
}

function refuseOverlap(folder: string, configured: Settings): void {
  const isWithin = (inner: string, outer: string): boolean =>
    resolve(inner)
      .concat(sep)
      .startsWith(resolve(outer) + sep);
  for (const side of ["input", "output"] as const) {
    const { url } = configured[side];
    if (url === null || url.startsWith("s3://") || !(isWithin(folder, url) || isWithin(url, folder))) continue;
    throw new UsageError(`The demo keeps away from ${url}, which is your ${side}.url. Give --dir a folder elsewhere.`);
  }
}

export async function deliver({ month, file, rows }: Arrival, { input }: Settings, tables: Tables): Promise<void> {
  const orders = generateOrders(month, rows).map(withCourier);
  const degrees = (end: "store" | "customer", axis: 0 | 1): Vector =>
    new Vector([numberArray(Float64Array.from(orders, (order) => order[end][axis]))]);
  const columns = {
    [input.key]: new Vector([textsArray(orders.map((order) => order.key))]),
    [input.origin[0]]: degrees("store", 0),
    [input.origin[1]]: degrees("store", 1),
    [input.destination[0]]: degrees("customer", 0),
    [input.destination[1]]: degrees("customer", 1),
    courier_id: new Vector([textsArray(orders.map((order) => order.courier))]),
    claimed_meters: new Vector([numberArray(Float64Array.from(orders, (order) => order.claimed))]),
  };
  await new FolderStore(input.url!).put(file, await tables.encodeTables([new Table(columns)], {}));
}

/** Returns every row of the Parquet files under `prefix`. */
export async function readRows({ output }: DemoFolder, prefix: string, tables: Tables): Promise<Row[]> {
  const store = new FolderStore(output);
  const rows: Row[] = [];
  for (const entry of await store.list(prefix)) {
    for await (const table of tables.readTable(sourceOf(store, entry))) {
      for (const row of table) rows.push(row.toJSON());
    }
  }
  return rows;
}

/** A source file that holds its month's first `rows` orders. */
interface Arrival {
  month: Month;
  file: string;
  rows: number;
}

export interface Scene {
  title: string;
  lesson: string;
  date: Date;
  arrivals: Arrival[];
}

/** Returns the demo's nights. They end in today's month, so that the commands a newcomer tries next need no `--now`. */
export function storyFor(today: Date): Scene[] {
  const day = (ofThisMonth: number): Date =>
    new Date(Date.UTC(today.getUTCFullYear(), today.getUTCMonth(), ofThisMonth));
  const arrival = (monthsAgo: number, name: string, rows: number): Arrival => {
    const month = monthOf(today, -monthsAgo);
    return { month, file: `${month}/${name}.parquet`, rows };
  };
  return [
    {
      title: "A backlog",
      lesson: "Four months wait. The newest goes first; the two oldest are closed for good.",
      date: day(-1),
      arrivals: [4, 3, 2, 1].map((monthsAgo) => arrival(monthsAgo, "export-1", 1500)),
    },
    {
      title: "A re-export",
      lesson: "The whole month comes again, with a day more. Known orders cost no routing.",
      date: day(0),
      arrivals: [arrival(1, "export-2", 2000)],
    },
    {
      title: "The turn of the month",
      lesson: "Last month stays open for its final orders, and the one before it is closed.",
      date: day(1),
      arrivals: [arrival(1, "export-3", 2500), arrival(0, "export-1", 500)],
    },
    {
      title: "Nothing new",
      lesson: "The ledger knows every file, so nothing is read or routed.",
      date: day(2),
      arrivals: [],
    },
  ];
}
