// Defines every column that the product writes. The writers of results and rejects, `route`, the views of `schema`,
// `explain` and the check for clashing names all use these definitions.

import type { Settings } from "../config/settings-schema.ts";
import { DOUBT_CODES, doubtsOf, highOf, lowOf } from "../core/doubts.ts";
import { UsageError } from "../core/errors.ts";
import { straightLineMeters, toDecimeters } from "../core/geometry.ts";
import { type Keys, keyAt, keysFrom, takeKeys } from "../core/keys.ts";
import { COORDINATES_PER_ROW, reasonOf, takeNumbers, Verdict } from "../core/rows.ts";
import { codeOfVehicle } from "../core/vehicles.ts";
import { formatTimestamp } from "../core/words.ts";
import { coordinateNames, fold } from "./columns/column-names.ts";
import type { Declared, Outcomes, Rejects, Results, Values } from "./tables.ts";

/** A routed block of a month, with where and when it was read. */
export interface Landing extends Outcomes {
  /** The source files of the block, each with the row at which it starts. */
  files: { path: string; start: number }[];
  time: Date;
}

/** An output column. It has one of four functions, which decides the files that it appears in and makes its values. */
interface ColumnOf<Type, Made extends Values> {
  name: string;
  /** The type as Hive spells it. */
  type: Type;
  /** Whether the settings turn the column on. Without this the column is always on, as all columns of rejects are. */
  when?(settings: Settings): boolean;
  /** Whether `explain` reads the column from stored files. */
  explained?: true;
  /** Makes a column that appears both in results and in `route`, where a row without a distance gets null. */
  routed?(block: Outcomes, rows: Uint32Array): Made;
  results?(block: Landing, rows: Uint32Array): Made;
  route?(block: Outcomes, rows: Uint32Array): Made;
  rejects?(rejects: Omit<Rejects, "carried">, rows: Uint32Array): Made;
}

type Column =
  ColumnOf<"double", Float64Array> | ColumnOf<"bigint", BigInt64Array> | ColumnOf<"string", Keys | string | null>;

const audit = ({ output }: Settings): boolean => output.audit_columns;
const quality = ({ output }: Settings): boolean => output.quality_columns;
const range = ({ output }: Settings): boolean => output.range_columns;
const fleet = ({ input }: Settings): boolean => input.vehicle !== null;

/** A file has the key, the leading columns, the carried columns, then the trailing ones. Each list is in file order. */
const COLUMNS: Record<"leading" | "trailing", Column[]> = {
  leading: [
    { name: "distance", type: "double", explained: true, routed: (block, rows) => takeNumbers(block.distances, rows) },
    { name: "duration", type: "double", explained: true, routed: (block, rows) => takeNumbers(block.durations, rows) },
    { name: "status", type: "string", route: ({ verdicts }, rows) => texts(rows, (row) => statusOf(verdicts[row]!)) },
    { name: "ingestion_date", type: "string", when: audit, results: ({ time }) => formatTimestamp(time).slice(0, 10) },
    {
      name: "processing_timestamp",
      type: "string",
      when: audit,
      explained: true,
      results: ({ time }) => formatTimestamp(time),
    },
    { name: "source_file", type: "string", when: audit, explained: true, results: sourceFiles },
    {
      name: "reason",
      type: "string",
      explained: true,
      rejects: (all, rows) => texts(rows, (row) => all.reasons[row]!),
    },
    {
      name: "detail",
      type: "string",
      explained: true,
      rejects: (all, rows) => texts(rows, (row) => all.details[row]!),
    },
    { name: "source_file", type: "string", explained: true, rejects: ({ sourceFile }) => sourceFile },
    {
      name: "source_row",
      type: "bigint",
      explained: true,
      rejects: ({ sourceRows }, rows) => BigInt64Array.from(takeNumbers(sourceRows, rows), BigInt),
    },
  ],
  trailing: [
    {
      name: "origin_snap_meters",
      type: "double",
      when: quality,
      routed: ({ originSnaps }, rows) => takeNumbers(originSnaps, rows).map(toDecimeters),
    },
    {
      name: "destination_snap_meters",
      type: "double",
      when: quality,
      routed: ({ destinationSnaps }, rows) => takeNumbers(destinationSnaps, rows).map(toDecimeters),
    },
    { name: "straight_line_meters", type: "double", when: quality, routed: straightLines },
    { name: "map_version", type: "string", when: quality, explained: true, routed: mapVersions },
    {
      name: "distance_low",
      type: "double",
      when: range,
      explained: true,
      routed: (block, rows) => Float64Array.from(rows, (row) => lowOf(block, row)),
    },
    {
      name: "distance_high",
      type: "double",
      when: range,
      explained: true,
      routed: (block, rows) => Float64Array.from(rows, (row) => highOf(block, row)),
    },
    { name: "doubts", type: "string", when: range, explained: true, routed: doubts },
    {
      name: "vehicle",
      type: "string",
      when: fleet,
      explained: true,
      routed: (block, rows) => byVehicle(block, rows, (name) => name),
    },
  ],
};

