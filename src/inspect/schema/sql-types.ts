// Translates stored Arrow types into the SQL types of Spark and Athena.
import { DataType, TimeUnit } from "apache-arrow";
import { type SparkType, sparkScalarOf, sparkTypeOf } from "../../tables/columns/engine-types.ts";

export interface SqlType {
  type: string;
  /** Set if the column holds unsigned integers of this width, which the engine reads as signed. */
  unsignedBits?: number;
}

const INTEGERS: Record<string, string> = { byte: "tinyint", short: "smallint", integer: "int", long: "bigint" };

export function sparkType(type: DataType): SqlType | null {
  return declared(sparkTypeOf(type));
}

/**
 * Returns Athena's type. Wide unsigned integers are corrected in the view, so they are unsupported in a list or struct.
 */
export function athenaType(type: DataType): SqlType | null {
  if (isWideUnsigned(type)) return { type: "bigint", unsignedBits: type.bitWidth };
  return declared(sparkTypeOf(type, athenaScalarOf));
}

function athenaScalarOf(type: DataType): string | null {
  if (DataType.isTimestamp(type) && type.unit !== TimeUnit.SECOND) return "timestamp";
  return isWideUnsigned(type) ? null : sparkScalarOf(type);
}

function isWideUnsigned(type: DataType): type is DataType & { bitWidth: number } {
  return DataType.isInt(type) && !type.isSigned && type.bitWidth >= 32;
}

function declared(type: SparkType | null): SqlType | null {
  return type === null ? null : { type: spelt(type) };
}

function spelt(type: SparkType): string {
  if (typeof type === "string") return INTEGERS[type] ?? type;
  if (type.type === "array") return `array<${spelt(type.elementType)}>`;
  if (type.type === "map") return `map<${spelt(type.keyType)},${spelt(type.valueType)}>`;
  return `struct<${type.fields.map((field) => `${backticked(field.name)}:${spelt(field.type)}`).join(",")}>`;
}

export function backticked(name: string): string {
  return `\`${name.replaceAll("`", "``")}\``;
}
