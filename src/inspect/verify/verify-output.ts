// Holds each month's source against its results, key by key. The ledger's counts play no part in it.
import { Bitset } from "../../core/bitset.ts";
import type { FileError } from "../../core/errors.ts";
import { keyAt } from "../../core/keys.ts";
import type { Warning } from "../../core/log.ts";
import type { Month } from "../../core/months.ts";
import { KeyIndex } from "../../keys/key-index.ts";
import { MonthKeys } from "../../keys/month-keys.ts";
import { scanRows } from "../../keys/scan-rows.ts";
import type { ChangedKeys } from "../../rules/decide.ts";
import { rankOfRejects, statusOf } from "../../rules/source-status.ts";
import { listSources, unreadIn } from "../../sources/source-files.ts";
import { Forgotten } from "../../state/forgotten.ts";
import { describeMaps } from "../../state/month-maps.ts";
import { rejectsFrom } from "../../state/names.ts";
import type { Entry } from "../../store/store.ts";
import { type Inspection, listMonths, type MonthFiles } from "../inspection.ts";
import { checkOneMeasure, checkOneTable, type FileColumns, readColumns } from "./file-columns.ts";
import { addSample, emptyAudit, type MonthAudit, noteUnreadable, type Sample } from "./month-audit.ts";
import { DamagedKeys } from "./published-keys.ts";
import { checkRejects, SourceCheck } from "./source-check.ts";

export interface Audit {
  months: MonthAudit[];
  /** Data files that are no source file of any month. */
  unread_files: string[];
}

/** What is wrong though no key is missing goes to the log, as warnings. */
export async function verifyOutput(only: Month | null, inspection: Inspection): Promise<Audit> {
  const { log, settings } = inspection;
  const sources = await listSources(inspection);
  const forgotten = await Forgotten.read(inspection.output);
  const months: MonthAudit[] = [];
  const results: FileColumns[] = [];
  for (const files of await listMonths(only, inspection, sources)) {
    const { month, published, rejects } = files;
    log.info(`Verifying ${month}.`);
    const { audit, warnings } = await verifyMonth(files, forgotten, inspection);
    const own = await readColumns(published, month, inspection);
    warnings.push(...checkOneMeasure(files, own, await readColumns(rejects, month, inspection), settings));
    const maps = files.ledger?.maps ?? [];
    if (maps.length > 1) warnings.push({ code: "map_changed", message: describeMaps(month, maps) });
    for (const { message, code } of warnings) log.warn(message, code);
    months.push(audit);
    results.unshift(...own);
  }
  for (const { message, code } of checkOneTable(results, settings.input.key)) log.warn(message, code);
  return { months, unread_files: unreadIn(sources, only).map(({ key }) => key) };
}

async function verifyMonth(
  files: MonthFiles,
  forgotten: Forgotten,
  inspection: Inspection,
): Promise<{ audit: MonthAudit; warnings: Warning[] }> {
  const { month, source } = files;
  const audit = emptyAudit(month);
  const scan = { onUnreadable: (file: Entry, error: FileError) => noteUnreadable(audit, file, error) };
  const isReadable = ({ key }: Entry): boolean => !audit.unreadable.some(({ file }) => file === key);
  const damaged = new DamagedKeys(month);
  for await (const { cells, locate } of scanRows(files.published, inspection, scan)) {
    damaged.observe(cells);
    for (const row of forgotten.rowsIn(cells)) {
      audit.forgotten_published++;
      addSample(audit.forgotten_samples, () => ({ key: keyAt(cells, row), file: locate(row).file.key }));
    }
  }
  using published = new MonthKeys(forgotten, inspection);
  await published.read(files.published.filter(isReadable), files.pairs);
  await published.readRejects(files.rejects, rankOfRejects(source.files, files), scan);
  using inParts = new KeyIndex(inspection.workDir);
  for await (const { cells } of scanRows(files.unpublished, inspection, scan)) inParts.admit(cells);

  using sources = new SourceCheck(audit, published, inParts, inspection);
  for (const [rank, file] of source.files.entries()) {
    const [status, rejects] = [statusOf(file, files), rejectsFrom(file, files.rejects).filter(isReadable)];
    if (status.state === "retracted") audit.retracted.push(file.key);
    else await sources.read(file, rank, status, rejects).catch((error) => noteUnreadable(audit, file, error));
  }
  const { changed, unknown, seen } = sources.changes;
  audit.excluded = source.excluded.map(({ key }) => key);
  [audit.published, audit.rejected] = [published.index.size, published.rejected.size];
  [audit.orphans, audit.changed, audit.unknown_pairs] = [published.index.size - seen.size, changed.size, unknown.size];

  if (published.repeating.size + audit.orphans + audit.changed > 0 || published.hasFloatKeys) {
    await nameOddKeys(published, sources.changes, damaged, audit, inspection);
  }
  const warnings = [
    ...checkRejects(month, sources.newRows, inspection.settings.run.max_reject_share),
    ...damaged.warnings((keys) => published.index.sift(keys).places.map((place) => Number(seen.has(place)))),
  ];
  return { audit, warnings };
}

/** Reads the published keys again, to name those that something is wrong with. */
async function nameOddKeys(
  published: MonthKeys,
  { seen, changed }: ChangedKeys,
  damaged: DamagedKeys,
  audit: MonthAudit,
  inspection: Inspection,
): Promise<void> {
  const repeated = new Bitset();
  let place = 0;
  for await (const { cells, locate } of scanRows(published.files, inspection)) {
    const { known, places } = published.index.sift(cells);
    if (published.hasFloatKeys) damaged.countTwins(cells, published.index);
    let row = 0;
    const sample = (): Sample => ({ key: keyAt(cells, row), file: locate(row).file.key });
    for (; row < known.length; row++, place++) {
      if (!known[row]) continue;
      if (places[row] !== place) {
        if (repeated.add(places[row]!)) addSample(audit.duplicated_samples, sample);
      } else if (!seen.has(place)) addSample(audit.orphan_samples, sample);
      else if (changed.has(place)) addSample(audit.changed_samples, sample);
    }
  }
  audit.duplicated = repeated.size;
}
