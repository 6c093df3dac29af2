// Which files of a Delta table are live, and in which order their rows were written.
import { posix } from "node:path";
import { FileError } from "../core/errors.ts";
import type { Entry } from "../store/store.ts";
import { History, type Lineage } from "./delta-history.ts";
import type { Action, DeltaLog } from "./delta-log.ts";
import { unescapePath } from "./layout.ts";

export interface TableFile extends Entry {
  /** Its path as the table's partitions would spell it, where the writer chose another. */
  partitionPath?: string;
  /** Only a Delta table's files have it. */
  table?: Lineage;
}

type Add = NonNullable<Action["add"]>;

/** Those that leave a plain Parquet file to be read as it is. The first two are looked for where they are in use. */
const READER_FEATURES = [
  "deletionVectors",
  "columnMapping",
  "timestampNtz",
  "v2Checkpoint",
  "vacuumProtocolCheck",
  "typeWidening",
  "variantType",
  "variantShredding",
];

const DELETION_VECTOR =
  "has a Delta deletion vector, which cannot be read. Set the table's delta.enableDeletionVectors to false, " +
  "then run REORG TABLE … APPLY (PURGE).";
const MISSING = "is missing, though its Delta table lists it. Restore it, or run FSCK REPAIR TABLE.";

/** `root` is the table's folder, and `find` gives the file under a key. Throws `FileError` for a table that we refuse. */
export async function liveFiles(
  root: string,
  log: DeltaLog,
  find: (key: string) => Promise<Entry | null>,
): Promise<TableFile[]> {
  const keyOf = ({ path }: { path: string }): string => root + unescapePath(path);
  const live = new Map<string, Add>();
  const state: Pick<Action, "metaData" | "protocol"> = {};
  for (const actions of [log.checkpoint, ...log.later]) {
    // One commit may remove a file and add it again, with a deletion vector.
    if (actions !== log.checkpoint) for (const { remove } of actions) if (remove) live.delete(keyOf(remove));
    for (const { add, metaData, protocol } of actions) {
      if (add) live.set(keyOf(add), add);
      state.metaData = metaData ?? state.metaData;
      state.protocol = protocol ?? state.protocol;
    }
  }
  requireReadable(state, [...live.values()]);

  const history = new History([...log.earlier, ...log.later], keyOf);
  const ordered = Array.from(live, ([key, add]) => {
    const { commit, time = add.modificationTime } = history.placeOf(key);
    return { key, add, commit, time };
  }).sort((a, b) => a.commit - b.commit || a.time - b.time);
  const files: TableFile[] = [];
  for (const { key, add, time } of ordered) {
    const stored = (await find(key)) ?? { key, size: 0, etag: "none", fault: { cause: MISSING } };
    const folders = (state.metaData?.partitionColumns ?? []).map((name) => partitionFolder(name, add));
    files.push({
      ...stored,
      // Writers' clocks differ, so a time never lies before that of an earlier commit.
      modified: Math.max(time - (time % 1000), files.at(-1)?.modified ?? 0),
      sequence: files.length,
      partitionPath: root + folders.join("") + posix.basename(key),
      ...(add.deletionVector ? { fault: { cause: DELETION_VECTOR } } : {}),
      table: history.lineageOf(key),
      copiesOnly: (test) => history.copiesOnly(key, test),
    });
  }
  return files;
}

function requireReadable({ metaData, protocol }: Pick<Action, "metaData" | "protocol">, adds: readonly Add[]): void {
  const refuse = (what: string): never => {
    throw new FileError(`It has ${what}. Export it as plain Parquet, or copy it to a table without that.`);
  };
  if (!metaData || !protocol) throw new FileError("Its log has no metaData or no protocol. Restore the log.");
  if (protocol.minReaderVersion > 3) refuse(`reader version ${protocol.minReaderVersion}`);
  const unknown = protocol.readerFeatures?.find((name) => !READER_FEATURES.includes(name.replace(/-preview$/, "")));
  if (unknown) refuse(`the reader feature ${unknown}`);
  const mapping = metaData.configuration?.["delta.columnMapping.mode"] ?? "none";
  if (mapping !== "none") refuse(`column mapping (delta.columnMapping.mode is ${mapping})`);
  const outside = adds.find(({ path }) => /^([a-z][\w+.-]*:)?\/|(^|\/)\.\.\//i.test(unescapePath(path)));
  if (outside) refuse(`files outside its folder, as a shallow clone does (${outside.path})`);
}

function partitionFolder(name: string, { partitionValues }: Add): string {
  return `${encodeURIComponent(name)}=${encodeURIComponent(partitionValues?.[name] || "__HIVE_DEFAULT_PARTITION__")}/`;
}
