// Athena and Spark must be told a column's type, and those of the key and the carried columns come from the sources.
import { DataType, type Field, Precision, TimeUnit } from "apache-arrow";
import type { Month } from "../../core/months.ts";
import { newestFields } from "../../keys/scan-rows.ts";
import { readLedger } from "../../state/ledger.ts";
import { isResult, LANDING } from "../../state/names.ts";
import { listByMonth } from "../../state/snapshot.ts";
import type { Store } from "../../store/store.ts";
import { fold } from "../../tables/columns/column-names.ts";
import { typeNamed } from "../../tables/columns/fit.ts";
import type { Tables } from "../../tables/tables.ts";

/** By column name, as Hive spells them. Null for a type that it lacks. */
export type Types = Record<string, string | null>;

const INTEGERS = ["tinyint", "smallint", "int", "bigint", "decimal(20,0)"];

/** The types of `names` in each month's newest file or else its ledger, oldest month first. */
export async function storedTypes(names: string[], output: Store, tables: Tables): Promise<Map<Month, Types>> {
  const found = new Map<Month, Types>();
  for (const [month, files] of await listByMonth(output, LANDING)) {
    const fields = await newestFields(files.filter(isResult), { tables, output }, names);
    const recorded = Object.entries((await readLedger(output, month))?.carried ?? {});
    const known = [...fields, ...recorded.map(([name, type]) => ({ name, type: typeNamed(type) }))];
    const types = names.flatMap((name) => {
      const type = known.find((each) => fold(each.name) === fold(name) && !DataType.isNull(each.type))?.type;
      return type ? [[name, hiveType(type)]] : [];
    });
    found.set(month, Object.fromEntries(types));
  }
  return new Map([...found].sort(([a], [b]) => a.localeCompare(b)));
}

function hiveType(type: DataType): string | null {
  if (DataType.isDictionary(type)) return hiveType(type.dictionary);
  if (DataType.isUtf8(type) || DataType.isLargeUtf8(type)) return "string";
  if (DataType.isBinary(type) || DataType.isFixedSizeBinary(type)) return "binary";
  if (DataType.isBool(type)) return "boolean";
  if (DataType.isDate(type)) return "date";
  // An unsigned integer needs the next width.
  if (DataType.isInt(type)) return INTEGERS[Math.log2(type.bitWidth / 8) + Number(!type.isSigned)]!;
  if (DataType.isFloat(type))
    return { [Precision.DOUBLE]: "double", [Precision.SINGLE]: "float" }[+type.precision] ?? null;
  if (DataType.isDecimal(type)) return type.precision <= 38 ? `decimal(${type.precision},${type.scale})` : null;
  if (DataType.isTimestamp(type)) return type.unit === TimeUnit.NANOSECOND ? null : "timestamp";

  const members: Field[] = DataType.isMap(type) ? type.children[0]!.type.children : (type.children ?? []);
  const inner = members.map((member) => hiveType(member.type));
  if (inner.length === 0 || inner.includes(null)) return null;
  if (!DataType.isStruct(type)) return `${DataType.isMap(type) ? "map" : "array"}<${inner.join(",")}>`;
  return `struct<${members.map(({ name }, at) => `${backticked(name)}:${inner[at]}`).join(",")}>`;
}

export function backticked(name: string): string {
  return `\`${name.replaceAll("`", "``")}\``;
}
