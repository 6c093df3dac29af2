// What surrounds any change to an output: the machine's checks, the lease, the events, the summary and the log.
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

/** The parts of one run. */
export interface Session {
  runId: string;
  settings: Settings;
  output: Store;
  tables: Tables;
  clock: Clock;
  log: RunLog;
  tally: Tally;
  /** Decides which months are open. */
  today: Date;
  /** For scratch files. */
  workDir: string;
  /** Asks the run to save what it has and end: a signal, the deadline, or a lost lease. */
  stop: AbortSignal;
  /** Absent without `events.queue_url`. */
  events?: EventDelivery;
}

/** A run that holds the lease. */
export interface Writer extends Session, Committer {}

/** Never throws: whatever happens is in the summary and the log. `logStore` is the output, through a client that lasts longer. */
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
      log.warn(`Earlier logs still wait: ${messageOf(error)}`),
    );
    const leased = { ...session, lease, stop: AbortSignal.any([session.stop, lease.lost]) };
    const table = new ResultsTable(leased);
    await tally.attempt(() => work({ ...leased, table }));
    if (!leased.stop.aborted) await tally.attempt(() => table.catchUp());
    if (!lease.lost.aborted) await session.events?.finish(session.stop.aborted);
    await lease.release();
    // A run that was frozen may learn only from the release why its work failed.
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

  /** The seconds count from the start of the process, as the clock does. */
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
