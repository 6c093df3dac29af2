import { copyFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { SHARED } from "./needs.ts";

/** One of OSRM's programs, from the folder in OSRM_BIN or from the PATH. */
export const osrmProgram = (name: string) =>
  Bun.which(`osrm-${name}`, { PATH: process.env.OSRM_BIN ?? process.env.PATH });

/** Prepares Porto Alegre for MLD in `folder`, and returns the command that serves it on `port`. */
export async function prepareMap(folder: string, port: number) {
  const bin = join(osrmProgram("routed")!, "..");
  const profiles = [join(bin, "profiles"), join(bin, "../profiles"), join(bin, "../share/osrm/profiles"), "/opt"];
  const profile = profiles.map((place) => join(place, "car.lua")).find(existsSync);
  if (!profile) throw new Error(`OSRM's car.lua is in none of ${profiles.join(", ")}.`);

  const [extract, map] = [join(folder, "porto-alegre.osm.pbf"), join(folder, "porto-alegre.osrm")];
  if (!existsSync(extract)) copyFileSync(join(SHARED, "maps/porto-alegre.osm.pbf"), extract);
  await Bun.$`${osrmProgram("extract")} --profile ${profile} ${extract}`.quiet();
  await Bun.$`${osrmProgram("partition")} ${map}`.quiet();
  await Bun.$`${osrmProgram("customize")} ${map}`.quiet();
  return [osrmProgram("routed")!, "--algorithm", "mld", "--ip", "127.0.0.1", "--port", String(port), map];
}
