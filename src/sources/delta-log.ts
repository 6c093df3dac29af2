// The actions in a Delta table's _delta_log/, as PROTOCOL.md in github.com/delta-io/delta defines them.
import PQueue from "p-queue";
import { z } from "zod";
import { FileError } from "../core/errors.ts";
import { type Entry, refuseFaulty, type Store, sourceOf } from "../store/store.ts";
import type { Tables } from "../tables/tables.ts";

export const DELTA_LOG = "_delta_log/";

/** Only this many commits before the checkpoint are read. They give only the files' order and what was compacted. */
const MOST_EARLIER_COMMITS = 2000;
const COMMITS_AT_ONCE = 32;

/** Converts the Arrow maps and lists of a checkpoint to the plain JSON values that a commit has. */
const plain = (value: unknown): unknown => (value as { toJSON?(): unknown } | null)?.toJSON?.() ?? value;
const textMap = z.preprocess(plain, z.record(z.string(), z.string().nullable())).nullish();
const textList = z.preprocess(plain, z.array(z.string())).nullish();

const deletionVector = z.object({
  /** Where the deletion vector is stored: `i` is inline, `u` a file in the table's folder, and `p` a file anywhere. */
  storageType: z.string(),
  pathOrInlineDv: z.string(),
  offset: z.number().nullish(),
  sizeInBytes: z.number(),
  cardinality: z.coerce.number(),
});

export type VectorDescriptor = z.output<typeof deletionVector>;

const action = z.object({
  add: z
    .object({
      path: z.string(),
      partitionValues: textMap,
      modificationTime: z.coerce.number(),
      dataChange: z.boolean().nullish(),
      deletionVector: deletionVector.nullish(),
    })
    .nullish(),
  remove: z.object({ path: z.string(), partitionValues: textMap }).nullish(),
  metaData: z.object({ schemaString: z.string(), partitionColumns: textList, configuration: textMap }).nullish(),
  protocol: z.object({ minReaderVersion: z.number(), readerFeatures: textList }).nullish(),
  sidecar: z.object({ path: z.string() }).nullish(),
  commitInfo: z.looseObject({}).nullish(),
});

export type Action = z.output<typeof action>;

export interface DeltaLog {
  /** The commits up to the checkpoint that are still in the log, oldest first. */
  earlier: Action[][];
  checkpoint: Action[];
  later: Action[][];
}

export interface LogReader {
  input: Store;
  tables: Tables;
}

/** Reads a Delta log from `files`, the listing of its folder. Throws `FileError` if it is damaged or has a gap. */
export async function readDeltaLog(folder: string, files: readonly Entry[], reader: LogReader): Promise<DeltaLog> {
  const named = new Map(files.map((file) => [file.key.slice(folder.length), file]));
  const fileAt = (name: string): Entry => {
    const file = named.get(name);
    if (file) return file;
    throw new FileError(`${folder}${name} is missing. Restore it, or have the table's writer make a checkpoint.`);
  };
  if (named.has("")) refuseFaulty(fileAt(""));
  const commitName = (version: number): string => `${String(version).padStart(20, "0")}.json`;
  const checkpoint = newestCheckpoint([...named.keys()]);
  const commits = [...named.keys()].filter((name) => /^\d{20}\.json$/.test(name));
  const last = Math.max(checkpoint.version, Number.parseInt(commits.at(-1) ?? "0", 10));
  const earlier = commits.filter((name) => name <= commitName(checkpoint.version)).slice(-MOST_EARLIER_COMMITS);
  const later: Entry[] = [];
  for (let version = checkpoint.version + 1; version <= last; version++) later.push(fileAt(commitName(version)));

  const queue = new PQueue({ concurrency: COMMITS_AT_ONCE });
  const readAll = (some: Entry[]): Promise<Action[][]> =>
    queue.addAll(some.map((file) => () => readOnce(file, reader)));
  const summed = (await readAll(checkpoint.names.map(fileAt))).flat();
  const sidecars = summed.flatMap(({ sidecar }) => (sidecar ? [`_sidecars/${sidecar.path.split("/").at(-1)}`] : []));
  return {
    checkpoint: summed.concat((await readAll(sidecars.map(fileAt))).flat()),
    later: await readAll(later),
    // Unreadable old commits are ignored, because the table's writer may be deleting them right now.
    earlier: await readAll(earlier.map(fileAt)).catch((error) => {
      if (error instanceof FileError) return [];
      throw error;
    }),
  };
}

/** Returns the newest checkpoint that has all its parts, or version -1 if there is none. */
function newestCheckpoint(names: readonly string[]): { version: number; names: string[] } {
  const candidates = names.filter((name) => /^\d{20}\.checkpoint\.([\w.-]+\.)?(parquet|json)$/.test(name));
  const sets = Map.groupBy(candidates, (name) => name.replace(/\.\d{10}(?=\.\d{10}\.)/, ""));
  const whole = [...sets].findLast(([name, parts]) => parts.length === Number(/\.(\d{10})\./.exec(name)?.[1] ?? 1));
  return whole ? { version: Number.parseInt(whole[0], 10), names: whole[1] } : { version: -1, names: [] };
}

/** Caches parsed log files, because a run lists a table again for each month before it moves the bookmark. */
const alreadyRead = new WeakMap<Store, Map<string, Action[]>>();

async function readOnce(file: Entry, reader: LogReader): Promise<Action[]> {
  const known = alreadyRead.get(reader.input) ?? new Map<string, Action[]>();
  alreadyRead.set(reader.input, known);
  const version = `${file.key} ${file.etag}`;
  if (!known.has(version)) known.set(version, await read(file, reader));
  return known.get(version)!;
}

async function read(file: Entry, { input, tables }: LogReader): Promise<Action[]> {
  try {
    if (file.key.endsWith(".json")) {
      const lines = new TextDecoder().decode(await input.read(file, 0, file.size)).trim();
      return lines.split("\n").map((line) => action.parse(JSON.parse(line)));
    }
    const actions: Action[] = [];
    for await (const table of tables.readTable(sourceOf(input, file), ["add", "metaData", "protocol", "sidecar"])) {
      for (const row of table) actions.push(action.parse(row));
    }
    return actions;
  } catch (error) {
    if (!(error instanceof SyntaxError || error instanceof z.ZodError)) throw error;
    throw new FileError(`${file.key} is damaged. Restore it.`);
  }
}
