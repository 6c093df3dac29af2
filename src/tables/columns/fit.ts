// Casts columns to the names and types that the output began with, because query engines read its files as one table.

import * as arrow from "apache-arrow";
import {
  type Data,
  DataType,
  DateUnit,
  Field,
  makeBuilder,
  makeData,
  Precision,
  Struct,
  type Table,
  TimeUnit,
  Vector,
} from "apache-arrow";
import { cameAsInt96 } from "../parquet/types.ts";
import { bitmapOf, slicesOf, tableOf } from "./arrays.ts";
import { cellsOf } from "./cells.ts";
import { fold } from "./column-names.ts";

interface Fitted {
  table: Table;
  /** The known column types, plus those of the table's new columns. */
  types: ColumnTypes;
  /** The columns that keep their own type, because some value would have changed. */
  misfits: { name: string; has: string; wanted: string }[];
}

const NULL_TYPE = /(?<=^|[<:])Null(?=$|[>,}])/g;

/**
 * Casts each column to the name and type that `known` has for it. `firstType` gives the type of a new column.
 * A new column of the null type becomes text, which can hold any later value. DuckDB and pyarrow fail on a null type in
 * the first file, and they may drop a column or fail if some files leave it out.
 */
export function fitTable(table: Table, known: ColumnTypes, firstType = (has: string): string => has): Fitted {
  const types = { ...known };
  const misfits: Fitted["misfits"] = [];
  const slices = slicesOf(table);
  const own = table.schema.fields;
  const spellingOf = (name: string): string => {
    const twins = own.filter((field) => fold(field.name) === fold(name));
    return (twins.length === 1 && Object.keys(known).findLast((other) => fold(other) === fold(name))) || name;
  };
  const columns = own.map((field, at) => {
    const name = Object.hasOwn(known, field.name) ? field.name : spellingOf(field.name);
    const arrays = slices.map((slice) => slice[at]!);
    const has = `${field.type}`.replace(NULL_TYPE, "Utf8");
    const wanted = Object.hasOwn(known, name) && known[name]!.search(NULL_TYPE) < 0 ? known[name]! : firstType(has);
    types[name] = wanted;
    const fitted = fitColumn(field, arrays, wanted);
    if (!fitted) misfits.push({ name, has, wanted });
    const column = fitted ?? fitColumn(field, arrays, has) ?? { field, arrays };
    return { ...column, field: column.field.clone({ name }) };
  });
  const fields = columns.map(({ field }) => field);
  const fitted = slices.map((_, slice) => columns.map(({ arrays }) => arrays[slice]!));
  return { table: tableOf(fields, fitted), types, misfits };
}

function fitColumn(field: Field, arrays: Data[], wanted: string): { field: Field; arrays: Data[] } | null {
  if (`${field.type}` === wanted) return { field, arrays };
  const type = typeNamed(wanted);
  // Earlier releases read INT96 as a time without a zone, and an output that they began keeps that type.
  const zoneless = cameAsInt96(field) && /Timestamp<\w+>|Date/.test(wanted) && withoutUtc(field.type);
  if (zoneless) {
    const relabelled = arrays.map((data) => labelled(data, zoneless));
    return fitColumn(field.clone({ type: zoneless }), relabelled, wanted);
  }
  const fitted = type && arrays.map((data) => cast(data, field, type));
  if (!type || !fitted?.every((data) => data !== null)) return null;
  return { field: field.clone({ type, nullable: true, metadata: new Map() }), arrays: fitted };
}

function withoutUtc(type: DataType): DataType | null {
  return `${type}`.includes(", UTC>") ? typeNamed(`${type}`.replaceAll(", UTC>", ">")) : null;
}

/** Returns the same bytes under another type. */
function labelled(data: Data, type: DataType): Data {
  const children = data.children.map((child, at) => labelled(child, type.children[at]!.type));
  return data.clone(type, data.offset, data.length, data.nullCount, data.buffers, children);
}

/** Converts one row's value to the new type, or returns `undefined` if it does not fit. */
type Convert<Value> = (row: number) => Value | null | undefined;

