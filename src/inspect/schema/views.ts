// Writes the SQL that presents an output as two tables: `distances` and `unrouted`.
import type { Settings } from "../../config/settings-schema.ts";
import type { Month } from "../../core/months.ts";
import { LANDING, REJECTS } from "../../state/names.ts";
import { rejectLayout, resultLayout } from "../../tables/output-columns.ts";
import type { Column, Dialect } from "./dialects.ts";
import type { Types } from "./stored-types.ts";

export interface Output {
  url: string;
  settings: Settings;
  /** The types that each month's files have, oldest month first. */
  stored: ReadonlyMap<Month, Types>;
  today: Date;
}

/**
 * The projected partitions reach only this many years either side of today, because Athena probes every month in range.
 */
const YEARS_PROJECTED = 10;

export function viewsSql(dialect: Dialect, output: Output): string {
  const { url, settings, stored, today } = output;
  const year = today.getUTCFullYear();
  const first = Math.min(year - YEARS_PROJECTED, ...Array.from(stored.keys(), (month) => Number.parseInt(month, 10)));
  const place = { url, years: [first, year + YEARS_PROJECTED] as [number, number] };
  const eras = erasOf(dialect, output);
  const rejects = rejectColumnsIn(eras, settings);
  const statements = [
    ...eras.flatMap(({ name, columns }) => dialect.define({ ...place, name, folder: LANDING, columns })),
    ...dialect.define({ ...place, name: "osrm_rejects", folder: REJECTS, columns: rejects }),
    distances(dialect, eras, settings),
    unrouted(dialect, rejects),
  ];
  return statements.map((statement) => `${statement};`).join("\n\n");
}

/** Lists the columns that some month stores in a type that the engine lacks. */
export function columnsLeftOut({ typeOf }: Dialect, stored: Output["stored"]): string[] {
  const all = [...stored.values()].flatMap((types) => Object.entries(types));
  return [...new Set(all.flatMap(([name, type]) => (typeOf?.(type) === null ? [name] : [])))];
}

/** An era is the months whose files have the same types. They are read as one table. */
interface Era {
  name: string;
  columns: Column[];
  /** The condition on `year` and `month` that selects the era. It is null when there is only one era. */
  where: string | null;
}

/** Groups the months into eras. The first era has the newest types, and also covers all future months. */
function erasOf(dialect: Dialect, { settings, stored }: Output): Era[] {
  const newest: Types = Object.assign({}, ...stored.values());
  const leftOut = columnsLeftOut(dialect, stored);
  const { typeOf } = dialect;
  const sqlType = (type: Types[string] | undefined): Omit<Column, "name"> =>
    (type && typeOf?.(type)) ?? { type: typeOf ? "string" : null };
  const columnsIn = (types: Types): Column[] =>
    resultLayout(settings)
      .filter(({ name }) => !leftOut.includes(name))
      .map(({ name, type }) => ({ name, ...(type ? { type } : sqlType(types[name] ?? newest[name])) }));
  const groups = Map.groupBy(stored.keys(), (month) => JSON.stringify(columnsIn(stored.get(month)!)));
  groups.delete(JSON.stringify(columnsIn(newest)));
  const among = (months: Month[]): string => `year * 100 + month IN (${months.join(", ").replaceAll("-", "")})`;
  const older = [...groups.values()];
  return [
    { name: "osrm_landing", columns: columnsIn(newest), where: older.length > 0 ? `NOT ${among(older.flat())}` : null },
    ...older.map((months, at) => ({
      name: `osrm_landing_${at + 2}`,
      columns: columnsIn(stored.get(months[0]!)!),
      where: among(months),
    })),
  ];
}

/** Returns the columns of the rejects table. It spans all months, so it omits a carried column whose type varies. */
function rejectColumnsIn(eras: Era[], settings: Settings): Column[] {
  return rejectLayout(settings).flatMap(({ name, type, source }) => {
    if (source === undefined) return { name, type };
    const [first, ...others] = eras.map(({ columns }) => columns.find((column) => column.name === source));
    return first && others.every((other) => Bun.deepEquals(other, first)) ? { ...first, name } : [];
  });
}

/**
 * Defines the view with one row per key. It includes parts, because the previous pipeline left closed months in parts.
 * It removes repeats, which occur during a publication or a rewrite, and where that pipeline published a key twice.
 */
function distances(dialect: Dialect, eras: Era[], { input, output }: Settings): string {
  const { quote, inPart, createView } = dialect;
  const { columns } = eras[0]!;
  const selected = (column: Column, at: number): string =>
    selection(column, dialect, !eras.every((era) => Bun.deepEquals(era.columns[at], column)));
  const tables = eras.map(
    ({ name, where, columns }) =>
      `SELECT ${columns.map(selected).join(", ")}, year, month, ${inPart} AS osrm_in_part\n    FROM ${name}${where ? ` WHERE ${where}` : ""}`,
  );
  const newestFirst = output.audit_columns ? ", processing_timestamp DESC NULLS LAST" : "";
  return `${createView} distances AS
SELECT ${columns.map(({ name }) => quote(name)).join(", ")}, year, month
FROM (
  SELECT *, row_number() OVER (
    PARTITION BY year, month, ${quote(input.key)}
    ORDER BY osrm_in_part${newestFirst}, distance, duration
  ) AS osrm_copy
  FROM (
    ${tables.join("\n    UNION ALL\n    ")}
  ) stored
) numbered
WHERE osrm_copy = 1`;
}

/** Returns the SQL that selects a column. It corrects unsigned integers that the engine reads as negative. */
function selection({ name, unsignedBits }: Column, { quote, text }: Dialect, asText = false): string {
  const column = quote(name);
  const span = `CAST('${2n ** BigInt(unsignedBits ?? 0)}' AS ${unsignedBits === 64 ? "decimal(20,0)" : "bigint"})`;
  const mended = unsignedBits ? `${column} + CASE WHEN ${column} < 0 THEN ${span} ELSE 0 END` : column;
  const value = asText ? `CAST(${mended} AS ${text})` : mended;
  return value === column ? column : `${value} AS ${column}`;
}

function unrouted(dialect: Dialect, columns: Column[]): string {
  const { quote, text, createView } = dialect;
  const key = quote(columns[0]!.name);
  return `${createView} unrouted AS
SELECT ${columns.map((column) => selection(column, dialect)).join(", ")}, year, month
FROM (
  SELECT *, row_number() OVER (PARTITION BY year, month, ${key} ORDER BY source_file DESC, source_row DESC) AS osrm_copy
  FROM osrm_rejects
  WHERE reason <> 'missing_key'
) rejected
WHERE osrm_copy = 1 AND NOT EXISTS (
  SELECT 1 FROM distances routed
  WHERE routed.year = rejected.year AND routed.month = rejected.month
    AND CAST(routed.${key} AS ${text}) = CAST(rejected.${key} AS ${text})
)`;
}
