// Prepares a map with OSRM's three steps for MLD, in a folder whose notes say what the map was made from.
import {
  chmod,
  mkdir,
  mkdtemp,
  readdir,
  readFile,
  rename,
  rm,
  stat,
  symlink,
  utimes,
  writeFile,
} from "node:fs/promises";
import { hostname } from "node:os";
import { basename, join, resolve } from "node:path";
import type { Environment } from "../../config/load.ts";
import { digest } from "../../core/digest.ts";
import { Failure, messageOf, UsageError } from "../../core/errors.ts";
import type { Log } from "../../core/log.ts";
import { mayBeAlive, OWN_PID } from "../../host/processes.ts";
import { dateOfPbf } from "../builtin/osm/pbf.ts";
import { stageProfile } from "./lua-profiles.ts";
import { runProgram, summaryOf } from "./programs.ts";
import { checksumOfFile, formatStamp, type Recipe } from "./recipe.ts";

/** The file in a map's folder that `osrm-routed` is given. */
export const MAP_FILE = "map.osrm";
/** The checksum file is put in place last, so a folder that has it holds a complete map. */
const SUMS = "SHA256SUMS";
/** Only the preparation steps read these files, so they are removed afterwards. */
const INTERMEDIATE = /\.(cnbg|cnbg_to_ebg|ebg|enw|restrictions|turn_penalties_index)$/;
const PROGRESS_EVERY_MS = 30_000;

/** A draft folder that is unchanged for this long is abandoned, because no step of OSRM takes longer. */
const LONGEST_STEP_MS = 86_400_000;
const KEPT_UNUSED_MS = 30 * 86_400_000;

export interface Surroundings {
  environment: Environment;
  log: Log;
  signal?: AbortSignal;
}

/** A prepared map that is not yet moved into place. Disposing of it removes whatever is still in `folder`. */
interface Draft extends AsyncDisposable {
  folder: string;
  /** The names of the map's files, with `SUMS` last. */
  files: string[];
}

/** Says whether `folder` holds this recipe's map, another map, or none that can be served. */
export async function mapIn(folder: string, recipe: Recipe): Promise<"same" | "another" | "none"> {
  const sums = await readNote(folder, SUMS).catch(() => null);
  if (sums === null) return "none";
  if ((await readNote(folder, "made-from").catch(() => null)) !== recipe.madeFrom) return "another";
  for (const line of sums.split("\n")) {
    const [checksum, name = ""] = line.split("  ");
    if ((await checksumOfFile(join(folder, name)).catch(() => null)) !== checksum) return "none";
  }
  return "same";
}

export async function readNote(folder: string, name: "made-from" | "data-version" | typeof SUMS): Promise<string> {
  return (await readFile(join(folder, name), "utf8")).replace(/\n$/, "");
}

/** Prepares the map in `folder`, which may be a mount point. A map that was there stays until the new one is made. */
export async function prepareInto(folder: string, recipe: Recipe, surroundings: Surroundings): Promise<void> {
  await using draft = await draftMap(folder, recipe, surroundings);
  const old = (await readdir(folder)).filter((name) => name.startsWith(`${MAP_FILE}.`));
  for (const name of [SUMS, ...old]) await rm(join(folder, name), { force: true });
  for (const name of draft.files) await rename(join(draft.folder, name), join(folder, name));
}

/** Prepares the map in a new hidden folder under `parent`. */
async function draftMap(parent: string, recipe: Recipe, surroundings: Surroundings): Promise<Draft> {
  const folder = await newDraftFolder(resolve(parent)).catch((error) => {
    throw new UsageError(
      `Cannot prepare a map in ${parent}: ${messageOf(error)}. Choose a folder that you may write to.`,
    );
  });
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true });
  try {
    const version = recipe.dataVersion || formatStamp(recipe, dateOfPbf(recipe.extract));
    await runSteps(folder, recipe, version, surroundings);
    return { folder, files: await finishDraft(folder, recipe, version), [Symbol.asyncDispose]: remove };
  } catch (error) {
    await remove();
    throw error;
  }
}

