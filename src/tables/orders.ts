// Opens a source file, finds the columns that the settings name, and reads its rows in blocks.

import { type Data, DataType, Field, makeData, Null } from "apache-arrow";
import type { ByteSource } from "../core/bytes.ts";
import { joinKeys, type Keys, type KeyType } from "../core/keys.ts";
import { COORDINATES_PER_ROW, type Coordinates } from "../core/rows.ts";
import { noVehicles } from "../core/vehicles.ts";
import { Batches, pack, repeatedText, tableOf } from "./columns/arrays.ts";
import {
  columnsOf,
  findColumns,
  fold,
  matches,
  orderColumns,
  type Wanted,
  wantedColumns,
} from "./columns/column-names.ts";
import { endsReader, type ReadEnds } from "./columns/coordinates.ts";
import { refuseRoundedKeys, refuseZeroedKeys } from "./columns/damaged-keys.ts";
import { monthsReader, type ReadMonths } from "./columns/dates.ts";
import { keyTypeOf, readKeys } from "./columns/key-column.ts";
import { type ReadVehicles, vehiclesReader } from "./columns/vehicles.ts";
import { BLOCK_BYTES, KEY_WEIGHT } from "./limits.ts";
import { openSourceFile } from "./open-sheet.ts";
import type { Sheet, Slice } from "./sheet.ts";
import { openTableFile, tableTypeOf, withTableTypes } from "./table-schema.ts";
import type { Block, OrderColumns, TableSchema } from "./tables.ts";

/** A block in the form in which it crosses between threads. */
export type PackedBlock = Omit<Block, "carried"> & { carried: Uint8Array | null };

export interface Orders {
  file: string;
  rows: number | null;
  names: readonly string[];
  absent: string[];
  key: Field;
  keyType: KeyType;
  carried: Field[];
  readEnds: ReadEnds;
  readVehicles: ReadVehicles | null;
  readMonths: ReadMonths | null;
  schema?: TableSchema;
  /**
   * Reads the key, the carried columns, the columns of the origin and the destination, then the vehicle's and the
   * month's column. It can be called only once.
   */
  scan(fromRow: number): AsyncIterable<Slice>;
}

