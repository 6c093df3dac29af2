// Reads a change log. Each file is read twice: first its keys and operations, to find the last row of each key, and
// then its rows. Only that last row counts, so the rules for plain files apply from there on.
import { Bitset } from "../../core/bitset.ts";
import type { ByteSource } from "../../core/bytes.ts";
import { FileError, ignoreFileError } from "../../core/errors.ts";
import { isMissingKey, takeKeys } from "../../core/keys.ts";
import { personal } from "../../core/personal.ts";
import { isOwnRow, rowsWhere } from "../../core/rows.ts";
import { KeyIndex } from "../../keys/key-index.ts";
import type { MonthKeys } from "../../keys/month-keys.ts";
import { isRewrite } from "../../rules/live-rows.ts";
import { type Carry, type Input, openOrders, readSource, type SourceFile } from "../../sources/source-files.ts";
import { sourceOf } from "../../store/store.ts";
import { cellsOf } from "../../tables/columns/cells.ts";
import { fold } from "../../tables/columns/column-names.ts";
import type { Block, OrderFile } from "../../tables/tables.ts";

type Reader = Input & { stop: AbortSignal; workDir: string };

/** For each operation code of AWS DMS and Debezium, whether it deletes. The rows of a full load have an empty code. */
const DELETES = new Map(Object.entries({ "": false, I: false, U: false, D: true, C: false, R: false }));

/** The names that DMS and Debezium give the operation column, in folded form. */
const USUAL_NAMES = ["op", "operation"];
const SAMPLE_ROWS = 1000;

/** The rows of a whole file that get the `RowMarks` of the same names. */
interface LogMarks {
  inert: Bitset;
  deletes: Bitset;
}

/** Caches each file's marks, because a run may open a file several times. */
const marksOfFiles = new WeakMap<SourceFile, LogMarks>();

/** Opens a source file. With `input.operation_column`, its blocks have the marks `inert` and `deletes`. */
export async function openRows(file: SourceFile, bytes: ByteSource, from: Reader, carry: Carry): Promise<OrderFile> {
  const orders = await openOrders(file, bytes, from, carry);
  if (from.settings.input.operation_column === null) return orders;
  return { ...orders, blocks: (...range) => marked(orders.blocks(...range), file, bytes, from) };
}

/** Reads a whole source file in blocks, as a run would. A change log's blocks have the marks `inert` and `deletes`. */
export function readRows(file: SourceFile, from: Reader, carry: Carry = "none"): AsyncGenerator<Block> {
  const blocks = readSource(file, from, carry);
  if (from.settings.input.operation_column === null) return blocks;
  return marked(blocks, file, sourceOf(from.input, file, from.stop), from);
}

async function* marked(
  blocks: AsyncIterable<Block>,
  file: SourceFile,
  bytes: ByteSource,
  from: Reader,
): AsyncGenerator<Block> {
  const { inert, deletes } = await marksOf(file, bytes, from);
  for await (const block of blocks) {
    const mark = (rows: Bitset): Uint8Array =>
      new Uint8Array(block.rows).map((_, row) => Number(rows.has(block.firstRow + row)));
    yield { ...block, inert: mark(inert), deletes: mark(deletes) };
  }
}

/** Records in `keys` the keys that these change logs delete, so that the rows of earlier files do not land them. */
export async function recallDeletes(
  files: readonly { file: SourceFile; rank: number }[],
  keys: MonthKeys,
  from: Reader,
): Promise<void> {
  const { operation_column, on_delete } = from.settings.input;
  if (operation_column === null || on_delete === "keep") return;
  const recall = async (file: SourceFile, rank: number): Promise<void> => {
    if ((await marksOf(file, sourceOf(from.input, file, from.stop), from)).deletes.size === 0) return;
    for await (const block of readRows(file, from)) {
      const rows = rowsWhere(block.rows, (row) => block.deletes![row] === 1);
      keys.deleted.admit(takeKeys(block.keys, rows), () => rank);
    }
  };
  // A bad file is ignored here, because it fails when it is read for routing.
  for (const { file, rank } of files.toReversed()) await recall(file, rank).catch(ignoreFileError);
}

