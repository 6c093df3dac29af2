import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { systemClock } from "../../src/core/clock.ts";
import { townExtract } from "../../src/engines/builtin/town-extract.ts";
import { cachedMap, MAP_FILE } from "../../src/engines/osrm/prepare.ts";
import { recipeFor } from "../../src/engines/osrm/recipe.ts";
import { RunLog } from "../../src/telemetry/run-log.ts";
import { ROOT, SHARED } from "./needs.ts";
import { scratch } from "./scratch.ts";

let installed = process.env.OSRM_BIN;

/** The folder of OSRM's programs: the pinned release, installed on first use, unless OSRM_BIN names another. */
export const osrmBin = () => (installed ||= execFileSync(join(ROOT, "scripts/install-osrm")).toString().trim());

export const osrmProgram = (name: string) => join(osrmBin(), `osrm-${name}`);

/** Porto Alegre where the sample data is at hand, and the generated town otherwise. */
export function defaultExtract() {
  const [city, town] = [join(SHARED, "maps/porto-alegre.osm.pbf"), join(scratch(), "town.osm")];
  if (existsSync(city)) return city;
  writeFileSync(town, townExtract());
  return town;
}

/** The folder of a prepared map. It is kept in .tools/maps, since a country takes minutes. */
export async function preparedMap(extract = defaultExtract(), { profile = "car", excludable = false } = {}) {
  const recipe = await recipeFor({ extract, profile, excludable, programs: osrmBin() }, process.env);
  const log = new RunLog({ write() {} }, systemClock);
  return cachedMap(join(ROOT, ".tools/maps"), recipe, { environment: process.env, log });
}

/** The command that serves a prepared map. */
export const serveCommand = (folder: string, port: number) => [
  ...[osrmProgram("routed"), join(folder, MAP_FILE)],
  ...["--algorithm", "mld", "--ip", "127.0.0.1", "--port", String(port)],
];
