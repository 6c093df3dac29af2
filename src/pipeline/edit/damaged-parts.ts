// Recovers from a damaged part: the part is set aside, and the month's source files are read again.
import { FileError } from "../../core/errors.ts";
import { toReadAgain } from "../../rules/source-status.ts";
import type { Session } from "../../runs/session.ts";
import type { LedgerState } from "../../state/ledger.ts";
import { REPLACED } from "../../state/names.ts";
import { ChangedError, type Entry, sourceOf } from "../../store/store.ts";
import type { OpenMonth } from "../open-month.ts";
import { applyEdit, type MonthEdit } from "./month-edit.ts";

/** Reads the whole part, and warns if it is damaged. */
export async function isDamaged(part: Entry, { tables, output, log, stop }: Session): Promise<boolean> {
  try {
    for await (const _ of tables.readTable(sourceOf(output, part, stop)));
    return false;
  } catch (error) {
    if (!(error instanceof FileError) || error instanceof ChangedError) throw error;
    const cause = error.message.replace(/\. [A-Z][^.]*\.$/, "");
    log.warn(
      `${cause}. Its rows are routed again from the source files. Every command but forget keeps a copy under ${REPLACED}.`,
      "damaged_part",
    );
    return true;
  }
}

/** Adds the removal of damaged parts to an edit. Their keys are unknown, so every source file is read again. */
export function withoutDamagedParts(edit: MonthEdit, damaged: Entry[], state: LedgerState): MonthEdit {
  if (damaged.length === 0) return edit;
  return {
    ...edit,
    cuts: edit.cuts?.filter(({ file }) => !damaged.includes(file)),
    drop: damaged,
    setAside: damaged,
    sources: { ...edit.sources, ...toReadAgain({ ...state.files, ...edit.sources }) },
    facts: { ...edit.facts, reopened: true },
    excusedKeys: Number.POSITIVE_INFINITY,
  };
}

export async function setDamagedPartsAside(month: OpenMonth): Promise<void> {
  const damaged: Entry[] = [];
  for (const part of month.parts) if (await isDamaged(part, month.writer)) damaged.push(part);
  if (damaged.length > 0) await applyEdit(month, withoutDamagedParts({ kind: "rewrite" }, damaged, month.state));
}
