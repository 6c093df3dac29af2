// One month of a night: land its new files, replace its changed keys, publish, and move the bookmark.
import { Failure } from "../core/errors.ts";
import { vehicleIn } from "../core/vehicles.ts";
import { counted, formatCount } from "../core/words.ts";
import { newestFields } from "../keys/scan-rows.ts";
import { newFingerprint, statusOf } from "../rules/source-status.ts";
import { listSourceMonth } from "../sources/source-files.ts";
import { writeClaim } from "../state/bookmark.ts";
import { EVERY_FILE, type LedgerState, readLedger } from "../state/ledger.ts";
import { differingMeasure, type Measures } from "../state/measures.ts";
import { isPart, isRejects, landingFolder } from "../state/names.ts";
import { coordinateNames, fold } from "../tables/columns/column-names.ts";
import { deletesFrom } from "./edit/deletes.ts";
import { dropDepartedRejects, noteDepartures } from "./edit/departures.ts";
import { applyEdit } from "./edit/month-edit.ts";
import { publishFreshParts, publishLeftParts } from "./edit/publish.ts";
import { Replacement } from "./edit/replace.ts";
import { reprocessMonth } from "./edit/reprocess.ts";
import { Landing } from "./land/landing.ts";
import { MonthColumns } from "./land/month-columns.ts";
import { OpenMonth } from "./open-month.ts";
import { awaitsReplacing, claimOf, filesToRead, followsDepartures, type MonthPlan } from "./plan-night.ts";
import type { Night } from "./read/block-router.ts";

/**
 * Runs one month. Its landed parts are published even if routing ends early, and the bookmark moves only after that.
 */
export async function runMonth(plan: MonthPlan, reprocess: boolean, night: Night): Promise<void> {
  const { tally, router } = night;
  if (reprocess ? !(await router.isUsable()) : router.hasFailed && plan.parts === 0) return;

  using month = await OpenMonth.open(tally.month(plan), night);
  const sound = await (reprocess ? reprocessMonth : landAndPublish)(plan, month, night);
  if (reprocess && !sound) return;
  const fingerprint = newFingerprint(plan.input.files, month.within(plan));
  if (fingerprint) await month.ledger.write({ fingerprint });
  const ledger = await moveBookmark(plan, night);
  month.summary.complete = sound && plan.files.every((file) => statusOf(file, { ...plan, ledger }).finished);
}

/** Lands and publishes a month's new rows. Returns false if a source file or the router failed. */
async function landAndPublish(plan: MonthPlan, month: OpenMonth, night: Night): Promise<boolean> {
  await publishLeftParts(month);
  await month.readKeys();
  const sound = await landAndReplace(plan, month, night).catch((error) => void night.tally.fail(error));
  await publishFreshParts(month);
  return sound === true;
}

async function landAndReplace(plan: MonthPlan, month: OpenMonth, night: Night): Promise<boolean> {
  const { settings, router } = night;
  if (plan.named || followsDepartures(plan.input, month.within(plan), settings)) await noteDepartures(plan, month);
  // Choose the files again: since the plan, an overtaken run may have finished some, or a damaged part undone some.
  const files = filesToRead(plan, month.within(plan));
  if (files.length === 0) await dropDepartedRejects(plan, month);
  if (files.length === 0 && !awaitsReplacing(month.state, settings)) return true;
  await requireSameMeasures(month);
  if (!plan.named) requireNothingRemoved(month);
  const columns = await MonthColumns.of(month, plan.input.files, night);
  if (!(await router.isUsable())) return false;

  const how = plan.named ? "reread" : "resume";
  const landing = new Landing(files, how, plan, month, columns, night, (edit) => applyEdit(month, edit));
  try {
    const sound = await landing.run();
    if (plan.named && sound) {
      // Every source file has been read again, so reset the ledger's count of keys to what the month holds now.
      await applyEdit(month, {
        kind: "land",
        countedKeys: month.keys.size,
        excusedKeys: Number.POSITIVE_INFINITY,
        // Look for deletes in a Delta table, because files may have left it before any run tracked departures.
        facts: plan.input.files.some(({ table }) => table)
          ? { deletes: deletesFrom(EVERY_FILE, month.state, settings) }
          : {},
      });
    }
    await dropDepartedRejects(plan, month);
    if (settings.input.on_change === "keep") await landing.watch.recount();
    if (!awaitsReplacing(month.state, settings)) return sound;
    using replacement = new Replacement(plan, month, columns, landing, night);
    await replacement.run();
    return sound;
  } finally {
    landing.report();
  }
}

