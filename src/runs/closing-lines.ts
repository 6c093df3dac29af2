// The end of a run's log, which monitors search and the notifier reads back.
import type { Warning } from "../core/log.ts";
import type { RowCounts, Summary } from "./summary.ts";

export function closingLines(summary: Summary): string[] {
  const { read, routed, duplicates, rejected } = summary.rows;
  const complete = summary.months.filter((month) => month.complete).map(({ month }) => month);
  return [
    ...Array.from(new Set([...complete, ...summary.closed_months]), (month) => `Partição ${month} concluída`),
    `Total processado: ${routed}`,
    `Rows: ${read} read = ${routed} routed + ${duplicates} duplicates + ${rejected} rejected`,
    ...Object.entries(summary.rejects).map(([reason, rows]) => `Rejected: ${rows} ${reason}`),
    ...(summary.changed > 0
      ? [`Changed: ${summary.changed} rows have another pair than their key was published for`]
      : []),
    ...(summary.removed > 0 ? [`Removed: ${summary.removed} results of deleted orders`] : []),
    ...(summary.followed > 0 ? [`Followed: ${summary.followed} results have new carried values`] : []),
    ...summary.failed_files.map((file) => `Failed file: ${file}`),
    ...summary.late_files.map((file) => `Late file: ${file}`),
    ...summary.warnings.map(({ code, message }) => `Warning: ${code}: ${message}`),
    ...(summary.report ? [`Report: ${summary.report}`] : []),
    `Status: ${summary.status} after ${summary.seconds} s`,
  ];
}

export interface Closing {
  /** The row counts, or null if the run died before it wrote its closing lines. */
  rows: RowCounts | null;
  failedFiles: string[];
  lateFiles: string[];
  errors: string[];
  warnings: Warning[];
  report: string | null;
  seconds: number | null;
}

export function parseClosingLines(log: string): Closing {
  const after = (start: string): string[] =>
    Array.from(log.matchAll(new RegExp(`^\\S+ ${start} +(.*)$`, "gm")), (match) => match[1]!);
  const [read, routed = 0, duplicates = 0, rejected = 0] = after("INFO +Rows:")[0]?.match(/\d+/g)?.map(Number) ?? [];
  const seconds = after("INFO +Status: \\w+ after")[0];
  return {
    rows: read === undefined ? null : { read, routed, duplicates, rejected },
    failedFiles: after("INFO +Failed file:"),
    lateFiles: after("INFO +Late file:"),
    errors: after("ERROR"),
    warnings: after("INFO +Warning:").map((line) => ({
      code: line.split(": ")[0]!,
      message: line.replace(/^.*?: /, ""),
    })),
    report: after("INFO +Report:")[0] ?? null,
    seconds: seconds === undefined ? null : Number.parseFloat(seconds),
  };
}
