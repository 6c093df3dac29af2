// Formats the demo's results as text for a newcomer.
import { counted, formatCount, formatSeconds, printable } from "../../core/words.ts";
import type { RowCounts, Summary } from "../../runs/summary.ts";
import { BOOKMARK, LANDING, REJECTS, SUCCESS_LOGS } from "../../state/names.ts";
import { align, layOut, type Section } from "../terminal.ts";
import type { Claim } from "./demo-claims.ts";
import type { DemoFolder, Row, Scene } from "./demo-folder.ts";

export interface Night extends Omit<Scene, "date">, Summary {
  date: string;
}

/** What `demo --json` prints. */
export interface Demo extends DemoFolder {
  router: Summary["router"];
  /** A sentence that says which router gave the distances and, if it was not OSRM, why. */
  router_note: string;
  nights: Night[];
  /** The number of rows and of distinct keys in the published files. */
  published: { rows: number; keys: number };
  samples: { results: Row[]; rejects: Row[] };
  claims: Claim[];
  /** The path of the first night's report, which has the most to show. */
  report: string | null;
}

const COUNTS = ["read", "routed", "duplicates", "rejected"] as const satisfies (keyof RowCounts)[];

export function narrate(demo: Demo, program: string, emphasize: (text: string) => string): string {
  const sections: Section[] = [
    ["osrm-distance: four nights of the real job", ["Made-up orders in a made-up town.", demo.router_note]],
    ...demo.nights.map(tellNight),
    ["Results: one row per order, in metres and seconds", sampleResults(demo.samples.results)],
    ["Claims: the range clears a courier whom the distance would accuse", tellClaims(demo.claims)],
    ["Rejects: a row without a distance says why", sampleRejects(demo.samples.rejects)],
    ["Every row is accounted for", accounting(demo)],
    [`The files are in ${demo.folder}`, whereabouts()],
    ["Try next", suggestions(demo, program)],
  ];
  if (demo.report) sections.push(["Open the first night's report in a browser", [demo.report]]);
  return layOut(sections, emphasize);
}

function tellNight(night: Night, index: number): Section {
  const { read, routed, duplicates, rejected } = night.rows;
  const labelled = (label: string, lines: string[]): string[] =>
    lines.map((line, i) => (i === 0 ? label : "").padEnd(11) + line);
  const sum = [`${formatCount(routed)} routed`, counted(duplicates, "duplicate"), `${formatCount(rejected)} rejected`];
  const arrived = night.arrivals.map(({ file, rows }) => `${file}  ${counted(rows, "row")}`);
  const published = night.months.flatMap(({ month, published }) => published.map((name) => `${month} ${name}`));
  return [
    `Night ${index + 1}, ${night.date}: ${night.title} (${formatSeconds(night.seconds)})`,
    [
      night.lesson,
      ...labelled("arrived", arrived),
      ...labelled("published", published),
      ...labelled("closed", night.closed_months),
      ...labelled("rows", [`${formatCount(read)} read = ${sum.join(" + ")}`]),
    ],
  ];
}

function sampleResults(rows: Row[]): string[] {
  const figures = ["distance", "duration", "distance_low", "distance_high"];
  const cells = rows.map((row) => [
    String(row.order_number),
    ...figures.map((name) => Number(row[name]).toFixed(1)),
    String(row.doubts ?? ""),
  ]);
  return align([["order_number", ...figures, "doubts"], ...cells], [1, 2, 3, 4]);
}

function tellClaims(claims: Claim[]): string[] {
  const head = ["order_number", "courier_id", "claimed", "distance", "by distance", "distance_high", "by the range"];
  const cells = claims.map((claim) => [
    claim.order_number,
    claim.courier_id,
    formatCount(claim.claimed_meters),
    formatCount(claim.distance),
    claim.suspect_by_distance ? "suspect" : "cleared",
    formatCount(claim.distance_high),
    claim.suspect_by_range ? "suspect" : "cleared",
  ]);
  return [
    "Two couriers made the same trip. The pin lies 10 m from the door, and nearer to another street.",
    "One claims the way to the door, and one half as much again. A claim is suspect if it is 300 m and 20% over.",
    "",
    ...align([head, ...cells], [2, 3, 5]),
  ];
}

function sampleRejects(rows: Row[]): string[] {
  const names = ["order_number", "courier_id", "reason", "detail"];
  return align([names, ...rows.map((row) => names.map((name) => String(row[name] ?? "")))]);
}

function accounting({ nights, published }: Demo): string[] {
  const line = (label: string, some: Night[]): string[] => [
    label,
    ...COUNTS.map((name) => formatCount(some.reduce((sum, night) => sum + night.rows[name], 0))),
  ];
  const lines = nights.map((night, index) => line(`night ${index + 1}`, [night]));
  return [
    ...align([["", ...COUNTS], ...lines, line("in all", nights)], [1, 2, 3, 4]),
    "",
    `Read back, the published files hold ${counted(published.rows, "row")} for ${counted(published.keys, "order")}.`,
  ];
}

function whereabouts(): string[] {
  return align([
    ["input/", "the source files, by month"],
    [`output/${LANDING}`, "the results, as Parquet"],
    [`output/${REJECTS}`, "the rejects, with their source file and row"],
    [`output/${SUCCESS_LOGS}`, "a log for each night"],
    [`output/${BOOKMARK}`, "how far each month has come"],
    ["settings.yaml", "the settings of these runs"],
  ]);
}

function suggestions({ config, samples, claims }: Demo, program: string): string[] {
  const island = samples.rejects.find((row) => row.reason === "no_route");
  const command = (...words: string[]): string => [program, ...words, "--config", config].map(quote).join(" ");
  return [
    "# Where does each month stand?",
    command("status"),
    "# Why has this order no distance?",
    command("explain", String(island?.order_number)),
    "# Why is that courier cleared?",
    command("explain", claims[0]!.order_number),
    "# Is any order missing, or published twice?",
    command("verify"),
  ];
}

function quote(word: string): string {
  return /^[\w./@%+=:,-]+$/.test(word) ? word : `'${printable(word).replaceAll("'", "'\\''")}'`;
}
