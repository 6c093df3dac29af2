// Reads the origin and the destination. Each is two columns, one column of points, or one point for every row.
import { type Data, DataType, type Decimal, type Field, Precision, Vector } from "apache-arrow";
import { FileError } from "../../core/errors.ts";
import { COORDINATES_PER_ROW, type Coordinates } from "../../core/rows.ts";
import type { End } from "../tables.ts";
import { columnsOf, fold } from "./column-names.ts";
import { type Axis, MISSING, parseCoordinate, parsePoint, parseWkb } from "./degrees.ts";

const LONGEST_KEPT_TEXT = 100;
const [MINUS, COMMA, POINT, ZERO] = Buffer.from("-,.0") as unknown as [number, number, number, number];
const POWERS_OF_TEN = Float64Array.from({ length: 77 }, (_, power) => Number(`1e${power}`));
/** A double holds any integer of this many digits. */
const EXACT_DIGITS = 15;

/**
 * Reads the coordinates of `rows` rows into `into`, from `firstRow` on. `columns` has the origin's, then the
 * destination's.
 */
export type ReadEnds = (columns: readonly Data[], rows: number, into: Coordinates, firstRow: number) => void;

const MEMBERS = [/^(x|lon|lng|long|longitude)$/, /^(y|lat|latitude)$/];

/** Returns a reader for columns with these `fields`. Throws when their types cannot hold coordinates. */
export function endsReader(ends: readonly End[], fields: readonly Field[], file: string): ReadEnds {
  const startOf = (side: number): number => ends.slice(0, side).flatMap(columnsOf).length;
  for (const [side, end] of ends.entries()) {
    for (const field of fields.slice(startOf(side), startOf(side + 1))) {
      (typeof end === "string" ? checkPointType : checkCoordinateType)(field, file);
    }
  }
  return (columns, rows, into, firstRow) => {
    for (const [side, end] of ends.entries()) {
      const own = columns.slice(startOf(side), startOf(side + 1));
      const first = firstRow * COORDINATES_PER_ROW + side * 2;
      if (typeof end === "string") readPoints(own[0]!, into, first);
      else if ("point" in end)
        for (let row = 0; row < rows; row++) into.degrees.set(end.point, first + row * COORDINATES_PER_ROW);
      else for (const [axis, data] of own.entries()) readCoordinate(data, into, first + axis);
    }
  };
}

function checkPointType({ name, type }: Field, file: string): void {
  if ([DataType.isUtf8, DataType.isBinary, DataType.isNull].some((is) => is(type))) return;
  const members = DataType.isStruct(type) ? membersOf(type) : [-1];
  if (members.includes(-1)) {
    throw new FileError(
      `${file} has ${type} in "${name}", but a point is text, WKB or a struct of x and y. ` +
        "For two columns, name both, longitude first.",
    );
  }
  for (const member of members) checkCoordinateType(type.children[member], file);
}

function membersOf({ children }: DataType): number[] {
  return MEMBERS.map((names) => children.findIndex(({ name }) => names.test(fold(name))));
}

function readPoints(data: Data, into: Coordinates, first: number): void {
  const isStruct = DataType.isStruct(data.type);
  if (isStruct)
    for (const [axis, member] of membersOf(data.type).entries())
      readCoordinate(data.children[member]!, into, first + axis);
  for (let row = 0, at = first; row < data.length; row++, at += COORDINATES_PER_ROW) {
    if (DataType.isNull(data.type) || !data.getValid(row)) into.degrees.set(MISSING, at);
    else if (!isStruct) readPoint(data.values.subarray(data.valueOffsets[row], data.valueOffsets[row + 1]), into, at);
  }
}

function readPoint(cell: Uint8Array, { degrees, unreadable }: Coordinates, at: number): void {
  const bytes = Buffer.from(cell.buffer, cell.byteOffset, cell.length);
  // WKB begins with its byte order, 0 or 1, which no text does.
  const isWkb = bytes[0]! <= 1;
  const point = isWkb ? parseWkb(bytes) : parsePoint(bytes.toString());
  for (let axis = 0; axis < 2; axis++) {
    const isNumber = Math.abs(point[axis]!) !== Number.POSITIVE_INFINITY;
    degrees[at + axis] = isNumber ? point[axis]! : Number.POSITIVE_INFINITY;
    if (!isNumber) unreadable.set(at + axis, keptText(isWkb ? `0x${bytes.toHex()}` : bytes.toString()));
  }
}

