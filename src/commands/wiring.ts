// Builds a run from its real parts: the stores, the router, the event queue and the deadline.

import { randomId } from "../core/digest.ts";
import { UsageError } from "../core/errors.ts";
import { isMonth, type Month } from "../core/months.ts";
import { EventDelivery } from "../events/delivery.ts";
import { BlockRouter, type Routing } from "../pipeline/read/block-router.ts";
import { RunRecorder } from "../runs/recorder.ts";
import { Deadline, runUnderLease, type Session, type Writer } from "../runs/session.ts";
import type { Summary } from "../runs/summary.ts";
import { Tally } from "../runs/tally.ts";
import { timeName } from "../state/names.ts";
import type { Store } from "../store/store.ts";
import { openTables } from "../tables/open-tables.ts";
import type { Call, Outcome } from "./command.ts";
import { openRouter } from "./open-router.ts";
import { configuredStore, workDir } from "./stores.ts";

/** After a signal, the log's upload gets this much more time than the work does. */
const LOG_GRACE_MS = 5000;

export interface RunOutcome extends Outcome {
  json: Summary;
}

export function openSession(call: Call<unknown>, command: Summary["command"]): Session & AsyncDisposable {
  const flags: { month?: string; job?: string } = call.flags as object;
  const tally = new Tally(command, call.log, call.clock);
  tally.nightly = command === "run" && !flags.month && !flags.job;
  const output = configuredStore(call.settings, "output", call.abandon);
  const runId = `${timeName(tally.started)}_${randomId()}`;
  const tables = openTables();
  return { ...call, runId, output, tables, tally, workDir: workDir(call), [Symbol.asyncDispose]: () => tables.close() };
}

/** Runs `work` while holding the lease, and stores a log and a report. */
export async function asWriter(
  call: Call<unknown>,
  command: Summary["command"],
  work: (writer: Writer) => Promise<void>,
): Promise<RunOutcome> {
  const { settings, log, abandon } = call;
  const lastCall = new AbortController();
  abandon.addEventListener("abort", () => setTimeout(() => lastCall.abort(abandon.reason), LOG_GRACE_MS));
  await using session = openSession(call, command);
  // Events and reports use their own S3 client, so that their failures do not reduce the retries of the main work.
  const records = configuredStore(settings, "output", abandon);
  const { queue_url } = settings.events;
  if (queue_url) session.events = new EventDelivery(records, queue_url, settings.output.region, log);
  session.tally.recorder = new RunRecorder(session, records);
  const summary = await runUnderLease(session, configuredStore(settings, "output", lastCall.signal), work);
  return { status: summary.status, json: summary };
}

/** Runs `work` with the input, the router and the deadline added to the session, and then closes the router. */
export async function withRouting<Run extends Session>(
  call: Call<unknown>,
  input: Store,
  session: Run,
  work: (run: Run & Routing) => Promise<void>,
): Promise<void> {
  using deadline = new Deadline(call.settings.run.deadline_seconds, call.clock);
  const run = { ...session, input, stop: AbortSignal.any([session.stop, deadline.signal]) };
  // A backfill step waits for every vehicle's router, because all steps must agree on all the maps.
  const router = await openRouter(call, { awaitsAll: "job" in (call.flags as object) });
  try {
    await work({ ...run, router: new BlockRouter(router, run, () => deadline.noteProgress()) });
  } finally {
    await router.close();
  }
}

export function monthFlag(month: string | undefined): Month | null {
  if (month === undefined || isMonth(month)) return month ?? null;
  throw new UsageError(`--month ${month} is not a month. Write it as in 2025-12.`);
}
