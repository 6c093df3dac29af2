import { counted } from "../../core/words.ts";
import type { Explanation } from "../../inspect/explain/explain-key.ts";
import type { KeyInMonth, Result, SourceRow } from "../../inspect/explain/fates.ts";
import type { Bound, FreshAnswer, Roads } from "../../inspect/explain/today.ts";
import { nameOfMap } from "../../state/month-maps.ts";
import { firstFew, layOut, type Section } from "../terminal.ts";

export interface Today {
  router: "builtin" | "osrm";
  map_version: string | null;
  answers: FreshAnswer[];
  /** Why the router gave no answers, or null. */
  error: string | null;
}

const MOST_ROWS = 12;

export function describeKey(explanation: Explanation, today: Today | null): string {
  const { key, found, forgotten, months, searched, not_searched, unreadable } = explanation;
  const span = (some: string[]): string => (some.length > 1 ? `${some.at(-1)} to ${some[0]}` : `${some[0]}`);
  const unknown = `${key} is in no source file, result or reject of ${span(searched)}. Keys are compared as text, exactly.`;
  return layOut([
    forgotten ? `${key} is forgotten: no run publishes it again.` : "",
    ...(found ? months.flatMap((inMonth) => describeMonth(key, inMonth)) : [unknown]),
    ...(today ? [describeToday(today)] : []),
    ["These files could not be searched", firstFew(unreadable.map(({ error }) => error))],
    not_searched.length > 0 ? `Not searched: ${span(not_searched)}. Name an older month with --month.` : "",
  ]);
}

function describeMonth(key: string, inMonth: KeyInMonth): Section[] {
  const { month, rows, results, rejects } = inMonth;
  const shown = rows.filter((row, index) => index < MOST_ROWS || row.fate === "routed");
  const sources = shown.flatMap((row) => [
    `${row.file}, row ${row.row}`,
    ...(row.fate === "forgotten"
      ? []
      : [`  ${pairOf(row)}${row.changed ? `, which is not the ${what(row)} that was routed` : ""}`]),
    `  ${fateOf(row, month)}`,
  ]);
  if (shown.length < rows.length) sources.push(`and ${counted(rows.length - shown.length, "more row")}: see --json`);
  const former = rejects.filter(
    ({ source_file, source_row }) =>
      !rows.some(({ file, row, fate }) => fate === "rejected" && file === source_file && row === source_row),
  );
  return [
    `${key} in ${month} ${headline(inMonth)}.`,
    ["Source", rows.length > 0 ? sources : ["No source file holds it any more."]],
    [results.length > 1 ? "Results" : "Result", firstFew(results.flatMap(describeResult))],
    [
      "Rejected in a source file that has changed since",
      firstFew(former.map((each) => `${each.source_file}, row ${each.source_row}: ${each.reason}, ${each.detail}`)),
    ],
  ];
}

function headline({ rows, results, rejects }: KeyInMonth): string {
  const published = results.filter((result) => result.published);
  if (published.length > 0 && rows[0]?.fate === "forgotten") return "is still published. Erase it again with forget";
  if (published.length > 1) return `is published ${published.length} times`;
  const newest = rows.filter(({ fate }) => !["excluded", "retracted", "superseded"].includes(fate));
  const changed = newest.length > 0 && newest.every((row) => row.file !== newest.at(-1)!.file || row.changed);
  if (published[0])
    return `is published: ${measures(published[0])}${changed ? `, for another ${what(published[0])} than its last source file has` : ""}`;
  if (results.length > 0) return "is routed but not published yet; the next run or dedupe publishes it";
  const why = rows.map((row) => (row.fate === "rejected" ? row.reason : row.fate));
  return `has no distance: ${[...new Set(why.length > 0 ? why : rejects.map(({ reason }) => reason))].join(", ")}`;
}