/** Matches a plain decimal number, without a leading zero or plus sign, which a cast would lose. */
const NUMBER = /^(-?(?:0|[1-9]\d*))(?:\.(?=\d)(\d*?)0*)?$/;
const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)?)?$/;
const NANOSECONDS_PER_DAY = 86_400n * 10n ** 9n;

/** Casts an array to another type. Returns null if any value would change. */
function cast(data: Data, field: Field, type: DataType): Data | null {
  const isNull = (row: number): boolean => DataType.isNull(data.type) || !data.getValid(row);
  const rows = <Value>(convert: Convert<Value>): (Value | null)[] | null => {
    const values = Array.from({ length: data.length }, (_, row) => (isNull(row) ? null : convert(row)));
    return values.includes(undefined) ? null : (values as (Value | null)[]);
  };
  if (`${data.type}` === `${type}` && data.children.length === 0) return data;
  if (data.type.typeId === type.typeId && data.children.length > 0) return castChildren(data, type);
  if (isWidening(data.type, type)) return widened(data, type);
  if (DataType.isTimestamp(data.type) && DataType.isTimestamp(type)) return rescaled(data, type);
  const text = cellsOf(data, field) as (row: number) => string;
  if (DataType.isInt(type) || DataType.isDecimal(type)) return integers(rows(unscaled(data, text, type)), type);
  if (clockOf(type)) return integers(rows(ticks(data, text, type)), type);
  const values = rows(plain(data, text, type));
  if (!values) return null;
  const builder = makeBuilder({ type, nullValues: [null] });
  for (const value of values) builder.append(value);
  return builder.finish().flush();
}

function isWidening(from: DataType, to: DataType): boolean {
  return ["Uint32 Int64", "Uint64 Decimal[20e0]"].includes(`${from} ${to}`);
}

/** Widens unsigned integers by padding with zeros. Like `rescaled`, it avoids strings, as it may run on every row. */
function widened(data: Data, type: DataType): Data {
  const { values, length } = data;
  const words = values.BYTES_PER_ELEMENT / 4;
  const [from, to] = [
    new Int32Array(values.buffer, values.byteOffset, length * words),
    new Int32Array(length * words * 2),
  ];
  for (let at = 0; at < from.length; at++) to[at * 2 - (at % words)] = from[at]!;
  return withValues(data, type, to.buffer);
}

function rescaled(data: Data, type: DataType): Data | null {
  const [from, to] = [clockOf(data.type)!, clockOf(type)!];
  const [up, down] = [from.nanoseconds / to.nanoseconds || 1n, to.nanoseconds / from.nanoseconds || 1n];
  const values = new BigInt64Array(data.length);
  for (let row = 0; row < data.length; row++) {
    if (!data.getValid(row)) continue;
    const scaled: bigint = data.values[row] * up;
    values[row] = scaled / down;
    if (from.kind !== to.kind || values[row]! * down !== scaled) return null;
  }
  return withValues(data, type, values.buffer);
}

function withValues(data: Data, type: DataType, values: ArrayBuffer): Data {
  const nullBitmap = bitmapOf(data.length, (row) => data.getValid(row));
  return makeData({ type, length: data.length, nullBitmap, data: values } as never);
}

function castChildren(data: Data, type: DataType): Data | null {
  const [from, to] = [data.type.children, type.children] as [Field[], Field[]];
  if (DataType.isStruct(type) && `${from.map(({ name }) => name)}` !== `${to.map(({ name }) => name)}`) return null;
  const children = data.children.map((child, at) => cast(child, from[at]!, to[at]!.type));
  if (!children.every((child) => child !== null)) return null;
  return data.clone(type, data.offset, data.length, data.nullCount, data.buffers, children);
}

