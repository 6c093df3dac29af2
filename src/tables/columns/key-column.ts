// Converts between a key column of any Arrow type and keys, which are text.
import { isUtf8 } from "node:buffer";
import {
  type Data,
  DataType,
  type Decimal,
  type Field,
  Int,
  makeData,
  Precision,
  type Table,
  Vector,
} from "apache-arrow";
import { FileError } from "../../core/errors.ts";
import { joinKeys, type Keys, type KeyType, keyCount, keysFrom } from "../../core/keys.ts";
import { personal } from "../../core/personal.ts";
import { bitmapOf } from "./arrays.ts";
import { binaryText, decimalText } from "./cells.ts";
import { findColumns, wantedColumns } from "./column-names.ts";

/** Reads the keys of a table that `readTable` gave. `file` is used in messages. */
export function keysOf(table: Table, keyName: string, file = "A result file"): { keys: Keys; type: KeyType } {
  const { fields } = table.schema;
  const column = findKeyColumn(
    file,
    fields.map(({ name }) => name),
    keyName,
  );
  const field = fields[column]!;
  const type = keyTypeOf(field, file);
  return { keys: joinKeys(table.getChildAt(column)!.data.map((data) => readKeys(data, field, file))), type };
}

/** Finds the key column of a result file, which may have been written when `input.key` was spelt another way. */
export function findKeyColumn(file: string, names: readonly string[], keyName: string): number {
  const exact = names.indexOf(keyName);
  return exact >= 0 ? exact : findColumns(file, names, wantedColumns({ "input.key": [keyName] }, {}))[0]!;
}

export function keyTypeOf({ name, type }: Field, file: string): KeyType {
  if (DataType.isInt(type)) return `${type.isSigned ? "int" : "uint"}${type.bitWidth}`;
  const { isUtf8, isBinary, isFixedSizeBinary, isDecimal, isFloat, isNull } = DataType;
  if ([isUtf8, isBinary, isFixedSizeBinary, isDecimal, isFloat, isNull].some((is) => is(type))) return "text";
  throw new FileError(`${file} has ${type} in "${name}", but a key is text, binary or a number. Set input.key.`);
}

/** Returns the keys as a copy, which may be given to another thread. */
export function readKeys(data: Data, field: Field, file: string): Keys {
  const { type } = data;
  if (DataType.isInt(type)) return integersAsKeys(data, type.isSigned);
  if (DataType.isDecimal(type)) {
    return type.scale === 0
      ? integersAsKeys(data, true)
      : spell(data, (row) => decimalText(data as Data<Decimal>, row));
  }
  const plain = (DataType.isUtf8(type) || DataType.isBinary(type)) && bytesAsKeys(data);
  if (plain) return plain;
  const values = new Vector([data]);
  if (DataType.isFloat(type)) {
    const exactBelow = 2 ** { [Precision.HALF]: 11, [Precision.SINGLE]: 24, [Precision.DOUBLE]: 53 }[type.precision];
    return spell(data, (row) => wholeNumber(values.get(row), exactBelow, `${file} has, in "${field.name}",`));
  }
  return spell(data, (row) => binaryText(field)(values.get(row) ?? new Uint8Array(0)));
}

/** Uses the column's bytes as the keys. Returns null if a null cell holds bytes, or if a key is not valid UTF-8. */
function bytesAsKeys(data: Data): Keys | null {
  const offsets: Int32Array = data.valueOffsets.slice(0, data.length + 1);
  const first = offsets[0] ?? 0;
  const bytes: Uint8Array = new Uint8Array(data.values.subarray(first, offsets[data.length]));
  if (first > 0) for (let row = 0; row <= data.length; row++) offsets[row]! -= first;
  const binary = DataType.isBinary(data.type);
  if (binary && !isUtf8(bytes)) return null;
  if (binary || data.nullCount > 0) {
    for (let row = 0; row < data.length; row++) {
      const startsMidCharacter = bytes[offsets[row]!]! >> 6 === 0b10;
      if (offsets[row] !== offsets[row + 1] && (startsMidCharacter || !data.getValid(row))) return null;
    }
  }
  return { offsets, bytes };
}

function spell(data: Data, textOf: (row: number) => string): Keys {
  return keysFrom(Array.from({ length: data.length }, (_, row) => (data.getValid(row) ? textOf(row) : "")));
}

/** Formats a float key as an integer, because pandas turns an integer column into floats as soon as it holds a null. */
function wholeNumber(value: number, exactBelow: number, where: string): string {
  if (Number.isNaN(value)) return "";
  if (Number.isInteger(value) && Math.abs(value) < exactBelow) return `${value}`;
  throw new FileError(
    `${where} the floating-point key ${personal(`${value}`)}, which may have lost digits. Export the key as text or as an integer.`,
  );
}

type IntegerType = Exclude<KeyType, "text">;

