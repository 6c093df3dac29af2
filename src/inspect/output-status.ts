// Collects the status of an output from its state files and listings, without reading any rows.
import PQueue from "p-queue";
import type { Settings } from "../config/settings-schema.ts";
import { FileError } from "../core/errors.ts";
import type { Warning } from "../core/log.ts";
import { type Month, newestFirst } from "../core/months.ts";
import { isDueForReplacing, planNight } from "../pipeline/plan-night.ts";
import { statusOf } from "../rules/source-status.ts";
import { isNight, listRuns, type PastRun, type RunRecord, readRuns, withLogs } from "../runs/run-records.ts";
import { DAY_MS, gap, LEEWAY_MS } from "../runs/usual.ts";
import { type Sources, unreadIn } from "../sources/source-files.ts";
import { readLease } from "../state/lease.ts";
import type { MonthMap } from "../state/month-maps.ts";
import { FAILURE_LOGS, OUTBOX, SUCCESS_LOGS } from "../state/names.ts";
import { type OutputMonth, readSnapshot, type Snapshot } from "../state/snapshot.ts";
import { type Entry, type Store, sourceOf } from "../store/store.ts";
import { rowsIn } from "../tables/parquet/footer.ts";
import { openParquet } from "../tables/parquet/read-parquet.ts";

const SHOWN_RUNS = 7;
/** More runs are read than shown, because a run with nothing to route records no map version. */
const READ_RUNS = 30;

export interface MonthStatus {
  month: Month;
  state: "open" | "backlog" | "closed";
  source_files: number;
  published_files: number;
  /** Every published file of the month, oldest first, whichever run wrote it. */
  published_urls: string[];
  unpublished_parts: number;
  /** The number of published rows, or null if a published file is unreadable. */
  rows: number | null;
  /** The number of landed rows that are missing, because someone removed files. */
  rows_removed: number;
  /** Under `input.on_change: replace`, the next night looks for changed keys in this month. */
  awaits_replacing: boolean;
  done_up_to: string | null;
  /** The maps that the month's distances came from, oldest first. */
  maps: MonthMap[];
}

export interface OutputStatus {
  output: string;
  runs: PastRun[];
  /** The last nightly run. Manual runs, such as `run --month`, do not count. */
  last_night: PastRun | null;
  /** The warnings of earlier runs on the last night's day that still apply. */
  earlier_warnings: (Warning & { started_at: string })[];
  months: MonthStatus[];
  waiting_files: string[];
  failed_files: { file: string; error: string | null }[];
  late_files: string[];
  excluded_files: string[];
  /**
   * The retracted files, even if they are deleted. A file whose content has since changed is listed as waiting instead.
   */
  retracted_files: string[];
  /** The data files that no month reads. */
  unread_files: string[];
  /** The run that holds the lease, or null if the lease is free. */
  lease: { holder: string; host: string; renewed_at: string } | null;
  /** The router and the map version of the last run that used a router. */
  router: string | null;
  map_version: string | null;
  waiting_events: number;
}

const STATES = { incremental: "open", historical: "backlog", closed: "closed" } as const;

export async function readStatus(
  output: Store,
  { input, sources }: { input: Store; sources: Sources },
  { settings, today }: { settings: Settings; today: Date },
): Promise<OutputStatus> {
  const [state, lease, outbox, records, ...logs] = await Promise.all([
    readSnapshot(output, today),
    readLease(output),
    output.list(OUTBOX),
    readLastRuns(output),
    output.list(SUCCESS_LOGS),
    output.list(FAILURE_LOGS),
  ]);
  const plan = await planNight(sources, state, null, { input, settings });
  const unfinished = plan.months.flatMap(({ month, files }) =>
    files.map((file) => ({ file: file.key, record: statusOf(file, state.month(month)).record })),
  );
  const footers = new PQueue({ concurrency: 16 });
  const months = newestFirst([...sources.keys(), ...state.landed]);
  const routing = records.find((run) => run.rows.read > 0 || run.map_version !== null);
  const runs = withLogs(records, logs.flat(), output.url);
  const last_night = runs.find(({ nightly }) => nightly !== false) ?? null;
  return {
    output: output.url,
    runs: runs.slice(0, SHOWN_RUNS),
    last_night,
    earlier_warnings: earlierWarnings(records.filter(isNight), last_night),
    months: await Promise.all(
      months.map((month) =>
        monthStatus(month, output, sources, state, settings, (file) => footers.add(() => countRowsOf(output, file))),
      ),
    ),
    waiting_files: unfinished.filter(({ record }) => record?.state !== "failed").map(({ file }) => file),
    failed_files: unfinished.flatMap(({ file, record }) =>
      record?.state === "failed" ? { file, error: record.error ?? null } : [],
    ),
    late_files: plan.lateFiles.map(({ key }) => key),
    excluded_files: [...new Set([...sources.values()].flatMap(({ excluded }) => excluded.map(({ key }) => key)))],
    retracted_files: newestFirst(state.months).flatMap((month) => retractedIn(state.month(month), sources)),
    unread_files: unreadIn(sources, null).map(({ key }) => key),
    lease: lease?.holder ? { holder: lease.holder, host: lease.host, renewed_at: lease.renewed_at } : null,
    router: routing?.router ?? null,
    map_version: routing?.map_version ?? null,
    waiting_events: outbox.length,
  };
}

