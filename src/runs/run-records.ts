// Names and reads the files that each run leaves under osrm_runs/.
import { z } from "zod";
import { readDocument, UnreadableState } from "../state/document.ts";
import { parseLogKey, RUNS, runFolder } from "../state/names.ts";
import type { Entry, Store } from "../store/store.ts";
import { commonestOf, type Profile, profileSchema } from "./profile.ts";
import { summarySchema } from "./summary.ts";

export const summaryKey = (runId: string): string => `${runFolder(runId)}summary.json`;
export const profileKey = (runId: string): string => `${runFolder(runId)}profile.json`;
export const reportKey = (runId: string): string => `${runFolder(runId)}report.html`;
export const telemetryKey = (runId: string, file: number): string =>
  `${runFolder(runId)}telemetry-${String(file).padStart(4, "0")}.jsonl`;

/** Figures for the rows that no earlier export had. A null figure is unknown. */
const newRowsSchema = z.object({
  /** The new rows, whether routed or rejected. */
  count: z.number(),
  rejected: z.number().nullable(),
  median_meters: z.number().nullable(),
  /** The share of the routed rows that have the commonest destination. */
  commonest_share: z.number().nullable(),
  /** The run resumed a file or only published, so an earlier run handled the rest of its new rows. */
  resumed: z.boolean(),
});

const recordSchema = summarySchema.extend({
  version: z.string(),
  started_at: z.iso.datetime(),
  new_rows: newRowsSchema.optional(),
});

export type NewRows = z.output<typeof newRowsSchema>;
export type RunRecord = z.output<typeof recordSchema>;

/** Whether a run is a nightly one. Repairs and backfills are not, and say nothing about an ordinary night. */
export function isNight({ command, nightly }: RunRecord): boolean {
  return command === "run" && nightly;
}

const DISPOSABLE = { remedy: "It only describes a run, and may be deleted.", unversioned: true };

/** Returns the ids of the runs that left a summary, newest first. Runs of the same second come in any order. */
export async function listRuns(output: Store): Promise<string[]> {
  const ids = (await output.list(RUNS)).flatMap(({ key }) => {
    const id = key.split("/")[1]!;
    return /^\d{4}-/.test(id) && key === summaryKey(id) ? id : [];
  });
  return ids.reverse();
}

export async function readRun(output: Store, runId: string): Promise<RunRecord | null> {
  return (await readDocument(output, summaryKey(runId), { ...DISPOSABLE, schema: recordSchema }))?.value ?? null;
}

/** Returns the summaries, newest first. A damaged summary is skipped. */
export async function readRuns(output: Store, ids: readonly string[]): Promise<RunRecord[]> {
  const runs = await Promise.all(ids.map((id) => readRun(output, id).catch(unlessOutage)));
  return runs.filter((run) => run !== null).sort((a, b) => b.started_at.localeCompare(a.started_at));
}

export async function readProfile(output: Store, runId: string): Promise<Profile | null> {
  const reading = readDocument(output, profileKey(runId), { ...DISPOSABLE, schema: profileSchema });
  return (await reading.catch(unlessOutage))?.value ?? null;
}

export function unlessOutage(error: unknown): null {
  if (error instanceof UnreadableState) return null;
  throw error;
}

/** The history holds this many nights, which is four of each weekday. */
const NIGHTS = 28;
/** At most this many summaries are read. An hourly job has many empty runs between two nights. */
const MOST_RUNS = 1000;

export type NightRecord = RunRecord & { new_rows: NewRows };

/** Returns the nights among `ids`, newest first, back to the 28th that had new rows. */
export async function readHistory(output: Store, ids: readonly string[]): Promise<NightRecord[]> {
  const nights: NightRecord[] = [];
  for (let at = 0; at < Math.min(ids.length, MOST_RUNS) && withRows(nights).length < NIGHTS; at += NIGHTS) {
    const runs = (await readRuns(output, ids.slice(at, at + NIGHTS))).filter(isNight);
    nights.push(...(await Promise.all(runs.map((run) => withNewRows(output, run)))));
  }
  return nights.sort((a, b) => b.started_at.localeCompare(a.started_at));
}

export function withRows<T extends { new_rows: NewRows }>(nights: readonly T[]): T[] {
  return nights.filter(({ new_rows }) => new_rows.count > 0).slice(0, NIGHTS);
}

/** Adds `new_rows` to a summary of format 1, which lacks it, by estimating it from the summary's other figures. */
export async function withNewRows(output: Store, run: RunRecord): Promise<NightRecord> {
  if (run.new_rows) return { ...run, new_rows: run.new_rows };
  const { routed, duplicates, rejected } = run.rows;
  const profile = routed > 0 ? await readProfile(output, run.run_id) : null;
  // With many duplicates the new rejects are unknown, because an export of the month so far repeats old rejects too.
  const newRejects = duplicates <= routed / 10 ? rejected : null;
  const new_rows = {
    count: routed + (newRejects ?? 0),
    rejected: newRejects,
    median_meters: profile?.distance?.median ?? null,
    // The profile's places are rounded, so this share is a little too high.
    commonest_share: commonestOf(profile?.routed_places ?? [])?.share ?? null,
    resumed: false,
  };
  return { ...run, new_rows };
}

/** The details that only a run's summary gives. A killed run, or one of the previous pipeline, has only a log. */
type Details = Pick<
  RunRecord,
  "run_id" | "command" | "nightly" | "rows" | "seconds" | "errors" | "warnings" | "report"
>;

export interface PastRun extends Partial<Details> {
  started_at: string;
  status: string;
  log: string | null;
}

/** Returns the past runs, newest first: summaries paired with their logs by time and status, and logs without one. */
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

/**
 * Returns a run's end time. Runs are ordered by it, so that a locked-out run does not hide the night that held the
 * lease.
 */
export function endOf({ started_at, seconds = 0 }: PastRun): number {
  return Date.parse(started_at) + seconds * 1000;
}
