// The month rules. Pure: listings and state in, a plan out.
// The "previous pipeline" is the Python job whose buckets and bookmark this one shares, and which may run on any night.

import type { Settings } from "../config/settings-schema.ts";
import { type Month, newestFirst } from "../core/months.ts";
import type { SourceFile, SourceMonth, Sources } from "../sources/source-files.ts";
import { type Claim, withClaim } from "../state/bookmark.ts";
import { isDone, isRetracted, type LedgerState } from "../state/ledger-format.ts";
import type { OutputMonth, Snapshot, Standing } from "../state/snapshot.ts";

export interface Request {
  /** Take this month alone, closed or not, and read all its files again. */
  month: Month | null;
  reprocess: boolean;
}

export interface MonthPlan extends Pick<OutputMonth, "month" | "standing" | "checkpoint"> {
  input: SourceMonth;
  /** Those of its files that are to be read, in order. */
  files: SourceFile[];
  /** By `--month`: its files are read from the start, even those that are done. */
  named: boolean;
  /** Parts that an earlier run, or the previous pipeline, left unpublished. */
  parts: number;
}

export interface Plan {
  /** The months with work, newest first. */
  months: MonthPlan[];
  /** Months with nothing to read or publish, whose bookmark entry is due all the same. */
  bookmarksDue: Map<Month, Claim>;
  /** Files that a closed month's ledger lacks. */
  lateFiles: SourceFile[];
  /** Unfinished files that the previous pipeline would pass over. */
  behindBookmark: SourceFile[];
}

/** With `only`, that month alone is planned, closed or not, and all its files are read. */
export function planNight(sources: Sources, state: Snapshot, only: Month | null, settings: Settings): Plan {
  const plan: Plan = { months: [], bookmarksDue: new Map(), lateFiles: [], behindBookmark: [] };
  for (const month of only ? [only] : newestFirst([...sources.keys(), ...state.landed])) {
    const stored = state.month(month);
    const { standing, checkpoint, ledger } = stored;
    const source = sources.get(month) ?? { files: [], excluded: [] };
    const scope = { month, standing, checkpoint, input: source, named: only !== null };
    const [files, parts] = [filesToRead(scope, ledger), partsToPublish(stored, scope.named)];
    const replacing = (standing !== "closed" || ledger?.reopened) && awaitsReplacing(ledger, settings);
    const claim = claimOf(standing, source, ledger);
    if (files.length > 0 || parts > 0 || replacing) plan.months.push({ ...scope, files, parts });
    else if (claim !== null && withClaim(state.bookmark, month, claim)) plan.bookmarksDue.set(month, claim);

    const unfinished = source.files.filter((file) => !isDone(ledger, file));
    if (standing !== "closed") plan.behindBookmark.push(...unfinished.filter((file) => isBehindBookmark(file, stored)));
    else if (Object.keys(ledger?.files ?? {}).length > 0)
      plan.lateFiles.push(...new Set(unfinished).difference(new Set(files)));
  }
  return plan;
}

/** A closed month reads only the files whose rows a `retract` or a damaged part may have taken from it. */
export function filesToRead(
  { standing, input, named }: Omit<MonthPlan, "files" | "parts">,
  ledger: LedgerState | undefined,
): SourceFile[] {
  if (named) return input.files.filter((file) => !isRetracted(ledger, file));
  const isOwed = (state = "done"): boolean =>
    state === "again" || (ledger?.reopened === true && ["landing", "failed"].includes(state));
  return input.files.filter(
    (file) => !isDone(ledger, file) && (standing !== "closed" || isOwed(ledger?.files[file.key]?.state)),
  );
}

/** Whether the previous pipeline would pass over this file, as one that it has taken. */
export function isBehindBookmark(
  file: SourceFile,
  { standing, checkpoint }: Pick<OutputMonth, "standing" | "checkpoint">,
): boolean {
  return standing === "closed" || file.modified <= (checkpoint ?? -1);
}

export function awaitsReplacing(ledger: LedgerState | undefined, { input }: Settings): boolean {
  return input.on_change === "replace" && ledger !== undefined && ledger.changes_from !== null;
}

/** A closed month's parts stay as they are, unless we left them or the month is `named`. */
export function partsToPublish({ parts, unpublished }: OutputMonth, named: boolean): number {
  return (named ? parts : unpublished).length;
}

/** What the bookmark may say of a month whose parts are all published. It stays strictly below any unfinished file. */
export function claimOf(standing: Standing, source: SourceMonth, ledger: LedgerState | undefined): Claim | null {
  if (standing === "closed" || source.files.length + source.excluded.length === 0) return null;
  const unfinished = source.files.find((file) => !isDone(ledger, file));
  if (!unfinished && standing === "historical" && !source.unread?.length) return "closed";
  return source.files.findLast((file) => !unfinished || file.modified < unfinished.modified)?.modified ?? null;
}
