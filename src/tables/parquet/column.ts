// Reads one Parquet column, by handing parquet-wasm small files that each hold a few verified pages. On its own,
// parquet-wasm keeps a whole row group in a memory that never shrinks, and ignores checksums.
// A row group of 6 million orders takes 180 MB this way, 600 MB through parquet-wasm's own stream and 1,370 MB through
// hyparquet. Of 40 files with a flipped bit, that stream hangs on 9 and reads the others without an error.
import type { Data } from "apache-arrow";
import { MB } from "../limits.ts";
import {
  type Chunk,
  type Column,
  type Footer,
  Layout,
  type LooseGroup,
  MAGIC,
  type RowGroup,
  rowsIn,
  writeFooter,
} from "./footer.ts";
import { checkDecodedSize, type Page, pagesOf, type Ranges } from "./pages.ts";
import { decodeRows } from "./wasm.ts";

const BATCH_ROWS = 2 ** 17;
const BATCH_BYTES = 8 * MB;
const BATCH_GROUPS = 128;
/** The most that one call decodes, for when a single page or a nested row group is larger than a batch. */
const WINDOW_ROWS = 2 ** 20;
const WINDOW_BYTES = 64 * MB;

/** Pages that start and end on a row boundary. */
interface Run extends LooseGroup {
  /** An estimate of the pages' size once decoded to Arrow. */
  weight: number;
}

export interface ColumnScan {
  file: string;
  /** The footer of a file with this column alone. */
  shell: Footer;
  groups: readonly RowGroup[];
  ranges: Ranges;
  /** The number of rows to skip at the start. */
  skip: number;
}

export async function* readColumn(scan: ColumnScan): AsyncGenerator<Data, void> {
  const column = scan.shell.columns[0]!;
  let { skip } = scan;
  let batch: Run[] = [];
  for (const group of scan.groups) {
    for await (const run of (column.flat ? flatRuns : nestedRuns)(scan, column, group)) {
      if (batch.length === 0 && skip >= run.rows) skip -= run.rows;
      else batch.push(run);
      if (batch.length < BATCH_GROUPS && rowsIn(batch) < BATCH_ROWS && weightOf(batch) < BATCH_BYTES) continue;
      yield* decode(scan.shell, batch, skip);
      [batch, skip] = [[], 0];
    }
  }
  if (batch.length > 0) yield* decode(scan.shell, batch, skip);
}

async function* flatRuns({ file, ranges }: ColumnScan, column: Column, group: RowGroup): AsyncGenerator<Run> {
  const chunk = group.chunks[column.leaves[0]!]!;
  if (chunk.values !== group.rows) throw new Error("a column does not hold one value per row");
  let dictionary: Page | undefined;
  let pages: Page[] = [];
  let [rows, weight] = [0, 0];
  const run = (): Run => {
    const all = dictionary && pages.some((page) => page.usesDictionary) ? [dictionary, ...pages] : pages;
    return { rows, weight, chunks: [looseChunk(chunk, all, rows)] };
  };
  for await (const page of pagesOf(file, chunk, ranges.read(chunk))) {
    if (page.isDictionary) dictionary = page;
    if (page.isDictionary || page.values === 0) continue;
    pages.push(page);
    rows += page.values;
    weight += pageWeight(page, dictionary);
    if (rows < BATCH_ROWS && weight < BATCH_BYTES) continue;
    yield run();
    [pages, rows, weight] = [[], 0, 0];
  }
  if (rows > 0) yield run();
}

/** Yields a nested column's row group as a whole, because one of its pages may end in the middle of a row. */
async function* nestedRuns({ file, ranges }: ColumnScan, column: Column, group: RowGroup): AsyncGenerator<Run> {
  const run: Run = { rows: group.rows, weight: 0, chunks: [] };
  let decodedBytes = 0;
  for (const chunk of column.leaves.map((leaf) => group.chunks[leaf]!)) {
    const pages: Page[] = [];
    for await (const page of pagesOf(file, chunk, ranges.read(chunk))) {
      pages.push(page);
      decodedBytes += page.decodedBytes;
      checkDecodedSize(file, `row group of the nested column "${column.name}"`, decodedBytes);
      if (!page.isDictionary) run.weight += pageWeight(page, pages[0]);
    }
    run.chunks.push(looseChunk(chunk, pages, chunk.values));
  }
  yield run;
}

function looseChunk({ details }: Chunk, pages: readonly Page[], values: number): LooseGroup["chunks"][number] {
  return {
    pages: pages.map((page) => page.bytes),
    values,
    dictionaryBytes: pages[0]?.isDictionary ? pages[0].bytes.length : 0,
    // Drop the list of encodings and the statistics, which are not needed and which some writers get wrong.
    details: { ...details, field_2: [0], field_12: undefined },
  };
}

function pageWeight(page: Page, dictionary: Page | undefined): number {
  if (!page.usesDictionary || !dictionary) return Math.max(page.decodedBytes, page.values * 4);
  return (page.values * dictionary.decodedBytes) / Math.max(1, dictionary.values);
}

function weightOf(runs: readonly Run[]): number {
  return runs.reduce((sum, run) => sum + run.weight, 0);
}

function* decode(shell: Footer, runs: readonly Run[], skip: number): Generator<Data> {
  const layout = new Layout();
  const pages = runs.flatMap((run) => layout.add(run));
  const file = Buffer.concat([MAGIC, ...pages, writeFooter({ ...shell, groups: layout.groups })]);
  const rows = rowsIn(runs);
  const window = Math.min(WINDOW_ROWS, Math.ceil((rows * WINDOW_BYTES) / weightOf(runs)));
  for (let offset = skip; offset < rows; offset += window) {
    const limit = Math.min(window, rows - offset);
    const table = decodeRows(file, offset, limit);
    if (table.numRows !== limit) throw new Error("a page holds fewer rows than it says");
    yield* table.getChildAt(0)!.data.filter((data) => data.length > 0);
  }
}
