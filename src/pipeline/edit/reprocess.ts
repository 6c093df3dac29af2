// Replaces a month's results. Everything is staged until one commit adds the new files and then deletes the old.
import { Failure } from "../../core/errors.ts";
import { counted, formatCount } from "../../core/words.ts";
import { scanRows } from "../../keys/scan-rows.ts";
import { addUp } from "../../rules/reject-share.ts";
import { recover } from "../../state/commit.ts";
import { EVERY_FILE } from "../../state/ledger.ts";
import { differingMeasure, measuresOf } from "../../state/measures.ts";
import { baseName, rejectsFrom, replacedKey, stagingFolder } from "../../state/names.ts";
import { rowsIn } from "../../tables/parquet/footer.ts";
import { Landing } from "../land/landing.ts";
import { MonthColumns } from "../land/month-columns.ts";
import type { OpenMonth } from "../open-month.ts";
import { filesToRead, type MonthPlan } from "../plan-night.ts";
import type { Night } from "../read/block-router.ts";
import { setDamagedPartsAside } from "./damaged-parts.ts";
import { applyEdit, type MonthEdit, mapOfRun } from "./month-edit.ts";
import { Publication } from "./publication.ts";

/** Returns false if a source file failed. */
export async function reprocessMonth(plan: MonthPlan, month: OpenMonth, night: Night): Promise<boolean> {
  const { tally, log } = night;
  await setDamagedPartsAside(month);
  const columns = await MonthColumns.of(month, plan.input.files, night, true);
  const blocks: MonthEdit[] = [];
  const files = filesToRead(plan, month.within(plan));
  const landing = new Landing(files, "reprocess", plan, month, columns, night, async (edit) => void blocks.push(edit));
  let edit: MonthEdit | undefined;
  try {
    if (!(await landing.run())) return false;
    requireSomeRouted(month, landing);
    edit = await tally.timed("publish", { month: month.name }, () => planReprocess(month, columns, blocks));
  } finally {
    if (!edit) {
      log.warn(`${month.name} is not reprocessed: its results stay as they were.`);
      await tally.attempt(() => recover(month.ledger, night.lease));
    }
  }
  await applyEdit(month, edit);
  landing.report();
  return true;
}

/** The reject guard lets a handful of rows pass, but a wrong map must not erase even a month that small. */
function requireSomeRouted({ name, files }: OpenMonth, { readings }: Landing): void {
  const { rows, rejected } = addUp(readings.map(({ account }) => account));
  if (rejected === 0 || rejected < rows || files.landing.length === 0) return;
  throw new Failure(
    `Reprocessing ${name} would reject ${formatCount(rejected)} of its ${counted(rows, "row")}. Check the map, input.origin and input.destination.`,
  );
}

/** The month gets the new rows, and keeps those old ones whose keys no source holds any more. */
async function planReprocess(
  month: OpenMonth,
  columns: MonthColumns,
  blocks: readonly MonthEdit[],
): Promise<MonthEdit> {
  const { name, keys, writer } = month;
  const { output, settings, log, runId } = writer;
  const old = [...month.published, ...month.parts];
  const publication = new Publication(month);
  await publication.addFresh(blocks.flatMap((block) => block.results ?? []));
  // A key that is rejected now is still held by a source, so its old distance goes.
  const others = blocks.flatMap((block) => block.others ?? []);
  const rejects = new Set(others.map(({ from }) => from));
  const staged = (await output.list(stagingFolder(name))).filter(({ key }) => rejects.has(key));
  for await (const { cells } of scanRows(staged, writer)) keys.admit(cells);
  const held = keys.index.size;
  await publication.addUnknown(old, keys, columns.types);
  const setting = differingMeasure(month.state.measures, settings);
  if (setting && keys.index.size > held) {
    log.warn(
      `${name} keeps ${counted(keys.index.size - held, "key")} that no source holds any more, routed with the earlier ` +
        `${setting}. Restore their source files and reprocess again, or retract those files.`,
      "mixed_definitions",
    );
  }
  const results = await publication.finish();

  const setAside = month.published.filter(({ key }) => baseName(key).startsWith("consolidated-"));
  for (const { key } of setAside) log.info(`${key} was merged by hand, so a copy stays at ${replacedKey(runId, key)}.`);
  const sources: NonNullable<MonthEdit["sources"]> = Object.assign({}, ...blocks.map((block) => block.sources));
  // The rejects of the files' earlier versions go too. A file that is gone keeps its rejects, as it keeps its rows.
  const oldRejects = Object.keys(sources).flatMap((key) => rejectsFrom({ key, month: name }, month.files.rejects));
  const facts = {
    key_type: columns.keyType,
    carried: columns.carried,
    measures: measuresOf(settings),
    maps: [mapOfRun(month, keys.index.size === held)],
    changes_from: settings.input.on_change === "replace" ? null : EVERY_FILE,
    reopened: true,
  };
  const count = { countedKeys: rowsIn(results), excusedKeys: Number.POSITIVE_INFINITY };
  return { kind: "rewrite", results, others, drop: [...old, ...oldRejects], setAside, sources, facts, ...count };
}
