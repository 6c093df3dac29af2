// The one way in which results and rejects change: stage, record the intent, copy into place, record that, clean up.
// A run that was overtaken cannot record an intent, and cannot carry one out, since its successor deletes what it staged.

import type { Settings } from "../config/settings-schema.ts";
import type { Month } from "../core/months.ts";
import { inParallel } from "../core/parallel.ts";
import { COORDINATES_PER_ROW, type Pairs } from "../core/rows.ts";
import { countVehicles } from "../core/vehicles.ts";
import type { Entry, Store } from "../store/store.ts";
import type { Lease } from "./lease.ts";
import type { Intent, Ledger, Move } from "./ledger.ts";
import { isPublished, isResult, LANDING, stagingFolder } from "./names.ts";
import { leaveAnnouncement } from "./outbox.ts";
import { newPairsKey, pairsAsBytes } from "./pair-files.ts";
import { listMonthFiles } from "./snapshot.ts";

/** Up to this many files cost less to look up one by one than by listing their month. */
const MOST_LOOKED_UP = 4;

export interface Settled {
  intent: Intent;
  /** The intent no longer fitted the month. Nothing that it would have removed is gone. */
  voided: boolean;
  /** The moves that are in place, and stay. */
  placed: Move[];
}

/** The Delta log of the results, if the output has one. */
export interface TableLog {
  /** Brings the log up to a month whose new files are in place, before the old ones are deleted. */
  follow(ledger: Ledger, settled: Settled | null): Promise<void>;
}

/** What a commit needs of the run that makes it. */
export interface Committer {
  lease: Lease;
  table: TableLog;
}

/** A name that is never used twice, so that a late copy or delete hits nothing. */
export function newStagingKey(month: Month): string {
  return `${stagingFolder(month)}${crypto.randomUUID()}.staged`;
}

export async function stage(store: Store, month: Month, to: string, rows: number, bytes: Uint8Array): Promise<Move> {
  const from = newStagingKey(month);
  await store.put(from, bytes);
  return { from, to, rows };
}

/** A staged result file. */
export interface StagedResults extends Move {
  size: number;
  /** Roughly what its rows take in memory. */
  weight: number;
  /** Null when no row's pair is known. */
  pairs: Move | null;
  /** Its rows by their vehicle's code. */
  vehicles: Map<number, number>;
}

export async function stageResults(
  { output: store, settings }: { output: Store; settings: Settings },
  month: Month,
  to: string,
  bytes: Uint8Array,
  pairs: Pairs,
  weight: number,
): Promise<StagedResults> {
  const size = bytes.length;
  const vehicles = settings.input.vehicle ? countVehicles(pairs) : new Map<number, number>();
  const results = await stage(store, month, to, pairs.length / COORDINATES_PER_ROW, bytes);
  const pairsKey = pairs.some(Boolean) && newPairsKey(month, { key: to, size });
  return {
    ...results,
    size,
    weight,
    vehicles,
    pairs: pairsKey ? await stage(store, month, pairsKey, 0, pairsAsBytes(pairs)) : null,
  };
}

export function movesOf(staged: readonly StagedResults[]): Move[] {
  return staged.flatMap(({ from, to, rows, replaces, pairs }) => [
    ...(pairs ? [pairs] : []),
    { from, to, rows, replaces },
  ]);
}

/** `nextFile` is recorded with the intent, since its names are used up whether it is carried out or not. */
export async function commit(ledger: Ledger, intent: Intent, nextFile: number, { table }: Committer): Promise<Settled> {
  await ledger.write({ intent, next_file: nextFile });
  // Nothing of a new intent is in place yet. Listing for every block would be slow in a month of many files.
  const settled = await settle(ledger, intent, intent.seen ? await listMonth(ledger) : []);
  await ledger.store.delete(intent.moves.map((move) => move.from));
  await collectGarbage(ledger, settled, table);
  return settled;
}

/** Finishes what an earlier writer left, and deletes whatever else it had staged. */
export async function recover(ledger: Ledger, { lease, table }: Committer): Promise<Settled | null> {
  const { intent } = ledger.state;
  const settled = intent && (await settle(ledger, intent, await listMonth(ledger)));
  const staged = await ledger.store.list(stagingFolder(ledger.month));
  if (staged.length > 0) {
    // Confirmed after listing, so that none of these is a successor's.
    await lease.confirm();
    await ledger.store.delete(staged.map(({ key }) => key));
  }
  await collectGarbage(ledger, settled, table);
  return settled;
}

async function settle(ledger: Ledger, intent: Intent, present: readonly Entry[]): Promise<Settled> {
  const { store, month } = ledger;
  const keys = new Set(present.map(({ key }) => key));
  let voided = publishedMeanwhile(intent, present);
  const place = async ({ from, to }: Move): Promise<void> => {
    // Copying again would show the file to loaders a second time.
    if (voided || keys.has(to)) return;
    if (await store.copy(from, to)) keys.add(to);
    else voided = true;
  };
  // Results go last, so that none is ever there without its pairs and its block's rejects.
  const { results = [], others = [] } = Object.groupBy(intent.moves, ({ to }) =>
    to.startsWith(LANDING) ? "results" : "others",
  );
  await inParallel(others, place);
  for (const move of results) await place(move);
  const undone = voided && intent.all_or_nothing === true;
  const placed = undone ? [] : intent.moves.filter(({ to }) => keys.has(to));
  for (const move of intent.announce ? placed : []) {
    if (isPublished({ key: move.to })) await leaveAnnouncement(store, month, move);
  }
  const takenBack = undone ? intent.moves.map(({ to }) => ({ key: to, etag: null })) : [];
  await ledger.write({
    intent: null,
    ...(voided ? { garbage: takenBack } : { ...intent.outcome, garbage: intent.removes }),
  });
  return { intent, voided, placed };
}

function publishedMeanwhile({ seen, moves }: Intent, present: readonly Entry[]): boolean {
  if (!seen) return false;
  const versions = new Map(seen.map(({ key, etag }) => [key, etag]));
  const own = new Set(moves.map(({ to }) => to));
  return present.filter(isPublished).some(({ key, etag }) => versions.get(key) !== etag && !own.has(key));
}

async function collectGarbage(ledger: Ledger, settled: Settled | null, table: TableLog): Promise<void> {
  const { garbage } = ledger.state;
  if (settled?.intent.seen || garbage.some(isResult)) await table.follow(ledger, settled);
  if (garbage.length === 0) return;
  const found = await (garbage.length > MOST_LOOKED_UP
    ? listMonth(ledger)
    : Promise.all(garbage.map(({ key }) => ledger.store.stat(key))));
  // The previous pipeline does reuse names: a part that it has written anew holds rows that we never saw.
  const present = new Map(found.map((entry) => [entry?.key, entry?.etag]));
  const unchanged = garbage.filter(({ key, etag }) => etag === null || present.get(key) === etag);
  await ledger.store.delete(unchanged.map(({ key }) => key));
  await ledger.write({ garbage: [] });
}

async function listMonth({ store, month }: Ledger): Promise<Entry[]> {
  return Object.values(await listMonthFiles(store, month)).flat();
}
