import type { Table } from "apache-arrow";
import { randomId } from "../../core/digest.ts";
import { ServiceError } from "../../core/errors.ts";
import { joinKeys } from "../../core/keys.ts";
import { collectAfter, inBatches } from "../../core/memory.ts";
import { type Pairs, pickPairs, rowsWhere } from "../../core/rows.ts";
import type { MonthKeys } from "../../keys/month-keys.ts";
import type { FoundRows } from "../../keys/scan-rows.ts";
import type { Session } from "../../runs/session.ts";
import { newStagingKey, type StagedResults, stageResults } from "../../state/commit.ts";
import type { Move } from "../../state/ledger.ts";
import { ourStamp } from "../../state/measures.ts";
import { publishedKey } from "../../state/names.ts";
import { newPairsKey, pairFileOf, readPairs } from "../../state/pair-files.ts";
import { type Entry, fetchingAhead, sourceOf } from "../../store/store.ts";
import { bytesOf } from "../../tables/columns/arrays.ts";
import { type ColumnTypes, fitTable } from "../../tables/columns/fit.ts";
import { keysOf } from "../../tables/columns/key-column.ts";
import { sameSchema, takeRows } from "../../tables/columns/take.ts";
import { BLOCK_BYTES } from "../../tables/limits.ts";
import type { Stamp } from "../../tables/tables.ts";
import type { OpenMonth } from "../open-month.ts";

/** A merged file is written once its rows take this much memory. A million rows of the default columns take less. */
const MERGE_BYTES = 2 * BLOCK_BYTES;

/** Rows that are being copied from one result file to another. */
interface Rows {
  table: Table;
  pairs: Pairs;
  stamp: Stamp;
}

/** Describes a staged file at its committed path, so that a later step can copy it from there. */
export function inPlace(part: StagedResults): StagedResults {
  return { ...part, from: part.to, pairs: part.pairs && { ...part.pairs, from: part.pairs.to } };
}

/** Stages a set of result files of at most `output.file_rows` rows each, with their pairs. */
export class Publication {
  private readonly id = randomId();
  private readonly staged: StagedResults[] = [];
  private waiting: Rows[] = [];
  private waitingRows = 0;
  private waitingBytes = 0;

  /** Files are named `dedupe_*`, unless `nameOf` names them. */
  constructor(
    private readonly month: OpenMonth,
    private readonly nameOf = (index: number): string => publishedKey(month.name, this.id, index),
  ) {}

  /**
   * Adds this run's parts, whose keys no other file holds. Small parts are merged, and a large one is copied unread.
   */
  async addFresh(parts: readonly StagedResults[]): Promise<void> {
    const { output, settings } = this.month.writer;
    const small = parts.filter(({ rows, weight }) => rows < settings.output.file_rows / 2 && weight < BLOCK_BYTES / 2);
    const merged = new Set(small.length > 1 ? small : []);
    for (const part of parts) {
      if (merged.has(part)) {
        const [file, pairs] = await Promise.all([output.stat(part.from), output.stat(part.pairs!.from)]);
        for await (const rows of this.read([file ?? missing(part)], () => pairs ?? missing(part.pairs!)))
          await this.append(rows);
      } else {
        const to = this.nameOf(this.staged.length);
        const pairs =
          part.pairs && (await this.copy(part.pairs, newPairsKey(this.month.name, { key: to, size: part.size })));
        this.staged.push({ ...part, ...(await this.copy(part, to)), pairs });
      }
    }
  }

  /** Adds the rows whose keys are not yet in `keys`, and records those keys there. */
  async addUnknown(files: readonly Entry[], keys: MonthKeys, types?: ColumnTypes): Promise<void> {
    const weightOf = ({ table }: Rows): number => Math.max(table.numRows, (bytesOf(table) / MERGE_BYTES) * 1e6);
    for await (const batch of inBatches(this.read(files), weightOf)) {
      const isNew = await keys.admit(
        joinKeys(batch.map(({ table }) => keysOf(table, this.month.writer.settings.input.key).keys)),
      );
      let first = 0;
      for (const rows of batch) {
        const kept = pick(rows, (row) => isNew[first + row] === 1);
        await this.append(types ? { ...kept, table: fitTable(kept.table, types).table } : kept);
        first += rows.table.numRows;
      }
    }
  }

