// Updates a month when source files have left its Delta table's snapshot, or have a new deletion vector.
import { isRewrite } from "../../rules/live-rows.ts";
import { departedFiles, statusOf, toReadAgain } from "../../rules/source-status.ts";
import { EVERY_FILE, type LedgerState } from "../../state/ledger.ts";
import { isRejects, rejectsPrefix, rejectsPrefixOf } from "../../state/names.ts";
import type { Entry } from "../../store/store.ts";
import type { OpenMonth } from "../open-month.ts";
import type { MonthPlan } from "../plan-night.ts";
import { deletesFrom } from "./deletes.ts";
import { applyEdit } from "./month-edit.ts";

/**
 * Returns ledger records that mark departed files as gone, so that a file is read again if a RESTORE brings it back.
 */
export function goneRecords({ input }: MonthPlan, { state }: OpenMonth): LedgerState["files"] {
  return Object.fromEntries(departedFiles(input, state).map((key) => [key, { ...state.files[key]!, state: "gone" }]));
}

/** If files have left the Delta table, records in the ledger that any key of the month may be changed or deleted. */
export async function noteDepartures(plan: MonthPlan, month: OpenMonth): Promise<void> {
  const gone = goneRecords(plan, month);
  if (Object.keys(gone).length === 0) return;
  // If a file that has left the table had cost a key its result, all files are read again, as any may hold that key.
  const rereadsAll = Object.values(gone).some(({ withdrew }) => withdrew);
  const again = plan.input.files.flatMap((file) => {
    const { record } = statusOf(file, month.within(plan));
    // A compaction that a closed month skipped is read now, so that it takes over the departed files' rejects.
    const isUnread = isRewrite(file) && record?.state === "done" && record.next_row === 0;
    return record && (rereadsAll || isUnread) ? [[file.key, record]] : [];
  });
  await applyEdit(month, {
    kind: "land",
    sources: { ...toReadAgain(Object.fromEntries(again)), ...gone },
    facts: {
      departed: true,
      changes_from: EVERY_FILE,
      deletes: deletesFrom(EVERY_FILE, month.state, month.writer.settings),
      reopened: month.state.reopened || plan.standing === "closed",
    },
  });
}

/** Returns the rejects files whose source file, or that version of it, has left the input. */
export function departedRejects({ input }: MonthPlan, { name, files }: OpenMonth): Entry[] {
  const live = new Set(input.files.map((file) => rejectsPrefix(name, file)));
  const excluded = input.excluded.map(({ key }) => rejectsPrefix(name, { key }));
  return files.rejects.filter(
    (file) => isRejects(file) && !live.has(rejectsPrefixOf(file)) && !excluded.some((own) => file.key.startsWith(own)),
  );
}

/** Deletes the rejects of departed files, but only once every live file is read and has recorded its own rejects. */
export async function dropDepartedRejects(plan: MonthPlan, month: OpenMonth): Promise<void> {
  if (!month.state.departed || !plan.input.files.every((file) => statusOf(file, month.within(plan)).finished)) return;
  await month.listLanded();
  await applyEdit(month, { kind: "land", drop: departedRejects(plan, month), facts: { departed: false } });
}
