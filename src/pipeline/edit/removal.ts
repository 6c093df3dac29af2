// The steps that `retract` and `forget` share. A dry run makes the same plans as a real run, but does not apply them.
import { type Batch, type FoundRows, findRows } from "../../keys/scan-rows.ts";
import type { Session, Writer } from "../../runs/session.ts";
import { STATE_VERSION, toJson } from "../../state/document.ts";
import { EMPTY_LEDGER } from "../../state/ledger.ts";
import { isPart, REMOVALS } from "../../state/names.ts";
import { listMonthFiles, type OutputMonth, readSnapshot, type Snapshot } from "../../state/snapshot.ts";
import type { Entry } from "../../store/store.ts";
import { type MonthView, OpenMonth, recoverOutput } from "../open-month.ts";
import { isDamaged } from "./damaged-parts.ts";
import { applyEdit, describeEdit, type EditReport, type MonthEdit } from "./month-edit.ts";

/** One `retract` or `forget` command, and the changes that it has made or would make. */
export class Removal {
  /** The keys that `forget` was given and did not find. This list is never stored. */
  notFound = new Set<string>();
  private readonly cuts: FoundRows[] = [];
  private readonly drop: Entry[] = [];

  /** `subject` is the path of the file to retract, or the number of keys to forget. */
  constructor(private readonly subject: { source_file: string } | { keys: number }) {}

  /** Plans a month's edit and, unless this is a dry run, applies it. */
  async edit(
    stored: OutputMonth,
    session: Session,
    plan: (month: MonthView) => Promise<MonthEdit | null>,
  ): Promise<void> {
    const writer = writerOf(session);
    using month = writer && (await OpenMonth.open(writer.tally.month(stored), writer));
    const { month: name, ledger: state = EMPTY_LEDGER } = stored;
    const edit = await plan(month ?? { name, state, files: await listMonthFiles(session.output, name) });
    if (month && edit) await applyEdit(month, edit);
    this.add(edit ?? {});
  }

  add({ cuts = [], drop = [] }: Pick<MonthEdit, "cuts" | "drop">): void {
    this.cuts.push(...cuts);
    this.drop.push(...drop);
  }

  describe(): EditReport {
    return { ...this.subject, ...describeEdit({ cuts: this.cuts, drop: this.drop }) };
  }

  /**
   * Stores the removal's record. Call it before the first change and after the last, so that a crash leaves a record.
   */
  async record(session: Session, finished = false): Promise<void> {
    const { runId, tally } = session;
    const record = { version: STATE_VERSION, command: tally.command, started_at: tally.started, finished };
    await writerOf(session)?.output.put(`${REMOVALS}${runId}.json`, toJson({ ...record, ...this.describe() }));
  }
}

/** Returns the session as a Writer, or null if it has no lease, which means a dry run. */
export function writerOf(session: Session | Writer): Writer | null {
  return "lease" in session ? session : null;
}

export async function readOutput(session: Session): Promise<Snapshot> {
  const writer = writerOf(session);
  if (writer) return recoverOutput(writer);
  const state = await readSnapshot(session.output, session.today);
  for (const [month, ledger] of state.ledgers) {
    if (!ledger?.intent && !ledger?.garbage.length) continue;
    const advice = "The real run finishes it first, so its figures may differ. Run dedupe, and then this again.";
    session.log.warn(`${month} has an unfinished commit. ${advice}`, "unsettled");
  }
  return state;
}

/** Finds rows as `findRows` does, but returns damaged parts in a list instead of failing on them. */
export async function search(
  files: readonly Entry[],
  pick: (batch: Batch) => Iterable<number>,
  session: Session,
  column?: string,
): Promise<{ scanned: FoundRows[]; damaged: Entry[] }> {
  const damaged: Entry[] = [];
  const onUnreadable = async (file: Entry, error: Error): Promise<void> => {
    if (!isPart(file) || !(await isDamaged(file, session))) throw error;
    damaged.push(file);
  };
  return { scanned: await findRows(files, pick, session, { column, onUnreadable }), damaged };
}
