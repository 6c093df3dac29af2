// What a month must do when files have left its Delta table's snapshot, or have got a new deletion vector.
import { isRewrite } from "../../rules/live-rows.ts";
import { departedFiles, statusOf, toReadAgain } from "../../rules/source-status.ts";
import { EVERY_FILE, type LedgerState } from "../../state/ledger.ts";
import { isRejects, rejectsPrefix, rejectsPrefixOf } from "../../state/names.ts";
import type { Entry } from "../../store/store.ts";
import type { OpenMonth } from "../open-month.ts";
import type { MonthPlan } from "../plan-night.ts";
import { deletesFrom } from "./deletes.ts";
import { applyEdit } from "./month-edit.ts";

/** Returns the records that mark the departed files as gone, so that one which a RESTORE brings back is read again. */
export function goneRecords({ input }: MonthPlan, { state }: OpenMonth): LedgerState["files"] {
  return Object.fromEntries(departedFiles(input, state).map((key) => [key, { ...state.files[key]!, state: "gone" }]));
}

/** Records, before anything is read, that any key of the month may have changed or gone. */
export async function noteDepartures(plan: MonthPlan, month: OpenMonth): Promise<void> {
  const gone = goneRecords(plan, month);
  if (Object.keys(gone).length === 0) return;
  // A key that a departed file had withdrawn may have a row in any other file.
  const rereadsAll = Object.values(gone).some(({ withdrew }) => withdrew);
  const again = plan.input.files.flatMap((file) => {
    const { record } = statusOf(file, month.within(plan));
    // A closed month has passed over its compactions, which must now take over the departed files' rejects.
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

/** Returns the rejects of the file versions that are not in the input. */
export function departedRejects({ input }: MonthPlan, { name, files }: OpenMonth): Entry[] {
  const live = new Set(input.files.map((file) => rejectsPrefix(name, file)));
  const excluded = input.excluded.map(({ key }) => rejectsPrefix(name, { key }));
  return files.rejects.filter(
    (file) => isRejects(file) && !live.has(rejectsPrefixOf(file)) && !excluded.some((own) => file.key.startsWith(own)),
  );
}

/** Waits until every live file is read, because a rejected row that was only carried along must stay accounted for. */
export async function dropDepartedRejects(plan: MonthPlan, month: OpenMonth): Promise<void> {
  if (!month.state.departed || !plan.input.files.every((file) => statusOf(file, month.within(plan)).finished)) return;
  await month.listLanded();
  await applyEdit(month, { kind: "land", drop: departedRejects(plan, month), facts: { departed: false } });
}