export async function openOrders(source: ByteSource, columns: OrderColumns): Promise<Orders> {
  const file = source.name;
  const wanted = orderColumns(columns);
  const ends = [columns.origin, columns.destination];
  const firstCarried = 1 + ends.flatMap(columnsOf).length;
  const { schema, vehicle, labels, month_column, time_zone = "UTC" } = columns;
  const extras = wantedColumns(
    { "input.vehicle": vehicle ? [vehicle] : [], "input.month_column": month_column ? [month_column] : [] },
    columns.aliases,
  );
  const own = await (schema ? openTableFile(source, schema) : openSourceFile(source, [...wanted, ...extras]));
  const sheet = withConstants(own, wanted.slice(0, firstCarried), [...wanted.slice(firstCarried), ...extras], columns);
  const found = findColumns(file, sheet.names, wanted);
  const positions = [
    sheet.as("key", found[0]!),
    ...found.slice(firstCarried),
    ...found.slice(1, firstCarried).map((column) => sheet.as("coordinate", column)),
    ...findColumns(file, sheet.names, extras),
  ];
  const [key, ...fields] = sheet.fields(positions);
  const dateField = month_column ? fields.pop()! : null;
  const vehicleField = vehicle ? fields.pop()! : null;
  const widerKey = DataType.isInt(key!.type) && tableTypeOf(key!, schema);
  return {
    file,
    rows: sheet.rows,
    names: sheet.names,
    absent: own.omitsNulls ? columns.carry.filter((_, at) => DataType.isNull(fields[at]!.type)) : [],
    key: key!,
    readEnds: endsReader(ends, fields.slice(columns.carry.length), file),
    readVehicles: vehicleField && vehiclesReader(vehicleField, labels!),
    readMonths: dateField && monthsReader(dateField, time_zone, file),
    schema,
    keyType: keyTypeOf(widerKey ? key!.clone({ type: widerKey }) : key!, file),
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
    const weighed = [...Array(KEY_WEIGHT).fill(slice[0]), ...slice.slice(1, 1 + orders.carried.length)];
    for (const { piece, endsBatch } of batches.cut(slice, weighed)) {
      // A full block is yielded only when another row arrives, which shows that it is not the last block.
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
  private readonly months: Int32Array | undefined;

  constructor(
    private readonly orders: Orders,
    readonly firstRow: number,
    private readonly mostRows: number,
  ) {
    this.coordinates = { degrees: new Float64Array(mostRows * COORDINATES_PER_ROW), unreadable: new Map() };
    if (orders.readVehicles) this.coordinates.vehicles = noVehicles(mostRows);
    if (orders.readMonths) this.months = new Int32Array(mostRows);
  }

  add([keyColumn, ...columns]: Slice): void {
    const { file, key, carried, readEnds, readVehicles, readMonths } = this.orders;
    const keys = readKeys(keyColumn!, key, file);
    refuseRoundedKeys(keys, file);
    this.keys.push(keys);
    this.carried.push(columns.slice(0, carried.length));
    readEnds(columns.slice(carried.length), keyColumn!.length, this.coordinates, this.rows);
    readVehicles?.(columns.at(readMonths ? -2 : -1)!, this.coordinates.vehicles!, this.rows);
    readMonths?.(columns.at(-1)!, this.months!.subarray(this.rows));
    refuseZeroedKeys(keys, this.coordinates.degrees.subarray(this.rows * COORDINATES_PER_ROW), file);
    this.rows += keyColumn!.length;
  }

  finish(last: boolean): PackedBlock {
    const { firstRow, rows, coordinates, orders } = this;
    // Sending an array to another thread sends its whole buffer, so an array that fills little of it is copied.
    const degrees = coordinates.degrees[rows * 2 > this.mostRows ? "subarray" : "slice"](0, rows * COORDINATES_PER_ROW);
    if (coordinates.vehicles) coordinates.vehicles.codes = coordinates.vehicles.codes.slice(0, rows);
    const slices = this.carried.splice(0);
    return {
      firstRow,
      rows,
      last,
      keys: joinKeys(this.keys.splice(0)),
      coordinates: { ...coordinates, degrees },
      carried: orders.carried.length > 0 ? pack(withTableTypes(tableOf(orders.carried, slices), orders.schema)) : null,
      ...(this.months && { months: this.months.slice(0, rows) }),
    };
  }
}

/** A column with the same value in every row. */
interface Constant {
  name: string;
  make(length: number): Data;
}

/**
 * Adds the `servable` columns that the file lacks: constants from folder names, or nulls where a column may be absent.
 */
function withConstants(
  sheet: Sheet,
  required: readonly Wanted[],
  servable: readonly Wanted[],
  { constants = {}, optionalCarry, schema, vehicle, month_column }: OrderColumns,
): Sheet {
  const lacking = lackingIn(sheet.names, servable);
  const serving = matches(Object.keys(constants), lacking).flat();
  const texts = Object.entries(constants)
    .filter((_, at) => serving.includes(at))
    .map(([name, text]): Constant => ({ name, make: (length) => repeatedText(text, length) }));
  const inTable = schema?.columns.map(({ name }) => name) ?? [];
  const mayBeNull = (column: Wanted): boolean => {
    const isNewer = lackingIn(inTable, [column]).length === 0;
    if ([month_column, vehicle].some((name) => name && fold(name) === fold(column.name))) return isNewer;
    // A key or a coordinate that is also carried stays required. Nulls in its place would reject every row.
    return (
      (isNewer || optionalCarry === true || sheet.omitsNulls === true) &&
      matches([column.name], required).flat().length === 0
    );
  };
  const names = new Set(
    lackingIn(Object.keys(constants), lacking)
      .filter(mayBeNull)
      .map(({ name }) => name),
  );
  const nulls = Array.from(
    names,
    (name): Constant => ({ name, make: (length) => makeData({ type: new Null(), length }) }),
  );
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