/** Reads run summaries back to a day before the last night, however many other commands have run since. */
async function readLastRuns(output: Store): Promise<RunRecord[]> {
  const ids = await listRuns(output);
  const runs: RunRecord[] = [];
  const spanDay = (nights: RunRecord[]): boolean => nights.some((night) => gap(nights[0]!, night) >= DAY_MS);
  while (ids.length > 0 && !spanDay(runs.filter(isNight)))
    runs.push(...(await readRuns(output, ids.splice(0, READ_RUNS))));
  return runs;
}

/** Every run repeats these warnings while their cause lasts, so those of earlier runs are dropped. */
const RAISED_ANEW = ["late_files", "unread_file"];

/**
 * Returns the warnings of the same day's earlier runs that still apply. A run's warnings are cleared only when later
 * runs have had over a quarter as many new rows, so an empty run does not clear them. `nights` are newest first.
 */
function earlierWarnings(nights: readonly RunRecord[], lastNight: PastRun | null): OutputStatus["earlier_warnings"] {
  const day = nights.filter((night) => lastNight && gap(lastNight, night) < DAY_MS - LEEWAY_MS);
  const newRows = (runs: readonly RunRecord[]): number =>
    runs.reduce((sum, { rows, new_rejects = 0 }) => sum + rows.routed + new_rejects, 0);
  return day.flatMap((night, at) => {
    const { run_id, started_at, warnings } = night;
    if (run_id === lastNight?.run_id || newRows(day.slice(0, at)) > newRows([night]) / 4) return [];
    return warnings.filter(({ code }) => !RAISED_ANEW.includes(code)).map((warning) => ({ ...warning, started_at }));
  });
}

function retractedIn(stored: OutputMonth, sources: Sources): string[] {
  const renewed = sources.get(stored.month)?.files.filter((file) => statusOf(file, stored).state === "new") ?? [];
  return Object.entries(stored.ledger?.files ?? {})
    .filter(([path, { state }]) => state === "retracted" && !renewed.some(({ key }) => key === path))
    .map(([path]) => path);
}

async function monthStatus(
  month: Month,
  output: Store,
  sources: Sources,
  state: Snapshot,
  settings: Settings,
  countRows: (file: Entry) => Promise<number>,
): Promise<MonthStatus> {
  const { standing, ledger, published, unpublished } = state.month(month);
  // For a closed month, take the row count from the ledger, because reading footers costs one request per file.
  const counts = standing === "closed" && ledger?.keys && !ledger.has_parts ? [ledger.keys] : published.map(countRows);
  const rows = (await Promise.all(counts)).reduce((sum, count) => sum + count, 0);
  return {
    month,
    state: STATES[standing],
    source_files: sources.get(month)?.files.length ?? 0,
    published_files: published.length,
    published_urls: published.map(({ key }) => `${output.url}/${key}`),
    unpublished_parts: unpublished.length,
    rows: Number.isNaN(rows) ? null : rows,
    rows_removed: ledger && unpublished.length === 0 && rows < ledger.keys ? ledger.keys - rows : 0,
    awaits_replacing: isDueForReplacing(state.month(month), settings),
    done_up_to: state.bookmark.delta_timestamps[month] ?? null,
    maps: ledger?.maps ?? [],
  };
}

async function countRowsOf(output: Store, file: Entry): Promise<number> {
  try {
    return rowsIn((await openParquet(sourceOf(output, file))).footer.groups);
  } catch (error) {
    if (error instanceof FileError) return Number.NaN;
    throw error;
  }
}
