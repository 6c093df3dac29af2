import type { Settings } from "../config/settings-schema.ts";
import { UsageError } from "../core/errors.ts";
import type { Log } from "../core/log.ts";
import { type Month, newestFirst } from "../core/months.ts";
import { unlessOutage } from "../runs/run-records.ts";
import { listSources, recogniseRetracted, type SourceMonth, type Sources, unreadIn } from "../sources/source-files.ts";
import { readLedger } from "../state/ledger.ts";
import { isRejects, KEYS, PAIRS, REJECTS } from "../state/names.ts";
import { listByMonth, type OutputMonth, readSnapshot } from "../state/snapshot.ts";
import type { Entry, Store } from "../store/store.ts";
import type { Tables } from "../tables/tables.ts";

/** What an inspection needs to read rows. It has no lease, because inspections never write to a store. */
export interface Reader {
  settings: Settings;
  tables: Tables;
  log: Log;
  stop: AbortSignal;
  /** The folder for scratch files. */
  workDir: string;
}

export interface Inspection extends Reader {
  input: Store;
  output: Store;
  today: Date;
}

/** A month's input and output files, each list oldest first. A damaged ledger is treated as missing. */
export interface MonthFiles extends OutputMonth {
  source: SourceMonth;
  rejects: Entry[];
  pairs: Entry[];
  keys: Entry[];
}

/** Returns every month of the input or the output, newest first, or just the month `only`. */
export async function listMonths(only: Month | null, inspection: Inspection, listed?: Sources): Promise<MonthFiles[]> {
  const { input, output, today } = inspection;
  const [sources, state, rejects, pairs, keys] = await Promise.all([
    listed ?? listSources(inspection),
    readSnapshot(output, today, async (...month) => (await readLedger(...month).catch(unlessOutage)) ?? undefined),
    listByMonth(output, REJECTS),
    listByMonth(output, PAIRS),
    listByMonth(output, KEYS),
  ]);
  await recogniseRetracted(sources.values(), state, input);
  return chooseMonths([...sources.keys(), ...state.landed], only, [input, output]).map((month) => ({
    ...state.month(month),
    source: sources.get(month) ?? { files: [], excluded: [], unread: unreadIn(sources, month) },
    rejects: (rejects.get(month) ?? []).filter(isRejects),
    pairs: pairs.get(month) ?? [],
    keys: keys.get(month) ?? [],
  }));
}

export function chooseMonths(present: readonly Month[], only: Month | null, places: readonly Store[]): Month[] {
  const months = newestFirst(present);
  if (only === null || months.includes(only)) return only ? [only] : months;
  const where = places.map(({ url }) => url).join(" nor ");
  throw new UsageError(`Neither ${where} has ${only}. The months are ${months.at(-1)} to ${months[0]}; check --month.`);
}

export interface Unreadable {
  file: string;
  error: string;
}