const WORD = 2 ** 32;
const MINUS = 0x2d;
const ZERO = 0x30;
const CHUNK = 1e6;

function arrowType(type: IntegerType): Int {
  return new Int(type.startsWith("int"), Number(type.replace(/\D+/, "")) as Int["bitWidth"]);
}

/**
 * Formats integers as text keys. It works on each value's 32-bit words, because a BigInt or a string per row would cost
 * more than reading the row.
 */
function integersAsKeys(data: Data, signed: boolean): Keys {
  const { length, values } = data;
  const count = Math.ceil((data.stride * values.BYTES_PER_ELEMENT) / 4);
  const words = count > 1 ? new Int32Array(values.buffer, values.byteOffset, length * count) : Int32Array.from(values);
  const offsets = new Int32Array(length + 1);
  const digits = new Uint8Array(count * 10 + 8);
  const bytes = new Uint8Array(length * (count * 10 + 1));
  const rest = new Uint32Array(count);
  const nulls = data.nullCount > 0;
  let end = 0;
  for (let row = 0; row < length; offsets[++row] = end) {
    if (nulls && !data.getValid(row)) continue;
    const negative = signed && words[(row + 1) * count - 1]! < 0;
    for (let i = 0, carry = 1; i < count; i++) {
      const word = words[row * count + i]!;
      rest[i] = negative ? ~word + carry : word;
      if (word !== 0) carry = 0;
    }
    if (negative) bytes[end++] = MINUS;
    for (let left = spellBackwards(rest, digits); left > 0; ) bytes[end++] = digits[--left]!;
  }
  return { offsets, bytes: bytes.subarray(0, end) };
}

/**
 * Writes a number's decimal digits, lowest first, by long division. Returns their count, and leaves `words` at zero.
 */
function spellBackwards(words: Uint32Array, digits: Uint8Array): number {
  let count = 0;
  for (let top = words.length - 1; top >= 0; ) {
    let remainder = 0;
    for (let i = top; i >= 0; i--) {
      const value = remainder * WORD + words[i]!;
      const quotient = Math.floor(value / CHUNK);
      words[i] = quotient;
      remainder = (value - quotient * CHUNK) | 0;
    }
    for (let i = 0; i < 6; i++, remainder = (remainder / 10) | 0) digits[count++] = ZERO + (remainder % 10);
    while (top >= 0 && words[top] === 0) top--;
  }
  while (count > 1 && digits[count - 1] === ZERO) count--;
  return count;
}

/** Returns the first row whose key cannot be stored unchanged in this type, or -1. Missing keys are skipped. */
export function firstMisfit(keys: Keys, type: KeyType): number {
  if (type === "text") return -1;
  const { offsets, bytes } = keys;
  const { isSigned, bitWidth } = arrowType(type);
  const span = 1n << BigInt(isSigned ? bitWidth - 1 : bitWidth);
  const [highest, lowest] = [Buffer.from(`${span - 1n}`), Buffer.from(isSigned ? `${span}` : "")];
  for (let row = 0; row < keyCount(keys); row++) {
    const end = offsets[row + 1]!;
    if (offsets[row] === end) continue;
    const negative = bytes[offsets[row]!] === MINUS;
    const start = offsets[row]! + (negative ? 1 : 0);
    const bound = negative ? lowest : highest;
    if (start === end || end - start > bound.length) return row;
    if (bytes[start] === ZERO && (negative || end - start > 1)) return row;
    let order = end - start - bound.length;
    for (let at = start; at < end; at++) {
      if (bytes[at]! < ZERO || bytes[at]! > ZERO + 9) return row;
      order ||= bytes[at]! - bound[at - start]!;
    }
    if (order > 0) return row;
  }
  return -1;
}

/** Parses keys into an integer column. The keys must fit the type. */
export function keysAsIntegers(keys: Keys, keyType: IntegerType): Data {
  const { offsets, bytes } = keys;
  const type = arrowType(keyType);
  const length = keyCount(keys);
  const data = new type.ArrayType(length);
  const words = type.bitWidth === 64 ? new Int32Array(data.buffer) : (data as Int32Array);
  for (let row = 0; row < length; row++) {
    const negative = bytes[offsets[row]!] === MINUS;
    let [low, high] = [0, 0];
    for (let at = offsets[row]! + (negative ? 1 : 0); at < offsets[row + 1]!; at++) {
      low = low * 10 + bytes[at]! - ZERO;
      const carry = Math.floor(low / WORD);
      high = high * 10 + carry;
      low -= carry * WORD;
    }
    if (type.bitWidth === 64) {
      words[row * 2] = negative ? -low : low;
      words[row * 2 + 1] = negative ? ~high + (low === 0 ? 1 : 0) : high;
    } else words[row] = negative ? -low : low;
  }
  const nullBitmap = bitmapOf(length, (row) => offsets[row] !== offsets[row + 1]);
  return makeData({ type, length, nullBitmap, data });
}
