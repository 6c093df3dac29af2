// Replaces a month's results. Everything is staged until one commit adds the new files and then deletes the old.
import { Failure } from "../core/errors.ts";
import type { MonthSummary } from "../core/summary.ts";
import { recover } from "../state/commit.ts";
import { baseName, keepsakeKey, stagingFolder } from "../state/layout.ts";
import { type Move, toDoomed } from "../state/ledger-format.ts";
import { claimMonth } from "./claim.ts";
import type { Night } from "./context.ts";
import { landFile } from "./land.ts";
import { OpenMonth } from "./open-month.ts";
import type { MonthPlan } from "./plan.ts";
import { Publication } from "./publication.ts";
import { publishingIntent } from "./publish.ts";
import { type Change, Saver } from "./saver.ts";
import { indexFiles, stoppableSource } from "./stored-keys.ts";
import { addCounts } from "./tally.ts";

export async function reprocessMonth(plan: MonthPlan, summary: MonthSummary, night: Night): Promise<void> {
  if (!(await night.desk.isUsable())) return;
  using month = await OpenMonth.open(summary, night);
  await learnKeyType(month, night);
  const changes: Change[] = [];
  const saver = new Saver(async (change) => void changes.push(change));
  let moves: Move[];
  try {
    for (const file of plan.files) await landFile(file, { month, saver, how: "afresh" }, night);
    await saver.drain();
    moves = await night.tally.timed("publish", { month: month.name }, () => stageResults(month, changes, night));
  } catch (error) {
    night.log.warn(`${month.name} is not reprocessed: its results stay as they were.`);
    await saver.drain().catch(() => {});
    await night.tally.attempt(() => recover(month.ledger, night.lease));
    throw error;
  }
  await swap(month, moves, changes, night);
  await claimMonth(plan.month, plan.standing, night);
  summary.complete = true;
}

async function learnKeyType(month: OpenMonth, { tables, output, settings, stop }: Night): Promise<void> {
  for (const file of [...month.published, ...month.parts]) {
    if (month.keyType) return;
    for await (const { type } of tables.readKeys(stoppableSource(output, file, stop), settings.input.key)) {
      month.keyType = type;
      break;
    }
  }
}

/** The new rows, then the old ones whose keys no source holds any more. */
async function stageResults(month: OpenMonth, changes: readonly Change[], night: Night): Promise<Move[]> {
  const publication = new Publication(month.name, night);
  await publication.addFresh(changes.flatMap(({ parts }) => parts.map(({ from, rows }) => ({ key: from, rows }))));
  // A key that is rejected now is still held by a source, so its old distance goes.
  const rejects = new Set(changes.flatMap((change) => change.rejects.map(({ from }) => from)));
  const staged = await night.output.list(stagingFolder(month.name));
  await indexFiles(
    month.index,
    staged.filter(({ key }) => rejects.has(key)),
    night,
  );
  await publication.addUnknown([...month.published, ...month.parts], month.index);
  return publication.finish();
}

async function swap(month: OpenMonth, results: Move[], changes: readonly Change[], night: Night): Promise<void> {
  const { output, runId, log, tally } = night;
  for (const { key } of month.published.filter((file) => baseName(file.key).startsWith("consolidated-"))) {
    await output.copy(key, keepsakeKey(runId, key));
    log.info(`${key} was merged by hand, so a copy stays at ${keepsakeKey(runId, key)}.`);
  }
  const swapped = await month.commit({
    moves: [...changes.flatMap(({ rejects }) => rejects), ...results],
    removes: [...[...month.published, ...month.parts].map(toDoomed), ...changes.flatMap(({ removes }) => removes)],
    outcome: {
      files: Object.assign({}, ...changes.map(({ files }) => files)),
      keys: results.reduce((sum, { rows }) => sum + rows, 0),
      key_type: month.keyType,
      has_parts: false,
    },
    all_or_nothing: true,
    ...publishingIntent(month, night),
  });
  if (swapped) for (const { counts } of changes) addCounts(tally.rows, counts);
  await recover(month.ledger, night.lease);
  if (!swapped) throw new Failure(`${month.name} is not reprocessed: someone else published meanwhile. Run it again.`);
}
