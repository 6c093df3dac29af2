import { formatCount } from "../src/core/words.ts";
import type { Result } from "./contenders.ts";

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
}

export const rate = (results: Result[]): number => median(results.map(({ rows, seconds }) => rows / seconds));

export function printTable(rows: Record<string, string>[]): void {
  if (rows.length === 0) return;
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const lines = [columns, columns.map(() => "---"), ...rows.map((row) => columns.map((column) => row[column] ?? ""))];
  console.log(`${lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n")}\n`);
}

export function costCells(results: Result[]): Record<string, string> {
  const of = (figure: (result: Result) => number): number => median(results.map(figure));
  return {
    rows: formatCount(results[0]!.rows),
    seconds: of((result) => result.seconds).toFixed(1),
    "rows/s": formatCount(rate(results)),
    "client CPU s": of((result) => result.clientCpuSeconds).toFixed(1),
    "server CPU s": of((result) => result.serverCpuSeconds).toFixed(1),
    "peak MB": formatCount(of((result) => result.peakBytes) / 1e6),
    requests: results[0]!.requests === null ? "one per row" : formatCount(of((result) => result.requests!)),
  };
}

export function stageCells(results: Result[]): Record<string, string> {
  const stages = results.map(({ summary }) => summary?.stage_seconds ?? {});
  const seconds = (stage: string): string => median(stages.map((times) => times[stage] ?? 0)).toFixed(1);
  return Object.fromEntries(Object.keys(stages[0]!).map((stage) => [`${stage} s`, seconds(stage)]));
}
