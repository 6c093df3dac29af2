// Replaces a month's results. Everything is staged until one commit adds the new files and then deletes the old.

import { Failure } from "../core/errors.ts";
import { Verdict } from "../core/rows.ts";
import { counted, formatCount } from "../core/words.ts";
import { indexFiles } from "../keys/stored-keys.ts";
import { movesOf, recover, type StagedResults } from "../state/commit.ts";
import { EVERY_FILE } from "../state/ledger-format.ts";
import { differingMeasure, measuresOf } from "../state/measures.ts";
import { baseName, rejectsPrefix, replacedKey, stagingFolder } from "../state/names.ts";
import { rowsIn } from "../tables/parquet/footer.ts";
import { setDamagedPartsAside } from "./damaged-parts.ts";
import { landFiles } from "./land/land-files.ts";
import { MonthColumns } from "./land/month-columns.ts";
import { type Change, countChange, Saver } from "./land/saver.ts";
import { runMonth } from "./month.ts";
import { moveBookmark } from "./move-bookmark.ts";
import type { Night } from "./night-context.ts";
import { OpenMonth } from "./open-month.ts";
import { filesToRead, type MonthPlan } from "./plan-night.ts";
import { Publication } from "./publish/publication.ts";
import { swapAllOrNothing } from "./publish/swap-files.ts";

export async function reprocessMonth(plan: MonthPlan, night: Night): Promise<void> {
  if (!(await night.router.isUsable()) || !(await replaceResults(plan, night))) return;
  // Under `replace`, a key whose newest row is rejected has fallen to an older one, which an ordinary run takes back.
  if (night.settings.input.on_change === "replace") return runMonth({ ...plan, files: [], named: false }, night);
  await moveBookmark(plan, night);
  night.tally.month(plan).complete = true;
}

/** False if a source file failed. */
async function replaceResults(plan: MonthPlan, night: Night): Promise<boolean> {
  using month = await OpenMonth.open(night.tally.month(plan), night);
  await setDamagedPartsAside(month, night);
  const replacing = night.settings.input.on_change === "replace";
  const columns = await MonthColumns.of(month, night, true);
  const changes: Change[] = [];
  const saver = new Saver(async (change) => void changes.push(change));
  let results: StagedResults[] | undefined;
  try {
    const live = filesToRead(plan, month.ledger.state);
    if (
      !(await landFiles(replacing ? live.toReversed() : live, { plan, month, columns, saver, how: "reprocess" }, night))
    )
      return false;
    requireSomeRouted(month, changes);
    results = await night.tally.timed("publish", { month: month.name }, () =>
      stageReprocessed(month, columns, changes, night),
    );
  } finally {
    if (!results) {
      night.log.warn(`${month.name} is not reprocessed: its results stay as they were.`);
      await night.tally.attempt(() => recover(month.ledger, night.lease));
    }
  }
  await swap(month, columns, results, changes, night);
  return true;
}

/** The reject guard lets a handful of rows pass, and a wrong map must not erase even a month that small. */
function requireSomeRouted(month: OpenMonth, changes: readonly Change[]): void {
  const rejected = changes.reduce((sum, { newRejects }) => sum + newRejects, 0);
  if (rejected === 0 || month.files.landing.length === 0 || changes.some(({ counts }) => counts[Verdict.routed]))
    return;
  throw new Failure(
    `Reprocessing ${month.name} would reject ${formatCount(rejected)} of its ${counted(rejected, "row")}. Check the map, input.origin and input.destination.`,
  );
}

/** The new rows, then the old ones whose keys no source holds any more. */
async function stageReprocessed(
  month: OpenMonth,
  columns: MonthColumns,
  changes: readonly Change[],
  night: Night,
): Promise<StagedResults[]> {
  const { index } = month.keys;
  const publication = new Publication(month, night);
  await publication.addFresh(changes.flatMap(({ parts }) => parts));
  // A key that is rejected now is still held by a source, so its old distance goes.
  const rejects = new Set(changes.flatMap((change) => change.rejects.map(({ from }) => from)));
  const staged = await night.output.list(stagingFolder(month.name));
  await indexFiles(
    index,
    staged.filter(({ key }) => rejects.has(key)),
    night,
  );
  const held = index.size;
  await publication.addUnknown([...month.published, ...month.parts], index, columns.types);
  const setting = differingMeasure(month.ledger.state.measures, night.settings);
  if (setting && index.size > held) {
    night.log.warn(
      `${month.name} keeps ${counted(index.size - held, "key")} that no source holds any more, routed with the earlier ` +
        `${setting}. Restore their source files and reprocess again, or retract those files.`,
      "mixed_definitions",
    );
  }
  return publication.finish();
}

async function swap(
  month: OpenMonth,
  columns: MonthColumns,
  results: StagedResults[],
  changes: readonly Change[],
  night: Night,
): Promise<void> {
  const { output, runId, log, tally, settings } = night;
  for (const { key } of month.published.filter((file) => baseName(file.key).startsWith("consolidated-"))) {
    await output.copy(key, replacedKey(runId, key));
    log.info(`${key} was merged by hand, so a copy stays at ${replacedKey(runId, key)}.`);
  }
  const files: Change["files"] = Object.assign({}, ...changes.map((change) => change.files));
  // Those of the files' earlier versions go too. A file that is gone keeps its rejects, as it keeps its rows.
  const prefixes = Object.keys(files).map((path) => rejectsPrefix(month.name, { key: path }));
  const oldRejects = month.files.rejects.filter(({ key }) => prefixes.some((prefix) => key.startsWith(prefix)));
  const outcome = {
    ...{ files, keys: rowsIn(results), key_type: columns.keyType, carried: columns.carried, has_parts: false },
    ...{ measures: measuresOf(settings), refused: [], changes_from: EVERY_FILE, reopened: true },
  };
  const adds = [...changes.flatMap(({ rejects }) => rejects), ...movesOf(results)];
  const removes = [...month.published, ...month.parts, ...oldRejects];
  await swapAllOrNothing(month, { adds, removes, outcome, seen: month.published }, night);
  for (const change of changes) countChange(change, tally);
}
