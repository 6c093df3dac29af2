// Formats Arrow values as text, for cells and keys. Arrow's own getters round times to milliseconds and misprint
// decimals.

import { isUtf8 } from "node:buffer";
import { type Data, DataType, DateUnit, type Decimal, type Field, Precision, Vector } from "apache-arrow";
import { meaningOf } from "../parquet/types.ts";

export type CellText = (row: number) => string | null;

const DAY_MS = 86_400_000;

export function cellsOf(data: Data, field: Field): CellText {
  const text = data.children.length > 0 ? jsonOf(data, field) : scalarsOf(data, field);
  return DataType.isNull(data.type) ? () => null : (row) => (data.getValid(row) ? text(row) : null);
}

function scalarsOf(data: Data, field: Field): (row: number) => string {
  const { type, values } = data;
  if (DataType.isUtf8(type)) {
    const bytes = Buffer.from(values.buffer, values.byteOffset, values.length);
    return (row) => bytes.toString("utf8", data.valueOffsets[row], data.valueOffsets[row + 1]);
  }
  if (DataType.isDecimal(type)) return (row) => decimalText(data as Data<Decimal>, row);
  if (DataType.isDate(type)) {
    return (row) => isoTime(Number(values[row]) * (type.unit === DateUnit.DAY ? DAY_MS : 1)).split("T")[0]!;
  }
  if (DataType.isTimestamp(type)) return (row) => timeText(values[row], type.unit) + (type.timezone ? "Z" : "");
  if (DataType.isTime(type)) return (row) => timeText(BigInt(values[row]), type.unit).split("T").at(-1)!;
  if (DataType.isFloat(type) && type.precision === Precision.SINGLE) return (row) => shortestFloat(values[row]);
  const vector = new Vector([data]);
  if (DataType.isBinary(type) || DataType.isFixedSizeBinary(type)) {
    return (row) => binaryText(field)(vector.get(row));
  }
  return (row) => `${vector.get(row)}`;
}

function jsonOf(data: Data, field: Field): (row: number) => string {
  const { type } = data;
  if (data.children.length === 0) {
    const text = scalarsOf(data, field);
    const bare = [DataType.isInt, DataType.isFloat, DataType.isDecimal, DataType.isBool].some((is) => is(type));
    return (row) => (bare && !/NaN|Infinity/.test(text(row)) ? text(row) : JSON.stringify(text(row)));
  }
  const parent = DataType.isMap(type) ? data.children[0]! : data;
  const fields: Field[] = parent.type.children;
  const children = parent.children.map((child, at) => {
    const json = jsonOf(child, fields[at]!);
    return (row: number): string => (child.getValid(row) && !DataType.isNull(child.type) ? json(row) : "null");
  });
  if (DataType.isStruct(type)) {
    return (row) => `{${children.map((json, at) => `${JSON.stringify(fields[at]!.name)}:${json(row)}`)}}`;
  }
  const items = (row: number): number[] =>
    Array.from({ length: data.valueOffsets[row + 1] - data.valueOffsets[row] }, (_, i) => data.valueOffsets[row] + i);
  if (!DataType.isMap(type)) return (row) => `[${items(row).map(children[0]!)}]`;
  const quoted = (json: string): string => (json.startsWith('"') ? json : JSON.stringify(json));
  return (row) => `{${items(row).map((item) => `${quoted(children[0]!(item))}:${children[1]!(item)}`)}}`;
}

/** Formats a timestamp. `unit` is 0 for seconds, and each step above that adds three decimals. */
function timeText(ticks: bigint, unit: number): string {
  const perSecond = 1000n ** BigInt(unit);
  const fraction = ((ticks % perSecond) + perSecond) % perSecond;
  const decimals = `.${`${fraction}`.padStart(unit * 3, "0")}`.replace(/\.?0+$/, "");
  return isoTime(Number((ticks - fraction) / perSecond) * 1000) + decimals;
}

function isoTime(milliseconds: number): string {
  return new Date(milliseconds).toJSON()?.slice(0, -".000Z".length) ?? `${milliseconds} ms`;
}

function shortestFloat(value: number): string {
  for (let digits = 1; digits < 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return `${short}`;
  }
  return `${Number(value.toPrecision(9))}`;
}

/** Returns the function that formats a binary column's values as text. */
export function binaryText(field: Field): (bytes: Uint8Array) => string {
  switch (meaningOf(field)) {
    case "arrow.uuid":
      return (bytes) => bytes.toHex().replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
    case "parquet.interval":
      return (bytes) => {
        const [months, days, milliseconds] = new Uint32Array(new Uint8Array(bytes).buffer);
        return `P${months}M${days}DT${milliseconds! / 1000}S`;
      };
    default:
      return (bytes) => (isUtf8(bytes) ? Buffer.from(bytes).toString() : `0x${bytes.toHex()}`);
  }
}

/** Arrow holds a decimal as an unscaled two's-complement integer, in 32-bit words from the lowest. */
export function decimalText({ values, stride, type }: Data<Decimal>, row: number): string {
  let unscaled = 0n;
  for (let word = stride - 1; word >= 0; word--) unscaled = (unscaled << 32n) | BigInt(values[row * stride + word]!);
  unscaled = BigInt.asIntN(stride * 32, unscaled);
  const digits = `${unscaled < 0n ? -unscaled : unscaled}`.padStart(type.scale + 1, "0");
  const point = digits.length - type.scale;
  return `${unscaled < 0n ? "-" : ""}${digits.slice(0, point)}${type.scale > 0 ? "." : ""}${digits.slice(point)}`;
}
