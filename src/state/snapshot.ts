// Reads the current state of an output, for every command. It takes no lease.

import { type Month, monthOf } from "../core/months.ts";
import { type Entry, oldestFirst, type Store } from "../store/store.ts";
import { type Bookmark, checkpointOf, readBookmark } from "./bookmark.ts";
import { type LedgerState, readLedger } from "./ledger.ts";
import {
  isPart,
  isPublished,
  keysFolder,
  LANDING,
  LEDGERS,
  landingFolder,
  monthOfKey,
  pairsFolder,
  rejectsFolder,
  STAGING,
} from "./names.ts";

/** `incremental` months stay open, `historical` ones close when they are done, and `closed` ones are left alone. */
export type Standing = "incremental" | "historical" | "closed";

/** One month of the output. Each list of files is oldest first. */
export interface OutputMonth {
  month: Month;
  standing: Standing;
  checkpoint: number | null;
  ledger: LedgerState | undefined;
  parts: Entry[];
  /** The files that loaders and query engines read as the month's results. */
  published: Entry[];
  unpublished: Entry[];
}

export interface Snapshot {
  bookmark: Bookmark;
  ledgers: ReadonlyMap<Month, LedgerState | undefined>;
  /** The months that have parts or published files. */
  landed: Month[];
  /** The months that have parts, published files or a ledger. */
  months: Month[];
  /** The months in which a run stopped in the middle of a commit. */
  unsettled: Set<Month>;
  month(month: Month): OutputMonth;
}

/** Reads an output's bookmark, ledgers and listing. A caller may pass a `readOne` that skips a damaged ledger. */
export async function readSnapshot(output: Store, today: Date, readOne = readLedger): Promise<Snapshot> {
  const [bookmark, ledgers, landing, staged] = await Promise.all([
    readBookmark(output),
    listByMonth(output, LEDGERS).then(async (listed) => {
      const reads = Array.from(listed.keys(), async (month) => [month, await readOne(output, month)] as const);
      return new Map(await Promise.all(reads));
    }),
    listByMonth(output, LANDING),
    listByMonth(output, STAGING),
  ]);
  const interrupted = [...ledgers].filter(([, ledger]) => ledger?.intent || ledger?.garbage.length);
  return {
    bookmark,
    ledgers,
    landed: [...landing.keys()],
    months: [...new Set([...landing.keys(), ...ledgers.keys()])],
    unsettled: new Set([...interrupted.map(([month]) => month), ...staged.keys()]),
    month(month: Month): OutputMonth {
      const [ledger, files] = [ledgers.get(month), landing.get(month) ?? []];
      const standing = standingOf(month, bookmark, today);
      // The previous pipeline closed old months without merging their parts, so there the parts are the results.
      const partsAreFinal = standing === "closed" && !ledger?.has_parts;
      return {
        ...{ month, standing, ledger, checkpoint: checkpointOf(bookmark, month), parts: files.filter(isPart) },
        published: files.filter((file) => isPublished(file) || (partsAreFinal && isPart(file))),
        unpublished: partsAreFinal ? [] : files.filter(isPart),
      };
    },
  };
}

export function standingOf(month: Month, bookmark: Bookmark, today: Date): Standing {
  const completed = bookmark.completed_partitions.includes(month);
  if (month >= monthOf(today)) return "incremental";
  if (month < monthOf(today, -1)) return completed ? "closed" : "historical";
  return completed && checkpointOf(bookmark, month) === null ? "closed" : "incremental";
}

export async function listByMonth(output: Store, folder: string): Promise<Map<Month, Entry[]>> {
  const entries = (await output.list(folder)).filter(({ key }) => monthOfKey(key));
  return Map.groupBy(entries.sort(oldestFirst), ({ key }) => monthOfKey(key)!);
}

/** One month's files, each list oldest first. */
export interface MonthListing {
  landing: Entry[];
  rejects: Entry[];
  pairs: Entry[];
  keys: Entry[];
}

export async function listMonthFiles(output: Store, month: Month): Promise<MonthListing> {
  const list = async (folder: string): Promise<Entry[]> => (await output.list(folder)).sort(oldestFirst);
  const [landing, rejects, pairs, keys] = await Promise.all([
    list(landingFolder(month)),
    list(rejectsFolder(month)),
    list(pairsFolder(month)),
    list(keysFolder(month)),
  ]);
  return { landing, rejects, pairs, keys };
}
