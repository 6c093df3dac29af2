// The demo's results, told to a newcomer.
import { counted, formatCount, formatSeconds, printable } from "../../core/words.ts";
import type { RowCounts, Summary } from "../../runs/summary.ts";
import { BOOKMARK, LANDING, REJECTS, SUCCESS_LOGS } from "../../state/names.ts";
import { align, layOut, type Section } from "../terminal.ts";
import type { DemoFolder, Row, Scene } from "./demo-folder.ts";

export interface Night extends Omit<Scene, "date">, Summary {
  date: string;
}

/** What `demo --json` prints. */
export interface Demo extends DemoFolder {
  router: Summary["router"];
  /** Which router gave the distances and, unless it is OSRM, why. */
  router_note: string;
  nights: Night[];
  /** Counted in the published files. */
  published: { rows: number; keys: number };
  samples: { results: Row[]; rejects: Row[] };
  /** The first night's, which has the most to show. */
  report: string | null;
}

const COUNTS = ["read", "routed", "duplicates", "rejected"] as const satisfies (keyof RowCounts)[];

export function narrate(demo: Demo, program: string, emphasize: (text: string) => string): string {
  const sections: Section[] = [
    ["osrm-distance: four nights of the real job", ["Made-up orders in a made-up town.", demo.router_note]],
    ...demo.nights.map(tellNight),
    ["Results: one row per order, in metres and seconds", sampleResults(demo.samples.results)],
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
  const cells = rows.map((row) => [
    String(row.order_number),
    Number(row.distance).toFixed(1),
    Number(row.duration).toFixed(1),
    String(row.ingestion_date),
    String(row.source_file),
  ]);
  return align([["order_number", "distance", "duration", "ingestion_date", "source_file"], ...cells], [1, 2]);
}

function sampleRejects(rows: Row[]): string[] {
  const names = ["order_number", "reason", "detail"];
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

function suggestions({ config, samples }: Demo, program: string): string[] {
  const island = samples.rejects.find((row) => row.reason === "no_route");
  const command = (...words: string[]): string => [program, ...words, "--config", config].map(quote).join(" ");
  return [
    "# Where does each month stand?",
    command("status"),
    "# Why has this order no distance?",
    command("explain", String(island?.order_number)),
    "# Is any order missing, or published twice?",
    command("verify"),
  ];
}

function quote(word: string): string {
  return /^[\w./@%+=:,-]+$/.test(word) ? word : `'${printable(word).replaceAll("'", "'\\''")}'`;
}
