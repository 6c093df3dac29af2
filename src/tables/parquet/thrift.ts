// Thrift's compact protocol, in which Parquet writes footers and page headers. hyparquet reads it; this writes it back.
import { deserializeTCompactProtocol } from "hyparquet/src/thrift.js";

/** Fields by their number in parquet.thrift. A `number` is an i32 and a `bigint` an i64. */
// biome-ignore lint/suspicious/noExplicitAny: the wire format carries no schema, and the callers check what they take.
export type Struct = { [field: `field_${number}`]: any };

/** An i8, which reading does not tell from an i32. */
export class Byte {
  constructor(readonly value: number) {}
}

const TYPE = { true: 1, false: 2, byte: 3, i32: 5, i64: 6, binary: 8, list: 9, struct: 12 };

export function readStruct(bytes: Uint8Array): { struct: Struct; length: number } {
  const reader = { view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length), offset: 0 };
  return { struct: deserializeTCompactProtocol(reader), length: reader.offset };
}

export function writeStruct(struct: Struct): Uint8Array {
  const out: number[] = [];
  write(out, struct);
  return Uint8Array.from(out);
}

function typeOf(value: unknown): number {
  if (typeof value === "boolean") return value ? TYPE.true : TYPE.false;
  if (typeof value === "number") return TYPE.i32;
  if (typeof value === "bigint") return TYPE.i64;
  if (value instanceof Byte) return TYPE.byte;
  if (value instanceof Uint8Array) return TYPE.binary;
  return Array.isArray(value) ? TYPE.list : TYPE.struct;
}

function write(out: number[], value: unknown): void {
  // A boolean field's value is its type.
  if (typeof value === "boolean") return;
  if (typeof value === "number" || typeof value === "bigint") writeInteger(out, Number(value));
  else if (value instanceof Byte) out.push(value.value);
  else if (value instanceof Uint8Array) {
    writeVarint(out, value.length);
    for (const byte of value) out.push(byte);
  } else if (Array.isArray(value)) {
    out.push((Math.min(value.length, 15) << 4) | typeOf(value[0]));
    if (value.length >= 15) writeVarint(out, value.length);
    for (const item of value) write(out, item);
  } else writeFields(out, value as Struct);
}

function writeFields(out: number[], struct: Struct): void {
  const fields = Object.entries(struct).map(([name, value]) => ({ id: Number(name.slice("field_".length)), value }));
  let previous = 0;
  for (const { id, value } of fields.sort((a, b) => a.id - b.id)) {
    if (value === undefined) continue;
    const step = id > previous && id - previous <= 15 ? id - previous : 0;
    out.push((step << 4) | typeOf(value));
    if (step === 0) writeInteger(out, id);
    write(out, value);
    previous = id;
  }
  out.push(0);
}

function writeInteger(out: number[], value: number): void {
  writeVarint(out, value < 0 ? -2 * value - 1 : 2 * value);
}

function writeVarint(out: number[], value: number): void {
  let rest = value;
  for (; rest >= 128; rest = Math.floor(rest / 128)) out.push((rest % 128) | 128);
  out.push(rest);
}
