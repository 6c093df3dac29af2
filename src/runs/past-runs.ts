import { parseLogKey } from "../state/names.ts";
import type { Entry } from "../store/store.ts";
import { isNight, type RunRecord } from "./run-records.ts";

/** A killed run, or one of the previous pipeline, left only a log, so these details of it are unknown. */
type Details = Pick<
  RunRecord,
  "run_id" | "command" | "nightly" | "rows" | "seconds" | "errors" | "warnings" | "report"
>;

export interface PastRun extends Partial<Details> {
  started_at: string;
  status: string;
  log: string | null;
}

/** Pairs summaries with logs by their second and status, and keeps the logs that have none. Newest first. */
export function withLogs(records: readonly RunRecord[], logs: readonly Entry[], outputUrl: string): PastRun[] {
  const unpaired = logs
    .flatMap(({ key }) => {
      const name = parseLogKey(key);
      const started_at = name?.time.replace(/_(..)(..)(..)/, "T$1:$2:$3.000Z");
      return name && started_at ? { ...name, started_at, log: `${outputUrl}/${key}` } : [];
    })
    .sort((a, b) => b.attempt - a.attempt);
  const summarized = records.map((record): PastRun => {
    const { run_id, started_at, status, command, rows, seconds, errors, warnings, report } = record;
    const at = unpaired.findIndex((log) => run_id.startsWith(log.time) && log.status === status);
    const log = at < 0 ? null : unpaired.splice(at, 1)[0]!.log;
    const nightly = isNight(record);
    return { started_at, status, log, run_id, command, nightly, rows, seconds, errors, warnings, report };
  });
  const others = unpaired.map(({ started_at, status, log }) => ({ started_at, status, log }));
  return [...summarized, ...others].sort((a, b) => endOf(b) - endOf(a));
}

/** Runs are ordered by their end, so that one that found the output locked does not hide the night that held it. */
export function endOf({ started_at, seconds = 0 }: PastRun): number {
  return Date.parse(started_at) + seconds * 1000;
}
