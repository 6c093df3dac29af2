import type { Keys } from "../core/keys.ts";
import type { Month } from "../core/months.ts";
import { counted } from "../core/words.ts";
import type { Sifted } from "../keys/key-index.ts";
import { MonthKeys } from "../keys/month-keys.ts";
import type { Writer } from "../runs/session.ts";
import type { MonthSummary } from "../runs/summary.ts";
import { commit, recover, type Settled, type StagedResults } from "../state/commit.ts";
import { Forgotten } from "../state/forgotten.ts";
import { Ledger } from "../state/ledger.ts";
import type { Intent } from "../state/ledger-format.ts";
import { baseName, fileNumberOf, isPart, isPublished } from "../state/names.ts";
import { listMonthFiles, type MonthListing } from "../state/snapshot.ts";
import type { Entry } from "../store/store.ts";

/** A month that this run has fenced: its ledger, its files, and the keys that it holds. */
export class OpenMonth implements Disposable {
  /** Empty until `readKeys`. */
  readonly keys: MonthKeys;
  /** The parts that this run has landed, and not yet published. */
  fresh: StagedResults[] = [];
  /** The files that a retract has left without rows. They go with the next publication, whose types may differ. */
  emptied: Entry[] = [];
  /** A commit failed, so `keys` may hold some that the store does not. */
  mustReopen = false;
  private nextFile: number;

  private constructor(
    readonly ledger: Ledger,
    readonly summary: MonthSummary,
    readonly forgotten: Forgotten,
    /** As of the last `list`. */
    public files: MonthListing,
    private readonly writer: Writer,
  ) {
    this.keys = new MonthKeys(writer);
    // A ledger that was deleted or restored has forgotten numbers that are in use.
    const numbers = [...this.parts, ...files.rejects].map(fileNumberOf);
    this.nextFile = numbers.reduce((next, number) => Math.max(next, number + 1), ledger.state.next_file);
  }

  static async open(summary: MonthSummary, writer: Writer): Promise<OpenMonth> {
    const { output, runId, lease } = writer;
    const ledger = await Ledger.fence(output, summary.month, runId, lease);
    reportCommit(await recover(ledger, lease), summary, writer);
    const forgotten = await Forgotten.read(output);
    return new OpenMonth(ledger, summary, forgotten, await listMonthFiles(output, summary.month), writer);
  }

  get name(): Month {
    return this.ledger.month;
  }

  get parts(): Entry[] {
    return this.files.landing.filter(isPart);
  }

  get published(): Entry[] {
    return this.files.landing.filter(isPublished);
  }

  readKeys(): Promise<void> {
    return this.writer.tally.timed("index", { month: this.name, files: this.published.length }, async ({ extras }) => {
      await this.keys.read(this.published, this.files.pairs);
      const filled = new Set(this.keys.files.map(({ key }) => key));
      this.emptied = this.ledger.state.reopened ? this.published.filter(({ key }) => !filled.has(key)) : [];
      extras.rows = this.keys.index.size;
    });
  }

  /** Against the index, but a forgotten key counts as known too. The place of a key that has none is -1. */
  sift(keys: Keys): Sifted {
    const sifted = this.keys.index.sift(keys);
    const { known, places } = sifted;
    for (let row = 0; row < known.length; row++) if (!known[row]) places[row] = -1;
    for (const row of this.forgotten.rowsIn(keys)) [known[row], places[row]] = [1, -1];
    return sifted;
  }

  async list(): Promise<void> {
    this.files = await listMonthFiles(this.writer.output, this.name);
  }

  takeFileNumber(): number {
    return this.nextFile++;
  }

  /** False when the intent was voided. */
  async commit(intent: Intent): Promise<boolean> {
    this.mustReopen = true;
    const settled = await commit(this.ledger, intent, this.nextFile);
    reportCommit(settled, this.summary, this.writer);
    this.mustReopen = settled.voided;
    return !settled.voided;
  }

  [Symbol.dispose](): void {
    this.keys[Symbol.dispose]();
  }
}

/** Tells the log, the summary and the queue what a commit changed for loaders, whichever run began it. */
export function reportCommit(
  settled: Settled | null,
  summary: MonthSummary,
  { log, events }: Pick<Writer, "log" | "events">,
): void {
  if (!settled) return;
  for (const { to, rows, replaces } of settled.placed.filter((move) => isPublished({ key: move.to }))) {
    summary.published.push(baseName(to));
    if (replaces) summary.delivered_again = (summary.delivered_again ?? 0) + rows;
    log.info(
      `Published ${to} with ${counted(rows, "row")}${replaces && rows > 0 ? " that loaders have had before" : ""}.`,
    );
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