/** Fails if someone has removed published keys, because publishing them again would load them twice. */
function requireNothingRemoved({ name, keys, state }: OpenMonth): void {
  if (keys.size >= state.keys) return;
  throw new Failure(
    `${name} holds ${counted(keys.size, "key")}, fewer than the ${formatCount(state.keys)} that were landed: ` +
      "someone removed published rows. If that was an erasure, complete it with: forget KEY. Otherwise restore the " +
      `files, or land the missing keys again with: run --month ${name}`,
  );
}

async function requireSameMeasures(month: OpenMonth): Promise<void> {
  const [{ name, keys, state }, { settings }] = [month, month.writer];
  const measures = state.measures ?? { ...(await measuresInRejects(month)), ...(await vehicleInPairs(month)) };
  const differing = keys.size > 0 && differingMeasure({ ...state, measures }, settings);
  if (!differing) return;
  const { setting, was, now } = differing;
  throw new Failure(
    `${name} was routed with ${setting} = ${was}, and now it is ` +
      `${now}: one column would hold two kinds of distance. Set it back, with input.aliases ` +
      `if a column was only renamed, or route the whole month anew with: run --month ${name} --reprocess`,
  );
}

/** Infers the coordinate columns of a month in format 1, which did not record them, from its newest rejects file. */
async function measuresInRejects({ files, writer }: OpenMonth): Promise<Measures | null> {
  const names = (await newestFields(files.rejects.filter(isRejects), writer)).slice(-4).map(({ name }) => name);
  if (names.length === 0 || fold(names.join()) === fold(coordinateNames(writer.settings.input).join())) return null;
  return { "input.origin": names.slice(0, 2).join(", "), "input.destination": names.slice(2).join(", ") };
}

/** Infers from a stored pair whether a month was routed by vehicle, for a month whose ledger was deleted. */
async function vehicleInPairs({ keys, writer }: OpenMonth): Promise<Measures | null> {
  const { vehicle } = writer.settings.input;
  if (!vehicle || keys.size === 0) return null;
  return vehicleIn(await keys.pairs.get(Int32Array.of(0)), 0) ? { "input.vehicle": vehicle } : null;
}

/** Moves the bookmark past the month's files that are finished and published. Returns the ledger that it read. */
export function moveBookmark(
  { month, standing, input: earlier }: Pick<MonthPlan, "month" | "standing" | "input">,
  night: Night,
): Promise<LedgerState | undefined> {
  const { output, lease, log, tally } = night;
  return tally.timed("bookmark", { month }, async () => {
    // List the input again, because a file that arrived during the run is unfinished too.
    const source = await listSourceMonth(month, night, earlier);
    const ledger = await readLedger(output, month);
    // List the parts after reading the ledger, because an overtaken run may have landed parts since the plan.
    const unpublished = (await output.list(landingFolder(month))).some(isPart);
    await lease.confirm();
    // A month with changes still to apply stays open, or it would keep its outdated distances forever.
    const open = awaitsReplacing(ledger, night.settings) && standing === "historical";
    const claim = source && !unpublished ? claimOf(open ? "incremental" : standing, source, ledger) : null;
    if (claim !== null && (await writeClaim(night, month, claim))) {
      const news = claim === "closed" ? "is closed" : `is done up to ${new Date(claim).toISOString()}`;
      if (claim === "closed") tally.closedMonths.push(month);
      log.info(`Bookmark: ${month} ${news}.`);
    }
    return ledger;
  });
}
