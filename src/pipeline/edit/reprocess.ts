// Replaces a month's results. Everything is staged until one commit adds the new files and then deletes the old.
import { Failure, ignoreFileError } from "../../core/errors.ts";
import { takeKeys } from "../../core/keys.ts";
import { rowsWhere } from "../../core/rows.ts";
import { counted, formatCount } from "../../core/words.ts";
import { type Lookup, MonthKeys } from "../../keys/month-keys.ts";
import { scanRows } from "../../keys/scan-rows.ts";
import { Match } from "../../rules/changed-keys.ts";
import { Held } from "../../rules/decide.ts";
import { agesOf, isRewrite, LiveRows } from "../../rules/live-rows.ts";
import { addUp } from "../../rules/reject-share.ts";
import type { SourceFile } from "../../sources/source-files.ts";
import { recover } from "../../state/commit.ts";
import { EVERY_FILE, type LedgerState } from "../../state/ledger.ts";
import { differingMeasure, measuresOf } from "../../state/measures.ts";
import { baseName, rejectsFrom, replacedKey, stagingFolder } from "../../state/names.ts";
import type { Entry } from "../../store/store.ts";
import { rowsIn } from "../../tables/parquet/footer.ts";
import { Landing, type PreviousResults } from "../land/landing.ts";
import { MonthColumns } from "../land/month-columns.ts";
import type { OpenMonth } from "../open-month.ts";
import { filesToRead, type MonthPlan } from "../plan-night.ts";
import type { Night } from "../read/block-router.ts";
import { readRows } from "../read/change-log.ts";
import { setDamagedPartsAside } from "./damaged-parts.ts";
import { deletesFrom, isSnapshot, refusalToRemove, unreadOf, warnOfWaiting } from "./deletes.ts";
import { departedRejects, goneRecords } from "./departures.ts";
import { applyEdit, type MonthEdit, mapsOfRun } from "./month-edit.ts";
import { Publication } from "./publication.ts";

/** Routes a whole month again and replaces its results. Returns false if a source file failed. */
export async function reprocessMonth(plan: MonthPlan, month: OpenMonth, night: Night): Promise<boolean> {
  const { tally, log } = night;
  await setDamagedPartsAside(month);
  const columns = await MonthColumns.of(month, plan.input.files, night, true);
  const blocks: MonthEdit[] = [];
  const files = filesToRead(plan, month.within(plan));
  using old = new MonthKeys(month.forgotten, night);
  const previous = files.some(isRewrite) ? await previousResults(old, files, plan, month, night) : undefined;
  // A Delta table's rewrite is ordered by the time at which its newest possible row was appended.
  const input = { ...plan.input, files: plan.input.files.toSorted((a, b) => agesOf(a).newest - agesOf(b).newest) };
  const save = async (edit: MonthEdit): Promise<void> => void blocks.push(edit);
  const landing = new Landing(files, "reprocess", { ...plan, input }, month, columns, night, save, previous);
  let edit: (MonthEdit & { removed: number }) | undefined;
  try {
    if (!(await landing.run())) return false;
    requireSomeRouted(month, landing);
    edit = await tally.timed("publish", { month: month.name }, () =>
      planReprocess(plan, month, columns, blocks, night),
    );
  } finally {
    if (!edit) {
      log.warn(`${month.name} is not reprocessed: its results stay as they were.`);
      await tally.attempt(() => recover(month.ledger, night));
    }
  }
  await applyEdit(month, edit);
  landing.report();
  tally.removed += edit.removed;
  return true;
}

/**
 * Reads the old results, so that of a key's two live rows in a Delta table the published one is routed again, unless
 * the other is certainly newer.
 */
async function previousResults(
  keys: MonthKeys,
  files: readonly SourceFile[],
  plan: MonthPlan,
  month: OpenMonth,
  night: Night,
): Promise<PreviousResults> {
  await keys.read([...month.published, ...month.parts], { pairs: month.files.pairs });
  const live = new LiveRows(plan.input.files, keys.places);
  const compare = async (file: SourceFile): Promise<void> => {
    for await (const block of readRows(file, night)) await keys.compare(file, block, live);
  };
  // A bad file is ignored here, because it fails the reprocess later, when it is read for routing.
  for (const file of files) await compare(file).catch(ignoreFileError);
  live.conclude();
  return {
    keys,
    async lookUp(block): Promise<Lookup> {
      const [lookup, { rows, places, matches }] = [
        await month.keys.lookUp(block, block.pieces),
        await keys.match(block),
      ];
      for (const [i, row] of rows.entries())
        if (matches[i] === Match.other && live.stands(places[i]!)) lookup.held[row] = Held.result;
      return lookup;
    },
  };
}

