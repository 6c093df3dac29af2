// Scans the rows of result and rejects files. Every command that searches stored rows uses this module.
import type { Field } from "apache-arrow";
import type { Settings } from "../config/settings-schema.ts";
import { Bitset } from "../core/bitset.ts";
import { FileError, ignoreFileError } from "../core/errors.ts";
import { joinKeys, type Keys, type KeyType, keyCount } from "../core/keys.ts";
import { inBatches } from "../core/memory.ts";
import { type Entry, fetchingAhead, type Store, sourceOf } from "../store/store.ts";
import type { Tables } from "../tables/tables.ts";

/** The services that are needed to read result and rejects files. */
export interface StoredFiles {
  tables: Tables;
  output: Store;
  settings: Settings;
  stop: AbortSignal;
}

export interface Scan {
  /** The column to read as text. The default is the key. */
  column?: string;
  /** Limits the scan of some files to these rows, in ascending order. The scan then numbers those rows from 0. */
  rows?: ReadonlyMap<Entry, Uint32Array>;
  /** Is called for a damaged file, and the scan then continues. Without this callback, the scan throws. */
  onUnreadable?(file: Entry, error: FileError): void | Promise<void>;
}

/** One column of a file's consecutive rows. */
export interface Chunk {
  file: Entry;
  firstRow: number;
  keys: Keys;
  type: KeyType;
}

/** One column of consecutive rows, which may come from several files. */
export interface Batch {
  cells: Keys;
  /** Each chunk has `rows` cells, which begin at `start` in the batch. */
  spans: (Chunk & { start: number; rows: number })[];
  /** Returns the file of a cell, and its row there. */
  locate(cell: number): { file: Entry; row: number };
}

export async function* scanRows(files: readonly Entry[], stored: StoredFiles, scan: Scan = {}): AsyncGenerator<Batch> {
  for await (const chunks of inBatches(readChunks(files, stored, scan), ({ keys }) => keyCount(keys))) {
    const spans: Batch["spans"] = [];
    for (const chunk of chunks) {
      const before = spans.at(-1);
      spans.push({ ...chunk, start: before ? before.start + before.rows : 0, rows: keyCount(chunk.keys) });
    }
    const locate: Batch["locate"] = (cell) => {
      const { file, firstRow, start } = spans.findLast((span) => span.start <= cell)!;
      return { file, row: firstRow + cell - start };
    };
    yield { cells: joinKeys(chunks.map(({ keys }) => keys)), spans, locate };
  }
}

export async function* readChunks(
  files: readonly Entry[],
  { tables, output, settings, stop }: StoredFiles,
  { column = settings.input.key, rows, onUnreadable }: Scan = {},
): AsyncGenerator<Chunk> {
  for (const [file, bytes] of fetchingAhead(output, files, stop)) {
    let firstRow = 0;
    try {
      for await (const chunk of tables.readKeys(bytes, column, rows?.get(file))) {
        yield { ...chunk, file, firstRow };
        firstRow += keyCount(chunk.keys);
      }
    } catch (error) {
      if (!onUnreadable || !(error instanceof FileError)) throw error;
      await onUnreadable(file, error);
    }
  }
}

/** A file, its number of rows, and the rows in it that a search found. */
export interface FoundRows {
  file: Entry;
  rows: number;
  found: Bitset;
}

/** Returns every file that has rows, each with the rows that `pick` selects. */
export async function findRows(
  files: readonly Entry[],
  pick: (batch: Batch) => Iterable<number>,
  stored: StoredFiles,
  scan?: Scan,
): Promise<FoundRows[]> {
  const all = new Map<Entry, FoundRows>();
  for await (const batch of scanRows(files, stored, scan)) {
    for (const { file, rows } of batch.spans)
      all.getOrInsert(file, { file, rows: 0, found: new Bitset() }).rows += rows;
    for (const cell of pick(batch)) {
      const { file, row } = batch.locate(cell);
      all.get(file)!.found.add(row);
    }
  }
  return [...all.values()];
}

/** Returns the columns of the last of these files that is readable and has rows. */
export async function newestFields(
  files: readonly Entry[],
  { tables, output }: Pick<StoredFiles, "tables" | "output">,
  names?: string[],
): Promise<Field[]> {
  for (const file of files.toReversed()) {
    try {
      for await (const table of tables.readTable(sourceOf(output, file), names)) return table.schema.fields;
    } catch (error) {
      ignoreFileError(error);
    }
  }
  return [];
}

/** Returns the source rows that these rejects files name. */
export async function rejectedRows(files: readonly Entry[], { tables, output, stop }: StoredFiles): Promise<Bitset> {
  const rows = new Bitset();
  for (const [, bytes] of fetchingAhead(output, files, stop)) {
    for await (const table of tables.readTable(bytes, ["source_row"])) {
      for (const row of table.getChildAt(0) ?? []) rows.add(Number(row));
    }
  }
  return rows;
}
