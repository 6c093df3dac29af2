// A night of a mixed fleet beside one night for each of its vehicles: does mixing cost anything?
import { linkSync } from "node:fs";
import { join } from "node:path";
import { formatCount } from "../src/core/words.ts";
import { preparedMap, serveCommand } from "../test/support/osrm-map.ts";
import { freePort, startServer } from "../test/support/servers.ts";
import { MOST_TIES } from "./check.ts";
import { emptyFolder, MONTH, publishedIn, type Result, runNight } from "./contenders.ts";
import { figuresOf, Inputs, PYTHON } from "./inputs.ts";
import { costCells, median, printTable } from "./markdown.ts";
import { blockFlags, type Options } from "./options.ts";
import type { Server } from "./servers.ts";

const ORDERS = { rows: 1_000_000, stores: 150 };
/** A vehicle is named once for each tenth of the orders that it takes. */
const TENTHS = [...Array(6).fill("motorcycle"), ...Array(3).fill("bicycle"), "car"];
const VEHICLES = [...new Set<string>(TENTHS)];

/** Prints the table, and returns whether the mixed night gave each row the answer of its vehicle's own night. */
export async function compareFleet(options: Options): Promise<boolean> {
  const inputs = new Inputs(options);
  const folder = emptyFolder(join(options.scratch, "fleet"));
  await Bun.$`${PYTHON} ${join(import.meta.dir, "fleet.py")} ${TENTHS.join()} ${await inputs.orders(ORDERS)} ${folder}`;
  const servers: Record<string, Server> = {};
  for (const vehicle of VEHICLES) servers[vehicle] = await serve((await inputs.map("city")).extract, vehicle);
  if (options.prepare) return true;

  const ordersOf = (name: string): string => join(folder, `${name}.parquet`);
  const siteOf = (name: string): string => join(options.scratch, "sites", `fleet-${name}`);
  const urls = Object.fromEntries(VEHICLES.map((vehicle) => [vehicle, { url: servers[vehicle]!.url }]));
  async function night(name: string): Promise<Result> {
    const site = emptyFolder(siteOf(name));
    linkSync(ordersOf(name), join(emptyFolder(join(site, "in", MONTH)), "orders.parquet"));
    const own = servers[name]
      ? [`osrm.profile=${name}`]
      : ["input.vehicle=modal", `osrm.vehicles=${JSON.stringify(urls)}`];
    const flags = ["--input", join(site, "in"), "--output", join(site, "out"), ...blockFlags(options)];
    const { rows } = await figuresOf("rows", ordersOf(name));
    const router = servers[name] ?? servers[VEHICLES[0]!]!;
    return runNight([...flags, ...own.flatMap((each) => ["--set", each])], rows!, router, { XDG_STATE_HOME: site });
  }

  const names = [...VEHICLES, "mixed"];
  const results = new Map<string, Result[]>(names.map((name) => [name, []]));
  for (let round = 0; round < options.rounds; round++) {
    for (const name of round % 2 ? names.toReversed() : names) results.get(name)!.push(await night(name));
  }

  console.log(`### A mixed fleet in the city\n\nThe median of ${options.rounds}, in alternating order.\n`);
  printTable(
    names.map((name) => {
      // Only one of the mixed night's servers is measured.
      const { "server CPU s": _, ...cells } = costCells(results.get(name)!);
      return { night: name, ...cells };
    }),
  );
  let [compared, faults, off] = [0, 0, 0];
  for (const vehicle of VEHICLES) {
    const [alone, mixed] = [join(siteOf(vehicle), "out/osrm_landing"), publishedIn(join(siteOf("mixed"), "out"))];
    const found = await figuresOf("compare", ordersOf(vehicle), alone, ...mixed);
    compared += found.compared!;
    faults += found.missing! + found["without a route"]! + found.duplicated!;
    off += found.offByMetres!;
  }
  const seconds = (name: string): number => median(results.get(name)!.map((result) => result.seconds));
  const ratio = seconds("mixed") / VEHICLES.reduce((sum, vehicle) => sum + seconds(vehicle), 0);
  const right = compared > 0 && faults === 0 && off <= compared * MOST_TIES;
  console.log(
    `${right ? "" : "WRONG: "}The mixed night took ${ratio.toFixed(2)} times the sum of the others. Of their ` +
      `${formatCount(compared)} results, it has ${formatCount(off)} more than 1 m off, and ${formatCount(faults)} ` +
      "missing, extra or doubled.\n",
  );
  return right;
}

async function serve(extract: string, profile: string): Promise<Server> {
  const [folder, port] = [await preparedMap(extract, { profile }), freePort()];
  const url = `http://127.0.0.1:${port}`;
  return { url, pid: (await startServer(serveCommand(folder, port), url, { DISABLE_ACCESS_LOGGING: "1" })).pid };
}
