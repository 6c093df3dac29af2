import { Failure, messageOf, Stopped } from "../core/errors.ts";
import type { Month } from "../core/months.ts";
import { counted } from "../core/words.ts";
import { KeyFileWriter } from "../keys/key-file-writer.ts";
import { MonthKeys } from "../keys/month-keys.ts";
import type { MonthState } from "../rules/source-status.ts";
import type { Writer } from "../runs/session.ts";
import type { MonthSummary } from "../runs/summary.ts";
import { commit, recover, type Settled, type StagedResults } from "../state/commit.ts";
import { Forgotten } from "../state/forgotten.ts";
import { type Intent, Ledger, type LedgerState } from "../state/ledger.ts";
import { baseName, fileNumberOf, isPart, isPublished } from "../state/names.ts";
import { listMonthFiles, type MonthListing, readSnapshot, type Snapshot } from "../state/snapshot.ts";
import type { Entry } from "../store/store.ts";

/** The state of a month that planning an edit needs. A dry run reads it without fencing the month. */
export interface MonthView {
  name: Month;
  state: LedgerState;
  files: MonthListing;
}

/** A month that this run has fenced: its ledger, its files, and the keys that it holds. Only `applyEdit` changes it. */
export class OpenMonth implements MonthView, Disposable {
  /** The month's keys. They are empty until `readKeys` is called. */
  readonly keys: MonthKeys;
  /** The parts that this run has landed, and not yet published. */
  fresh: StagedResults[] = [];
  /** The published files that a `retract` left empty. The next publication deletes them, as its types may differ. */
  emptied: Entry[] = [];
  /** True after a failed commit, when `keys` may hold keys that were never stored. */
  mustReopen = false;
  /** When the month was opened. This run's rows are processed after this time, and all earlier rows before it. */
  readonly opened: Date;
  private nextFile: number;

  private constructor(
    readonly ledger: Ledger,
    readonly summary: MonthSummary,
    readonly forgotten: Forgotten,
    /** The month's files, as of the last call of `list`. */
    public files: MonthListing,
    readonly writer: Writer,
  ) {
    this.opened = writer.clock.now();
    this.keys = new MonthKeys(forgotten, writer);
    // Check the file numbers in use too, because a ledger that was deleted or restored does not know them all.
    const numbers = [...this.parts, ...files.rejects].map(fileNumberOf);
    this.nextFile = numbers.reduce((next, number) => Math.max(next, number + 1), ledger.state.next_file);
  }

  static async open(summary: MonthSummary, writer: Writer): Promise<OpenMonth> {
    const { output, runId, lease } = writer;
    const ledger = await Ledger.fence(output, summary.month, runId, lease);
    reportCommit(await recover(ledger, writer), summary, writer);
    const forgotten = await Forgotten.read(output);
    return new OpenMonth(ledger, summary, forgotten, await listMonthFiles(output, summary.month), writer);
  }

  get name(): Month {
    return this.ledger.month;
  }

  get state(): LedgerState {
    return this.ledger.state;
  }

  /** Combines the month's current ledger with what the bookmark says: whether it is open, and how far it was read. */
  within({ standing, checkpoint }: Omit<MonthState, "ledger">): MonthState {
    return { standing, checkpoint, ledger: this.state };
  }

  get parts(): Entry[] {
    return this.files.landing.filter(isPart);
  }

  get published(): Entry[] {
    return this.files.landing.filter(isPublished);
  }

  /** Takes the published keys into `keys`, and writes the key files that are missing. */
  readKeys(keys = this.keys): Promise<void> {
    return this.writer.tally.timed("index", { month: this.name, files: this.published.length }, async ({ extras }) => {
      await keys.read(this.published, this.files, new KeyFileWriter(this.published, this.forgotten, this.writer));
      const filled = new Set(keys.files.map(({ key }) => key));
      this.emptied = this.state.reopened ? this.published.filter(({ key }) => !filled.has(key)) : [];
      extras.rows = keys.size;
    });
  }

  /** Writes the key files of these published files, which must share no key with any other file. */
  writeKeyFiles(files: readonly Entry[]): Promise<void> {
    return new KeyFileWriter(this.published, this.forgotten, this.writer).writeDistinct(files);
  }

  async list(): Promise<void> {
    this.files = await listMonthFiles(this.writer.output, this.name);
  }

  /**
   * Lists the month's files again, but keeps the old list of published files, so that a commit notices a foreign one.
   */
  async listLanded(): Promise<void> {
    const { published } = this;
    await this.list();
    this.files.landing = [...published, ...this.parts];
  }

  /** Returns a result file's entry in the listing, because the key index knows this run's parts only by name. */
  entryOf(file: Entry): Entry {
    return this.files.landing.find(({ key }) => key === file.key) ?? file;
  }

  takeFileNumber(): number {
    return this.nextFile++;
  }

  /** Commits an intent, and returns false if it was voided. An intent without files needs only one ledger write. */
  async commit(intent: Intent): Promise<boolean> {
    if (intent.moves.length + intent.removes.length === 0) return this.ledger.write(intent.outcome).then(() => true);
    this.mustReopen = true;
    const settled = await commit(this.ledger, intent, this.nextFile, this.writer);
    reportCommit(settled, this.summary, this.writer);
    this.mustReopen = settled.voided;
    return !settled.voided;
  }

  [Symbol.dispose](): void {
    this.keys[Symbol.dispose]();
  }
}

/** Finishes or undoes what earlier runs left half done, in any month, and returns the output as it then stands. */
export async function recoverOutput(writer: Writer): Promise<Snapshot> {
  const { output, runId, lease, tally, today } = writer;
  const state = await readSnapshot(output, today);
  if (state.unsettled.size === 0) return state;
  for (const month of state.unsettled) {
    const settle = async (): Promise<void> => {
      const settled = await recover(await Ledger.fence(output, month, runId, lease), writer);
      if (settled) reportCommit(settled, tally.month(state.month(month)), writer);
    };
    await tally.attempt(state.month(month).ledger?.intent?.seen ? () => withPublishStatus(month, settle) : settle);
  }
  return readSnapshot(output, today);
}

/** Gives any failure of `work` the status `dedupe_failed`: the rows are routed, but not published. */
export async function withPublishStatus(month: Month, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (error instanceof Stopped || (error instanceof Failure && error.status === "dedupe_failed")) throw error;
    throw new Failure(
      `Cannot publish ${month}: ${messageOf(error)} Its parts are safe, and the next run or dedupe publishes them.`,
      "dedupe_failed",
      { cause: error },
    );
  }
}

/**
 * Reports a commit's published and replaced files to the log, the summary and the queue, even if another run began it.
 */
function reportCommit(settled: Settled | null, summary: MonthSummary, { log, events }: Writer): void {
  if (!settled) return;
  for (const { to, rows, replaces } of settled.placed.filter((move) => isPublished({ key: move.to }))) {
    summary.published.push(baseName(to));
    if (replaces) summary.delivered_again = (summary.delivered_again ?? 0) + rows;
    const history = rows > 0 ? " that loaders have received before" : ", in place of a file whose rows are all gone";
    log.info(`Published ${to} with ${counted(rows, "row")}${replaces ? history : ""}.`);
    events?.dispatch();
  }
  if (settled.voided) {
    log.warn(`${summary.month} was changed by someone else during a commit, which is void. Reading the month again.`);
    return;
  }
  for (const { key } of settled.intent.removes.filter(isPublished)) {
    summary.replaced = [...(summary.replaced ?? []), baseName(key)];
    log.info(`Replaced ${key}.`);
  }
}
