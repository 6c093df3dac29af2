// Orders to put in, and what came out.
import { utimesSync } from "node:fs";
import { join } from "node:path";
import { cli, start } from "./executable.ts";
import { fakeOsrm } from "./fake-osrm.ts";
import { fromParquet, toParquet } from "./parquet.ts";
import { newSite } from "./stores.ts";

/** Order `n` is always the same: one of `stores` stores, and a customer in Porto Alegre. */
export function order(n: number, changes = {}, stores = 7) {
  return {
    order_number: `K${n}`,
    poc_longitude: -51.210013 + (n % stores) * 0.004,
    poc_latitude: -30.040017 - (n % stores) * 0.003,
    order_longitude: -51.22 + ((n * 7919) % 60_000) / 1e6,
    order_latitude: -30.02 - ((n * 104_729) % 50_021) / 1e6,
    ...changes,
  };
}

export const orders = (from: number, to: number, changes = {}) =>
  Array.from({ length: to - from }, (_, i) => order(from + i, changes));

/** Order `n` as the fixtures of earlier formats have it, whose stores have three decimals. */
export const fixtureOrder = (n: number, changes = {}) =>
  order(n, { poc_longitude: -51.21 + (n % 7) * 0.004, poc_latitude: -30.04 - (n % 7) * 0.003, ...changes });

export const keysOf = (rows) => rows.map((row) => String(row.order_number)).sort();

/** An input, an output and a fake OSRM, with the executable pointed at them on 10 December 2025. */
export async function newJob(kind: "s3" | "folder" = "folder") {
  const site = await newSite(kind);
  const osrm = await fakeOsrm();
  const { input, output, env } = site;
  const common = [...site.flags, "--osrm", osrm.url, "--now", "2025-12-10T07:00:00Z", "--json"];
  const list = async (folder: string) => (await output.list(folder)).map(({ key }) => key);
  const text = async (key: string) => new TextDecoder().decode((await output.get(key)).bytes);
  const rowsIn = async (area: string, month: string, pattern: RegExp) => {
    const keys = (await list(`${area}/${partition(month)}/`)).filter((key) => pattern.test(key));
    return (await Promise.all(keys.map(async (key) => fromParquet((await output.get(key)).bytes)))).flat();
  };
  return {
    ...site,
    osrm,
    list,
    text,
    /** Later flags win over the job's own. */
    cli: (command: string, ...flags: string[]) => cli([command, ...common, ...flags], { env }),
    start: (...flags: string[]) => start(["run", ...common, ...flags], { env }),
    run: (...flags: string[]) => cli(["run", ...common, ...flags], { env }),
    /** `modified` works on a folder only. */
    async add(key: string, content: object[] | Uint8Array | string, modified?: string) {
      await input.put(key, Array.isArray(content) ? toParquet(content) : content);
      if (modified) utimesSync(join(input.url, key), new Date(modified), new Date(modified));
    },
    published: (month = "2025-12") => rowsIn("osrm_landing", month, /\/(dedupe_|consolidated-)/),
    rejects: (month = "2025-12") => rowsIn("osrm_rejects", month, /parquet$/),
    parts: async () => (await list("osrm_landing/")).filter((key) => key.includes("/part-")),
    bookmark: async () =>
      (await output.stat("control/bookmark.json")) ? JSON.parse(await text("control/bookmark.json")) : null,
  };
}

export const partition = (month: string) => `year=${month.slice(0, 4)}/month=${month.slice(5)}`;

export const set = (settings: Record<string, unknown>) =>
  Object.entries(settings).flatMap(([path, value]) => ["--set", `${path}=${JSON.stringify(value)}`]);
