// `forget`: erases keys from everything that we wrote, and keeps them out for good.

import { keyAt, keyCount } from "../../core/keys.ts";
import { newestFirst } from "../../core/months.ts";
import { Bitset } from "../../keys/bitset.ts";
import { type StoredFiles, storedKeys } from "../../keys/stored-keys.ts";
import type { Session, Writer } from "../../runs/session.ts";
import { Forgotten } from "../../state/forgotten.ts";
import type { LedgerState } from "../../state/ledger-format.ts";
import { isAnswers, isReplacedPart, isResult, JOBS, REJECTS, REPLACED } from "../../state/names.ts";
import { sparePairFiles } from "../../state/pair-files.ts";
import { listByMonth, listMonthFiles, type MonthListing, readSnapshot, type Snapshot } from "../../state/snapshot.ts";
import type { Entry, Store } from "../../store/store.ts";
import { rowsIn } from "../../tables/parquet/footer.ts";
import { despiteDamagedParts } from "../damaged-parts.ts";
import { OpenMonth } from "../open-month.ts";
import { type Cut, encodeWithout, rewriteMonth } from "../publish/rewrite.ts";
import { recoverOutput } from "../recover.ts";
import { droppedResults, type Removal } from "./removal.ts";

/** Reads only. */
export async function planForgetting(keys: readonly string[], removal: Removal, session: Session): Promise<void> {
  const { output } = session;
  const search = new Search(await Forgotten.read(output), keys, removal, session);
  for (const month of await monthsOf(output, await readSnapshot(output, session.today))) {
    removal.add(await search.cutsIn(filesOf(await listMonthFiles(output, month))));
  }
  const { cuts, unreadable } = await search.copies();
  removal.add(cuts);
  removal.delete([...unreadable, ...(await listAnswers(output))]);
}

/** The list goes first: from then on no run lands these keys, whatever becomes of this one. */
export async function forgetKeys(keys: readonly string[], removal: Removal, writer: Writer): Promise<void> {
  const { output, tally, lease, stop } = writer;
  const forgotten = await Forgotten.read(output);
  const search = new Search(forgotten, keys, removal, writer);
  await removal.record(writer);
  await lease.confirm();
  await forgotten.save(output);

  const state = await recoverOutput(writer);
  // Each is fenced, even without the keys: a run that was overtaken knows nothing of the list.
  for (const name of await monthsOf(output, state)) {
    stop.throwIfAborted();
    await tally.attempt(async () => {
      using month = await OpenMonth.open(tally.month(state.month(name)), writer);
      await forgetInMonth(month, keys, search, removal, writer);
    });
  }

  const { cuts, unreadable } = await search.copies();
  for (const cut of cuts) {
    const bytes = await encodeWithout(cut, writer);
    await output.put(cut.file.key, bytes, { ifMatch: cut.file.etag });
  }
  removal.add(cuts);
  const whole = [...unreadable, ...(await listAnswers(output))];
  await output.delete(whole.map(({ key }) => key));
  removal.delete(whole);
  await removal.record(writer, tally.status === "success" ? "finished" : undefined);
}

async function forgetInMonth(
  month: OpenMonth,
  keys: readonly string[],
  search: Search,
  removal: Removal,
  writer: Writer,
): Promise<void> {
  const scanned = await despiteDamagedParts(month, writer, () => search.scan(filesOf(month.files)));
  const ledger = month.ledger.state;
  const cuts = scanned.filter(({ dropped }) => dropped.size > 0);
  const results = scanned.filter(({ file }) => isResult(file));
  const rowsLeft = rowsIn(results) - droppedResults(cuts);
  const keysExpected = Math.max(0, ledger.keys - droppedResults(cuts));
  // Someone may have erased these keys by hand already. More than that is still a loss for the next run to report.
  const keysHeld = rowsLeft >= keysExpected - keys.length ? Math.min(rowsLeft, keysExpected) : keysExpected;
  const outcome = { keys: keysHeld, files: withoutErrorsAbout(keys, ledger) };
  const isClean =
    cuts.length + Object.keys(outcome.files).length + sparePairFiles(month.files.pairs, month.files.landing).length ===
    0;
  if (isClean && keysHeld === ledger.keys) return;
  await rewriteMonth(month, cuts, { adds: [], removes: [], seen: month.published, outcome }, writer);
  removal.add(cuts);
}

/** Looks for every key that was ever forgotten, since the previous pipeline may have published one again. */
class Search {
  constructor(
    private readonly forgotten: Forgotten,
    keys: readonly string[],
    private readonly removal: Removal,
    private readonly stored: StoredFiles,
  ) {
    forgotten.add(keys);
    removal.notFound = new Set(keys);
  }

  /** Each of these files that has rows, with those that must go. */
  async scan(files: readonly Entry[]): Promise<Cut[]> {
    const cuts = new Map<Entry, Cut>();
    for await (const { file, firstRow, keys } of storedKeys(files, this.stored)) {
      const cut = cuts.get(file) ?? { file, rows: 0, dropped: new Bitset() };
      cuts.set(file, cut);
      cut.rows += keyCount(keys);
      for (const row of this.forgotten.rowsIn(keys)) {
        cut.dropped.add(firstRow + row);
        this.removal.notFound.delete(keyAt(keys, row));
      }
    }
    return [...cuts.values()];
  }

  async cutsIn(files: readonly Entry[]): Promise<Cut[]> {
    return (await this.scan(files)).filter(({ dropped }) => dropped.size > 0);
  }

  /** The files that were kept when they were replaced. A part among them is damaged, and may hold any key. */
  async copies(): Promise<{ cuts: Cut[]; unreadable: Entry[] }> {
    const { damaged = [], sound = [] } = Object.groupBy(await this.stored.output.list(REPLACED), (file) =>
      isReplacedPart(file) ? "damaged" : "sound",
    );
    return { cuts: await this.cutsIn(sound), unreadable: damaged };
  }
}

async function monthsOf(output: Store, state: Snapshot): Promise<string[]> {
  return newestFirst([...state.months, ...(await listByMonth(output, REJECTS)).keys()]);
}

function filesOf({ landing, rejects }: MonthListing): Entry[] {
  return [...landing.filter(isResult), ...rejects.filter(({ key }) => key.endsWith(".parquet"))];
}

/** An unfinished backfill's answers name rows, not keys, so all of them go. Its shards or its last step route them anew. */
async function listAnswers(output: Store): Promise<Entry[]> {
  return (await output.list(JOBS)).filter(isAnswers);
}

/** In format 1, a file's error could quote a key. */
function withoutErrorsAbout(keys: readonly string[], { files }: LedgerState): LedgerState["files"] {
  const quoting = Object.entries(files).filter(
    ([, { error }]) => error && keys.some((key) => error.includes(`"${key}"`)),
  );
  return Object.fromEntries(quoting.map(([path, record]) => [path, { ...record, error: undefined }]));
}
