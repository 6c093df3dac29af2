// Compares a month's published keys with the source files that a run has read.
import { FileError } from "../../core/errors.ts";
import { ChangedKeys, type Changes } from "../../rules/changed-keys.ts";
import { isRewrite, LiveRows } from "../../rules/live-rows.ts";
import { statusOf } from "../../rules/source-status.ts";
import type { Carry, SourceFile, SourceMonth } from "../../sources/source-files.ts";
import type { OpenMonth } from "../open-month.ts";
import type { MonthPlan } from "../plan-night.ts";
import type { Night } from "./block-router.ts";
import { readRows } from "./change-log.ts";

export interface DecidingFile {
  file: SourceFile;
  rank: number;
  failed: boolean;
  carry: Carry;
}

/** Returns the month's files that a run has read, and whose rows may change keys. */
export function decidingFiles(plan: MonthPlan, month: OpenMonth): DecidingFile[] {
  return plan.input.files.flatMap((file, rank) => {
    const { state, carry } = statusOf(file, month.within(plan));
    return state === "done" || state === "failed" ? { file, rank, carry, failed: state === "failed" } : [];
  });
}

/** Returns the month's files that are excluded, unfinished or refused. */
export function undecidingFiles(plan: MonthPlan, month: OpenMonth): SourceFile[] {
  const isUnread = (file: SourceFile): boolean =>
    !["done", "failed", "retracted"].includes(statusOf(file, month.within(plan)).state);
  return [...plan.input.excluded, ...plan.input.files.filter(isUnread)];
}

/**
 * Chooses the change rule: one for a Delta table, another for plain files. `places` is the month's number of results.
 */
export function changesFor({ files }: SourceMonth, places: number, newestFirst: boolean): Changes {
  return files.some(({ table }) => table) ? new LiveRows(files, places) : new ChangedKeys(newestFirst);
}

/** Returns the deciding files modified since `time`. If one is a rewrite, whose rows may be of any age, returns all. */
export function filesFrom(time: number, plan: MonthPlan, month: OpenMonth): DecidingFile[] {
  const all = decidingFiles(plan, month);
  const recent = all.filter(({ file }) => file.modified >= time);
  return recent.some(({ file }) => isRewrite(file)) ? all : recent;
}

/**
 * Compares the files, newest first, and yields each file that decides an outdated key, for the caller to read again. A
 * plain file is yielded as soon as it is compared. A Delta table's files are yielded after all are compared.
 */
export async function* survey(
  files: readonly DecidingFile[],
  changes: Changes,
  compare: (file: DecidingFile) => Promise<unknown>,
): AsyncGenerator<DecidingFile> {
  for (const file of files.toReversed()) {
    const before = changes.changed.size + changes.unknown.size;
    await compare(file);
    if (changes instanceof ChangedKeys && changes.changed.size + changes.unknown.size > before) yield file;
  }
  changes.conclude();
  if (changes instanceof LiveRows) yield* files.filter(({ file }) => changes.deciding.has(file.key));
}

/** Compares a source file with the published keys. Returns false if only some of its rows could be read. */
export function compareFile(
  deciding: DecidingFile,
  changes: Changes,
  { keys }: OpenMonth,
  night: Night,
): Promise<boolean> {
  const { file, failed, carry } = deciding;
  return whileReadable(deciding, async () => {
    // A failed file is read with its carried columns, because if one of those failed it, none of its rows may be used.
    for await (const block of readRows(file, night, failed ? carry : "none")) await keys.compare(file, block, changes);
  });
}

/**
 * Runs `read`, and returns false if a file already marked failed turns out unreadable. Any other error is thrown, or an
 * older file could overwrite newer coordinates.
 */
export async function whileReadable({ failed }: DecidingFile, read: () => Promise<void>): Promise<boolean> {
  try {
    await read();
    return true;
  } catch (error) {
    if (!failed || !(error instanceof FileError)) throw error;
    return false;
  }
}
