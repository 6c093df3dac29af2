// A month's ledger: its format, and the conditional writes that fence out every run but the latest.
import { z } from "zod";
import { KEY_TYPES } from "../core/keys.ts";
import type { Month } from "../core/months.ts";
import { ConflictError, type Entry, type Store } from "../store/store.ts";
import { type DocumentKind, readDocument, STATE_VERSION, toJson, version } from "./document.ts";
import { type Lease, LockedError, refusesConditions } from "./lease.ts";
import { monthMap } from "./month-maps.ts";
import { ledgerKey } from "./names.ts";

const count = z.int().min(0);

/** A value of `changes_from` that is earlier than any source file, so that all files are compared. */
export const EVERY_FILE = 0;

const fileRecord = z.object({
  etag: z.string(),
  /**
   * `again`: the file was done, but must be read again because its results may be gone. `retracted`: it is never read.
   * `gone`: it has left its Delta table.
   */
  state: z.enum(["landing", "done", "failed", "again", "retracted", "gone"]),
  /** The row at which reading resumes. Every earlier row is landed, a duplicate or rejected. */
  next_row: count,
  /** The number of rejected rows before `next_row`. */
  rejected: count,
  /** The reject guard's counts: the rows that any reading landed, and the rejects that no earlier export had. */
  routed: count.optional(),
  new_rejects: count.optional(),
  error: z.string().optional(),
  /** A retracted file's size and SHA-256, by which it is recognised under another ETag. */
  content: z.string().optional(),
  /** The file belongs to a Delta table. */
  table: z.literal(true).optional(),
  /** This Delta file has a rejected row, which may be keeping another file's row of that key from being published. */
  withdrew: z.literal(true).optional(),
});

/** What the ledger knows of a month. */
const facts = z.object({
  key_type: z.enum(KEY_TYPES).nullable(),
  /** The Arrow type that each carried column first had. */
  carried: z.record(z.string(), z.string()),
  /** The number of distinct keys in parts and published files. Finding fewer means that someone removed rows. */
  keys: count,
  /** One of our runs has left parts that are not published yet. */
  has_parts: z.boolean(),
  files: z.record(z.string(), fileRecord),
  /** The settings that define what the month's distances measure, by name. */
  measures: z.record(z.string(), z.string()).nullable(),
  /** The maps that the month's distances came from, oldest first. */
  maps: z.array(monthMap),
  /** The `rejectsPrefix` of each source file version that failed for too many rejects. */
  refused: z.array(z.string()),
  /**
   * The time of the oldest source file in which a key's pair may differ from the routed one, or null if there is none.
   */
  changes_from: z.number().nullable(),
  /** The month had rows retracted or was routed again. Nights then replace its changed keys, even if it is closed. */
  reopened: z.boolean(),
  /** Under `input.month_column`: the source's fingerprint for this month, when all its files were last finished. */
  fingerprint: z.string().optional(),
  /**
   * Set while the source may have deleted keys that still have a result. `from` is the time of the oldest file to check
   * for deletes. `among` is the month's number of keys before the deletes, or 0 if that is unknown.
   */
  deletes: z.object({ from: z.number(), among: count }).nullable(),
  /** Source files have left the month's Delta table, and their rejects are not deleted yet. */
  departed: z.boolean(),
});

/** One version of a file. If it is listed for deletion, it is deleted only while it still has this ETag. */
const fileVersion = z.object({ key: z.string(), etag: z.string().nullable() });

const intent = z.object({
  /** The staged files, each with the path that it is copied to. */
  moves: z.array(
    z.object({
      from: z.string(),
      to: z.string(),
      rows: count,
      /** The published file that this file replaces, and whose remaining rows it holds. */
      replaces: z.string().optional(),
    }),
  ),
  /** The files that the moved files supersede. */
  removes: z.array(fileVersion),
  /** The ledger's new fields once the moved files are in place. Its `files` are merged into those of the ledger. */
  outcome: facts.partial(),
  /**
   * The published files that the plan saw. If any other appears, someone else has published, and the intent is voided.
   */
  seen: z.array(fileVersion).optional(),
  /** If the intent is voided, delete the files already copied, because their rows would otherwise appear twice. */
  all_or_nothing: z.boolean().optional(),
  /** Leave an event in the outbox for each published file. */
  announce: z.boolean().optional(),
});