  /** Adds a file's rows, except those that were found. With `evenIfEmpty`, a file is written even if no row is left. */
  async addWithout({ file, found }: FoundRows, evenIfEmpty: boolean): Promise<void> {
    let first = 0;
    let none: Rows | undefined;
    for await (const rows of this.read([file])) {
      await this.append(pick(rows, (row) => !found.has(first + row)));
      first += rows.table.numRows;
      none ??= pick(rows, () => false);
    }
    if (evenIfEmpty && none && first === found.size) this.waiting.push(none);
  }

  /**
   * Adds edited rows of a file. For each table read, `edit` yields edited copies and the `rows` that they came from.
   */
  async addEdited(
    file: Entry,
    edit: (table: Table, firstRow: number) => Iterable<{ table: Table; rows: Uint32Array }>,
  ): Promise<void> {
    let first = 0;
    for await (const all of this.read([this.month.entryOf(file)])) {
      for (const { table, rows } of edit(all.table, first))
        await this.append({ ...all, table, pairs: pickPairs(all.pairs, rows) });
      first += all.table.numRows;
    }
  }

  async finish(): Promise<StagedResults[]> {
    await this.flush();
    return this.staged;
  }

  private async *read(
    files: readonly Entry[],
    pairFile = (file: Entry): Entry | undefined => pairFileOf(file, this.month.files.pairs),
  ): AsyncGenerator<Rows> {
    const { output, tables } = this.month.writer;
    for (const [file, bytes] of fetchingAhead(output, files)) {
      const stamp = ourStamp(await tables.readStamp(bytes));
      let first = 0;
      for await (const table of tables.readTable(bytes)) {
        yield { table, stamp, pairs: await readPairs(output, pairFile(file), first, table.numRows) };
        first += table.numRows;
      }
    }
  }

  private async append(rows: Rows): Promise<void> {
    const { numRows } = rows.table;
    // Rows with other columns start a new file, because every row keeps the columns that it was written with.
    if (numRows > 0 && this.waiting[0] && !sameSchema(this.waiting[0].table, rows.table)) await this.flush();
    const { file_rows } = this.month.writer.settings.output;
    for (let start = 0; start < numRows; ) {
      const length = Math.min(numRows - start, file_rows - this.waitingRows);
      const taken = pick(rows, (row) => row >= start && row < start + length);
      this.waiting.push(taken);
      this.waitingRows += length;
      this.waitingBytes += bytesOf(taken.table);
      start += length;
      if (this.waitingRows === file_rows || this.waitingBytes >= MERGE_BYTES) await this.flush();
    }
  }

  private async flush(): Promise<void> {
    const { waiting, waitingBytes, month } = this;
    const { tables } = month.writer;
    if (waiting.length === 0) return;
    [this.waiting, this.waitingRows, this.waitingBytes] = [[], 0, 0];
    const pairs = new Int32Array(Bun.concatArrayBuffers(waiting.map((rows) => rows.pairs)));
    const stamp = Object.assign({}, ...waiting.map((rows) => rows.stamp));
    const bytes = await tables.encodeTables(
      waiting.splice(0).map(({ table }) => table),
      stamp,
    );
    this.staged.push(
      await stageResults(month.writer, month.name, this.nameOf(this.staged.length), bytes, pairs, waitingBytes),
    );
    collectAfter(waitingBytes / 100);
  }

  private async copy(source: Move, to: string): Promise<Move> {
    const from = newStagingKey(this.month.name);
    return (await this.month.writer.output.copy(source.from, from)) ? { from, to, rows: source.rows } : missing(source);
  }
}

/** Reads a stored file into memory, and encodes it again without the rows that `found` marks for removal. */
export async function encodeWithout({ file, found }: FoundRows, { tables, output }: Session): Promise<Uint8Array> {
  const bytes = sourceOf(output, file);
  const kept: Table[] = [];
  let first = 0;
  for await (const table of tables.readTable(bytes)) {
    const rows = rowsWhere(table.numRows, (row) => !found.has(first + row));
    kept.push(takeRows(table, rows));
    first += table.numRows;
  }
  return tables.encodeTables(kept, ourStamp(await tables.readStamp(bytes)));
}

function pick(all: Rows, test: (row: number) => boolean): Rows {
  const rows = rowsWhere(all.table.numRows, test);
  if (rows.length === all.table.numRows) return all;
  return { ...all, table: takeRows(all.table, rows), pairs: pickPairs(all.pairs, rows) };
}

function missing({ from }: Move): never {
  throw new ServiceError(`${from} has gone. Is the previous pipeline still scheduled?`);
}