function checkCoordinateType({ name, type }: Field, file: string): void {
  const { isFloat, isDecimal, isInt, isUtf8, isBinary, isNull } = DataType;
  if ([isFloat, isDecimal, isInt, isUtf8, isBinary, isNull].some((is) => is(type))) return;
  throw new FileError(
    `${file} has ${type} in "${name}", but a coordinate is a number or text. Set input.origin and input.destination.`,
  );
}

/**
 * Reads one coordinate column into `into`, at index `first` for its first row and at the same offset in each later row.
 */
function readCoordinate(data: Data, into: Coordinates, first: number): void {
  const { type } = data;
  if (DataType.isUtf8(type) || DataType.isBinary(type)) readTexts(data, into, first);
  else readNumbers(DataType.isDecimal(type) ? decimalsOf(data as Data<Decimal>) : numbersOf(data), data, into, first);
}

/** Returns as much of an unreadable cell as a reject keeps. */
function keptText(cell: string): string {
  return cell.slice(0, LONGEST_KEPT_TEXT).toWellFormed();
}

function readNumbers(values: Float64Array, data: Data, { degrees, unreadable }: Coordinates, first: number): void {
  const nulls = data.nullCount > 0;
  for (let row = 0, at = first; row < data.length; row++, at += COORDINATES_PER_ROW) {
    const value = nulls && !data.getValid(row) ? Number.NaN : values[row]!;
    const infinite = Math.abs(value) === Number.POSITIVE_INFINITY;
    if (infinite) unreadable.set(at, `${value}`);
    degrees[at] = infinite ? Number.POSITIVE_INFINITY : value;
  }
}

function numbersOf(data: Data): Float64Array {
  const { type, values } = data;
  if (DataType.isFloat(type) && type.precision === Precision.DOUBLE) return values;
  if (DataType.isFloat(type) && type.precision === Precision.SINGLE) return new Float64Array(values);
  return Float64Array.from(new Vector([data]), (value) => Number(value ?? Number.NaN));
}

function decimalsOf(data: Data<Decimal>): Float64Array {
  const values = new Float64Array(data.length);
  const divisor = POWERS_OF_TEN[data.type.scale]!;
  for (let row = 0; row < data.length; row++) {
    const unscaled = unscaledNumber(data, row);
    // A wide decimal has lost a bit or two in the conversion. Rounding to twelve decimals, a tenth of a micrometre,
    // restores a value such as -51.2 exactly.
    values[row] = Number.isSafeInteger(unscaled) ? unscaled / divisor : Math.round((unscaled / divisor) * 1e12) / 1e12;
  }
  return values;
}

function readTexts(data: Data, { degrees, unreadable }: Coordinates, first: number): void {
  const offsets: Int32Array = data.valueOffsets;
  const bytes = Buffer.from(data.values.buffer, data.values.byteOffset, data.values.length);
  const nulls = data.nullCount > 0;
  for (let row = 0, at = first; row < data.length; row++, at += COORDINATES_PER_ROW) {
    const missing = nulls && !data.getValid(row);
    degrees[at] = missing ? Number.NaN : plainNumber(bytes, offsets[row]!, offsets[row + 1]!);
    if (missing || !Number.isNaN(degrees[at])) continue;
    const text = bytes.toString("utf8", offsets[row], offsets[row + 1]);
    degrees[at] = parseCoordinate(text, (first % 2) as Axis);
    if (degrees[at] === Number.POSITIVE_INFINITY) unreadable.set(at, keptText(text));
  }
}

/** Parses a usual cell, such as `-51.2` or `-51,2`, without making a string. Returns NaN for any other cell. */
function plainNumber(bytes: Uint8Array, start: number, end: number): number {
  const negative = bytes[start] === MINUS;
  let [value, digits, point] = [0, 0, -1];
  for (let at = negative ? start + 1 : start; at < end; at++) {
    const byte = bytes[at]!;
    if (byte >= ZERO && byte <= ZERO + 9) {
      value = value * 10 + byte - ZERO;
      digits++;
    } else if (point < 0 && (byte === POINT || byte === COMMA)) point = digits;
    else return Number.NaN;
  }
  if (digits === 0 || digits > EXACT_DIGITS) return Number.NaN;
  return (negative ? -value : value) / POWERS_OF_TEN[point < 0 ? 0 : digits - point]!;
}

/** Returns a decimal's unscaled integer, which is exact up to 2^53 and the nearest double beyond that. */
function unscaledNumber({ values, stride }: Data<Decimal>, row: number): number {
  let unscaled = values[(row + 1) * stride - 1]! | 0;
  for (let word = stride - 2; word >= 0; word--) unscaled = unscaled * 2 ** 32 + values[row * stride + word]!;
  return unscaled;
}
