// Finds every row of one key in a month's source, results and rejects.

import { FileError } from "../../core/errors.ts";
import { type Keys, keysFrom } from "../../core/keys.ts";
import { isOwnRow, type Pairs } from "../../core/rows.ts";
import { noVehicles, type RowVehicles } from "../../core/vehicles.ts";
import { KeyFilter } from "../../keys/key-filter.ts";
import { findRows } from "../../keys/scan-rows.ts";
import { readRows } from "../../pipeline/read/change-log.ts";
import type { SourceFile } from "../../sources/source-files.ts";
import type { Forgotten } from "../../state/forgotten.ts";
import { isBuiltinStamp } from "../../state/measures.ts";
import { pairFileOf, readPairs } from "../../state/pair-files.ts";
import { type Entry, sourceOf } from "../../store/store.ts";
import { EXPLAINED_COLUMNS } from "../../tables/output-columns.ts";
import type { Inspection, MonthFiles, Unreadable } from "../inspection.ts";

export interface SourceHit {
  file: SourceFile;
  row: number;
  degrees: Float64Array;
  vehicles?: RowVehicles;
  /** The row's key is forgotten, or one of its cells contains the CSV line of a forgotten key. */
  forgotten: boolean;
  /** `inert` and `deletes` are the row's `RowMarks`. */
  inert: boolean;
  deletes: boolean;
  /** The four coordinates as they were read: each is a number, the text of a cell that is not a number, or null. */
  cells: (number | string | null)[];
}

export interface StoredHit {
  file: Entry;
  row: number;
  columns: Record<string, unknown>;
  builtin: boolean;
  /** The pair that the result was routed for. */
  pair: Pairs;
}

export interface Hits {
  /** The key's source rows, in the order in which a run reads them. */
  source: SourceHit[];
  excluded: SourceHit[];
  published: StoredHit[];
  unpublished: StoredHit[];
  rejects: StoredHit[];
  unreadable: Unreadable[];
}

/** A placeholder key such as "0" can fill a file, so only its first rows in each file are shown. */
const MOST_ROWS_PER_FILE = 100;

interface Search extends Inspection {
  wanted: Uint8Array;
  forgotten: Forgotten;
  pairFiles: readonly Entry[];
}

export async function searchMonth(
  key: string,
  files: MonthFiles,
  forgotten: Forgotten,
  inspection: Inspection,
): Promise<Hits> {
  const terms = { ...inspection, wanted: new TextEncoder().encode(key), forgotten, pairFiles: files.pairs };
  const unreadable: Unreadable[] = [];
  const search = async <File extends Entry, Hit>(
    entries: readonly File[],
    find: (file: File, terms: Search) => AsyncIterable<Hit>,
    failures = unreadable,
  ): Promise<Hit[]> => {
    const hits: Hit[] = [];
    for (const file of entries) {
      const enough = hits.length + MOST_ROWS_PER_FILE;
      try {
        for await (const hit of find(file, terms)) if (hits.push(hit) === enough) break;
      } catch (error) {
        if (!(error instanceof FileError)) throw error;
        failures.push({ file: file.key, error: error.message });
      }
    }
    return hits;
  };
  using filter = new KeyFilter(inspection);
  await filter.fetch(files.published, files.keys);
  const candidates = filter.candidates(keysFrom([key]));
  const mayHold = (file: Entry): boolean => candidates.has(file) || !filter.files.has(file);
  const [source, published] = await Promise.all([
    search(files.source.files, findInSource),
    search(files.published.filter(mayHold), findInStored),
  ]);
  return {
    source,
    published,
    // Files are often excluded because they cannot be read, so their errors are not reported.
    excluded: await search(files.source.excluded, findInExcluded, []),
    unpublished: await search(files.unpublished, findInStored),
    rejects: await search(files.rejects, findInStored),
    unreadable,
  };
}

async function* findInSource(file: SourceFile, terms: Search): AsyncGenerator<SourceHit> {
  for await (const block of readRows(file, terms)) {
    const { keys, firstRow, coordinates } = block;
    // A row of another month matters only if it removes the key from this month.
    const rows = rowsWith(terms.wanted, keys).filter((row) => isOwnRow(block, row) || block.deletes?.[row]);
    const forgotten = rows.length > 0 ? terms.forgotten.rowsIn(keys, coordinates) : [];
    for (const row of rows) {
      const degrees = coordinates.degrees.slice(row * 4, row * 4 + 4);
      const cells = Array.from(
        degrees,
        (value, i) => coordinates.unreadable.get(row * 4 + i) ?? (Number.isFinite(value) ? value : null),
      );
      const marks = { inert: block.inert?.[row] === 1, deletes: block.deletes?.[row] === 1 };
      const vehicles = coordinates.vehicles && {
        ...noVehicles(1),
        codes: coordinates.vehicles.codes.slice(row, row + 1),
      };
      yield { file, row: firstRow + row, degrees, vehicles, cells, ...marks, forgotten: forgotten.includes(row) };
    }
  }
}

/** Searches an excluded file. Its ETag is fetched first, because the listing has no reliable one. */
async function* findInExcluded(file: SourceFile, terms: Search): AsyncGenerator<SourceHit> {
  const etag = (await terms.input.stat(file.key).catch(() => null))?.etag;
  if (etag) yield* findInSource({ ...file, etag }, terms);
}

/** Searches a result or rejects file by its key column, and reads the other columns only if the key is there. */
async function* findInStored(file: Entry, terms: Search): AsyncGenerator<StoredHit> {
  const { tables, output, stop, wanted, pairFiles } = terms;
  const [scanned] = await findRows([file], ({ cells }) => rowsWith(wanted, cells), terms);
  const rows = [...(scanned?.found ?? [])];
  if (rows.length === 0) return;
  const source = sourceOf(output, file, stop);
  const builtin = isBuiltinStamp(await tables.readStamp(source));
  let first = 0;
  for await (const table of tables.readTable(source, EXPLAINED_COLUMNS)) {
    for (const row of rows.filter((each) => each >= first && each < first + table.numRows)) {
      const pair = await readPairs(output, pairFileOf(file, pairFiles), row, 1);
      yield { file, row, columns: table.get(row - first)!.toJSON(), builtin, pair };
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
    // Compare from the last byte, because order numbers differ at the end.
    let at = wanted.length - 1;
    while (at >= 0 && bytes[start + at] === wanted[at]) at--;
    if (at < 0) rows.push(row);
  }
  return rows;
}
