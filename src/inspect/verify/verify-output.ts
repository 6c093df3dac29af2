// Compares each month's source files with its results, key by key. It does not rely on the ledger's counts.

import { Bitset } from "../../core/bitset.ts";
import type { FileError } from "../../core/errors.ts";
import { keyAt } from "../../core/keys.ts";
import type { Warning } from "../../core/log.ts";
import type { Month } from "../../core/months.ts";
import { KeyIndex } from "../../keys/key-index.ts";
import { MonthKeys } from "../../keys/month-keys.ts";
import { scanRows } from "../../keys/scan-rows.ts";
import { isSnapshot, unreadOf } from "../../pipeline/edit/deletes.ts";
import { recallDeletes } from "../../pipeline/read/change-log.ts";
import { twoLiveRows } from "../../rules/live-rows.ts";
import { rankOfRejects, statusOf } from "../../rules/source-status.ts";
import { listSources, type SourceFile, unreadIn } from "../../sources/source-files.ts";
import { Forgotten } from "../../state/forgotten.ts";
import { settingsOfMonth } from "../../state/measures.ts";
import { describeMaps } from "../../state/month-maps.ts";
import { rejectsFrom } from "../../state/names.ts";
import type { Entry } from "../../store/store.ts";
import { type Inspection, listMonths, type MonthFiles } from "../inspection.ts";
import { checkOneMeasure, checkOneTable, type FileColumns, readColumns } from "./file-columns.ts";
import {
  addSample,
  emptyAudit,
  KeyList,
  type LISTS,
  type MonthAudit,
  noteUnreadable,
  type Sample,
} from "./month-audit.ts";
import { DamagedKeys } from "./published-keys.ts";
import { checkRejects, SourceCheck } from "./source-check.ts";

export interface Audit {
  months: MonthAudit[];
  /** The data files that no month reads. */
  unread_files: string[];
}

/** Audits each month. Problems that leave no key missing are logged as warnings. */
export async function verifyOutput(
  only: Month | null,
  inspection: Inspection,
  list = new KeyList(null),
): Promise<Audit> {
  const { log, settings } = inspection;
  const sources = await listSources(inspection);
  const forgotten = await Forgotten.read(inspection.output);
  const months: MonthAudit[] = [];
  const results: FileColumns[] = [];
  for (const files of await listMonths(only, inspection, sources)) {
    const { month, published, rejects } = files;
    log.info(`Verifying ${month}.`);
    const { audit, warnings } = await verifyMonth(files, forgotten, list, {
      ...inspection,
      settings: settingsOfMonth(files, settings),
    });
    const own = await readColumns(published, month, inspection);
    warnings.push(...checkOneMeasure(files, own, await readColumns(rejects, month, inspection), settings));
    for (const message of describeMaps(month, files.ledger?.maps ?? []))
      warnings.push({ code: "map_changed", message });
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
  list: KeyList,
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
      list.add("forgotten_published", cells, row);
      addSample(audit.forgotten_samples, () => ({ key: keyAt(cells, row), file: locate(row).file.key }));
    }
  }
  using published = new MonthKeys(forgotten, inspection);
  // Ignore the key files, because an audit must read the results themselves.
  await published.read(files.published.filter(isReadable), { pairs: files.pairs });
  await published.readRejects(files.rejects, rankOfRejects(source.files, files), scan);
  const ranked = source.files.map((file, rank) => ({ file, rank }));
  await recallDeletes(
    ranked.filter(({ file }) => statusOf(file, files).decides),
    published,
    inspection,
  );
  using inParts = new KeyIndex(inspection.workDir);
  for await (const { cells } of scanRows(files.unpublished, inspection, scan)) inParts.admit(cells);

  using sources = new SourceCheck(audit, list, files, published, inParts, inspection);
  for (const { file, rank } of ranked) {
    const [status, rejects] = [statusOf(file, files), rejectsFrom(file, files.rejects).filter(isReadable)];
    if (status.state === "retracted") audit.retracted.push(file.key);
    else await sources.read(file, rank, status, rejects).catch((error) => noteUnreadable(audit, file, error));
  }
  const isCompared = (file: SourceFile): boolean => isReadable(file) && statusOf(file, files).state !== "refused";
  for (const changes of [sources.changes, sources.followed]) {
    for (const file of [...source.excluded, ...source.files.filter((each) => !isCompared(each))])
      changes.passOver(file);
    changes.conclude();
  }
  const { changed, undecided, unknown, deleted, seen } = sources.changes;
  const isWholeTable =
    (await isSnapshot(source, files.ledger, inspection.input)) && unreadOf(source, isCompared).length === 0;
  const tests: PlaceTests = {
    changed: (place) => changed.has(place) || undecided.has(place),
    undecided: (place) => undecided.has(place),
    stale: (place) => sources.followed.changed.has(place) && !changed.has(place) && !deleted.has(place),
    unknown_pairs: (place) => unknown.has(place),
    orphans: (place) => !seen.has(place) || deleted.has(place),
    deleted: (place) => (isWholeTable && !seen.has(place)) || deleted.has(place),
  };
  audit.excluded = source.excluded.map(({ key }) => key);
  [audit.published, audit.rejected, audit.unknown_pairs] = [
    published.index.size,
    published.rejected.size,
    unknown.size,
  ];

  const odd = [changed, undecided, deleted, sources.followed.changed, published.repeating].some(({ size }) => size > 0);
  if (odd || seen.size < published.index.size || published.hasFloatKeys || list.count === "unknown_pairs") {
    audit.unknown_pairs = 0;
    await countOddKeys(published, tests, damaged, audit, list, inspection);
  }
  const warnings = [
    ...checkRejects(month, sources.newRows, inspection.settings.run.max_reject_share),
    ...(audit.undecided > 0 ? [{ code: "two_live_rows", message: twoLiveRows(month, audit.undecided) }] : []),
    ...damaged.warnings((keys) => published.index.sift(keys).places.map((place) => Number(seen.has(place)))),
  ];
  return { audit, warnings };
}

/** For some of verify's counts, a test of whether the published key at a place belongs to that count. */
type PlaceTests = Partial<Record<(typeof LISTS)[number], (place: number) => boolean>>;

/**
 * Reads the published keys again, to count and sample those that are duplicated, changed, orphaned or otherwise wrong.
 */
async function countOddKeys(
  published: MonthKeys,
  tests: PlaceTests,
  damaged: DamagedKeys,
  audit: MonthAudit,
  list: KeyList,
  inspection: Inspection,
): Promise<void> {
  const repeated = new Bitset();
  const counts = Object.keys(tests) as (keyof PlaceTests)[];
  const samples: Partial<Record<keyof PlaceTests, Sample[]>> = {
    changed: audit.changed_samples,
    orphans: audit.orphan_samples,
  };
  let place = 0;
  for await (const { cells, locate } of scanRows(published.files, inspection)) {
    const { known, places } = published.index.sift(cells);
    if (published.hasFloatKeys) damaged.countTwins(cells, published.index);
    let row = 0;
    const sample = (): Sample => ({ key: keyAt(cells, row), file: locate(row).file.key });
    for (; row < known.length; row++, place++) {
      if (!known[row]) continue;
      if (places[row] !== place) {
        if (!repeated.add(places[row]!)) continue;
        addSample(audit.duplicated_samples, sample);
        list.add("duplicated", cells, row);
        continue;
      }
      for (const count of counts) {
        if (!tests[count]!(place)) continue;
        audit[count]++;
        if (samples[count]) addSample(samples[count], sample);
        list.add(count, cells, row);
      }
    }
  }
  audit.duplicated = repeated.size;
}
