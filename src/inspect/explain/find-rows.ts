// Finds every row of one key in a month's source, results and rejects.

import { FileError } from "../../core/errors.ts";
import { type Keys, keyCount } from "../../core/keys.ts";
import type { Pairs } from "../../core/rows.ts";
import type { SourceFile } from "../../sources/source-files.ts";
import { pairFileOf, readPairs } from "../../state/pair-files.ts";
import { isBuiltinStamp } from "../../state/stamp.ts";
import { type Entry, sourceOf } from "../../store/store.ts";
import { type Inspection, type MonthFiles, readSource, type Unreadable } from "../inspection.ts";

export interface SourceHit {
  file: Entry;
  row: number;
  degrees: Float64Array;
  /** The four coordinates as read: a number, the text of a cell that is none, or null. */
  cells: (number | string | null)[];
}

export interface StoredHit {
  file: Entry;
  row: number;
  columns: Record<string, unknown>;
  builtin: boolean;
  /** What a result was routed for. */
  pair: Pairs;
}

export interface Hits {
  /** In the order in which a run takes them. */
  source: SourceHit[];
  excluded: SourceHit[];
  published: StoredHit[];
  unpublished: StoredHit[];
  rejects: StoredHit[];
  unreadable: Unreadable[];
}

/** A placeholder such as "0" can fill a file. Its first rows in each say enough. */
export const MOST_ROWS_PER_FILE = 100;

const STORED_COLUMNS = [
  "distance",
  "duration",
  "processing_timestamp",
  "source_file",
  "source_row",
  "reason",
  "detail",
];

export async function searchMonth(key: string, files: MonthFiles, inspection: Inspection): Promise<Hits> {
  const wanted = new TextEncoder().encode(key);
  const unreadable: Unreadable[] = [];
  const search = async <File extends Entry, Hit>(
    entries: readonly File[],
    find: (wanted: Uint8Array, file: File, inspection: Inspection) => AsyncIterable<Hit>,
    failures = unreadable,
  ): Promise<Hit[]> => {
    const hits: Hit[] = [];
    for (const file of entries) {
      const enough = hits.length + MOST_ROWS_PER_FILE;
      try {
        for await (const hit of find(wanted, file, inspection)) if (hits.push(hit) === enough) break;
      } catch (error) {
        if (!(error instanceof FileError)) throw error;
        failures.push({ file: file.key, error: error.message });
      }
    }
    return hits;
  };
  const findStored = (_: Uint8Array, file: Entry): AsyncGenerator<StoredHit> =>
    findInStored(wanted, file, pairFileOf(file, files.pairs), inspection);
  const [source, published] = await Promise.all([
    search(files.source.files, findInSource),
    search(files.published, findStored),
  ]);
  return {
    source,
    published,
    // Files are often excluded because they cannot be read, so that is no news.
    excluded: await search(files.source.excluded, findInExcluded, []),
    unpublished: await search(files.unpublished, findStored),
    rejects: await search(files.rejects, findStored),
    unreadable,
  };
}

async function* findInSource(wanted: Uint8Array, file: SourceFile, inspection: Inspection): AsyncGenerator<SourceHit> {
  for await (const { keys, firstRow, coordinates } of readSource(file, inspection)) {
    for (const row of rowsWith(wanted, keys)) {
      const degrees = coordinates.degrees.slice(row * 4, row * 4 + 4);
      const cells = Array.from(
        degrees,
        (value, i) => coordinates.unreadable.get(row * 4 + i) ?? (Number.isFinite(value) ? value : null),
      );
      yield { file, row: firstRow + row, degrees, cells };
    }
  }
}

/** A listing gives no true ETag for what no run reads. */
async function* findInExcluded(
  wanted: Uint8Array,
  file: SourceFile,
  inspection: Inspection,
): AsyncGenerator<SourceHit> {
  const etag = (await inspection.input.stat(file.key).catch(() => null))?.etag;
  if (etag) yield* findInSource(wanted, { ...file, etag }, inspection);
}

/** Reads the keys alone, and the other columns only of a file that has the key. */
async function* findInStored(
  wanted: Uint8Array,
  file: Entry,
  pairFile: Entry | undefined,
  inspection: Inspection,
): AsyncGenerator<StoredHit> {
  const { tables, output, settings, stop } = inspection;
  const source = sourceOf(output, file, stop);
  const rows: number[] = [];
  let first = 0;
  for await (const { keys } of tables.readKeys(source, settings.input.key)) {
    rows.push(...rowsWith(wanted, keys).map((row) => first + row));
    first += keyCount(keys);
  }
  if (rows.length === 0) return;
  const builtin = isBuiltinStamp(await tables.readStamp(source));
  first = 0;
  for await (const table of tables.readTable(source, STORED_COLUMNS)) {
    for (const row of rows.filter((each) => each >= first && each < first + table.numRows)) {
      yield {
        file,
        row,
        columns: table.get(row - first)!.toJSON(),
        builtin,
        pair: await readPairs(output, pairFile, row, 1),
      };
    }
    first += table.numRows;
    if (first > rows.at(-1)!) return;
  }
}

function rowsWith(wanted: Uint8Array, { offsets, bytes }: Keys): number[] {
  const rows: number[] = [];
  for (let row = 0; row < offsets.length - 1 && rows.length < MOST_ROWS_PER_FILE; row++) {
    const start = offsets[row]!;
    if (offsets[row + 1]! - start !== wanted.length) continue;
    // From the end, where order numbers differ.
    let at = wanted.length - 1;
    while (at >= 0 && bytes[start + at] === wanted[at]) at--;
    if (at < 0) rows.push(row);
  }
  return rows;
}
