import { BUILTIN } from "../../config/osrm.ts";
import { messageOf, UsageError } from "../../core/errors.ts";
import { counted, formatCount, formatSeconds, formatTime } from "../../core/words.ts";
import { checkNight } from "../../inspect/check-night.ts";
import { type MonthStatus, type OutputStatus, readStatus } from "../../inspect/output-status.ts";
import type { PastRun } from "../../runs/run-records.ts";
import { listSources, type Sources } from "../../sources/source-files.ts";
import { describeMaps } from "../../state/month-maps.ts";
import type { Store } from "../../store/store.ts";
import type { Call, Command } from "../command.ts";
import { configuredStore, openInspection } from "../stores.ts";
import { align, firstFew, layOut, type Section, table } from "../terminal.ts";

const DEFAULT_MAX_AGE = "26h";
const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };

export const status: Command<{ check?: boolean; maxAge?: string }> = {
  usage: "status",
  summary: "show the last runs, each month's state, and the files that need attention",
  flags: {
    "--check": "exit 1 unless the last night is recent, succeeded and has no warning",
    "--max-age <time>": `for --check: how long ago the last night may have ended, as in 90m or 2d; ${DEFAULT_MAX_AGE} unless given`,
  },
  examples: [
    "status --config config/production.yaml",
    "status --output s3://results/osrm_distance --json",
    "status --output s3://results/osrm_distance --check --max-age 26h",
  ],
  async run(call) {
    const { flags, settings, clock } = call;
    if (flags.maxAge !== undefined && !flags.check) throw new UsageError("--max-age belongs to --check. Give both.");
    const maxAgeSeconds = parseAge(flags.maxAge ?? DEFAULT_MAX_AGE);
    const output = configuredStore(settings, "output", call.stop);
    const { input_error, ...listed } = await trySources(call, output);
    const found = await readStatus(output, listed, call);
    const [json, sections] = [{ ...found, input_error }, describe(found, input_error)];
    if (!flags.check) return { status: "success", json, text: layOut(sections) };

    const problems = checkNight(found, clock.now(), maxAgeSeconds, settings.run.lease_seconds);
    const passed = problems.length === 0;
    const verdict = passed ? "Check passed: the last night is recent, succeeded and has no warning." : "";
    return {
      status: passed ? "success" : "pipeline_failed",
      json: { ...json, check: { passed, problems } },
      text: layOut([...sections, ["Check failed", firstFew(problems)], verdict]),
    };
  },
};

function parseAge(text: string): number {
  const [, number, unit] = /^(\d+(?:\.\d+)?) ?([smhd])$/i.exec(text) ?? [];
  if (unit) return Number(number) * UNIT_SECONDS[unit.toLowerCase()]!;
  throw new UsageError(`--max-age ${text} is not a length of time. Write a number and s, m, h or d, as in 26h.`);
}

/** Lists the input, and returns a failure as `input_error`, so that `status` can still show the output's state. */
async function trySources(
  call: Call,
  output: Store,
): Promise<{ input: Store; sources: Sources; input_error: string | null }> {
  try {
    await using inspection = openInspection(call);
    const sources = await listSources(inspection);
    return { input: inspection.input, sources, input_error: null };
  } catch (error) {
    call.stop.throwIfAborted();
    return { input: output, sources: new Map(), input_error: messageOf(error) };
  }
}

function describe(found: OutputStatus, inputError: string | null): Section[] {
  const failures = found.failed_files.map(({ file, error }) => error ?? file);
  const otherErrors = found.runs[0]?.errors?.filter((error) => !failures.includes(error));
  const runHead = ["started, UTC", "status", "read", "routed", "duplicates", "rejected", "took", ""];
  const monthHead = ["month", "state", "source files", "published files", "rows", ""];
  const months = found.months.map((month) => monthRow(month, inputError === null));
  const mixed = found.months.flatMap(({ month, maps }) => describeMaps(month, maps));
  return [
    [found.output, align(facts(found))],
    ["Errors of the last run", firstFew(otherErrors ?? [])],
    ["Warnings of the last run", firstFew(found.runs[0]?.warnings?.map(({ message }) => message) ?? [])],
    ["Runs", table(runHead, found.runs.map(runRow), [2, 3, 4, 5, 6])],
    ["Months", table(monthHead, months, [2, 3, 4])],
    ["Months with more than one map", firstFew(mixed)],
    ["Failed files, which the next run tries again", firstFew(failures)],
    ["Files waiting for the next run", firstFew(found.waiting_files)],
    ["Late files, in a closed month (land them with run --month)", firstFew(found.late_files)],
    ["Data files that nothing reads", firstFew(found.unread_files)],
    ["Files passed over by input.exclude", firstFew(found.excluded_files)],
    ["Retracted files, which are not read until they change", firstFew(found.retracted_files)],
    ["The source files are not shown", inputError === null ? [] : [inputError]],
  ];
}

function facts({ runs: [last], lease, router, map_version, waiting_events }: OutputStatus): string[][] {
  const map = router === BUILTIN ? "the built-in router's, not OSRM's" : (map_version ?? "no version on record");
  const lines = {
    "last run": last ? `${last.status}, started ${formatTime(last.started_at)} UTC` : "none on record",
    log: last?.log,
    report: last?.report,
    lease: lease ? `held by run ${lease.holder} on ${lease.host}, renewed ${formatTime(lease.renewed_at)} UTC` : "free",
    map,
    events: waiting_events > 0 && `${counted(waiting_events, "event")} not delivered yet`,
  };
  return Object.entries(lines).flatMap(([name, text]) => (text ? [[name, text]] : []));
}

function runRow({ started_at, status, command, nightly, rows, seconds, warnings = [] }: PastRun): string[] {
  const counts = [rows?.read, rows?.routed, rows?.duplicates, rows?.rejected];
  const figures = counts.map((count) => (count === undefined ? "-" : formatCount(count)));
  const kind = nightly === false ? [command === "run" ? "run --month or --job" : command] : [];
  const remarks = [...new Set([...kind, ...warnings.map(({ code }) => code)])].join(", ");
  return [formatTime(started_at), status, ...figures, seconds === undefined ? "-" : formatSeconds(seconds), remarks];
}

function monthRow(month: MonthStatus, sourcesKnown: boolean): string[] {
  return [
    month.month,
    month.state,
    sourcesKnown ? formatCount(month.source_files) : "-",
    formatCount(month.published_files),
    month.rows === null ? "unreadable" : formatCount(month.rows),
    remarkOn(month),
  ];
}

function remarkOn({ unpublished_parts, rows_removed, awaits_replacing }: MonthStatus): string {
  if (rows_removed > 0) return `${counted(rows_removed, "row")} removed by someone: see verify`;
  const remarks = [
    unpublished_parts > 0 && `${counted(unpublished_parts, "part")} to publish`,
    awaits_replacing && "awaits replacing",
  ];
  return remarks.filter(Boolean).join(", ");
}
