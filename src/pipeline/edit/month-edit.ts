// Every change to a month is a `MonthEdit`. A command plans it, and then applies it or, in a dry run, describes it.
import { profileName, routingOptions } from "../../config/osrm.ts";
import { vehiclesOf } from "../../config/vehicles.ts";
import { Failure, ServiceError } from "../../core/errors.ts";
import { counted, formatCount } from "../../core/words.ts";
import type { FoundRows } from "../../keys/scan-rows.ts";
import { movesOf, recover, type StagedResults, stage } from "../../state/commit.ts";
import { spareKeyFiles } from "../../state/key-files.ts";
import { type FileRecord, type Intent, type LedgerState, type Move, versionOf } from "../../state/ledger.ts";
import { describeMaps, type MonthMap, withMaps } from "../../state/month-maps.ts";
import {
  isPart,
  isPublished,
  isRejects,
  isResult,
  partKey,
  rejectsPrefix,
  renumberedKey,
  replacedKey,
} from "../../state/names.ts";
import { sparePairFiles } from "../../state/pair-files.ts";
import type { Entry } from "../../store/store.ts";
import { rowsIn } from "../../tables/parquet/footer.ts";
import type { OpenMonth } from "../open-month.ts";
import { encodeWithout, inPlace, Publication } from "./publication.ts";

export interface MonthEdit {
  /** `land` adds a block's parts and rejects. `publish` turns parts into published files. `rewrite` is any other change. */
  kind: "land" | "publish" | "rewrite";
  /** Staged result files to add. */
  results?: StagedResults[];
  /** Staged rejects and pair files to add. */
  others?: Move[];
  /** The files to write again without some of their rows, each with those rows. */
  cuts?: FoundRows[];
  /** True if no key occurs twice in the month's published files. A cut file then gets its key file at once. */
  distinct?: boolean;
  /** Files to delete. */
  drop?: Entry[];
  /** Files to copy to `control/replaced/` before they are removed, because no run can make them again. */
  setAside?: Entry[];
  /** The source files' new ledger records, by path. */
  sources?: Record<string, FileRecord>;
  /** The `rejectsPrefix` of each source file that has just failed for its rejects. */
  refused?: string[];
  facts?: Partial<
    Pick<
      LedgerState,
      "key_type" | "carried" | "measures" | "maps" | "changes_from" | "reopened" | "deletes" | "departed"
    >
  >;
  /** The number of keys that the month holds after the edit, if the plan has counted them. */
  countedKeys?: number;
  /** How many keys the month may lose, besides those in the cuts, without a run reporting removed rows. */
  excusedKeys?: number;
}

export interface EditReport {
  results_removed: number;
  rejects_removed: number;
  /** The number of rows in rewritten files, which a loader that appends receives a second time. */
  delivered_again: number;
  files: { file: string; rows_removed: number; rows_kept: number }[];
  deleted_files: string[];
}

export function describeEdit({ cuts = [], drop = [] }: Pick<MonthEdit, "cuts" | "drop">): EditReport {
  const files = cuts.map(({ file, rows, found }) => ({
    file: file.key,
    rows_removed: found.size,
    rows_kept: rows - found.size,
  }));
  const sum = (field: "rows_removed" | "rows_kept", counts: (file: { key: string }) => boolean): number =>
    files.reduce((total, each) => total + (counts({ key: each.file }) ? each[field] : 0), 0);
  return {
    results_removed: sum("rows_removed", isResult),
    rejects_removed: sum("rows_removed", isRejects),
    delivered_again: sum("rows_kept", isPublished),
    files,
    deleted_files: drop.map(({ key }) => key),
  };
}

/** Returns the ledger's count of keys after an edit. A run that later finds fewer knows that someone removed rows. */
export function keysAfter(edit: MonthEdit, { keys }: LedgerState): number {
  const lost = Math.max(0, describeEdit(edit).results_removed - rowsIn(edit.results ?? []));
  return Math.max(edit.countedKeys ?? 0, keys - lost - (edit.excusedKeys ?? 0));
}

