// The Lua profile that a map is prepared with: one of OSRM's, our motorcycle, or a file of the user's.
import { existsSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Environment } from "../../config/load.ts";
import { profileName, VEHICLES } from "../../config/osrm.ts";
import { UsageError } from "../../core/errors.ts";
import LOAD_PROFILE from "./load-profile.lua" with { type: "text" };
import MOTORCYCLE from "./motorcycle.lua" with { type: "text" };

export interface LuaProfile {
  /** The vehicle's name, or the name of the user's Lua file. */
  name: string;
  /** A checksum of the profile's text and of every file that it requires. */
  checksum: string;
  /** The profile's path, or null for the motorcycle profile, whose text is in the executable. */
  file: string | null;
  /** The folders that Lua's `require` searches. */
  folders: string[];
}

/** Finds the profile that `osrm.profile` names. `stock` is the folder of OSRM's own profiles. */
export function findProfile(setting: string, stock: string): LuaProfile {
  const asked = profileName(setting);
  const custom = setting.endsWith(".lua");
  if (!custom && !VEHICLES.includes(asked)) {
    throw new UsageError(
      `osrm.profile is ${setting}, but a map is prepared for ${VEHICLES.join(", ")} or a .lua file.`,
    );
  }
  if (asked === "motorcycle") {
    return { name: asked, checksum: checksumOf(MOTORCYCLE, [stock]), file: null, folders: [stock] };
  }
  const file = custom ? resolve(setting) : join(stock, `${asked}.lua`);
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) {
    throw new UsageError(`There is no OSRM profile at ${file}. Check osrm.profile.`);
  }
  const vehicle = basename(file, ".lua");
  const isStock = VEHICLES.includes(vehicle) && realpathSync(dirname(file)) === realpathSync(stock);
  const folders = [dirname(file), stock];
  return { name: isStock ? vehicle : asked, checksum: checksumOf(readFileSync(file, "utf8"), folders), file, folders };
}

/** Hashes a profile together with the files that it requires, because an edit to any of them changes the answers. */
function checksumOf(profile: string, folders: string[]): string {
  const texts = new Set([profile]);
  for (const text of texts) {
    for (const [, module] of text.matchAll(/\brequire\s*\(?\s*["']([^"']+)["']/g)) {
      const file = folders.map((folder) => join(folder, `${module!.replaceAll(".", "/")}.lua`)).find(existsSync);
      if (file) texts.add(readFileSync(file, "utf8"));
    }
  }
  return Bun.SHA256.hash([...texts].join("\0"), "hex");
}

/** Writes a loader for the profile into `folder`. Returns its name and the variables that `osrm-extract` needs. */
export function stageProfile(
  profile: LuaProfile,
  excludable: boolean,
  folder: string,
): { file: string; variables: Environment } {
  const [file, motorcycle] = ["load-profile.lua", join(folder, "motorcycle.lua")];
  writeFileSync(join(folder, file), LOAD_PROFILE);
  if (!profile.file) writeFileSync(motorcycle, MOTORCYCLE);
  const variables = {
    PROFILE_FILE: profile.file ?? motorcycle,
    PROFILE_EXCLUDABLE: String(excludable),
    LUA_PATH: `${profile.folders.map((each) => join(each, "?.lua")).join(";")};;`,
  };
  return { file, variables };
}
