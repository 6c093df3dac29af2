// Tables whose files are JSON (a Delta checkpoint is Arrow), on the caller's thread: a night takes milliseconds, and the same turns every time.
import { DataType, Field, makeData, Null } from "apache-arrow";
import type { ByteSource } from "../../../src/core/bytes.ts";
import { FileError } from "../../../src/core/errors.ts";
import { keyAt, keysFrom } from "../../../src/core/keys.ts";
import { numberArray, pack, tableOf, textsArray, unpack } from "../../../src/tables/columns/arrays.ts";
import type { Tables } from "../../../src/tables/tables.ts";
import { cellOf, coordinatesOf, idAt, vehicleOf } from "./orders.ts";

export const encode = (value: unknown) => new TextEncoder().encode(JSON.stringify(value));

const decoded = new WeakMap();

export const decode = (bytes: Uint8Array) =>
  decoded.getOrInsertComputed(bytes, () => JSON.parse(new TextDecoder().decode(bytes)));

export const rowsIn = (files: { bytes: Uint8Array }[]) => files.flatMap(({ bytes }) => decode(bytes));

/** A result file that the model takes for empty, and the product cannot read. */
export const DAMAGED = "[ ]";

async function load(source: ByteSource) {
  if (source.size === DAMAGED.length) throw new FileError(`${source.name} is damaged. Export it again.`);
  return decode(await source.read(0, source.size));
}

/** A null is stored as empty text in a column of text, so that the column keeps its type. */
function rowsOf(table) {
  const cellsOf = ({ name, type }) =>
    Array.from(table.getChild(name), (cell) => cell ?? (DataType.isFloat(type) ? null : ""));
  const columns = table.schema.fields.map((field) => [field.name, cellsOf(field)]);
  return Array.from({ length: table.numRows }, (_, row) =>
    Object.fromEntries(columns.map(([name, values]) => [name, values[row]])),
  );
}

const arrayOf = (cells) =>
  typeof cells[0] === "string"
    ? textsArray(cells)
    : numberArray(Float64Array.from(cells, (cell) => cell ?? Number.NaN));

const tableFrom = (names: readonly string[], arrays) =>
  tableOf(
    names.map((name, i) => new Field(name, arrays[i].type, true)),
    [arrays],
  );

const noColumn = (source: ByteSource, name: string) => new FileError(`${source.name} has no column "${name}".`);

export const jsonTables: Tables = {
  async openOrders(source, { carry, optionalCarry, vehicle, labels }) {
    const { orders, columns, damaged } = await load(source);
    const lacking = carry.find((name) => !columns.includes(name));
    if (lacking && !optionalCarry) throw noColumn(source, lacking);
    const carriedIn = (rows, name: string) =>
      columns.includes(name)
        ? textsArray(rows.map(({ id, cells }) => cells?.[name] ?? cellOf(name, id)))
        : makeData({ type: new Null(), length: rows.length });
    const damage = new FileError(`${source.name} is damaged.`);
    if (damaged && orders.length === 0) throw damage;
    async function* blocks(fromRow: number, blockRows: number) {
      for (let firstRow = fromRow, last = false; !last; firstRow += blockRows) {
        await source.read(0, 1);
        if (damaged && firstRow >= orders.length) throw damage;
        const rows = orders.slice(firstRow, firstRow + blockRows);
        last = !damaged && firstRow + blockRows >= orders.length;
        const coordinates = { degrees: Float64Array.from(rows.flatMap(coordinatesOf)), unreadable: new Map() };
        if (vehicle) {
          const codes = Uint16Array.from(rows, ({ id }) => labels.get(vehicleOf(id)) ?? 0);
          coordinates.vehicles = { codes, unknown: new Map(rows.map((_, row) => [row, "scooter"])) };
        }
        yield {
          firstRow,
          rows: rows.length,
          last,
          keys: keysFrom(rows.map(({ key }) => key)),
          coordinates,
          carried:
            carry.length > 0
              ? tableFrom(
                  carry,
                  carry.map((name) => carriedIn(rows, name)),
                )
              : null,
        };
      }
    }
    return { keyType: "text", rows: orders.length, blocks };
  },
  async *readKeys(source, name, picked) {
    const rows = await load(source);
    if (rows.length === 0) return;
    if (!(name in rows[0])) throw noColumn(source, name);
    yield { keys: keysFrom(Array.from(picked ?? rows.keys(), (row) => rows[row][name])), type: "text" };
  },
  async *readTable(source, columns) {
    if (source.name.includes("_delta_log/")) return yield unpack(await source.read(0, source.size));
    const rows = await load(source);
    if (rows.length === 0) return;
    const names = Object.keys(rows[0]).filter((name) => columns?.includes(name) ?? true);
    yield tableFrom(
      names,
      names.map((name) => arrayOf(rows.map((row) => row[name]))),
    );
  },
  encodeResults: async ({
    keys,
    leading: { distance, duration, source_file, processing_timestamp },
    carried,
    trailing,
  }) =>
    encode(
      Array.from(distance, (_, row) => ({
        order_number: keyAt(keys, row),
        distance: distance[row],
        duration: duration[row],
        processing_timestamp,
        source_file: typeof source_file === "string" ? source_file : keyAt(source_file, row),
        ...(carried && rowsOf(carried)[row]),
        ...(trailing.vehicle && { vehicle: keyAt(trailing.vehicle, row) }),
        ...(trailing.doubts && {
          distance_low: trailing.distance_low[row],
          distance_high: trailing.distance_high[row],
          doubts: keyAt(trailing.doubts, row),
        }),
      })),
    ),
  encodeRejects: async ({ keys, reasons, sourceFile, sourceRows, carried, coordinates, coordinateNames }) =>
    encode(
      reasons.map((reason, row) => ({
        order_number: keyAt(keys, row),
        reason,
        source_file: sourceFile,
        source_row: sourceRows[row],
        id: idAt(coordinates.degrees[row * 4 + 2]),
        ...(carried && rowsOf(carried)[row]),
        ...Object.fromEntries(coordinateNames.map((name) => [name, "-"])),
      })),
    ),
  encodeTables: async (tables) => (tables[0]?.getChild("metaData") ? pack(tables[0]) : encode(tables.flatMap(rowsOf))),
  readStamp: async () => ({}),
  close: async () => {},
};