function fateOf(row: SourceRow, month: string): string {
  switch (row.fate) {
    case "routed":
      if (row.changed) return "routed from an earlier version of this file";
      return row.certain ? "routed" : "routed, presumably: the result does not name this version of the file";
    case "duplicate": {
      const { file, row: number } = row.duplicate_of;
      return `a duplicate of ${number === null ? `a row that ${file} no longer holds` : `${file}, row ${number}`}`;
    }
    case "replaced":
      return `replaced by ${row.replaced_by.file}, row ${row.replaced_by.row}`;
    case "deleted": {
      const { file, row: number } = row.deleted_by;
      return file === row.file && number === row.row
        ? `takes the key out of ${month}`
        : `deleted by ${file}, row ${number}`;
    }
    case "superseded":
      return "ignored: its file has a later row of the key, or this row is a delete and input.on_delete is keep";
    case "retracted":
      return "its file is retracted";
    case "forgotten":
      return "forgotten, though this source file still holds it";
    case "rejected":
      return `rejected as ${row.reason}: ${row.detail}`;
    case "failed":
      return `its file failed${row.error ? `: ${row.error}` : ", and the next run tries it again"}`;
    case "waiting":
      return "waiting for the next run";
    case "late":
      return `late: its month is closed. Land it with: run --month ${month}`;
    case "excluded":
      return "its file is passed over by input.exclude";
    case "missing":
      return `missing: it was read, but has neither result nor reject. Land it with run --month ${month}, or forget it if it was erased on purpose`;
  }
}

function describeResult(result: Result): string[] {
  const when = result.processing_timestamp ? `, routed ${result.processing_timestamp.slice(0, 10)}` : "";
  const by = result.router === "builtin" ? ", by the built-in router, not OSRM" : "";
  const pair = result.routed_pair
    ? `routed ${pairOf({ ...result, ...result.routed_pair })}`
    : "the pair that was routed is unknown";
  const { map_version: version, map_options: options } = result;
  const map = version === null && options === null ? "" : `, on ${nameOfMap({ version, options: options ?? "" })}`;
  return [`${result.file}, row ${result.row}: ${measures(result)}${when}${by || map}`, `  ${pair}`, ...rangeOf(result)];
}

function describeToday({ router, map_version, answers, error }: Today): Section {
  if (error) return ["No answer for today", [error]];
  const from =
    router === "builtin" ? "the built-in router, not OSRM" : `OSRM${map_version ? `, map ${map_version}` : ""}`;
  const lines = answers.flatMap((answer) => {
    const { status, origin_snap_meters: origin, destination_snap_meters: destination } = answer;
    const snaps = origin === null ? "" : `; the origin is ${origin} m from a road, the destination ${destination} m`;
    return [
      pairOf(answer),
      `  ${status === "ok" ? measures(answer) : status}${snaps}`,
      ...roadsOf(answer, "  "),
      ...rangeOf(answer),
      ...describeBound("shortest", answer.low),
      ...describeBound("longest", answer.high),
    ];
  });
  return [`Today, from ${from}`, lines];
}

function rangeOf(row: Pick<Result, "distance_low" | "distance_high" | "doubts">): string[] {
  return [
    ...(row.distance_low === null ? [] : [`  from door to door: ${row.distance_low} to ${row.distance_high} m`]),
    ...(row.doubts ? [`  doubts: ${row.doubts.replaceAll(",", ", ")}`] : []),
  ];
}

function describeBound(which: string, bound: Bound | null): string[] {
  if (!bound) return [];
  const length = bound.distance === null ? "" : ` is ${bound.distance} m,`;
  return [`  the ${which} route${length} ${pairOf(bound)}`, ...roadsOf(bound, "    ")];
}

function roadsOf({ origin_road, destination_road, ferries }: Roads, indent: string): string[] {
  const road = (name: string | null): string => (name === null ? "a road without a name" : JSON.stringify(name));
  const ends =
    (origin_road ?? destination_road) ? [`begins on ${road(origin_road)} and ends on ${road(destination_road)}`] : [];
  const crossings = ferries.map(
    ({ name, meters }) => `takes ${name === null ? "a ferry" : `the ferry ${JSON.stringify(name)}`} for ${meters} m`,
  );
  return [...ends, ...crossings].map((line) => indent + line);
}

function measures({ distance, duration }: Pick<Result, "distance" | "duration">): string {
  return `${distance} m, ${duration} s`;
}

function what({ vehicle }: Pick<SourceRow, "vehicle">): string {
  return vehicle === undefined ? "pair" : "pair or vehicle";
}

function pairOf({ origin, destination, vehicle }: Pick<SourceRow, "origin" | "destination" | "vehicle">): string {
  const point = (cells: SourceRow["origin"]): string => cells.map((cell) => JSON.stringify(cell)).join(", ");
  return `from ${point(origin)} to ${point(destination)}${vehicle ? ` by ${vehicle}` : ""}`;
}