/** Warns of a file that looks like a change log, if `input.operation_column` is not set. */
export async function warnOfChangeLog(
  file: SourceFile,
  bytes: ByteSource,
  { columns = [] }: OrderFile,
  from: Reader,
): Promise<void> {
  const column = columns.find((name) => USUAL_NAMES.includes(fold(name)));
  if (column === undefined || from.settings.input.operation_column !== null) return;
  const blocks = readOperations(file, bytes, column, from, SAMPLE_ROWS);
  // Ignore a FileError: the main reading reports a bad file, and a fault in this column alone must not fail it.
  const operations: string[] = (await blocks.next().catch(ignoreFileError))?.value?.operations ?? [];
  await blocks.return(null);
  if (operations.some(Boolean) && operations.every((each) => DELETES.has(each.toUpperCase()))) {
    from.log.warn(
      `${file.key} looks like a change log: its column "${column}" holds operations. It is read as plain orders, so ` +
        "deleted orders are published, and a key's first row wins. " +
        `Set input.operation_column to ${column}, input.on_change to replace and input.on_delete to remove.`,
      "change_log",
    );
  }
}

async function marksOf(file: SourceFile, bytes: ByteSource, from: Reader): Promise<LogMarks> {
  if (!marksOfFiles.has(file)) marksOfFiles.set(file, await findLastRows(file, bytes, from));
  return marksOfFiles.get(file)!;
}

/** Marks all rows but the last of each key as inert. Under `input.on_delete: keep`, rows that delete are inert too. */
async function findLastRows(file: SourceFile, bytes: ByteSource, from: Reader): Promise<LogMarks> {
  const { operation_column: column, on_delete } = from.settings.input;
  const marks = { inert: new Bitset(), deletes: new Bitset() };
  // The index stores each key's first row. `lastRows` maps that row to the key's last row, if the key has several.
  using firstRows = new KeyIndex(from.workDir);
  const lastRows = new Map<number, number>();
  for await (const { block, operations } of readOperations(file, bytes, column!, from)) {
    const { keys, firstRow } = block;
    const { known, places, firstOf } = firstRows.sift(keys);
    for (let row = 0; row < block.rows; row++) {
      if (block.skipped?.[row]) continue;
      const [at, deletes] = [firstRow + row, DELETES.get(operations[row]!.toUpperCase())];
      if (deletes === undefined) throw unknownOperation(file, column!, operations[row]!, at);
      const leaves = deletes || !isOwnRow(block, row);
      if (leaves && (on_delete === "keep" || isMissingKey(keys, row))) marks.inert.add(at);
      else if (!isMissingKey(keys, row)) {
        const first = known[row] ? places[row]! : firstRow + firstOf[row]!;
        if (leaves) marks.deletes.add(at);
        if (first === at) continue;
        if (isRewrite(file)) throw unorderedRows(file, first, at);
        const before = lastRows.get(first) ?? first;
        marks.inert.add(before);
        marks.deletes.delete(before);
        lastRows.set(first, at);
      }
    }
    if (!block.last) firstRows.admit(keys, (row) => firstRow + row);
  }
  return marks;
}

/** Reads the operation column, by treating it as the only carried column. A null or absent operation becomes "". */
async function* readOperations(
  file: SourceFile,
  bytes: ByteSource,
  column: string,
  from: Reader,
  blockRows = from.settings.run.block_rows,
): AsyncGenerator<{ block: Block; operations: string[] }> {
  const settings = { ...from.settings, input: { ...from.settings.input, carry: [column] } };
  const orders = await openOrders(file, bytes, { ...from, settings }, "optional");
  for await (const block of orders.blocks(0, blockRows)) {
    from.stop.throwIfAborted();
    const operations = block.carried!.getChildAt(0)!.data.flatMap((data) => {
      const cell = cellsOf(data, block.carried!.schema.fields[0]!);
      return Array.from({ length: data.length }, (_, row) => cell(row) ?? "");
    });
    yield { block, operations };
  }
}

function unknownOperation(file: SourceFile, column: string, text: string, row: number): FileError {
  return new FileError(
    `${file.key} has "${personal(text)}" in row ${row} of "${column}", which is none of the operations I, U, D, c, r, u ` +
      "and d. Correct the file, or set input.operation_column to the column that holds them.",
  );
}

function unorderedRows(file: SourceFile, first: number, second: number): FileError {
  return new FileError(
    `${file.key} has the same key in rows ${first} and ${second}. Its Delta table wrote it in a rewrite, which keeps no ` +
      "order of rows, so the key's last change is unknown. Merge the table down to one row for each key, or set " +
      "input.url to the change files themselves.",
  );
}
