import { unlessAborted } from "../core/clock.ts";
import { codeOf, Failure, messageOf, Stopped, statusOf } from "../core/errors.ts";
import { withheld } from "../core/personal.ts";
import type { Judged } from "../core/rows.ts";
import { VERSION } from "../core/version.ts";
import { counted } from "../core/words.ts";
import { toJson } from "../state/document.ts";
import type { Store } from "../store/store.ts";
import type { Block } from "../tables/tables.ts";
import { LineSink } from "../telemetry/sink.ts";
import { compareNight } from "./odd-night.ts";
import { type Place, type Profile, Profiler } from "./profile.ts";
import { renderReport } from "./report/page.ts";
import {
  isNight,
  listRuns,
  type NightRecord,
  profileKey,
  readHistory,
  reportKey,
  summaryKey,
  telemetryKey,
  withRows,
} from "./run-records.ts";
import type { Session } from "./session.ts";
import type { Summary } from "./summary.ts";
import type { Recorder, Stage } from "./tally.ts";
import { FEWEST_NIGHTS } from "./usual.ts";

/** How long the end of a run waits at most for the history, and for its report and summary to be stored. */
const LONGEST_WAIT_MS = { comparison: 3000, trend: 1000, report: 2500, summary: 1500 };

type Span = Omit<Stage, "name"> & { name: Stage["name"] | "run" };

/** Compares a night with the recent ones, and leaves the run's telemetry, report and summary. */
export class RunRecorder implements Recorder {
  private readonly sink: LineSink;
  private readonly profiler = new Profiler();
  /** The earlier nights, which are fetched while the run works. */
  private readonly history: Promise<NightRecord[] | null>;
  private resumed: boolean | undefined;
  private stoppedAt: Date | undefined;
  private lines = 0;

  constructor(
    private readonly session: Pick<Session, "runId" | "tally" | "clock" | "log" | "stop">,
    private readonly output: Store,
  ) {
    const { runId, clock, stop } = session;
    this.sink = new LineSink((file, text) => output.put(telemetryKey(runId, file), text));
    this.history = this.fetchHistory().catch(() => null);
    stop.addEventListener("abort", () => (this.stoppedAt = clock.now()));
  }

  /** Adds a line of telemetry, for a stage or for the whole run. */
  stage({ name, started, milliseconds, error, extras }: Span): void {
    const { runId } = this.session;
    const ended = new Date(started.getTime() + milliseconds);
    const line = {
      event_id: `${runId}-${String(this.lines++).padStart(6, "0")}`,
      run_id: runId,
      version: VERSION,
      stage: name,
      success: !error,
      started_at: started,
      milliseconds,
      interrupted_at: error instanceof Stopped ? (this.stoppedAt ?? ended) : null,
      extras,
      error: error ? describeError(error) : null,
    };
    this.sink.add(`${JSON.stringify(forStore(line))}\n`);
  }

  block(block: Block, judged: Judged): void {
    this.resumed ??= block.firstRow > 0;
    this.profiler.observe(block, judged);
  }

  async finish(summary: Summary): Promise<string | null> {
    const { runId, tally, log } = this.session;
    const profile = this.profiler.profile();
    const commonest = this.profiler.commonestDestination();
    const rejected = summary.new_rejects ?? 0;
    const new_rows = {
      count: summary.rows.routed + rejected,
      rejected,
      median_meters: profile.distance?.median ?? null,
      commonest_share: commonest?.share ?? null,
      resumed: this.resumed ?? summary.months.some(({ published }) => published.length > 0),
    };
    const night = { ...summary, version: VERSION, started_at: tally.started.toISOString(), new_rows };
    const earlier = await this.compare(night, commonest?.place ?? null);
    const run = forStore(night);
    this.stage(wholeRun(summary, tally.started));
    const [telemetry, reported] = await Promise.all([
      this.sink.close(this.timeout("report")),
      this.store("report", this.writeReport(run, profile, earlier)),
    ]);
    const { dropped } = telemetry;
    if (dropped > 0) log.warn(`Dropped ${counted(dropped, "telemetry line")}, which could not be stored in time.`);
    const report = reported ? `${this.output.url}/${reportKey(runId)}` : null;
    await this.store("summary", this.output.put(summaryKey(runId), toJson({ ...run, report, telemetry })));
    return report;
  }

