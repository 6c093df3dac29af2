// Under `input.month_column`, a file is a source file of every month that it has rows for.
import { labelsOf } from "../config/vehicles.ts";
import { FileError } from "../core/errors.ts";
import type { Log } from "../core/log.ts";
import { type Month, monthOf } from "../core/months.ts";
import { counted } from "../core/words.ts";
import { readFileMonths, type Survey, writeFileMonths } from "../state/file-months.ts";
import { LEDGERS } from "../state/names.ts";
import { listByMonth } from "../state/snapshot.ts";
import { fetchingAhead, type Store } from "../store/store.ts";
import type { TableFile } from "./delta-table.ts";
import type { SourceFile, SourceMonth, Sources, Undated } from "./sort-sources.ts";
import type { RowSource } from "./source-rows.ts";
import { fingerprintOf, surveyFile } from "./survey.ts";

export interface Dating extends RowSource {
  output: Store;
  today: Date;
  log: Log;
}

/** Caches the surveys of the last listing, because a run lists its input again before it moves the bookmark. */
const lastListed = new WeakMap<Store, Map<string, Survey>>();

/** Assigns the files to months by their rows' dates. With `remember` the surveys are stored, even after a failure. */
export async function sortByDates(listed: Undated, from: Dating, remember: boolean): Promise<Sources> {
  const { files, excluded, unread } = listed;
  const { surveys, failures } = await surveyAll(files, from, remember);
  const months = new Set([...surveys.values()].flatMap((survey) => Object.keys(survey.months)));
  if (failures.size > 0) months.add(monthOf(from.today));
  const removes = from.settings.input.on_delete === "remove";
  const reachesAll = (file: TableFile): boolean => failures.has(file) || (removes && !!surveys.get(file.key)!.changes);
  // Add every month that has a ledger, because a change log may delete orders of a month whose files have expired.
  if (files.some(reachesAll) || excluded.length > 0)
    for (const month of (await listByMonth(from.output, LEDGERS)).keys()) months.add(month);

  const sources = new Map<Month, SourceMonth>(Array.from(months, (month) => [month, { files: [], excluded: [] }]));
  const fingerprints = new Map(Array.from(months, (month) => [month, fingerprintOf(month, [...surveys.values()])]));
  for (const file of files) {
    // An unreadable file may have rows for any month, so it fails in every open month and keeps each from closing.
    const [fault, survey] = [failures.get(file), surveys.get(file.key)];
    for (const month of reachesAll(file) ? months : Object.keys(survey!.months)) {
      const [rows, fingerprint] = [survey?.months[month]?.rows ?? 0, fault ? undefined : fingerprints.get(month)];
      const dated = { home: survey?.home ?? month, rows, fingerprint, reachesAll: reachesAll(file) };
      sources.get(month)!.files.push({ ...file, month, dated, ...(fault && { fault }) });
    }
  }
  for (const [month, source] of sources) {
    // An excluded file is never opened, so it is listed as excluded in every month.
    const dated = (file: TableFile): SourceFile["dated"] => ({
      home: monthOf(new Date(file.modified)),
      rows: 0,
      reachesAll: false,
    });
    Object.assign(source, { excluded: excluded.map((file) => ({ ...file, month, dated: dated(file) })), unread });
  }
  return Object.assign(sources, { unread });
}

async function surveyAll(
  files: readonly TableFile[],
  from: Dating,
  remember: boolean,
): Promise<{ surveys: Map<string, Survey>; failures: Map<TableFile, TableFile["fault"]> }> {
  const { input, output, log } = from;
  const { month_column, time_zone, operation_column, vehicle } = from.settings.input;
  const fleet = vehicle && files.some(({ schema }) => schema) ? [vehicle, ...labelsOf(from.settings)] : [];
  const settings = JSON.stringify([month_column, time_zone, operation_column, ...fleet]);
  const earlier = lastListed.get(input) ?? (await readFileMonths(output, settings));
  const isKnown = ({ key, etag }: TableFile): boolean => earlier.get(key)?.etag === etag;
  const surveys = new Map(files.filter(isKnown).map(({ key }) => [key, earlier.get(key)!]));
  const fresh = files.filter((file) => !isKnown(file));
  const failures = new Map<TableFile, TableFile["fault"]>();
  const known = surveys.size;
  if (fresh.length > 0) log.info(`Finding the months of ${counted(fresh.length, "new file")}.`);
  try {
    for (const [file, bytes] of fetchingAhead(input, fresh, from.stop)) {
      try {
        surveys.set(file.key, await surveyFile(file, bytes, from));
      } catch (error) {
        if (!(error instanceof FileError)) throw error;
        failures.set(file, { cause: causeIn(error, file) });
      }
    }
  } finally {
    if (remember && (surveys.size > known || earlier.size > known)) await writeFileMonths(output, settings, surveys);
  }
  lastListed.set(input, surveys);
  return { surveys, failures };
}

function causeIn({ message }: FileError, { key }: TableFile): string {
  return message.startsWith(`${key} `) ? message.slice(key.length + 1) : `cannot be read. ${message}`;
}
