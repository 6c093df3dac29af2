// Plans a night from the listings and the stored state: which months and source files have work.
// The "previous pipeline" is the Python job whose buckets and bookmark this one shares, and which may run on any night.

import type { Settings } from "../config/settings-schema.ts";
import { type Month, newestFirst } from "../core/months.ts";
import { departedFiles, type MonthState, statusOf } from "../rules/source-status.ts";
import {
  type Input,
  recogniseRetracted,
  type SourceFile,
  type SourceMonth,
  type Sources,
  unreadIn,
} from "../sources/source-files.ts";
import { type Claim, withClaim } from "../state/bookmark.ts";
import type { LedgerState } from "../state/ledger.ts";
import { requireSameMonthRule } from "../state/measures.ts";
import type { OutputMonth, Snapshot, Standing } from "../state/snapshot.ts";

export interface Request {
  /** The only month to run, even if it is closed. All its source files are read again. */
  month: Month | null;
  reprocess: boolean;
}

export interface MonthPlan extends Pick<OutputMonth, "month" | "standing" | "checkpoint"> {
  input: SourceMonth;
  /** The month's source files that must be read, in order. */
  files: SourceFile[];
  /** True if `--month` named this month. All its files are then read from the start, even those that are done. */
  named: boolean;
  /** The number of parts that an earlier run, or the previous pipeline, left unpublished. */
  parts: number;
}

export interface Plan {
  /** The months with work, newest first. */
  months: MonthPlan[];
  /** The months that have nothing to read or publish, but whose bookmark entry must be updated. */
  bookmarksDue: Map<Month, Claim>;
  /** The source files that arrived after their month was closed. */
  lateFiles: SourceFile[];
  /** The unfinished source files that are older than the bookmark, so that the previous pipeline would skip them. */
  behindBookmark: SourceFile[];
}

/** Plans the night. With `only`, it plans just that month, even if it is closed, and reads all its files. */
export async function planNight(
  sources: Sources,
  state: Snapshot,
  only: Month | null,
  { input, settings }: Pick<Input, "input" | "settings">,
): Promise<Plan> {
  requireSameMonthRule(state, settings);
  await recogniseRetracted(sources.values(), state, input);
  const plan: Plan = { months: [], bookmarksDue: new Map(), lateFiles: [], behindBookmark: [] };
  for (const month of only ? [only] : newestFirst([...sources.keys(), ...state.months])) {
    const stored = state.month(month);
    const { standing, checkpoint, ledger } = stored;
    const source = sources.get(month) ?? { files: [], excluded: [], unread: unreadIn(sources, month) };
    const scope = { month, standing, checkpoint, input: source, named: only !== null };
    const [files, parts] = [filesToRead(scope, stored), partsToPublish(stored, scope.named)];
    const claim = claimOf(standing, source, ledger);
    const hasDepartures = ledger?.departed || departedFiles(source, ledger).length > 0;
    const isDue = isDueForReplacing(stored, settings) || (hasDepartures && followsDepartures(source, stored, settings));
    if (files.length > 0 || parts > 0 || isDue) plan.months.push({ ...scope, files, parts });
    else if (claim !== null && withClaim(state.bookmark, month, claim)) plan.bookmarksDue.set(month, claim);

    for (const file of source.files) {
      const { finished, behindBookmark, late } = statusOf(file, stored);
      if (!finished && behindBookmark && standing !== "closed") plan.behindBookmark.push(file);
      if (late && !scope.named) plan.lateFiles.push(file);
    }
  }
  return plan;
}

export function filesToRead({ input, named }: Pick<MonthPlan, "input" | "named">, month: MonthState): SourceFile[] {
  return input.files.filter((file) => {
    const { state, due } = statusOf(file, month);
    return named ? state !== "retracted" : due;
  });
}

/**
 * Whether a month reacts to files that left its Delta table. A closed month does so only under `replace` or `remove`,
 * and only if it has no late file.
 */
export function followsDepartures({ files }: SourceMonth, month: MonthState, { input }: Settings): boolean {
  if (month.standing !== "closed") return true;
  return (
    (input.on_change === "replace" || input.on_delete === "remove") && !files.some((file) => statusOf(file, month).late)
  );
}

/** Whether the next night replaces changed keys, or removes deleted ones, in this month. */
export function isDueForReplacing({ standing, ledger }: MonthState, settings: Settings): boolean {
  return (standing !== "closed" || ledger?.reopened === true) && awaitsReplacing(ledger, settings);
}

export function awaitsReplacing(ledger: LedgerState | undefined, { input }: Settings): boolean {
  if (!ledger) return false;
  return (
    (input.on_change === "replace" && ledger.changes_from !== null) ||
    (input.on_delete === "remove" && ledger.deletes !== null)
  );
}

/** Counts the parts to publish. In a closed month, the previous pipeline's parts count only if the month is `named`. */
export function partsToPublish({ parts, unpublished }: OutputMonth, named: boolean): number {
  return (named ? parts : unpublished).length;
}

/** Returns the bookmark entry for a month whose parts are all published. Its time is before that of any unfinished file. */
export function claimOf(standing: Standing, source: SourceMonth, ledger: LedgerState | undefined): Claim | null {
  if (standing === "closed" || source.files.length + source.excluded.length === 0) return null;
  const unfinished = source.files.find((file) => !statusOf(file, { standing, ledger, checkpoint: null }).finished);
  if (!unfinished && standing === "historical" && !source.unread?.length) return "closed";
  return source.files.findLast((file) => !unfinished || file.modified < unfinished.modified)?.modified ?? null;
}