const ALL = [...COLUMNS.leading, ...COLUMNS.trailing];

/** The columns that `explain` reads from result and reject files, besides the key. */
export const EXPLAINED_COLUMNS: readonly string[] = [
  ...new Set(ALL.filter(({ explained }) => explained).map(({ name }) => name)),
];

/** Lists the columns of a result file, in order. */
export function resultLayout(settings: Settings): Declared[] {
  const { key, carry } = settings.input;
  return [
    { name: key, type: null },
    ...inResults(COLUMNS.leading, settings),
    ...carry.map((name) => ({ name, type: null })),
    ...inResults(COLUMNS.trailing, settings),
  ];
}

export function resultValues(
  block: Landing,
  rows: Uint32Array,
  settings: Settings,
): Pick<Results, "leading" | "trailing"> {
  const valuesOf = (columns: Column[]): Record<string, Values> =>
    Object.fromEntries(
      inResults(columns, settings).map(({ name, results, routed }) => [name, (results ?? routed)!(block, rows)]),
    );
  return { leading: valuesOf(COLUMNS.leading), trailing: valuesOf(COLUMNS.trailing) };
}

function inResults(columns: Column[], settings: Settings): Column[] {
  return columns.filter(({ results, routed, when }) => (results || routed) && (when?.(settings) ?? true));
}

/** Lists the columns of a rejects file, in order. Its key is always text. A carried column has its `source` name too. */
export function rejectLayout({ input }: Settings): (Declared & { source?: string })[] {
  const { leading, carried, trailing } = rejectColumns(input.key, input.carry, [...new Set(coordinateNames(input))]);
  return [...leading, ...carried.map((name, at) => ({ name, type: null, source: input.carry[at] })), ...trailing];
}

/**
 * Returns the values of a rejects file's leading and trailing columns, and the names of the carried ones between them.
 */
export function rejectValues(
  all: Omit<Rejects, "carried">,
  carry: readonly string[],
  rows: Uint32Array,
): Record<"leading" | "trailing", [name: string, values: Values][]> & { carried: string[] } {
  const { leading, carried, trailing } = rejectColumns(all.keyName, carry, all.coordinateNames);
  const valuesOf = ({ name, rejects }: Column): [string, Values] => [name, rejects!(all, rows)];
  return { leading: leading.map(valuesOf), carried, trailing: trailing.map(valuesOf) };
}

/**
 * Lists a rejects file's columns. The coordinates must stay last: a month of format 1 is recognised by the last four.
 */
function rejectColumns(
  keyName: string,
  carry: readonly string[],
  coordinates: readonly string[],
): { leading: Column[]; carried: string[]; trailing: Column[] } {
  const leading: Column[] = [
    { name: keyName, type: "string", rejects: ({ keys }, rows) => takeKeys(keys, rows) },
    ...ALL.filter(({ rejects }) => rejects),
  ];
  const trailing = coordinates.map(
    (name, axis): Column => ({ name, type: "string", rejects: (all, rows) => asRead(all, rows, axis) }),
  );
  const own = [...leading, ...trailing].map(({ name }) => fold(name));
  const taken = [...own, ...carry.map(fold)];
  const renamed = (name: string): string => (taken.includes(fold(name)) ? renamed(`${name}_input`) : name);
  return { leading, carried: carry.map((name) => (own.includes(fold(name)) ? renamed(name) : name)), trailing };
}

/** Lists the columns that `route` appends, in order. The result can be sent to a worker. */
export function routeLayout(settings: Settings): Declared[] {
  const columns = ALL.filter(({ route, routed, when }) => (route || routed) && (when?.(settings) ?? true));
  return columns.map(({ name, type }) => ({ name, type }));
}