  private async fetchHistory(): Promise<NightRecord[]> {
    return readHistory(this.output, await listRuns(this.output));
  }

  /** Warns of unusual figures in this night, or that it could not be compared. Returns the earlier nights, if read. */
  private async compare(night: NightRecord, commonest: Place | null): Promise<NightRecord[] | null> {
    const { log } = this.session;
    const [due, hasRows] = [isNight(night), night.new_rows.count > 0];
    const timeout = this.timeout(due && !this.session.stop.aborted ? "comparison" : "trend");
    // If fetching the history failed at the start of the run, try again: the store may be back.
    const reading = this.history.then((nights) => nights ?? this.fetchHistory());
    const earlier = await unlessAborted(reading, timeout).catch((error) => {
      if (due && hasRows)
        log.warn(
          `The new rows are not compared with recent runs, whose summaries could not be read. ${causeOf(error, timeout)} ` +
            "Look over this run's figures yourself.",
          "not_compared",
        );
      return null;
    });
    if (!due || !earlier) return earlier;
    const recent = withRows(earlier);
    if (hasRows && recent.length >= FEWEST_NIGHTS)
      log.info(`Comparing the new rows with those of ${recent.length} recent runs.`);
    for (const { message, code } of compareNight(night, earlier, commonest)) log.warn(message, code);
    return earlier;
  }

  private async writeReport(run: NightRecord, profile: Profile, earlier: NightRecord[] | null): Promise<void> {
    const { output } = this;
    const runId = run.run_id;
    await Promise.all([
      output.put(reportKey(runId), renderReport({ run, profile, earlier, outputUrl: output.url })),
      output.put(profileKey(runId), JSON.stringify(profile)),
    ]);
  }

  /** Waits for a write and warns if it fails. Returns true if it finished in time. */
  private async store(what: "report" | "summary", writing: Promise<unknown>): Promise<boolean> {
    const timeout = this.timeout(what);
    try {
      await unlessAborted(writing, timeout);
      return true;
    } catch (error) {
      const cause = causeOf(error, timeout);
      this.session.log.warn(`The run's ${what} is not stored, which does not affect its results. ${cause}`);
      return false;
    }
  }

  /** After a signal each wait is halved, to leave time for the log's upload. */
  private timeout(what: keyof typeof LONGEST_WAIT_MS): AbortSignal {
    return AbortSignal.timeout(LONGEST_WAIT_MS[what] / (this.session.stop.aborted ? 2 : 1));
  }
}

function describeError(error: unknown): object {
  const cause = error instanceof Error ? error.cause : undefined;
  return {
    status: statusOf(error),
    message: messageOf(error),
    code: codeOf(error) ?? codeOf(cause) ?? null,
    cause: cause === undefined ? null : messageOf(cause),
  };
}

function causeOf(error: unknown, timeout: AbortSignal): string {
  return timeout.aborted ? "The store took too long." : messageOf(error);
}

/** Returns a copy in which no message shows a key or a coordinate. */
function forStore<T>(value: T): T {
  return JSON.parse(JSON.stringify(value), (_, each) => (typeof each === "string" ? withheld(each) : each));
}

function wholeRun({ status, errors, seconds, rows, traffic }: Summary, started: Date): Span {
  const Ending = status === "interrupted" || status === "deadline" ? Stopped : Failure;
  return {
    name: "run",
    started,
    milliseconds: Math.round(seconds * 1000),
    error: status === "success" ? null : new Ending(errors.join(" "), status),
    extras: { rows: rows.read, routed: rows.routed, duplicates: rows.duplicates, rejected: rows.rejected, ...traffic },
  };
}
