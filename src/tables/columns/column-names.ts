import { FileError } from "../../core/errors.ts";
import { fold, nearest } from "../../core/words.ts";
import type { End, OrderColumns } from "../tables.ts";

export { fold };

export interface Wanted {
  name: string;
  aliases: readonly string[];
  /** The setting or flag that names the column. */
  setting: string;
}

const NAMES_SHOWN = 8;

/** For each known envelope around a row: the fields that identify it, and the advice for the error message. */
const ENVELOPES: [fields: string[], what: string][] = [
  [
    ["after", "op"],
    "Debezium's envelope, which is not read. Flatten them with Debezium's transformation ExtractNewRecordState.",
  ],
  [
    ["schema", "payload"],
    "Kafka Connect's envelope of schema and payload, which is not read. Set value.converter.schemas.enable=false, " +
      "and flatten Debezium's rows with its transformation ExtractNewRecordState.",
  ],
];

/** Lists the columns to read: the key, the origin's and the destination's columns, then the carried columns. */
export function orderColumns({ key, origin, destination, carry, aliases }: OrderColumns): Wanted[] {
  return wantedColumns(
    {
      "input.key": [key],
      "input.origin": columnsOf(origin),
      "input.destination": columnsOf(destination),
      "input.carry": carry,
    },
    aliases,
  );
}

export function wantedColumns(
  bySetting: Record<string, readonly string[]>,
  aliases: OrderColumns["aliases"],
): Wanted[] {
  const aliasesOf = (name: string): string[] =>
    Object.entries(aliases).flatMap(([other, names]) => (fold(other) === fold(name) ? names : []));
  return Object.entries(bySetting).flatMap(([setting, names]) =>
    names.map((name) => ({ name, aliases: aliasesOf(name), setting })),
  );
}

/**
 * Returns the positions of each wanted column in `names`: those with its own name or, if there are none, with an alias.
 */
export function matches(names: readonly string[], columns: readonly Wanted[]): number[][] {
  const folded = names.map(fold);
  const positions = (spellings: readonly string[]): number[] => {
    const accepted = new Set(spellings.map(fold));
    return folded.flatMap((name, position) => (accepted.has(name) ? [position] : []));
  };
  return columns.map(({ name, aliases }) => {
    const own = positions([name]);
    return own.length > 0 ? own : positions(aliases);
  });
}

/** Returns the position of the column with this name, or else of the only one that matches when folded, or -1. */
export function findColumn(names: readonly string[], name: string): number {
  const alike = names.filter((other) => fold(other) === fold(name));
  return names.indexOf(alike.length === 1 ? alike[0]! : name);
}

export function findColumns(file: string, names: readonly string[], columns: readonly Wanted[]): number[] {
  const found = matches(names, columns);
  return columns.map((wanted, at) => {
    const positions = found[at]!;
    if (positions.length === 1) return positions[0]!;
    if (positions.length > 1) {
      const twins = positions.map((position) => `"${names[position]}"`).join(" and ");
      throw new FileError(`${file} has more than one column for "${wanted.name}": ${twins}. Rename or remove one.`);
    }
    refuseEnvelope(file, names);
    // Suggest a name only if most columns were found. Otherwise the file has another layout, and a guess would mislead.
    const mostFound = found.filter((each) => each.length > 0).length * 2 >= columns.length;
    const spare = names.filter((name, position) => name !== "" && !found.flat().includes(position));
    throw missingColumn(file, names, wanted, mostFound ? nearest(wanted.name, spare) : undefined);
  });
}

function refuseEnvelope(file: string, names: readonly string[]): void {
  const [, what] = ENVELOPES.find(([fields]) => fields.every((field) => names.includes(field))) ?? [];
  if (what) throw new FileError(`${file} has its rows inside ${what}`);
}

function missingColumn(file: string, names: readonly string[], { name, setting }: Wanted, guess?: string): FileError {
  const ordered = guess === undefined ? names : [guess, ...names.filter((other) => other !== guess)];
  const listed = ordered.slice(0, NAMES_SHOWN).map(quoted).join(", ") + (names.length > NAMES_SHOWN ? ", …" : "");
  const alias = guess === undefined ? "" : `, or input.aliases to { ${name}: [${quoted(guess)}] } if that is the one`;
  return new FileError(`${file} has no column "${name}" (it has ${listed || "none"}). Set ${setting}${alias}.`);
}

function quoted(name: string): string {
  return `"${name.length > 60 ? `${name.slice(0, 60)}…` : name}"`;
}

export function columnsOf(end: End): readonly string[] {
  if (typeof end === "string") return [end];
  return "point" in end ? [] : end;
}

/**
 * Returns the names of a row's four coordinates in rejects and messages. A point column `store` gives
 * `store_longitude`.
 */
export function coordinateNames({ origin, destination }: Record<"origin" | "destination", End>): string[] {
  return Object.entries({ origin, destination }).flatMap(([side, end]) => {
    const [first = side, second] = columnsOf(end);
    return second ? [first, second] : [`${first}_longitude`, `${first}_latitude`];
  });
}