/** Carries the edit out in one commit, or throws. */
export async function applyEdit(month: OpenMonth, edit: MonthEdit): Promise<void> {
  const { kind, results = [], others = [], cuts = [], drop = [], setAside = [] } = edit;
  const { output, runId, settings } = month.writer;
  for (const { key } of setAside) await output.copy(key, replacedKey(runId, key));
  const moves = [...others, ...movesOf(results)];
  let fresh =
    kind === "publish" ? [] : [...month.fresh, ...results.filter(({ to }) => isPart({ key: to })).map(inPlace)];
  for (const cut of cuts) {
    const kept = await stageWithout(cut, month);
    moves.push(...kept.moves);
    fresh = fresh.flatMap((part) => (part.to === cut.file.key ? kept.results.map(inPlace) : part));
  }

  const removes = [...drop, ...cuts.map(({ file }) => file)];
  const intent: Intent = { moves, removes: [], outcome: outcomeOf(edit, month), all_or_nothing: kind !== "publish" };
  if (kind !== "land") {
    // When a result file is removed, its pair file and key file are deleted with it.
    const gone = new Set(removes.map(({ key }) => key));
    const staying = month.files.landing.filter(({ key }) => !gone.has(key));
    removes.push(...sparePairFiles(month.files.pairs, staying), ...spareKeyFiles(month.files.keys, staying));
    Object.assign(intent, { seen: month.published.map(versionOf), announce: settings.events.queue_url !== null });
  }
  const mixedBefore = describeMaps(month.name, month.state.maps);
  const carriedOut = await month.commit({ ...intent, removes: removes.map(versionOf) });
  // After a rewrite, delete the files that its plan staged but did not use.
  if (kind === "rewrite") await recover(month.ledger, month.writer);
  if (!carriedOut) throw VOID[kind](month.name);
  for (const message of describeMaps(month.name, month.state.maps))
    if (!mixedBefore.includes(message)) month.writer.log.warn(message, "map_changed");
  month.fresh = fresh;
  if (kind === "land") return;
  await month.list();
  const added = new Set(cuts.length === 0 || edit.distinct ? moves.map(({ to }) => to) : []);
  await month.writeKeyFiles(month.published.filter(({ key }) => added.has(key)));
}

const VOID: Record<MonthEdit["kind"], (month: string) => Failure> = {
  land: (month) =>
    new ServiceError(`Staged files of ${month} have gone. Let nothing else delete under control/staging/.`),
  publish: () => new ServiceError("someone else published meanwhile. Is the previous pipeline still scheduled?"),
  rewrite: (month) => new Failure(`${month} stays as it was: someone else published meanwhile. Run this again.`),
};

/** Returns the maps on which this run routed `results`. `alone` is true if the month will have no other results. */
export function mapsOfRun(
  { opened, writer }: OpenMonth,
  results: readonly StagedResults[],
  alone: boolean,
): MonthMap[] {
  const [{ version, vehicles: versions = {} }, { settings }] = [writer.tally.map, writer];
  const since = alone ? null : opened.toISOString();
  if (!settings.input.vehicle) return [{ version, options: routingOptions(settings.osrm.url), since }];
  return vehiclesOf(settings)
    .filter(({ name, code }) => Object.hasOwn(versions, name) && results.some(({ vehicles }) => vehicles.has(code)))
    .map(({ name, profile, url }) => ({
      vehicle: name,
      profile: profileName(profile),
      version: versions[name] ?? null,
      options: routingOptions(url ?? ""),
      since,
    }));
}

function outcomeOf(edit: MonthEdit, month: OpenMonth): Intent["outcome"] {
  const { name, state, parts } = month;
  const { kind, results = [], drop = [], sources = {}, refused = [] } = edit;
  const done = Object.entries(sources).filter(([, record]) => record.state === "done");
  const accepted = new Set(done.map(([key, { etag }]) => rejectsPrefix(name, { key, etag })));
  const keepsParts = kind === "land" || (kind === "rewrite" && parts.length > drop.filter(isPart).length);
  const routed = kind === "publish" ? 0 : rowsIn(results);
  return {
    ...(routed > 0 && { maps: withMaps(state.maps, mapsOfRun(month, results, routed === edit.countedKeys)) }),
    ...edit.facts,
    files: sources,
    keys: keysAfter(edit, state),
    refused: [...new Set([...state.refused, ...refused]).difference(accepted)],
    has_parts: (keepsParts && state.has_parts) || (kind === "land" && results.length > 0),
  };
}

/**
 * Stages a file without the rows that were found. A part stays a part. A published file always gets a successor, even
 * an empty one, so that loaders learn that it was replaced.
 */
async function stageWithout(cut: FoundRows, month: OpenMonth): Promise<{ moves: Move[]; results: StagedResults[] }> {
  const [{ file, rows, found }, { name, writer }, number] = [cut, month, month.takeFileNumber()];
  writer.log.info(`Rewriting ${file.key} without ${formatCount(found.size)} of its ${counted(rows, "row")}.`);
  if (isRejects(file)) {
    if (found.size === rows) return { moves: [], results: [] };
    const bytes = await encodeWithout(cut, writer);
    return {
      moves: [await stage(writer.output, name, renumberedKey(file, number), rows - found.size, bytes)],
      results: [],
    };
  }
  const publication = new Publication(month, isPart(file) ? (index) => partKey(name, file, number, index) : undefined);
  await publication.addWithout(cut, isPublished(file));
  const results = (await publication.finish()).map((each) => (isPart(file) ? each : { ...each, replaces: file.key }));
  return { moves: movesOf(results), results };
}
