// Works out which files of a Delta table are live, and in which order their rows were written.
import { posix } from "node:path";
import { digest } from "../core/digest.ts";
import { FileError } from "../core/errors.ts";
import type { Entry } from "../store/store.ts";
import type { TableColumn, TableSchema } from "../tables/tables.ts";
import type { DeletionVector } from "./deletion-vector.ts";
import { History, type Lineage } from "./delta-history.ts";
import type { Action, DeltaLog } from "./delta-log.ts";
import { parseSchema } from "./delta-schema.ts";
import { unescapePath } from "./layout.ts";

export interface TableFile extends Entry {
  /** The path that the file's partition values would give, since writers may store the file under any path. */
  partitionPath?: string;
  /** `table`, `schema` and `vector` are set only for a Delta table's files. */
  table?: Lineage;
  schema?: TableSchema;
  vector?: DeletionVector;
}

type Add = NonNullable<Action["add"]>;

/** The Delta reader features that are supported. A table with any other is refused. */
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

const MAPPINGS = ["none", "name", "id"] as const;
const MISSING = "is missing, though its Delta table lists it. Restore it, or run FSCK REPAIR TABLE.";

/**
 * Returns the live files of the table at `root`. `find` looks up a file. Throws `FileError` for an unsupported table.
 */
export async function liveFiles(
  root: string,
  log: DeltaLog,
  find: (key: string) => Promise<Entry | null>,
): Promise<TableFile[]> {
  const keyOf = ({ path }: { path: string }): string => root + unescapePath(path);
  const live = new Map<string, Add>();
  const state: Pick<Action, "metaData" | "protocol"> = {};
  for (const actions of [log.checkpoint, ...log.later]) {
    // Apply removes first, because one commit may remove a file and add it again with a deletion vector.
    if (actions !== log.checkpoint) for (const { remove } of actions) if (remove) live.delete(keyOf(remove));
    for (const { add, metaData, protocol } of actions) {
      if (add) live.set(keyOf(add), add);
      state.metaData = metaData ?? state.metaData;
      state.protocol = protocol ?? state.protocol;
    }
  }
  const { schema, partitions } = requireReadable(state, [...live.values()]);

  const history = new History([...log.earlier, ...log.later], keyOf);
  const ordered = Array.from(live, ([key, add]) => {
    const { commit, time = add.modificationTime } = history.placeOf(key);
    return { key, add, commit, time };
  }).sort((a, b) => a.commit - b.commit || a.time - b.time);
  const files: TableFile[] = [];
  for (const { key, add, time } of ordered) {
    const stored = (await find(key)) ?? { key, size: 0, etag: "none", fault: { cause: MISSING } };
    const folders = partitions.map((column) => partitionFolder(column, add));
    files.push({
      ...stored,
      // A file's time is never set before that of the previous file, because the writers' clocks may differ.
      modified: Math.max(time - (time % 1000), files.at(-1)?.modified ?? 0),
      sequence: files.length,
      partitionPath: root + folders.join("") + posix.basename(key),
      schema,
      ...(add.deletionVector && { vector: { ...add.deletionVector, root } }),
      table: history.lineageOf(key),
      copiesOnly: (test) => history.copiesOnly(key, test),
    });
  }
  return files;
}

/** Returns the table's schema and partition columns, if we can read the table. */
function requireReadable(
  { metaData, protocol }: Pick<Action, "metaData" | "protocol">,
  adds: readonly Add[],
): { schema: TableSchema; partitions: TableColumn[] } {
  const refuse = (what: string): never => {
    throw new FileError(`It has ${what}. Export it as plain Parquet, or copy it to a table without that.`);
  };
  if (!metaData || !protocol) throw new FileError("Its log has no metaData or no protocol. Restore the log.");
  if (protocol.minReaderVersion > 3) refuse(`reader version ${protocol.minReaderVersion}`);
  const unknown = protocol.readerFeatures?.find((name) => !READER_FEATURES.includes(name.replace(/-preview$/, "")));
  if (unknown) refuse(`the reader feature ${unknown}`);
  const outside = adds.find(
    ({ path, deletionVector }) =>
      /^([a-z][\w+.-]*:)?\/|(^|\/)\.\.\//i.test(unescapePath(path)) || deletionVector?.storageType === "p",
  );
  if (outside) refuse(`files outside its folder, as a shallow clone does (${outside.path})`);
  const mode = metaData.configuration?.["delta.columnMapping.mode"]?.toLowerCase() ?? "none";
  const mapping = MAPPINGS.find((known) => known === mode) ?? refuse(`the column mapping mode ${mode}`);
  const schema = parseSchema(metaData.schemaString, mapping);
  const columnNamed = (name: string): TableColumn =>
    schema.columns.find((column) => column.name.toLowerCase() === name.toLowerCase()) ??
    refuse(`the partition column ${name}, which its schema lacks`);
  return { schema, partitions: (metaData.partitionColumns ?? []).map(columnNamed) };
}

function partitionFolder({ name, stored }: TableColumn, { partitionValues }: Add): string {
  return `${encodeURIComponent(name)}=${encodeURIComponent(partitionValues?.[stored] || "__HIVE_DEFAULT_PARTITION__")}/`;
}

/** Adds the deletion vector to a file's ETag, so that a new vector counts as a new version of the file. */
export function withVectorInEtag(file: TableFile): TableFile {
  const { vector, etag } = file;
  if (!vector) return file;
  const id = digest(`${vector.storageType}${vector.pathOrInlineDv}@${vector.offset ?? ""}`).slice(0, 16);
  return { ...file, etag: `${etag}+${id}`, storedEtag: etag };
}
