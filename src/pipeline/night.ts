// The steps of a night. Start reading the pipeline here: each step calls a file or folder beside this one.

import { type Month, newestFirst } from "../core/months.ts";
import { counted } from "../core/words.ts";
import { newFingerprint, statusOf } from "../rules/source-status.ts";
import type { Writer } from "../runs/session.ts";
import { listSources, requireMonth, type SourceFile } from "../sources/source-files.ts";
import { type FileRecord, Ledger } from "../state/ledger.ts";
import type { OutputMonth } from "../state/snapshot.ts";
import { publishLeftParts } from "./edit/publish.ts";
import { moveBookmark, runMonth } from "./month.ts";
import { OpenMonth, recoverOutput } from "./open-month.ts";
import { partsToPublish, planNight, type Request } from "./plan-night.ts";
import type { Night } from "./read/block-router.ts";

/**
 * Runs the months, newest first, and publishes each before the next begins. A failing month does not stop the others.
 */
export async function runNight(request: Request, night: Night): Promise<void> {
  const { tally, log, stop } = night;
  const sources = await listSources(night, true);
  requireMonth(sources, request.month);
  const state = await recoverOutput(night);
  const plan = await planNight(sources, state, request.month, night);
  for (const [month, { files }] of sources) {
    if (!state.unsettled.has(month)) await tally.attempt(() => recordFinished(files, state.month(month), night));
  }

  for (const { key, month, dated } of plan.lateFiles) {
    tally.lateFiles.add(key);
    const why = dated ? `it has ${counted(dated.rows, "row")} for ${month}, which is closed` : "its month is closed";
    log.warn(`${key} is late: ${why}. Land it with: run --month ${month}`);
  }
  if (tally.lateFiles.size > 0)
    log.warn(`Nothing has read ${counted(tally.lateFiles.size, "late file")}.`, "late_files");
  if (plan.months.length === 0) log.info("No new files.");
  for (const month of plan.months) tally.month(month);

  for (const month of plan.months) {
    stop.throwIfAborted();
    log.info(`${month.month} (${tally.month(month).mode}): ${counted(month.files.length, "file")} to read.`);
    await tally.attempt(() => runMonth(month, request.reprocess, night));
  }
  if (stop.aborted && ["deadline", "interrupted"].includes(tally.status)) {
    log.info(request.month ? "To finish the month, run this command again." : "The next run goes on from here.");
  }
  for (const month of plan.bookmarksDue.keys()) {
    stop.throwIfAborted();
    if (!state.unsettled.has(month))
      await tally.attempt(() => moveBookmark({ ...state.month(month), input: sources.get(month)! }, night));
  }
}

/**
 * Records the finished files whose ETag the ledger lacks, even in closed months. Without that, a compaction would seem
 * new once the Delta log has expired, and a retracted file with a new ETag would be hashed every night.
 */
async function recordFinished(files: readonly SourceFile[], stored: OutputMonth, writer: Writer): Promise<void> {
  const unrecorded = (ledger: OutputMonth["ledger"]): [string, FileRecord][] =>
    files.flatMap((file) => {
      const { finished, record } = statusOf(file, { ...stored, ledger });
      const entry: FileRecord = { state: "done", next_row: 0, rejected: 0, ...record, etag: file.etag };
      return finished && record?.etag !== file.etag ? [[file.key, entry]] : [];
    });
  if (unrecorded(stored.ledger).length === 0 && !newFingerprint(files, stored)) return;
  const ledger = await Ledger.fence(writer.output, stored.month, writer.runId, writer.lease);
  const fingerprint = newFingerprint(files, { ...stored, ledger: ledger.state }) ?? ledger.state.fingerprint;
  await ledger.write({ files: Object.fromEntries(unrecorded(ledger.state)), fingerprint });
}

/** The work of `dedupe`: only the publishing step, for one month or for every open one. */
export async function publishLeftovers(only: Month | null, writer: Writer): Promise<void> {
  const state = await recoverOutput(writer);
  const months = newestFirst(only ? [only] : state.landed).map(state.month);
  const waiting = months.filter((month) => partsToPublish(month, only !== null) > 0);
  if (waiting.length === 0) writer.log.info("No parts to publish.");
  for (const month of waiting) {
    writer.stop.throwIfAborted();
    await writer.tally.attempt(async () => {
      using open = await OpenMonth.open(writer.tally.month(month), writer);
      await publishLeftParts(open);
    });
  }
}
