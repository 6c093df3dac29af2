// The commands that use an engine directly: preparing a map for OSRM, and serving the built-in router.
import { once } from "node:events";
import { UsageError } from "../core/errors.ts";
import { startBuiltinRouter } from "../engines/builtin/start.ts";
import { mapIn, prepareInto, readNote } from "../engines/osrm/prepare.ts";
import { recipeFor } from "../engines/osrm/recipe.ts";
import type { Command } from "./command.ts";

type Flags = { dataVersion?: string; excludable: boolean; replace?: boolean; dryRun?: boolean };

export const prepareMap: Command<Flags> = {
  usage: "prepare-map <extract> <folder>",
  summary: "prepare an OpenStreetMap extract for osrm-routed, for the vehicle in osrm.profile",
  flags: {
    "--data-version <text>": "use this text as the map's version, instead of the stamp that names its vehicle",
    "--no-excludable": "make a smaller map with the same answers, on which no request can exclude tolls or motorways",
    "--replace": "replace another map in the folder",
    "--dry-run": "only print what the map would be made from",
  },
  examples: [
    "prepare-map city.osm.pbf maps/city",
    "prepare-map brazil.osm.pbf maps/brazil --no-excludable --set osrm.profile=motorcycle",
  ],
  async run({ args, flags, settings, environment, log, stop }) {
    const [extract, folder] = args as [string, string];
    if (folder.startsWith("s3://")) {
      throw new UsageError(
        `prepare-map writes to a local folder, not ${folder}. Copy it there afterwards, SHA256SUMS last.`,
      );
    }
    const { excludable, dataVersion } = flags;
    const recipe = await recipeFor({ ...settings.osrm, extract, excludable, dataVersion }, environment);
    const json = { folder, profile: recipe.profile.name, made_from: recipe.madeFrom };
    if (flags.dryRun) return { status: "success", json, text: recipe.madeFrom };

    const held = await mapIn(folder, recipe);
    const prepared = held !== "same";
    if (held === "another" && !flags.replace) {
      throw new UsageError(`${folder} holds another map, which may be in use. Choose a new folder, or add --replace.`);
    }
    if (prepared) await prepareInto(folder, recipe, { environment, log, signal: stop });
    const version = await readNote(folder, "data-version");
    log.info(`${folder} ${prepared ? "holds" : "already holds"} the map ${version}.`);
    return { status: "success", json: { ...json, map_version: version, prepared } };
  },
};

export const serve: Command<{ port?: string }> = {
  usage: "serve",
  summary: "serve the built-in router on loopback, as a stand-in for OSRM in tests, until a signal",
  flags: { "--port <number>": "5000 unless given; 0 takes any free port" },
  examples: ["serve --port 5000", "serve --map city.osm.pbf"],
  hidden: true,
  async run({ flags: { port = "5000" }, settings, log, stop }) {
    if (!/^\d+$/.test(port) || Number(port) > 65_535) {
      throw new UsageError(`--port ${port} is not a port. Give a whole number from 0 to 65535.`);
    }
    const router = await startBuiltinRouter(settings.osrm.map, Number(port));
    log.info(`The built-in router, which is not OSRM, serves ${settings.osrm.map ?? "its town"} at ${router.url}`);
    if (!stop.aborted) await once(stop, "abort");
    await router.close();
    return { status: "success", json: { url: router.url } };
  },
};
