// Derives a source file's status from the ledger and the bookmark, for every command.
import type { Month } from "../core/months.ts";
import type { FileRecord, LedgerState } from "../state/ledger.ts";
import { rejectsPrefix, rejectsPrefixOf } from "../state/names.ts";
import type { OutputMonth } from "../state/snapshot.ts";
import type { Entry } from "../store/store.ts";

export type MonthState = Pick<OutputMonth, "standing" | "checkpoint" | "ledger">;

interface Source extends Entry {
  month: Month;
  /** The ETag under which the ledger knows the same content. */
  knownAs?: string;
  table?: { rewrite: boolean };
  dated?: { rows: number; fingerprint?: string };
}

export interface SourceStatus {
  /** The ledger's record of exactly this version of the file. */
  record: FileRecord | undefined;
  /** The state `refused` means that the file failed for too many rejects. */
  state: Exclude<FileRecord["state"], "gone"> | "new" | "refused";
  /** No run needs to read the file any more. */
  finished: boolean;
  /** The next night reads the file. */
  due: boolean;
  /** The file is unfinished, and no night reads it, because we have closed its month. */
  late: boolean;
  /** The previous pipeline would skip this file, because the bookmark says that it is done. */
  behindBookmark: boolean;
  /** Only the previous pipeline has ever worked on the month, and it has processed this file. */
  inherited: boolean;
  /**
   * `optional` once rows of this file version have landed: a carried column that it lacks is then null, not an error.
   */
  carry: "optional" | "required";
  /** The file's rows may change or withdraw the keys of earlier files. */
  decides: boolean;
}

export function statusOf(file: Source, { ledger, standing, checkpoint }: MonthState): SourceStatus {
  const anyVersion = ledger?.files[file.key];
  const isCurrent = anyVersion && anyVersion.state !== "gone" && [file.etag, file.knownAs].includes(anyVersion.etag);
  const record = isCurrent ? anyVersion : undefined;
  // A closed month skips a Delta table's compaction of finished files. An open month reads it, to record its rejects.
  const isCopy = !record && standing === "closed" && ledger && carriesOnly(file, ledger);
  const state = isCopy ? "done" : stateOf(file, record, ledger);
  const finished = state === "done" || state === "retracted";
  const due = !finished && (standing !== "closed" || isOwed(anyVersion, ledger));
  const behindBookmark = standing === "closed" || file.modified <= (checkpoint ?? -1);
  const inherited = behindBookmark && !anyVersion && Object.keys(ledger?.files ?? {}).length === 0;
  const taken = state === "done" || state === "again" || record?.next_row || record?.routed || record?.new_rejects;
  return {
    record,
    state,
    finished,
    due,
    late: !finished && !due && !inherited && file.dated?.rows !== 0,
    behindBookmark,
    inherited,
    carry: taken ? "optional" : "required",
    decides: state !== "retracted" && state !== "refused",
  };
}

/** Whether a closed month must still read the file, because a `retract` or a damaged part may have removed its rows. */
function isOwed(record: FileRecord | undefined, ledger: LedgerState | undefined): boolean {
  return (ledger?.reopened ? ["again", "landing", "failed"] : ["again"]).includes(record?.state ?? "");
}

/**
 * Whether a Delta file only copies rows that are finished. A MERGE's file does so for the months that it left
 * unchanged.
 */
function carriesOnly({ copiesOnly, table, dated }: Source, ledger: LedgerState): boolean {
  if (copiesOnly?.((key) => ledger.files[key]?.state === "done")) return true;
  if (!table?.rewrite || !dated?.fingerprint || dated.fingerprint !== ledger.fingerprint) return false;
  return !Object.values(ledger.files).some((record) => isOwed(record, ledger));
}

/**
 * Returns the source's fingerprint if it has changed and all the month's files are finished, for the ledger to record.
 */
export function newFingerprint(files: readonly Source[], month: MonthState): string | undefined {
  const fingerprint = files.find(({ table }) => table)?.dated?.fingerprint;
  if (fingerprint === undefined || fingerprint === month.ledger?.fingerprint) return undefined;
  return files.every((file) => statusOf(file, month).finished || file.dated?.rows === 0) ? fingerprint : undefined;
}

function stateOf(file: Source, record: FileRecord | undefined, ledger: LedgerState | undefined): SourceStatus["state"] {
  if (!record || record.state === "gone") return "new";
  return record.state === "failed" && ledger!.refused.includes(rejectsPrefix(file.month, file))
    ? "refused"
    : record.state;
}

/** Returns the paths that have left the month's Delta table since a run recorded them, or have another deletion vector. */
export function departedFiles(
  { files, excluded, unread = [] }: { files: readonly Source[]; excluded: readonly Source[]; unread?: unknown[] },
  ledger: LedgerState | undefined,
): string[] {
  const isTable = files.some(({ table }) => table);
  // An unreadable Delta table is listed without files, which must not count as all its files having left.
  if (files.some(({ table, fault }) => fault && !table) || (!isTable && unread.length > 0)) return [];
  const [etags, hidden] = [new Map(files.map(({ key, etag }) => [key, etag])), new Set(excluded.map(({ key }) => key))];
  return Object.entries(ledger?.files ?? {})
    .filter(([, { state, table }]) => (isTable || table) && state !== "gone" && state !== "retracted")
    .filter(([key, { etag }]) => etags.get(key) !== etag && !hidden.has(key))
    .map(([key]) => key);
}

/** Returns a function that gives a rejects file the rank of its source file, or -1 if that file decides no keys. */
export function rankOfRejects(files: readonly Source[], month: MonthState): (rejects: Entry) => number {
  const ranks = new Map<string, number>();
  for (const [rank, file] of files.entries()) {
    if (statusOf(file, month).decides) ranks.set(rejectsPrefix(file.month, file), rank);
  }
  return (rejects) => ranks.get(rejectsPrefixOf(rejects)) ?? -1;
}

/**
 * Returns ledger records that make every file be read again from its start, because its duplicates may now be needed.
 */
export function toReadAgain(files: LedgerState["files"]): LedgerState["files"] {
  const live = Object.entries(files).filter(([, { state }]) => state !== "retracted" && state !== "gone");
  return Object.fromEntries(
    live.map(([path, record]) => {
      const state = record.state === "done" ? "again" : record.state;
      return [path, { ...record, state, next_row: 0, rejected: 0 }];
    }),
  );
}
