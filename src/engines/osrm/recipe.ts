// A recipe lists everything that a prepared map depends on. It is found and checked before any work begins.
import { createReadStream } from "node:fs";
import { access, constants, stat } from "node:fs/promises";
import { machine } from "node:os";
import { resolve } from "node:path";
import type { Environment } from "../../config/load.ts";
import { profileName } from "../../config/osrm.ts";
import type { Settings } from "../../config/settings-schema.ts";
import { codeOf, messageOf, UsageError } from "../../core/errors.ts";
import { findProfile, type LuaProfile } from "./lua-profiles.ts";
import { findOsrm, type Osrm } from "./programs.ts";

export interface MapOptions extends Pick<Settings["osrm"], "profile" | "programs"> {
  extract: string;
  /** Whether requests may exclude tolls, motorways and ferries. Ours never do. */
  excludable: boolean;
  /** The map's `data_version`, if it should not be the stamp that we generate. */
  dataVersion?: string;
}

export interface Recipe extends Pick<MapOptions, "extract" | "excludable" | "dataVersion"> {
  extractChecksum: string;
  osrm: Osrm;
  profile: LuaProfile;
  /** OSRM's container image, or else its release. */
  preparedBy: string;
  /** A line that is equal for two recipes if they give the same map, wherever their files are. */
  madeFrom: string;
}

export async function recipeFor(options: MapOptions, environment: Environment): Promise<Recipe> {
  const { excludable, dataVersion } = options;
  if (dataVersion === "osmosis" || stampedProfile(dataVersion ?? null)) {
    throw new UsageError(`The data version "${dataVersion}" would not be taken as plain text. Give another, or none.`);
  }
  await requireExtract(options.extract);
  const osrm = await findOsrm(options.programs, environment);
  const profile = findProfile(options.profile, osrm.profiles);
  const extractChecksum = await checksumOfFile(options.extract);
  const preparedBy = environment.OSRM_IMAGE || osrm.release;
  const madeFrom =
    `${dataVersion ? `${dataVersion}: ` : ""}extract ${extractChecksum}, profile ${profile.name} ${profile.checksum}` +
    `${excludable ? "" : " with no excludable classes"}, ${preparedBy} on ${machine()}`;
  const extract = resolve(options.extract);
  return { extract, excludable, dataVersion, extractChecksum, osrm, profile, preparedBy, madeFrom };
}

async function requireExtract(path: string): Promise<void> {
  try {
    await access(path, constants.R_OK);
    if (!(await stat(path)).isFile()) throw new Error("it is not a file");
  } catch (error) {
    const cause = codeOf(error) === "ENOENT" ? "there is no such file" : messageOf(error);
    throw new UsageError(`Cannot read the extract ${path}: ${cause}. Name a local .osm.pbf file.`);
  }
}

export async function checksumOfFile(path: string): Promise<string> {
  const hasher = new Bun.SHA256();
  for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 20 })) hasher.update(chunk);
  return hasher.digest("hex");
}

/** Matches the stamp that we put in a map's `data_version`, which OSRM repeats in every reply. */
const STAMP = /^extract=\S+\/[0-9a-f]{12} osrm=\S+ profile=(.+)\/[0-9a-f]{8}$/;

/** Returns a map's stamp, as in `extract=2025-12-01/3fa9c2d1e0b4 osrm=v26.8.0 profile=car/5d1c07aa`. */
export function formatStamp({ extractChecksum, osrm, profile }: Recipe, date: Date | null): string {
  const extract = `${date?.toISOString().slice(0, 10) ?? "undated"}/${extractChecksum.slice(0, 12)}`;
  return `extract=${extract} osrm=${osrm.release} profile=${profile.name}/${profile.checksum.slice(0, 8)}`;
}

/** Returns the profile named in a map's stamp, or null if the version is not one of our stamps. */
function stampedProfile(version: string | null): string | null {
  return STAMP.exec(version ?? "")?.[1] ?? null;
}

/**
 * Fails if the map's stamp names another profile than the setting. `osrm-routed` itself ignores the profile in a URL.
 */
export function requireProfile(setting: string, version: string | null): void {
  const stamped = stampedProfile(version);
  if (stamped === null || (setting === "driving" && stamped.endsWith(".lua"))) return;
  const stem = (name: string): string => name.replace(/\.lua$/, "");
  if (stem(stamped) === stem(profileName(setting))) return;
  throw new UsageError(
    `osrm.profile is ${setting}, but OSRM's map was prepared for ${stamped} (${version}). ` +
      `Set osrm.profile to ${stamped}, or serve a map that was prepared for ${profileName(setting)}.`,
  );
}
