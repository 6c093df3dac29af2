// Maps Arrow column types to the types that query engines support.
import { DataType, type Field, Precision, TimeUnit } from "apache-arrow";
import type { KeyType } from "../../core/keys.ts";

/** A type as Spark spells it in JSON, which is also how a Delta table's log spells it. */
export type SparkType =
  | string
  | { type: "array"; elementType: SparkType; containsNull: true }
  | { type: "map"; keyType: SparkType; valueType: SparkType; valueContainsNull: true }
  | { type: "struct"; fields: SparkField[] };

export interface SparkField {
  name: string;
  type: SparkType;
  nullable: true;
  metadata: object;
}

const INTEGERS = ["byte", "short", "integer", "long", "decimal(20,0)"];

/** Returns Spark's type for an Arrow type, or null if it has none. `scalarOf` translates the types without members. */
export function sparkTypeOf(type: DataType, scalarOf = sparkScalarOf): SparkType | null {
  if (DataType.isDictionary(type)) return sparkTypeOf(type.dictionary, scalarOf);
  const members: Field[] = DataType.isMap(type) ? type.children[0]!.type.children : (type.children ?? []);
  if (members.length === 0) return scalarOf(type);
  const inner = members.map((member) => sparkTypeOf(member.type, scalarOf));
  if (!inner.every((each) => each !== null)) return null;
  if (DataType.isStruct(type)) return structOf(members.map(({ name }, at) => [name, inner[at]!]));
  if (DataType.isMap(type)) return { type: "map", keyType: inner[0]!, valueType: inner[1]!, valueContainsNull: true };
  return { type: "array", elementType: inner[0]!, containsNull: true };
}

export function structOf(members: [name: string, type: SparkType][]): SparkType {
  return { type: "struct", fields: members.map(([name, type]) => ({ name, type, nullable: true, metadata: {} })) };
}

export function sparkScalarOf(type: DataType): string | null {
  if (DataType.isUtf8(type) || DataType.isLargeUtf8(type)) return "string";
  if (DataType.isBinary(type) || DataType.isFixedSizeBinary(type)) return "binary";
  if (DataType.isBool(type)) return "boolean";
  if (DataType.isDate(type)) return "date";
  // An unsigned integer needs the next wider signed type.
  if (DataType.isInt(type)) return INTEGERS[Math.log2(type.bitWidth / 8) + Number(!type.isSigned)]!;
  if (DataType.isFloat(type))
    return { [Precision.DOUBLE]: "double", [Precision.SINGLE]: "float" }[+type.precision] ?? null;
  if (DataType.isDecimal(type)) return type.precision <= 38 ? `decimal(${type.precision},${type.scale})` : null;
  if (!DataType.isTimestamp(type) || ![TimeUnit.MILLISECOND, TimeUnit.MICROSECOND].includes(type.unit)) return null;
  return type.timezone ? "timestamp" : "timestamp_ntz";
}

/**
 * Returns the Arrow type in which an output first stores a carried column. Wide unsigned integers are widened, because
 * Athena reads them as signed. With `forDelta`, timestamps in seconds or nanoseconds become microseconds.
 */
export function portableType(type: string, forDelta: boolean): string {
  const signed = type.replace(/(?<=^|[<:])Uint(32|64)(?=$|[>,}])/g, (_, bits) =>
    bits === "32" ? "Int64" : "Decimal[20e0]",
  );
  return forDelta ? signed.replace(/Timestamp<(NANO)?SECOND/g, "Timestamp<MICROSECOND") : signed;
}

/**
 * Returns the type in which an output first stores its keys. In a Delta table integers are int64, as it cannot widen
 * them.
 */
export function portableKeyType(type: KeyType, forDelta: boolean): KeyType {
  if (type === "text" || type === "uint64") return "text";
  return forDelta || type === "uint32" ? "int64" : type;
}
