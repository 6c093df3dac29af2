// Finds the Delta, Iceberg and Hudi tables in the input, whose folders also hold metadata and deleted rows.
import { FileError } from "../core/errors.ts";
import type { Entry } from "../store/store.ts";
import { DELTA_LOG, type LogReader, readDeltaLog } from "./delta-log.ts";
import { liveFiles, type TableFile } from "./delta-table.ts";
import { unescapePath } from "./layout.ts";

const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/;
const STRAY = "lies in a Delta table whose log does not list it. Add its rows to the table, or move it.";

/** The table formats that are read as plain files, each with a telltale path. The first group is the table's folder. */
const UNREAD_FORMATS = {
  Iceberg: /^(.*\/|)metadata\/[^/]*\.metadata\.json(\.gz)?$/,
  Hudi: /^(.*\/|)\.hoodie\//,
};

export interface PlainTable {
  format: string;
  root: string;
}

export function isInDeltaLog(key: string): boolean {
  return deltaRootOf(key) !== undefined;
}

/** Replaces each Delta table's entries with its live files. An unreadable table becomes one entry with a fault. */
export async function openDeltaTables(entries: readonly Entry[], reader: LogReader): Promise<TableFile[]> {
  const logs = Map.groupBy(entries, ({ key }) => deltaRootOf(key));
  const roots = [...logs.keys()].filter((root) => root !== undefined).sort((a, b) => b.length - a.length);
  const owned = Map.groupBy(logs.get(undefined) ?? [], ({ key }) => roots.find((root) => key.startsWith(root)));
  const files: TableFile[][] = [owned.get(undefined) ?? []];
  for (const root of roots) {
    try {
      files.push(await openDeltaTable(root, logs.get(root)!, owned.get(root) ?? [], reader));
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      const fault = { cause: `is a Delta table that cannot be read. ${error.message}` };
      files.push([{ key: root, size: 0, etag: "none", modified: 0, fault }]);
    }
  }
  return files.flat();
}

async function openDeltaTable(
  root: string,
  logFiles: Entry[],
  stored: Entry[],
  reader: LogReader,
): Promise<TableFile[]> {
  const log = await readDeltaLog(root + DELTA_LOG, logFiles, reader);
  const listed = new Map(stored.map((entry) => [entry.key, entry]));
  // Look up a live file that the listing lacks, because it may have been written after its folder was listed.
  const live = await liveFiles(root, log, async (key) => listed.get(key) ?? reader.input.stat(key));
  for (const { key } of live) listed.delete(key);
  // Ignore unlisted files with a UUID in the name: the table's writer removed them, or never committed them.
  const removed = [...log.earlier, ...log.later].flat().flatMap(({ remove }) => remove?.path ?? []);
  for (const path of removed) listed.delete(root + unescapePath(path));
  const strays = [...listed.values()].filter(({ key }) => !UUID.test(key) && !key.endsWith("/"));
  return [...live, ...strays.map((entry) => ({ ...entry, fault: { cause: STRAY, doubtful: true } }))];
}

export function findPlainTables(entries: readonly Entry[]): PlainTable[] {
  return Object.entries(UNREAD_FORMATS).flatMap(([format, sign]) => {
    const roots = new Set(entries.flatMap(({ key }) => sign.exec(key)?.[1] ?? []));
    return Array.from(roots, (root) => ({ format, root }));
  });
}

/** Returns the table folder of a path in a Delta log. A log under a folder like `_temporary/` does not count. */
function deltaRootOf(key: string): string | undefined {
  return /^((?:[^_./][^/]*\/)*)_delta_log\//.exec(key)?.[1];
}