const ledgerSchema = facts.extend({
  version,
  // Format 1 lacks these four fields. It recorded no pairs either, so all its files must be compared.
  measures: facts.shape.measures.default(null),
  refused: facts.shape.refused.default([]),
  changes_from: facts.shape.changes_from.default(EVERY_FILE),
  reopened: facts.shape.reopened.default(false),
  // Formats 1 and 2 lack these three fields.
  maps: facts.shape.maps.default([]),
  deletes: facts.shape.deletes.default(null),
  departed: facts.shape.departed.default(false),
  /** The run that fenced the month last, and a number that makes every write a new ETag. */
  writer: z.string(),
  revision: count,
  /** The next unused file number, for the names of a reading's parts and rejects. */
  next_file: count,
  intent: intent.nullable(),
  garbage: z.array(fileVersion),
});

export type LedgerState = z.output<typeof ledgerSchema>;
export type FileRecord = z.output<typeof fileRecord>;
export type Intent = z.output<typeof intent>;
export type Move = Intent["moves"][number];
type FileVersion = z.output<typeof fileVersion>;

export const EMPTY_LEDGER: LedgerState = {
  version: STATE_VERSION,
  writer: "",
  revision: 0,
  key_type: null,
  carried: {},
  keys: 0,
  has_parts: false,
  next_file: 0,
  files: {},
  measures: null,
  maps: [],
  refused: [],
  changes_from: null,
  reopened: false,
  deletes: null,
  departed: false,
  intent: null,
  garbage: [],
};

export function versionOf({ key, etag }: Entry): FileVersion {
  return { key, etag };
}

/**
 * Restarts text files from row 0, because formats 1 and 2 counted a repeated header as a row and resuming would skip
 * one.
 */
function withoutTextPositions(ledger: LedgerState): LedgerState {
  const records = [ledger.files, ledger.intent?.outcome.files ?? {}].flatMap((files) => Object.entries(files));
  for (const [path, record] of records) if (!path.endsWith(".parquet")) [record.next_row, record.rejected] = [0, 0];
  return ledger;
}

const KIND: DocumentKind<LedgerState> = {
  schema: ledgerSchema,
  migrate: withoutTextPositions,
  remedy: "Restore an earlier version, or delete it: the month's files are then read again, and no key lands twice.",
};

/** Fencing is tried this often, because an overtaken run may win a few races before it sees that it lost the lease. */
const MOST_FENCINGS = 25;

export async function readLedger(store: Store, month: Month): Promise<LedgerState | undefined> {
  return (await readDocument(store, ledgerKey(month), KIND))?.value;
}

/**
 * A month's ledger, open for writing. Each write is conditional on the last, so only the latest run to fence can write.
 */
export class Ledger {
  private constructor(
    readonly store: Store,
    readonly month: Month,
    private current: LedgerState,
    private etag: string | undefined,
  ) {}

  static async fence(store: Store, month: Month, runId: string, lease: Lease): Promise<Ledger> {
    for (let attempt = 0; attempt < MOST_FENCINGS; attempt++) {
      const found = await readDocument(store, ledgerKey(month), KIND);
      // Confirm the lease between the read and the write, so that an overtaken run cannot fence out its successor.
      await lease.confirm();
      const ledger = new Ledger(store, month, { ...(found?.value ?? EMPTY_LEDGER), writer: runId }, found?.etag);
      try {
        await ledger.write({});
        return ledger;
      } catch (error) {
        if (!(error instanceof LockedError)) throw error;
      }
    }
    throw refusesConditions(store, ledgerKey(month));
  }

  get state(): LedgerState {
    return this.current;
  }

  /**
   * Writes a change, merging its `files` into the ledger's. If a write that sets or clears an intent fails, fence
   * again.
   */
  async write(change: Partial<LedgerState>): Promise<void> {
    const { files, revision, writer } = this.current;
    const next = { ...this.current, ...change, files: { ...files, ...change.files }, revision: revision + 1 };
    try {
      const condition = this.etag ? { ifMatch: this.etag } : { ifAbsent: true as const };
      this.etag = await this.store.put(ledgerKey(this.month), toJson(next), condition);
      this.current = next;
    } catch (error) {
      if (!(error instanceof ConflictError)) throw error;
      // An earlier write by this run may have been applied although it reported an error.
      const found = await readDocument(this.store, ledgerKey(this.month), KIND);
      const own = found?.value.writer === writer && found.value.revision === next.revision && !found.value.intent;
      if (!own) throw new LockedError(`Another run took over ${this.month}`);
      [this.current, this.etag] = [found.value, found.etag];
      await this.write(change);
    }
  }
}
