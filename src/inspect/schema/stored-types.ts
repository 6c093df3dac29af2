// Finds the stored types of the key and the carried columns, which Athena and Spark need in a table's definition.
import { DataType } from "apache-arrow";
import type { Month } from "../../core/months.ts";
import { newestFields } from "../../keys/scan-rows.ts";
import { readLedger } from "../../state/ledger.ts";
import { isResult, LANDING } from "../../state/names.ts";
import { listByMonth } from "../../state/snapshot.ts";
import type { Store } from "../../store/store.ts";
import { fold } from "../../tables/columns/column-names.ts";
import { typeNamed } from "../../tables/columns/fit.ts";
import { cameAsInt96 } from "../../tables/parquet/types.ts";
import type { Tables } from "../../tables/tables.ts";

/** Column types by column name. */
export type Types = Record<string, DataType>;

/** The types of `names` in each month's newest file or else its ledger, oldest month first. */
export async function storedTypes(names: string[], output: Store, tables: Tables): Promise<Map<Month, Types>> {
  const found = new Map<Month, Types>();
  const instants = new Set<string>();
  for (const [month, files] of await listByMonth(output, LANDING)) {
    const fields = await newestFields(files.filter(isResult), { tables, output }, names);
    for (const { name } of fields.filter(cameAsInt96)) instants.add(fold(name));
    const recorded = Object.entries((await readLedger(output, month))?.carried ?? {});
    const known = [...fields, ...recorded.map(([name, type]) => ({ name, type: typeNamed(type) }))];
    const types = names.flatMap((name) => {
      const type = known.find((each) => fold(each.name) === fold(name) && !DataType.isNull(each.type))?.type;
      return type ? [[name, type]] : [];
    });
    found.set(month, Object.fromEntries(types));
  }
  for (const types of found.values()) {
    for (const [name, type] of Object.entries(types)) if (instants.has(fold(name))) types[name] = inUtc(type);
  }
  return new Map([...found].sort(([a], [b]) => a.localeCompare(b)));
}

/**
 * Gives a timestamp the zone UTC. Earlier releases stored Spark's instants without one, and their outputs keep that.
 */
function inUtc(type: DataType): DataType {
  return typeNamed(`${type}`.replaceAll("Timestamp<MICROSECOND>", "Timestamp<MICROSECOND, UTC>")) ?? type;
}
