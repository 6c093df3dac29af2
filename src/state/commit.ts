// The commit protocol, by which all results and rejects change: stage files, record the intent, copy the files into
// place, record the outcome, clean up.
// A run that lost its lease cannot record an intent, nor carry one out, because its successor deletes its staged files.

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

/** Up to this many files are looked up one by one, which is cheaper than listing their month. */
const MOST_LOOKED_UP = 4;

export interface Settled {
  intent: Intent;
  /** The intent was cancelled because the month had changed. The files that it would have removed are still there. */
  voided: boolean;
  /** The moves that were carried out, and not undone. */
  placed: Move[];
}

/** The Delta log of the results, if the output has one. */
export interface TableLog {
  /** Updates the log for a month, after its new files are in place and before its old files are deleted. */
  follow(ledger: Ledger, settled: Settled | null): Promise<void>;
}

/** The lease and the Delta log, which a commit needs from its run. */
export interface Committer {
  lease: Lease;
  table: TableLog;
}

/** Returns a staging name that is never reused, so that an overtaken run's late copy or delete finds nothing. */
export function newStagingKey(month: Month): string {
  return `${stagingFolder(month)}${crypto.randomUUID()}.staged`;
}

export async function stage(store: Store, month: Month, to: string, rows: number, bytes: Uint8Array): Promise<Move> {
  const from = newStagingKey(month);
  await store.put(from, bytes);
  return { from, to, rows };
}

export interface StagedResults extends Move {
  size: number;
  /** Roughly how many bytes the file's rows take in memory. */
  weight: number;
  /** The staged pair file, or null if no row's pair is known. */
  pairs: Move | null;
  /** The file's number of rows for each vehicle code. */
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

/** Commits an intent. `nextFile` is recorded with it, because its file numbers are used up even if it is voided. */
export async function commit(ledger: Ledger, intent: Intent, nextFile: number, { table }: Committer): Promise<Settled> {
  await ledger.write({ intent, next_file: nextFile });
  // Only a publication lists the month. A new block has no files in place yet, and listing for each would be slow.
  const settled = await settle(ledger, intent, intent.seen ? await listMonth(ledger) : []);
  await ledger.store.delete(intent.moves.map((move) => move.from));
  await collectGarbage(ledger, settled, table);
  return settled;
}

/** Finishes the commit that an earlier run left open, and deletes any other files that it had staged. */
export async function recover(ledger: Ledger, { lease, table }: Committer): Promise<Settled | null> {
  const { intent } = ledger.state;
  const settled = intent && (await settle(ledger, intent, await listMonth(ledger)));
  const staged = await ledger.store.list(stagingFolder(ledger.month));
  if (staged.length > 0) {
    // Confirm the lease after listing, to prove that none of these staged files belongs to a later run.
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
    // Skip a file that is in place already, because copying it again would show it to loaders a second time.
    if (voided || keys.has(to)) return;
    if (await store.copy(from, to)) keys.add(to);
    else voided = true;
  };
  // Result files are copied last, so that none is ever in place without its pair file and its block's rejects.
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
  // Delete only unchanged files: the previous pipeline reuses names, and a part that it rewrote holds new rows.
  const present = new Map(found.map((entry) => [entry?.key, entry?.etag]));
  const unchanged = garbage.filter(({ key, etag }) => etag === null || present.get(key) === etag);
  await ledger.store.delete(unchanged.map(({ key }) => key));
  await ledger.write({ garbage: [] });
}

async function listMonth({ store, month }: Ledger): Promise<Entry[]> {
  return Object.values(await listMonthFiles(store, month)).flat();
}
