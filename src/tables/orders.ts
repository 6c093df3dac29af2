// Opens a source file, finds the columns that the settings name, and reads its rows in blocks.
import { type Data, Field, makeData, Null } from "apache-arrow";
import type { ByteSource } from "../core/bytes.ts";
import { joinKeys, type Keys, type KeyType } from "../core/keys.ts";
import { COORDINATES_PER_ROW, type Coordinates } from "../core/rows.ts";
import { Batches, pack, repeatedText, tableOf } from "./columns/arrays.ts";
import { columnsOf, findColumns, matches, orderColumns, type Wanted } from "./columns/column-names.ts";
import { endsReader, type ReadEnds } from "./columns/coordinates.ts";
import { refuseRoundedKeys, refuseZeroedKeys } from "./columns/damaged-keys.ts";
import { keyTypeOf, readKeys } from "./columns/key-column.ts";
import { BLOCK_BYTES } from "./limits.ts";
import { openSourceFile } from "./open-sheet.ts";
import type { Sheet, Slice } from "./sheet.ts";
import type { Block, OrderColumns } from "./tables.ts";

/** A block in the form in which it crosses between threads. */
export type PackedBlock = Omit<Block, "carried"> & { carried: Uint8Array | null };

interface Orders {
  file: string;
  rows: number | null;
  key: Field;
  keyType: KeyType;
  carried: Field[];
  readEnds: ReadEnds;
  /**
   * Reads the key, the carried columns, then the columns of the origin and the destination. It can be called only once.
   */
  scan(fromRow: number): AsyncIterable<Slice>;
}

export async function openOrders(source: ByteSource, columns: OrderColumns): Promise<Orders> {
  const file = source.name;
  const wanted = orderColumns(columns);
  const ends = [columns.origin, columns.destination];
  const firstCarried = 1 + ends.flatMap(columnsOf).length;
  const sheet = withConstants(
    await openSourceFile(source, wanted),
    wanted.slice(0, firstCarried),
    wanted.slice(firstCarried),
    columns,
  );
  const found = findColumns(file, sheet.names, wanted);
  const positions = [
    sheet.as("key", found[0]!),
    ...found.slice(firstCarried),
    ...found.slice(1, firstCarried).map((column) => sheet.as("coordinate", column)),
  ];
  const [key, ...fields] = sheet.fields(positions);
  return {
    file,
    rows: sheet.rows,
    key: key!,
    readEnds: endsReader(ends, fields.slice(columns.carry.length), file),
    keyType: keyTypeOf(key!, file),
    carried: columns.carry.map((name, at) => fields[at]!.clone({ name })),
    scan: (fromRow) => sheet.scan(positions, fromRow),
  };
}

export async function* readBlocks(orders: Orders, fromRow: number, blockRows: number): AsyncGenerator<PackedBlock> {
  const start = (firstRow: number): BlockBuilder =>
    new BlockBuilder(orders, firstRow, Math.max(0, Math.min(blockRows, (orders.rows ?? Infinity) - firstRow)));
  const batches = new Batches(blockRows, BLOCK_BYTES);
  let [block, isFull] = [start(fromRow), false];
  for await (const slice of orders.scan(fromRow)) {
    for (const { piece, endsBatch } of batches.cut(slice, slice.slice(0, 1 + orders.carried.length))) {
      // A full block waits for the next row, which tells that it is not the last.
      if (isFull) {
        yield block.finish(false);
        block = start(block.firstRow + block.rows);
      }
      block.add(piece);
      isFull = endsBatch;
    }
  }
  yield block.finish(true);
}

class BlockBuilder {
  rows = 0;
  private readonly keys: Keys[] = [];
  private readonly carried: Slice[] = [];
  private readonly coordinates: Coordinates;

  constructor(
    private readonly orders: Orders,
    readonly firstRow: number,
    private readonly mostRows: number,
  ) {
    this.coordinates = { degrees: new Float64Array(mostRows * COORDINATES_PER_ROW), unreadable: new Map() };
  }

  add([keyColumn, ...columns]: Slice): void {
    const { file, key, carried, readEnds } = this.orders;
    const keys = readKeys(keyColumn!, key, file);
    refuseRoundedKeys(keys, file);
    this.keys.push(keys);
    this.carried.push(columns.slice(0, carried.length));
    readEnds(columns.slice(carried.length), keyColumn!.length, this.coordinates, this.rows);
    refuseZeroedKeys(keys, this.coordinates.degrees.subarray(this.rows * COORDINATES_PER_ROW), file);
    this.rows += keyColumn!.length;
  }

  finish(last: boolean): PackedBlock {
    const { firstRow, rows, coordinates, orders } = this;
    // Sending an array to another thread sends its whole buffer, so an array that fills little of it is copied.
    const degrees = coordinates.degrees[rows * 2 > this.mostRows ? "subarray" : "slice"](0, rows * COORDINATES_PER_ROW);
    const slices = this.carried.splice(0);
    return {
      firstRow,
      rows,
      last,
      keys: joinKeys(this.keys.splice(0)),
      coordinates: { ...coordinates, degrees },
      carried: orders.carried.length > 0 ? pack(tableOf(orders.carried, slices)) : null,
    };
  }
}

/** A column with the same value in every row. */
interface Constant {
  name: string;
  make(length: number): Data;
}

/** Adds each carried column that the sheet lacks and that `constants` or `optionalCarry` can serve. */
function withConstants(
  sheet: Sheet,
  required: readonly Wanted[],
  carried: readonly Wanted[],
  { constants = {}, optionalCarry }: OrderColumns,
): Sheet {
  const lacking = lackingIn(sheet.names, carried);
  const serving = matches(Object.keys(constants), lacking).flat();
  const texts = Object.entries(constants)
    .filter((_, at) => serving.includes(at))
    .map(([name, text]): Constant => ({ name, make: (length) => repeatedText(text, length) }));
  // A key or a coordinate that is also carried stays required. Nulls in its place would reject every row.
  const nulls = (optionalCarry ? lackingIn(Object.keys(constants), lacking) : [])
    .filter(({ name }) => matches([name], required).flat().length === 0)
    .map(({ name }): Constant => ({ name, make: (length) => makeData({ type: new Null(), length }) }));
  return prepend([...texts, ...nulls], sheet);
}

function lackingIn(names: readonly string[], wanted: readonly Wanted[]): Wanted[] {
  const found = matches(names, wanted);
  return wanted.filter((_, at) => found[at]!.length === 0);
}

function prepend(added: readonly Constant[], sheet: Sheet): Sheet {
  const inSheet = (columns: readonly number[]): number[] =>
    columns.filter((column) => column >= added.length).map((column) => column - added.length);
  return {
    names: [...added.map(({ name }) => name), ...sheet.names],
    rows: sheet.rows,
    as: (role, column) => (added[column] ? column : sheet.as(role, column - added.length) + added.length),
    fields(columns): Field[] {
      const fields = sheet.fields(inSheet(columns));
      return columns.map((column) =>
        added[column] ? new Field(added[column].name, added[column].make(0).type, true) : fields.shift()!,
      );
    },
    async *scan(columns, fromRow): AsyncGenerator<Slice> {
      for await (const slice of sheet.scan(inSheet(columns), fromRow)) {
        const { length } = slice[0]!;
        const arrays = [...slice];
        yield columns.map((column) => added[column]?.make(length) ?? arrays.shift()!);
      }
    },
  };
}