function plain(data: Data, text: (row: number) => string, type: DataType): Convert<unknown> {
  if (DataType.isUtf8(type)) return text;
  const isText = DataType.isUtf8(data.type);
  if (DataType.isBinary(type) && isText) return (row) => Buffer.from(text(row));
  if (DataType.isBool(type) && isText) return (row) => [false, true].find((it) => `${it}` === text(row).toLowerCase());
  if (!DataType.isFloat(type)) return () => undefined;
  const round = { [Precision.HALF]: Math.f16round, [Precision.SINGLE]: Math.fround, [Precision.DOUBLE]: Number };
  const exact = (value: number): number | undefined =>
    Object.is(round[type.precision](value), value) ? value : undefined;
  const floats = DataType.isFloat(data.type) && new Vector([data]);
  if (floats) return (row) => exact(floats.get(row));
  return (row) => {
    const [, whole, decimals] = NUMBER.exec(text(row)) ?? [];
    const digits = decimals ? `${whole}.${decimals}` : whole;
    return `${Number(digits)}` === digits && Math.abs(Number(digits)) < 2 ** 53 ? exact(Number(digits)) : undefined;
  };
}

/** Converts values to unscaled integers. NaN becomes null, because pandas stores integers with nulls as floats. */
function unscaled(data: Data, text: (row: number) => string, type: DataType): Convert<bigint> {
  const scale = DataType.isDecimal(type) ? type.scale : 0;
  const floats = DataType.isFloat(data.type) && new Vector([data]);
  return (row) => {
    const float = floats ? floats.get(row) : 0;
    if (Number.isNaN(float)) return null;
    const [, whole, decimals = ""] = NUMBER.exec(floats ? `${float}` : text(row)) ?? [];
    const fits = whole !== undefined && decimals.length <= scale && Math.abs(float) < 2 ** 53;
    return fits ? BigInt(whole + decimals.padEnd(scale, "0")) : undefined;
  };
}

/**
 * Returns a time type's kind and its step in nanoseconds. Instants and times without a zone are different kinds, and
 * are never cast to each other.
 */
function clockOf(type: DataType): { kind: string; nanoseconds: bigint } | null {
  if (DataType.isDate(type)) {
    return { kind: "local", nanoseconds: type.unit === DateUnit.DAY ? NANOSECONDS_PER_DAY : 10n ** 6n };
  }
  if (!DataType.isTimestamp(type) && !DataType.isTime(type) && !DataType.isDuration(type)) return null;
  const kind = DataType.isTimestamp(type) ? (type.timezone ? "instant" : "local") : `${type.typeId}`;
  return { kind, nanoseconds: 1000n ** BigInt(3 - type.unit) };
}

function ticks(data: Data, text: (row: number) => string, type: DataType): Convert<bigint> {
  const [from, to] = [clockOf(data.type), clockOf(type)!];
  const step = DataType.isDate(type) ? NANOSECONDS_PER_DAY : to.nanoseconds;
  return (row) => {
    const time = from ? { ...from, nanoseconds: BigInt(data.values[row]) * from.nanoseconds } : timeIn(text(row));
    return time?.kind === to.kind && time.nanoseconds % step === 0n ? time.nanoseconds / to.nanoseconds : undefined;
  };
}

function timeIn(text: string): ReturnType<typeof clockOf> {
  const [, day, time = "00:00:00", fraction = "", zone] = ISO_TIME.exec(text) ?? [];
  const milliseconds = Date.parse(`${day}T${time}${zone ?? "Z"}`);
  // Check that the day exists, because Date.parse turns 30 February into a day in March.
  if (Number.isNaN(milliseconds) || !new Date(day!).toISOString().startsWith(day!)) return null;
  const nanoseconds = BigInt(milliseconds) * 10n ** 6n + BigInt(fraction.padEnd(9, "0"));
  return { kind: zone ? "instant" : "local", nanoseconds };
}

/**
 * Builds an array of integers, decimals or times, which are all little-endian integers. Null if a value does not fit.
 */
