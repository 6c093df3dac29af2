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

/** A `changes_from` that lies before any source file. */
export const EVERY_FILE = 0;

const fileRecord = z.object({
  etag: z.string(),
  /**
   * An `again` file was done, but its keys may have gone from the results. A `retracted` one is never read. A `gone` one
   * has left its Delta table.
   */
  state: z.enum(["landing", "done", "failed", "again", "retracted", "gone"]),
  /** Every row before this one is landed, a duplicate or rejected. */
  next_row: count,
  /** How many of those were rejected. */
  rejected: count,
  /** What the reject guard goes by: the rows that any reading landed, and the rejects that no earlier export had. */
  routed: count.optional(),
  new_rejects: count.optional(),
  error: z.string().optional(),
  /** A retracted file's size and SHA-256, by which it is recognised under another ETag. */
  content: z.string().optional(),
  /** The file is a Delta table's. */
  table: z.literal(true).optional(),
  /** A rejected row of this table's file may keep another file's row from being published. */
  withdrew: z.literal(true).optional(),
});

/** What the ledger knows of a month. */
const facts = z.object({
  key_type: z.enum(KEY_TYPES).nullable(),
  /** The Arrow type that each carried column first had. */
  carried: z.record(z.string(), z.string()),
  /** The distinct keys in parts and published files. Finding fewer means that someone removed files. */
  keys: count,
  /** We have left parts that are not published yet. */
  has_parts: z.boolean(),
  files: z.record(z.string(), fileRecord),
  /** What the month's distances measure, by setting. */
  measures: z.record(z.string(), z.string()).nullable(),
  /** The maps that the month's distances came from, oldest first. */
  maps: z.array(monthMap),
  /** The `rejectsPrefix` of each version of a source file that failed for its rejects. */
  refused: z.array(z.string()),
  /** The time of the oldest source file that may hold another pair for a key than was routed. Null if none does. */
  changes_from: z.number().nullable(),
  /** The month's rows were taken back or routed anew. Nights then replace its changed keys, even if it is closed. */
  reopened: z.boolean(),
  /** Under `input.month_column`: the source's fingerprint for this month, when all its files were last finished. */
  fingerprint: z.string().optional(),
  /**
   * Null unless the source may have deleted keys that still have a result. `from` is the time of the oldest file that
   * may tell, and `among` is how many keys the month had before, or 0 if that is unknown.
   */
  deletes: z.object({ from: z.number(), among: count }).nullable(),
  /** Files have left the month's Delta table, and their rejects are still there. */
  departed: z.boolean(),
});

/** A file to delete, unless it has been written anew since. */
const fileVersion = z.object({ key: z.string(), etag: z.string().nullable() });

const intent = z.object({
  /** Staged files and their places. */
  moves: z.array(
    z.object({
      from: z.string(),
      to: z.string(),
      rows: count,
      /** The published file whose other rows this one holds again. */
      replaces: z.string().optional(),
    }),
  ),
  /** The files that they supersede. */
  removes: z.array(fileVersion),
  /** What holds once they are in place. Its `files` are added to the ledger's. */
  outcome: facts.partial(),
  /** For publishing: the published files seen. Any other means that someone else has published meanwhile. */
  seen: z.array(fileVersion).optional(),
  /** If the intent is voided, take back the moves already made: they would be made again, or repeat `removes`. */
  all_or_nothing: z.boolean().optional(),
  /** Leave an event in the outbox for each published file. */
  announce: z.boolean().optional(),
});

const ledgerSchema = facts.extend({
  version,
  // Format 1 has none of these four, and recorded no pairs.
  measures: facts.shape.measures.default(null),
  refused: facts.shape.refused.default([]),
  changes_from: facts.shape.changes_from.default(EVERY_FILE),
  reopened: facts.shape.reopened.default(false),
  // Nor does format 2 have these.
  maps: facts.shape.maps.default([]),
  deletes: facts.shape.deletes.default(null),
  departed: facts.shape.departed.default(false),
  /** The run that fenced the month last, and a number that makes every write a new ETag. */
  writer: z.string(),
  revision: count,
  /** The `file` number for the next attempt at a source file. */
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

/** Before format 3, a header in the middle of a text file counted as a row, so a file that resumed there would skip one. */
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

/** A run that was overtaken may win a few races before it learns so. */
const MOST_FENCINGS = 25;

export async function readLedger(store: Store, month: Month): Promise<LedgerState | undefined> {
  return (await readDocument(store, ledgerKey(month), KIND))?.value;
}

/** The right to change a month. Every write is conditional on the one before, so only the latest run to fence has it. */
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
      // Confirmed between the read and the write, so that a run which has been overtaken cannot fence out its successor.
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

  /** `files` are added to those that the ledger has. If a write that sets or clears an intent fails, fence again. */
  async write(change: Partial<LedgerState>): Promise<void> {
    const { files, revision, writer } = this.current;
    const next = { ...this.current, ...change, files: { ...files, ...change.files }, revision: revision + 1 };
    try {
      const condition = this.etag ? { ifMatch: this.etag } : { ifAbsent: true as const };
      this.etag = await this.store.put(ledgerKey(this.month), toJson(next), condition);
      this.current = next;
    } catch (error) {
      if (!(error instanceof ConflictError)) throw error;
      // An earlier write of ours may have been applied though it reported an error.
      const found = await readDocument(this.store, ledgerKey(this.month), KIND);
      const own = found?.value.writer === writer && found.value.revision === next.revision && !found.value.intent;
      if (!own) throw new LockedError(`Another run took over ${this.month}`);
      [this.current, this.etag] = [found.value, found.etag];
      await this.write(change);
    }
  }
}
