import { keysFrom } from "../../core/keys.ts";
import type { Month } from "../../core/months.ts";
import { Forgotten } from "../../state/forgotten.ts";
import { settingsOfMonth } from "../../state/measures.ts";
import { type Inspection, listMonths, type MonthFiles, type Unreadable } from "../inspection.ts";
import { explainMonth, type KeyInMonth } from "./fates.ts";
import { searchMonth } from "./find-rows.ts";

/** Once the key is found, older months are searched only up to this many bytes, which takes seconds. */
const FURTHER_BYTES = 256e6;

export interface Explanation {
  key: string;
  found: boolean;
  forgotten: boolean;
  /** The months that hold the key, newest first. */
  months: KeyInMonth[];
  searched: Month[];
  not_searched: Month[];
  unreadable: Unreadable[];
}

export async function explainKey(key: string, only: Month | null, inspection: Inspection): Promise<Explanation> {
  const forgotten = await Forgotten.read(inspection.output);
  const explanation: Explanation = {
    key,
    found: false,
    forgotten: forgotten.rowsIn(keysFrom([key])).length > 0,
    months: [],
    searched: [],
    not_searched: [],
    unreadable: [],
  };
  let allowance = FURTHER_BYTES;
  for (const files of await listMonths(only, inspection)) {
    if (explanation.found) allowance -= bytesIn(files);
    if (allowance < 0) {
      explanation.not_searched.push(files.month);
      continue;
    }
    if (bytesIn(files) > FURTHER_BYTES) inspection.log.info(`Searching ${files.month}.`);
    const settings = settingsOfMonth(files, inspection.settings);
    const hits = await searchMonth(key, files, forgotten, { ...inspection, settings });
    const inMonth = explainMonth(hits, files, settings);
    if (inMonth.rows.length + inMonth.results.length + inMonth.rejects.length > 0) explanation.months.push(inMonth);
    explanation.found = explanation.months.length > 0;
    explanation.searched.push(files.month);
    explanation.unreadable.push(...hits.unreadable);
  }
  return explanation;
}

function bytesIn({ source, published, unpublished, rejects }: MonthFiles): number {
  return [source.files, source.excluded, published, unpublished, rejects]
    .flat()
    .reduce((sum, { size }) => sum + size, 0);
}