function integers(values: (bigint | null)[] | null, type: DataType): Data | null {
  const { values: none, stride } = makeData({ type });
  const width = none.BYTES_PER_ELEMENT * stride;
  const wrap = DataType.isInt(type) && !type.isSigned ? BigInt.asUintN : BigInt.asIntN;
  const bound = DataType.isDecimal(type) ? 10n ** BigInt(type.precision) : null;
  const fits = (value: bigint): boolean => (bound ? -bound < value && value < bound : wrap(width * 8, value) === value);
  if (!values?.every((value) => value === null || fits(value))) return null;
  const bytes = new Uint8Array(values.length * width);
  for (const [row, value] of values.entries()) {
    for (let at = 0, rest = value ?? 0n; at < width && rest !== 0n; at++, rest >>= 8n) {
      bytes[row * width + at] = Number(rest & 0xffn);
    }
  }
  const nullBitmap = bitmapOf(values.length, (row) => values[row] !== null);
  return makeData({ type, length: values.length, nullBitmap, data: bytes.buffer } as never);
}

/**
 * Each column's type by its name, as a ledger keeps them. A type is in Arrow's own spelling: `Int64`,
 * `Timestamp<MICROSECOND, UTC>`, `List<Utf8>`.
 */
export type ColumnTypes = Readonly<Record<string, string>>;

const PLAIN = [
  ...[arrow.Null, arrow.Bool, arrow.Utf8, arrow.Binary, arrow.Float16, arrow.Float32, arrow.Float64],
  ...[arrow.Int8, arrow.Int16, arrow.Int32, arrow.Int64, arrow.Uint8, arrow.Uint16, arrow.Uint32, arrow.Uint64],
  ...[arrow.DateDay, arrow.DateMillisecond],
].map((Type): DataType => new Type());

const unitOf = (name: string): TimeUnit => TimeUnit[name as keyof typeof TimeUnit];

const FORMS: [RegExp, (...parts: string[]) => DataType][] = [
  [/^Decimal\[(\d+)e\+?(\d+)\]$/, (digits, scale) => new arrow.Decimal(+scale, +digits, +digits > 38 ? 256 : 128)],
  [/^FixedSizeBinary\[(\d+)\]$/, (bytes) => new arrow.FixedSizeBinary(+bytes)],
  [/^Timestamp<(\w+)(?:, (.+))?>$/, (unit, zone) => new arrow.Timestamp(unitOf(unit), zone)],
  [/^Time(32|64)<(\w+)>$/, (bits, unit) => new arrow.Time(unitOf(unit), +bits as 32 | 64)],
  [/^Duration<(\w+)>$/, (unit) => new arrow.Duration(unitOf(unit))],
  [/^List<(.+)>$/s, (item) => new arrow.List(new Field("element", parse(item), true))],
  [/^Struct<\{(.+)\}>$/s, (members) => new Struct(fieldsIn(members))],
  [/^Map<\{(.+)\}>$/s, (members) => mapOf(fieldsIn(members))],
];

/** Parses a type from Arrow's spelling. Returns null if the type is unsupported or the spelling is ambiguous. */
export function typeNamed(name: string): DataType | null {
  const type = parse(name);
  return `${type}` === name ? type : null;
}

function parse(name: string): DataType {
  for (const [form, make] of FORMS) {
    const parts = form.exec(name);
    if (parts) return make(...parts.slice(1));
  }
  return PLAIN.find((type) => `${type}` === name) ?? new arrow.Null();
}

/** Parses a list of fields such as `a:Int32, b:Timestamp<SECOND, UTC>`. */
function fieldsIn(members: string): Field[] {
  const whole: string[] = [];
  const isOpen = (member = ""): boolean => member.split("<").length > member.split(">").length;
  for (const piece of members.split(", ")) whole.push(isOpen(whole.at(-1)) ? `${whole.pop()}, ${piece}` : piece);
  return whole.map((member) => {
    const colon = member.indexOf(":");
    return new Field(member.slice(0, colon), parse(member.slice(colon + 1)), true);
  });
}

function mapOf([key, ...value]: Field[]): DataType {
  return new arrow.Map_(
    new Field("key_value", new Struct([key!.clone({ nullable: false }), ...value]), false) as never,
  );
}