/** Fails a reprocess that rejects every row. The reject guard ignores small months, which a wrong map could erase. */
function requireSomeRouted({ name, files }: OpenMonth, { readings }: Landing): void {
  const { rows, rejected } = addUp(readings.map(({ account }) => account));
  if (rejected === 0 || rejected < rows || files.landing.length === 0) return;
  throw new Failure(
    `Reprocessing ${name} would reject ${formatCount(rejected)} of its ${counted(rows, "row")}. Check the map, input.origin and input.destination.`,
  );
}

/** Plans a reprocess: the new results, plus the old results of keys that are in no source file and are not deleted. */
async function planReprocess(
  plan: MonthPlan,
  month: OpenMonth,
  columns: MonthColumns,
  blocks: readonly MonthEdit[],
  night: Night,
): Promise<MonthEdit & { removed: number }> {
  const { name, keys, writer } = month;
  const { output, settings, log, runId } = writer;
  const old = [...month.published, ...month.parts];
  const publication = new Publication(month);
  const fresh = blocks.flatMap((block) => block.results ?? []);
  await publication.addFresh(fresh);
  // A key that is now rejected loses its old result, because a source file still holds that key.
  const others = blocks.flatMap((block) => block.others ?? []);
  const rejects = new Set(others.map(({ from }) => from));
  const staged = (await output.list(stagingFolder(name))).filter(({ key }) => rejects.has(key));
  for await (const { cells } of scanRows(staged, writer)) await keys.admit(cells);
  const { removed, deletes } = await keepDeletedOut(old, plan, month, night);
  const held = keys.size;
  await publication.addUnknown(old, keys, columns.types);
  const setting = differingMeasure(month.state, settings)?.setting;
  if (setting && keys.size > held) {
    log.warn(
      `${name} keeps ${counted(keys.size - held, "key")} that no source holds any more, routed with the earlier ` +
        `${setting}. Restore their source files and reprocess again, or retract those files.`,
      "mixed_definitions",
    );
  }
  const results = await publication.finish();

  const setAside = month.published.filter(({ key }) => baseName(key).startsWith("consolidated-"));
  for (const { key } of setAside) log.info(`${key} was merged by hand, so a copy stays at ${replacedKey(runId, key)}.`);
  const gone = goneRecords(plan, month);
  const hasDepartures = month.state.departed || Object.keys(gone).length > 0;
  const sources: NonNullable<MonthEdit["sources"]> = Object.assign(gone, ...blocks.map((block) => block.sources));
  // Drop the rejects of every version of the files that were read. A plain file that is gone keeps its rejects.
  const oldRejects = new Set([
    ...Object.keys(sources).flatMap((key) => rejectsFrom({ key, month: name }, month.files.rejects)),
    ...(hasDepartures ? departedRejects(plan, month) : []),
  ]);
  const facts = {
    key_type: columns.keyType,
    carried: columns.carried,
    measures: measuresOf(settings),
    maps: mapsOfRun(month, fresh, keys.size === held),
    changes_from: settings.input.on_change === "replace" ? null : EVERY_FILE,
    reopened: true,
    deletes,
    departed: false,
  };
  const count = { countedKeys: rowsIn(results), excusedKeys: Number.POSITIVE_INFINITY };
  return {
    kind: "rewrite",
    results,
    others,
    drop: [...old, ...oldRejects],
    setAside,
    sources,
    facts,
    removed,
    ...count,
  };
}

/** Adds the deleted keys of the `old` results to the month's index, so that their rows are not carried over. */
async function keepDeletedOut(
  old: readonly Entry[],
  plan: MonthPlan,
  month: OpenMonth,
  night: Night,
): Promise<{ removed: number; deletes: LedgerState["deletes"] }> {
  const [{ keys, state }, { settings }] = [month, night];
  const isTable = await isSnapshot(plan.input, state, night.input);
  const mayDelete = isTable || settings.input.operation_column !== null;
  const waiting = { removed: 0, deletes: mayDelete ? deletesFrom(EVERY_FILE, state, settings) : null };
  if (settings.input.on_delete === "keep" || !mayDelete) return waiting;
  const unread = isTable ? unreadOf(plan.input, () => true) : [];
  if (unread.length > 0) {
    warnOfWaiting(month.name, unread, night.log);
    return waiting;
  }
  let [removed, total] = [0, 0];
  for await (const { cells } of scanRows(old, night)) {
    const { known } = keys.deleted.sift(cells);
    const deleted = rowsWhere(known.length, (row) => isTable || known[row] === 1);
    removed += (await keys.admit(takeKeys(cells, deleted))).reduce((sum, isNew) => sum + isNew, 0);
    total += known.length;
  }
  const refusal = refusalToRemove(removed, total, month, settings);
  if (refusal) throw refusal;
  return { removed, deletes: null };
}