async function runSteps(folder: string, recipe: Recipe, version: string, surroundings: Surroundings): Promise<void> {
  const { log, signal } = surroundings;
  const { programs } = recipe.osrm;
  // Link the extract as map.osm.*, because OSRM names its files after it and takes the format from its extension.
  const extract = `map${/\.osm(\.bz2|\.gz)?$/i.exec(recipe.extract)?.[0].toLowerCase() ?? ".osm.pbf"}`;
  await symlink(recipe.extract, join(folder, extract));
  const profile = stageProfile(recipe.profile, recipe.excludable, folder);
  const environment = { ...surroundings.environment, ...profile.variables };
  const steps = [
    ["read the roads", programs.extract, extract, "--profile", profile.file, `--data_version=${version}`],
    ["partition the roads", programs.partition, MAP_FILE],
    ["weigh the partitions", programs.customize, MAP_FILE],
  ];

  log.info(`Preparing ${basename(recipe.extract)} for ${recipe.profile.name} with OSRM ${recipe.osrm.release}.`);
  for (const [index, [task, ...command]] of steps.entries()) {
    const step = `Step ${index + 1} of ${steps.length}, ${task}`;
    log.info(step);
    let latest = "";
    const ticker = setInterval(() => log.info(`${step}: ${latest}`), PROGRESS_EVERY_MS);
    const running = runProgram(command, { environment, cwd: folder, signal, onLine: (line) => (latest = line) });
    const ending = await running.finally(() => clearInterval(ticker));
    signal?.throwIfAborted();
    if (ending.ok) continue;
    const [cause, wayOut] =
      ending.cause === "SIGKILL"
        ? ["it was killed, most likely for want of memory", "Use a larger machine or a smaller extract."]
        : [summaryOf(ending), "Check that it is a whole OpenStreetMap extract, the profile, and the free disk."];
    throw new Failure(`OSRM could not ${task} of ${recipe.extract}: ${cause}. ${wayOut}`);
  }
}

/** Removes what `osrm-routed` does not read, adds the notes and checksums, and returns the files' names. */
async function finishDraft(folder: string, recipe: Recipe, version: string): Promise<string[]> {
  const names = (await readdir(folder)).sort();
  const kept = names.filter((name) => name.startsWith(`${MAP_FILE}.`) && !INTERMEDIATE.test(name));
  for (const name of names) if (!kept.includes(name)) await rm(join(folder, name));
  const notes = { "prepared-by": recipe.preparedBy, "made-from": recipe.madeFrom, "data-version": version };
  for (const [name, text] of Object.entries(notes)) await writeFile(join(folder, name), `${text}\n`);

  const files = [...kept, ...Object.keys(notes)];
  const sums = await Promise.all(files.map(async (name) => `${await checksumOfFile(join(folder, name))}  ${name}\n`));
  await writeFile(join(folder, SUMS), sums.join(""));
  // Make the files readable to all: OSRM restricts its index to the owner, and the server may run as another user.
  for (const name of [...files, SUMS]) await chmod(join(folder, name), 0o644);
  return [...files, SUMS];
}

/** Makes a hidden folder to prepare a map in. It first removes the folders that killed calls left under `parent`. */
async function newDraftFolder(parent: string): Promise<string> {
  const thisHost = digest(hostname()).slice(0, 8);
  await mkdir(parent, { recursive: true });
  for (const name of await readdir(parent)) {
    const [, host, pid] = /^\.preparing-(\w+)-(\d+)-/.exec(name) ?? [];
    const changed = host && (await stat(join(parent, name)).catch(() => null))?.mtimeMs;
    if (!changed) continue;
    // Another host's process id cannot be checked on a shared volume, so its folder is judged by age.
    const inUse = host === thisHost ? isRunning(Number(pid), changed) : changed > Date.now() - LONGEST_STEP_MS;
    if (!inUse) await rm(join(parent, name), { recursive: true, force: true });
  }
  return mkdtemp(join(parent, `.preparing-${thisHost}-${OWN_PID}-`));
}

function isRunning(pid: number, seen: number): boolean {
  return pid === OWN_PID ? seen > performance.timeOrigin : mayBeAlive(pid, seen);
}

/**
 * Returns the folder of this recipe's map under `cache`, and prepares the map if it is missing. The folder appears by
 * one rename, so a killed call leaves no partial map, and the slower of two concurrent calls uses the other's map.
 */
export async function cachedMap(cache: string, recipe: Recipe, surroundings: Surroundings): Promise<string> {
  const folder = join(cache, digest(recipe.madeFrom));
  const isThere = async (): Promise<boolean> => (await mapIn(folder, recipe)) === "same";
  if (!(await isThere())) {
    await using draft = await draftMap(cache, recipe, surroundings);
    await rename(draft.folder, folder).catch(async () => {
      if (await isThere()) return;
      surroundings.log.warn(`The map in ${folder} was damaged, and is replaced.`);
      await rm(folder, { recursive: true, force: true });
      await rename(draft.folder, folder);
    });
    surroundings.log.info(`The map is kept in ${folder} for the next call.`);
  }
  // Touch the folder to record its last use. A failure is ignored, so that a read-only cache still works.
  await utimes(folder, new Date(), new Date()).catch(() => {});
  await dropUnused(cache).catch(() => {});
  return folder;
}

async function dropUnused(cache: string): Promise<void> {
  for (const name of await readdir(cache)) {
    const folder = join(cache, name);
    const unused = /^[0-9a-f]{32}$/.test(name) && (await stat(folder)).mtimeMs < Date.now() - KEPT_UNUSED_MS;
    if (unused) await rm(folder, { recursive: true, force: true });
  }
}
