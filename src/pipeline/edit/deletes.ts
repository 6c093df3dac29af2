// Implements `input.on_delete: remove`: when a missing key counts as deleted, and how many results a night may remove.
import type { Settings } from "../../config/settings-schema.ts";
import { Bitset } from "../../core/bitset.ts";
import { Failure } from "../../core/errors.ts";
import type { Log } from "../../core/log.ts";
import type { Month } from "../../core/months.ts";
import { counted, formatCount } from "../../core/words.ts";
import type { Changes } from "../../rules/changed-keys.ts";
import { isMostlyRejected } from "../../rules/reject-share.ts";
import { statusOf } from "../../rules/source-status.ts";
import { DELTA_LOG } from "../../sources/delta-log.ts";
import type { SourceFile, SourceMonth } from "../../sources/source-files.ts";
import type { LedgerState } from "../../state/ledger.ts";
import type { Store } from "../../store/store.ts";
import type { OpenMonth } from "../open-month.ts";
import type { MonthPlan } from "../plan-night.ts";
import type { Night } from "../read/block-router.ts";

/** Returns the ledger's new `deletes`, to record that a source file modified at `time` may have deleted keys. */
export function deletesFrom(
  time: number,
  { deletes, keys }: Pick<LedgerState, "deletes" | "keys">,
  { input }: Settings,
): LedgerState["deletes"] {
  const among = input.on_delete === "remove" ? deletes?.among || keys : 0;
  return { from: Math.min(deletes?.from ?? time, time), among };
}

/**
 * Whether the month's source is a Delta table, in which a key that no file holds counts as deleted. A month without
 * files counts only if its table's log still exists, so that expired or moved files delete nothing.
 */
export async function isSnapshot(source: SourceMonth, ledger: LedgerState | undefined, input: Store): Promise<boolean> {
  const files = [...source.files, ...source.excluded];
  if (files.some(({ table }) => table)) return true;
  if (files.some(({ fault }) => !fault)) return false;
  const [path] = Object.entries(ledger?.files ?? {}).findLast(([, { table }]) => table) ?? [];
  for (const { index } of path?.matchAll(/[^/]+\/?/g) ?? []) {
    if ((await input.list(path!.slice(0, index) + DELTA_LOG, () => false)).length > 0) return true;
  }
  return false;
}

/** Returns the month's files that are unread or outside its table. They may hold a key that seems to be deleted. */
export function unreadOf(
  { files, excluded, unread = [] }: SourceMonth,
  isRead: (file: SourceFile) => boolean,
): string[] {
  return [...files.filter((file) => !file.table || !isRead(file)), ...excluded, ...unread].map(({ key }) => key);
}

export function warnOfWaiting(month: Month, [first, ...others]: readonly string[], log: Log): void {
  const files = `${first}${others.length > 0 ? ` and ${counted(others.length, "other file")}` : ""}`;
  log.warn(
    `No order that the table has deleted is removed from ${month} yet, because of ${files}. Every data file of the ` +
      "month must belong to the table, and must have been read: none may fail, be late or be in input.exclude.",
    "deletes_waiting",
  );
}

/** The results that a night removes because the source has deleted their keys. */
export interface Deleted {
  places: Bitset;
  keys: number;
  /** True if this removal covers every deleted key. */
  isComplete: boolean;
  failure?: Failure;
}

export const NOTHING_DELETED: Deleted = { places: new Bitset(), keys: 0, isComplete: false };

/**
 * Finds the results to remove, from the files that `changes` has compared. A Delta table's deletes are found only with
 * `ofEveryFile`, which says that all files were compared.
 */
export async function findDeleted(
  changes: Changes,
  ofEveryFile: boolean,
  plan: MonthPlan,
  month: OpenMonth,
  { input, settings, log }: Night,
): Promise<Deleted> {
  const { size, places: results } = month.keys;
  const deleted = { places: changes.deleted, keys: changes.deleted.size, isComplete: true };
  if (ofEveryFile && changes.seen.size < size && (await isSnapshot(plan.input, month.state, input))) {
    const unread = unreadOf(plan.input, (file) => statusOf(file, month.within(plan)).finished);
    if (unread.length > 0) {
      warnOfWaiting(month.name, unread, log);
      return NOTHING_DELETED;
    }
    await month.keys.readRepeating();
    for (let place = 0; place < results; place++) if (!changes.seen.has(place)) deleted.places.add(place);
    deleted.keys += size - changes.seen.size;
  }
  const failure = refusalToRemove(deleted.keys, size, month, settings);
  return failure ? { ...NOTHING_DELETED, failure } : deleted;
}

/** Returns a failure if the night would remove too many results, or else null. `keys` is the month's current count. */
export function refusalToRemove(
  removed: number,
  keys: number,
  { name, state }: { name: Month; state: LedgerState },
  { run }: Settings,
): Failure | null {
  // The share is taken of the keys from before the deletes, or a wrong export that overwrites the table would pass.
  const rows = Math.max(removed, state.deletes?.among || keys);
  if (!isMostlyRejected([{ routed: rows - removed, rejected: removed }], run.max_reject_share)) return null;
  return new Failure(
    `The source has deleted ${formatCount(removed)} of the ${counted(rows, "order")} of ${name}, which is more than ` +
      `run.max_reject_share allows. They keep their results. List them with: verify --month ${name} --list deleted. ` +
      "Then restore them in the source or, if they are to go, run once with --set run.max_reject_share=1.",
  );
}
