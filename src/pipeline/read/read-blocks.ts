// Cuts source files into blocks. A large file makes several blocks, and small files share one.

import { FileError } from "../../core/errors.ts";
import { joinKeys, type Keys, type KeyType } from "../../core/keys.ts";
import { COORDINATES_PER_ROW, type Coordinates, ROW_MARKS, type RowMarks } from "../../core/rows.ts";
import { noVehicles } from "../../core/vehicles.ts";
import { counted, formatCount } from "../../core/words.ts";
import type { MonthKeys } from "../../keys/month-keys.ts";
import type { Session } from "../../runs/session.ts";
import { fetchingAhead } from "../../store/store.ts";
import { bytesOf, joinTables } from "../../tables/columns/arrays.ts";
import { coordinateNames } from "../../tables/columns/column-names.ts";
import { checkFloatKeys, hasFloatKeys } from "../../tables/columns/damaged-keys.ts";
import { unreadableWarning } from "../../tables/columns/degrees.ts";
import { sameSchema } from "../../tables/columns/take.ts";
import { BLOCK_BYTES, KEY_WEIGHT } from "../../tables/limits.ts";
import type { Block } from "../../tables/tables.ts";
import type { MonthColumns } from "../land/month-columns.ts";
import type { Routing } from "./block-router.ts";
import { openRows, warnOfChangeLog } from "./change-log.ts";
import type { Piece, Reading } from "./reading.ts";

/** The most source files in one block. It limits what one commit records, and what is read again after a crash. */
const MOST_FILES = 1000;

export interface SourceBlock<R extends Reading = Reading> extends Block {
  pieces: Piece<R>[];
  keyType: KeyType;
}

/** The month that the blocks are read for. */
export interface Destination {
  keys: MonthKeys;
  /** Absent if the rows will not be written. Blocks are then not checked or cast, and each comes from one file. */
  columns?: MonthColumns;
}

/** Yields the blocks in order. For a bad source file it yields the error, at that file's position in the order. */
export async function* readBlocks<R extends Reading>(
  readings: readonly R[],
  { keys, columns }: Destination,
  run: Session & Routing,
): AsyncGenerator<SourceBlock<R> | { reading: R; error: FileError }> {
  const { settings, tally, log, stop } = run;
  const gathered = new Gathered<R>(settings.run.block_rows);
  const files = readings.map((reading) => ({ ...reading.file, reading }));
  for (const [{ reading }, bytes] of fetchingAhead(run.input, files, stop)) {
    const { file, fromRow } = reading;
    stop.throwIfAborted();
    try {
      await reading.begin();
      const orders = await openRows(file, bytes, run, reading.carry);
      if (!run.log.warnings.some(({ code }) => code === "change_log")) await warnOfChangeLog(file, bytes, orders, run);
      if (reading.carry === "required") warnOfAbsentFields(file.key, orders.absent ?? [], log);
      const size = orders.rows === null ? "" : `, ${counted(orders.rows, "row")}`;
      log.info(`Reading ${file.key}${size}${fromRow ? `, from row ${formatCount(fromRow)}` : ""}.`);
      reading.totalRows = orders.rows;

      const blocks = orders.blocks(fromRow, settings.run.block_rows);
      for await (const own of tally.timedEach("read", { file: file.key }, blocks)) {
        stop.throwIfAborted();
        if (columns) {
          // The key checks depend on the keys that the month holds, so the gathered files must land first.
          const floats = keys.hasFloatKeys || hasFloatKeys(own.keys);
          if (floats || !columns.keyType) yield* gathered.flush();
          const known = async (some: Keys): Promise<Uint8Array> => (await keys.lookUp({ keys: some })).held;
          reading.warnOnce(floats ? await checkFloatKeys(own.keys, file.key, known) : null, log);
          reading.warnOnce(unreadableWarning(file.key, own.coordinates, coordinateNames(settings.input)), log);
          keys.hasFloatKeys = floats;
        }
        const block = { ...own, keyType: orders.keyType, ...(await columns?.fit(reading, own, orders.keyType)) };
        if (!gathered.hasRoomFor(block)) yield* gathered.flush();
        gathered.add(block, reading);
        if (!own.last || gathered.isFull || !columns) yield* gathered.flush();
      }
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      yield* gathered.flush();
      yield { reading, error };
    }
  }
  yield* gathered.flush();
}

