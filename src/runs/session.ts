// The steps around any change to an output: the machine's checks, the lease, the events, the summary and the log.
import type { Settings } from "../config/settings-schema.ts";
import type { Clock } from "../core/clock.ts";
import { doubtsWarning } from "../core/doubts.ts";
import { messageOf, Stopped } from "../core/errors.ts";
import { VERSION } from "../core/version.ts";
import type { EventDelivery } from "../events/delivery.ts";
import { requireFreeDisk } from "../host/disk.ts";
import { requireMemory } from "../host/memory.ts";
import { ResultsTable } from "../results-table/results-table.ts";
import type { Committer } from "../state/commit.ts";
import { Lease } from "../state/lease.ts";
import type { Store } from "../store/store.ts";
import type { Tables } from "../tables/tables.ts";
import type { RunLog } from "../telemetry/run-log.ts";
import { closingLines } from "./closing-lines.ts";
import { KeptLog, uploadKeptLogs } from "./log-upload.ts";
import type { Summary } from "./summary.ts";
import type { Tally } from "./tally.ts";

/** The settings and services of one run. */
export interface Session {
  runId: string;
  settings: Settings;
  output: Store;
  tables: Tables;
  clock: Clock;
  log: RunLog;
  tally: Tally;
  /** The date that decides which months are open. */
  today: Date;
  /** The folder for scratch files. */
  workDir: string;
  /** Aborts when the run must save its work and end: on a signal, at the deadline, or when the lease is lost. */
  stop: AbortSignal;
  /** The delivery of events, absent without `events.queue_url`. */
  events?: EventDelivery;
}

/** A run that holds the lease. */
export interface Writer extends Session, Committer {}

/**
 * Runs `work` under the lease, and reports any failure in the summary and the log instead of throwing. `logStore` is
 * the output, through a client that keeps working longer after a signal.
 */
export async function runUnderLease(
  session: Session,
  logStore: Store,
  work: (writer: Writer) => Promise<void>,
): Promise<Summary> {
  const { runId, settings, output, clock, log, tally, workDir } = session;
  const kept = new KeptLog(log, tally.started, output.url, workDir);
  log.info(`osrm-distance ${VERSION}, run ${runId}, writing to ${output.url}`);

  await tally.attempt(async () => {
    await requireFreeDisk(workDir, settings.run.min_free_disk_gb);
    requireMemory(settings.run.min_memory_gb);
    const lease = await Lease.acquire({ output, runId, seconds: settings.run.lease_seconds, clock, log }, session.stop);
    await uploadKeptLogs(output, workDir, log).catch((error) =>
      log.warn(`The logs of earlier runs were not uploaded: ${messageOf(error)}`),
    );
    const leased = { ...session, lease, stop: AbortSignal.any([session.stop, lease.lost]) };
    const table = new ResultsTable(leased);
    await tally.attempt(() => work({ ...leased, table }));
    if (!leased.stop.aborted) await tally.attempt(() => table.catchUp());
    if (!lease.lost.aborted) await session.events?.finish(session.stop.aborted);
    await lease.release();
    // A run that was frozen may learn only while releasing the lease that it had lost it, so report that now.
    lease.lost.throwIfAborted();
  });

  const doubtful = doubtsWarning(tally.doubts);
  if (doubtful) log.warn(doubtful.message, doubtful.code);
  const summary = tally.summary(runId, settings);
  summary.report = (await tally.recorder?.finish(summary)) ?? null;
  for (const line of closingLines(summary)) log.info(line);
  await kept.upload(logStore, summary.status);
  return summary;
}

/** How long past its deadline a run may wait for its first answers, so that every night makes progress. */
const GRACE_MS = 5000;

export class Deadline implements Disposable {
  private readonly expired = new AbortController();
  private readonly cancelled = new AbortController();
  private readonly firstAnswers = Promise.withResolvers<void>();

  readonly signal: AbortSignal = this.expired.signal;

  /** The deadline's seconds are counted from the start of the process. */
  constructor(seconds: number | null, clock: Clock) {
    if (seconds === null) return;
    const reason = new Stopped(`Reached the deadline of ${seconds} s.`, "deadline");
    clock
      .sleep(Math.max(0, seconds * 1000 - clock.elapsed()), this.cancelled.signal)
      .then(() => Promise.race([this.firstAnswers.promise, clock.sleep(GRACE_MS, this.cancelled.signal)]))
      .then(() => this.expired.abort(reason))
      .catch(() => {});
  }

  noteProgress(): void {
    this.firstAnswers.resolve();
  }

  [Symbol.dispose](): void {
    this.cancelled.abort();
  }
}