/** Makes the values of one column of `routeLayout`. */
export function routeValues({ name }: Declared, block: Outcomes, rows: Uint32Array): Values {
  const { route, routed } = ALL.find((column) => column.name === name && (column.route || column.routed))!;
  if (route) return route(block, rows);
  const values = routed!(block, rows) as Exclude<Values, BigInt64Array>;
  const isRouted = (at: number): boolean => block.verdicts[rows[at]!] === Verdict.routed;
  if (values instanceof Float64Array) return values.map((value, at) => (isRouted(at) ? value : Number.NaN));
  return (
    values && texts(rows, (_, at) => (!isRouted(at) ? "" : typeof values === "string" ? values : keyAt(values, at)))
  );
}

function texts(rows: Uint32Array, textOf: (row: number, at: number) => string): Keys {
  return keysFrom(Array.from(rows, textOf));
}

function statusOf(verdict: number): string {
  const status = verdict === Verdict.routed ? "ok" : reasonOf(verdict);
  if (!status) throw new Error("a row has neither a distance nor a reason");
  return status;
}

function sourceFiles({ files }: Landing, rows: Uint32Array): string | Keys {
  if (files.length === 1) return files[0]!.path;
  let at = 0;
  const fileOf = rows.map((row) => {
    while (row >= (files[at + 1]?.start ?? Number.POSITIVE_INFINITY)) at++;
    return at;
  });
  return takeKeys(keysFrom(files.map(({ path }) => path)), fileOf);
}

function doubts(block: Outcomes, rows: Uint32Array): Keys {
  const sets = rows.map((row) => doubtsOf(block, row));
  return takeKeys(keysFrom(DOUBT_CODES.map((codes) => codes.join())), sets);
}

function mapVersions(block: Outcomes, rows: Uint32Array): Keys | string | null {
  return block.vehicles ? byVehicle(block, rows, (name) => block.map.vehicles![name] ?? "") : block.map.version;
}

/** Makes a text column from each row's vehicle. A row whose vehicle has no map was not routed, and gets null. */
function byVehicle({ vehicles, map }: Outcomes, rows: Uint32Array, textOf: (name: string) => string): Keys {
  const names = Object.keys(map.vehicles!);
  const codes = names.map(codeOfVehicle);
  const positions = rows.map((row) => codes.indexOf(vehicles!.codes[row]!) + 1);
  return takeKeys(keysFrom(["", ...names.map(textOf)]), positions);
}

function straightLines({ degrees }: Outcomes, rows: Uint32Array): Float64Array {
  return Float64Array.from(rows, (row) => {
    const at = row * COORDINATES_PER_ROW;
    return toDecimeters(straightLineMeters(degrees[at]!, degrees[at + 1]!, degrees[at + 2]!, degrees[at + 3]!));
  });
}

/** Returns one of the four coordinates as text: its number, or the cell itself if that was no number. */
function asRead(
  { coordinates: { degrees, unreadable } }: Pick<Rejects, "coordinates">,
  rows: Uint32Array,
  axis: number,
): Keys {
  return texts(rows, (row) => {
    const at = row * COORDINATES_PER_ROW + axis;
    return unreadable.get(at) ?? (Number.isNaN(degrees[at]) ? "" : `${degrees[at]}`);
  });
}

/** Lists the names of a result file's columns: the product's own, then the key and the carried columns. */
export function resultColumns(settings: Settings): string[] {
  const own = resultLayout(settings).filter(({ type }) => type !== null);
  return [...own.map(({ name }) => name), settings.input.key, ...settings.input.carry];
}

/** Refuses settings that would give the results two columns of one name. Query engines ignore the case of a name. */
export function requireDistinctColumns(settings: Settings): void {
  const taken = new Map<string, string>();
  // `year` and `month` are reserved, because query engines derive them from the folder names.
  for (const name of ["year", "month", ...resultColumns(settings)]) {
    const first = taken.get(name.toLowerCase());
    if (first !== undefined) {
      const spelling = first === name ? "" : `, since query engines take "${name}" for the same name`;
      const label =
        first === "vehicle" && fleet(settings) ? " Carry the label under another name, with input.aliases." : "";
      throw new UsageError(
        `The results would have two columns "${first}"${spelling}. Check input.carry and input.key.${label}`,
      );
    }
    taken.set(name.toLowerCase(), name);
  }
}