type FileBlock = Omit<SourceBlock, "pieces">;

class Gathered<R extends Reading> {
  private blocks: FileBlock[] = [];
  private pieces: Piece<R>[] = [];
  private rows = 0;
  private bytes = 0;

  constructor(private readonly mostRows: number) {}

  get isFull(): boolean {
    return this.rows >= this.mostRows || this.pieces.length >= MOST_FILES;
  }

  hasRoomFor(block: FileBlock): boolean {
    const { carried, keyType } = this.blocks[0] ?? block;
    const alike = keyType === block.keyType && (!carried || sameSchema(carried, block.carried!));
    return alike && this.rows + block.rows <= this.mostRows && this.bytes + weightOf(block) <= BLOCK_BYTES;
  }

  add(block: FileBlock, reading: R): void {
    const { firstRow, rows, last } = block;
    this.blocks.push(block);
    this.pieces.push({ reading, rank: reading.rank, start: this.rows, firstRow, rows, last });
    this.rows += rows;
    this.bytes += weightOf(block);
  }

  *flush(): Generator<SourceBlock<R>> {
    if (this.blocks.length === 0) return;
    const block = join(this.blocks, this.pieces, this.rows);
    [this.blocks, this.pieces, this.rows, this.bytes] = [[], [], 0, 0];
    yield block;
  }
}

function weightOf({ keys, carried }: Block): number {
  return KEY_WEIGHT * keys.bytes.length + (carried ? bytesOf(carried) : 0);
}

function join<R extends Reading>(blocks: readonly FileBlock[], pieces: Piece<R>[], rows: number): SourceBlock<R> {
  const [first, ...others] = blocks as [FileBlock, ...FileBlock[]];
  if (others.length === 0) return { ...first, pieces };
  const coordinates: Coordinates = { degrees: new Float64Array(rows * COORDINATES_PER_ROW), unreadable: new Map() };
  if (first.coordinates.vehicles) coordinates.vehicles = noVehicles(rows);
  for (const [at, { coordinates: own }] of blocks.entries()) {
    const { start } = pieces[at]!;
    const offset = start * COORDINATES_PER_ROW;
    coordinates.degrees.set(own.degrees, offset);
    for (const [cell, text] of own.unreadable) coordinates.unreadable.set(offset + cell, text);
    coordinates.vehicles?.codes.set(own.vehicles!.codes, start);
    for (const [row, text] of own.vehicles?.unknown ?? []) coordinates.vehicles!.unknown.set(start + row, text);
  }
  const carried = first.carried && joinTables(blocks.map((block) => block.carried!));
  const marks: RowMarks = {};
  for (const name of ROW_MARKS.filter((each) => blocks.some((block) => block[each]))) {
    marks[name] = new Uint8Array(rows);
    for (const [at, block] of blocks.entries()) marks[name].set(block[name] ?? [], pieces[at]!.start);
  }
  return { ...first, ...marks, pieces, rows, keys: joinKeys(blocks.map(({ keys }) => keys)), coordinates, carried };
}

/**
 * Warns of carried fields that a file lacks. It warns once a run, because a misspelt name is absent from every file.
 */
function warnOfAbsentFields(file: string, fields: readonly string[], log: Session["log"]): void {
  if (fields.length === 0 || log.warnings.some(({ code }) => code === "absent_field")) return;
  log.warn(
    `No line of ${file} has ${fields.map((name) => `"${name}"`).join(" or ")}, which input.carry names, so its rows ` +
      "carry null there. If the export uses another name, add that to input.aliases and use --reprocess.",
    "absent_field",
  );
}
