import { FileError } from "../../core/errors.ts";
import { keyAt } from "../../core/keys.ts";
import { personal, withheld } from "../../core/personal.ts";
import { type Judged, Verdict } from "../../core/rows.ts";
import { counted } from "../../core/words.ts";
import { RejectAccount } from "../../keys/reject-counter.ts";
import { rejectedRows } from "../../keys/scan-rows.ts";
import { isRewrite } from "../../rules/live-rows.ts";
import type { SourceStatus } from "../../rules/source-status.ts";
import { addCounts, countVerdicts, rejectedIn, type VerdictCounts } from "../../runs/tally.ts";
import type { SourceFile } from "../../sources/source-files.ts";
import type { FileRecord, Move } from "../../state/ledger.ts";
import { rejectsFrom } from "../../state/names.ts";
import type { Entry } from "../../store/store.ts";
import type { Block } from "../../tables/tables.ts";
import type { OpenMonth } from "../open-month.ts";
import { type Piece, Reading } from "../read/reading.ts";

/**
 * How to read a file: `resume` from the ledger's row, `reread` from the start, or `reprocess`, which routes all keys.
 */
export type How = "resume" | "reread" | "reprocess";

/**
 * Lands one source file, and keeps its ledger record. A first reading records its progress after each block. A repeated
 * reading records none until it has caught up with the earlier one, and then replaces the earlier rejects in one step.
 */
export class FileReading extends Reading {
  readonly account = new RejectAccount();
  error: FileError | null = null;
  ended = false;
  /** An earlier reading reached the end of this file version, and the reject guard accepted the file. */
  readonly wasDone: boolean;
  /** The row after the last one that this reading has counted. */
  nextRow: number;
  /** The previous pipeline or format 1 read this file without counting its rows, so its duplicates count as routed. */
  private readonly uncounted: boolean;
  /** The file's ledger record as it will be once the blocks so far are saved. */
  private record: FileRecord;
  private readonly heldRejects: Move[] = [];
  /** The rejects files of an earlier reading. Null in a first reading, and once a repeated reading has caught up. */
  private earlierRejects: Entry[] | null = null;
  private rejected: number;
  private firstOwed: string | undefined;

  constructor(
    file: SourceFile,
    rank: number,
    { record, state, carry, behindBookmark }: SourceStatus,
    how: How,
    private readonly month: OpenMonth,
    private readonly checkRewrite: (file: SourceFile) => Promise<void>,
  ) {
    super(file, rank, carry, month.takeFileNumber());
    const resumed = how === "resume" && record?.next_row ? record : null;
    this.record = { ...(record ?? { etag: file.etag, state: "landing", next_row: 0, rejected: 0 }) };
    if (file.table) this.record.table = true;
    this.account.merges = isRewrite(file);
    this.fromRow = this.nextRow = resumed?.next_row ?? 0;
    this.rejected = resumed?.rejected ?? 0;
    this.wasDone = record !== undefined && (state === "done" || state === "again");
    this.uncounted =
      how !== "reprocess" && (record ? record.routed === undefined : behindBookmark && !month.state.files[file.key]);
    this.account.routed = how === "reprocess" ? 0 : (record?.routed ?? this.fromRow - this.rejected);
    this.account.rejected = resumed?.new_rejects ?? this.rejected;
    const rejects = rejectsFrom(file, month.files.rejects);
    if (!resumed && (rejects.length > 0 || this.wasDone)) this.earlierRejects = rejects;
  }

  override async begin(): Promise<void> {
    if (isRewrite(this.file)) await this.checkRewrite(this.file);
    this.rejectedBefore = await rejectedRows(this.earlierRejects ?? [], this.month.writer);
  }

  get isDone(): boolean {
    return this.ended && !this.error && this.record.state === "done";
  }

  /**
   * Advances past a piece, and returns its counts. In an unfinished block only the winners count: the rest is read
   * again.
   */
  advance(piece: Piece, block: Block, judged: Judged, newestFirst: boolean): VerdictCounts {
    const { start, rows, firstRow, last } = piece;
    const verdicts = judged.verdicts.subarray(start, start + rows);
    const counts = countVerdicts(judged.unfinished ? undefined : verdicts);
    if (judged.unfinished)
      counts[Verdict.routed] = judged.winners.filter((row) => row >= start && row < start + rows).length;
    addCounts(this.counts, counts);
    // When newer files are read first, duplicates count as routed, because their keys may have been new in this file.
    const duplicates = counts[Verdict.duplicate]!;
    this.account.routed += counts[Verdict.routed]! + (this.uncounted || newestFirst ? duplicates : 0);
    this.account.repeats ||= duplicates > 0;
    if (judged.unfinished) return counts;

    this.rejected += rejectedIn(counts);
    if (newestFirst && this.file.table && this.rejected > 0) this.record.withdrew = true;
    this.nextRow = firstRow + rows;
    const owed = verdicts.indexOf(Verdict.owed);
    if (owed >= 0) this.firstOwed ??= `row ${firstRow + owed}, key "${personal(keyAt(block.keys, start + owed))}"`;
    if (!this.earlierRejects || this.hasCaughtUp(piece)) {
      // Once OSRM has failed on a row, the ledger's next row is 0, so that the next run retries that row.
      const reached = this.firstOwed
        ? { next_row: 0, rejected: 0 }
        : { next_row: this.nextRow, rejected: this.rejected };
      this.record = { ...this.record, ...reached, state: last ? "done" : "landing", error: undefined };
    }
    this.ended = last;
    if (last && this.firstOwed) this.fail(this.owedRows(), true);
    return counts;
  }

  /**
   * Fails the file. With `fromStart` the next run reads it from the start, as when the map or a setting may be at
   * fault.
   */
  fail(error: FileError, fromStart = false): void {
    [this.error, this.ended] = [error, true];
    if (!fromStart && this.record.state === "done") return;
    this.record = { ...this.record, ...(fromStart && { next_row: 0, rejected: 0 }), state: "failed" };
    this.record.error = withheld(error.message);
  }

  refuse(error: FileError): void {
    this.account.refused = true;
    this.fail(error, true);
  }

  /** A file is not done until the reject guard accepts it, so that a crash cannot skip the guard. */
  setAccepted(accepted: boolean): void {
    this.record.state = accepted ? "done" : "landing";
  }

  /** Returns the file's entry for the ledger. A file that was done keeps its entry until it has been read to its end. */
  toRecord(): [string, FileRecord][] {
    if (this.wasDone && !this.ended) return [];
    const routed = this.uncounted ? undefined : this.account.routed;
    return [[this.file.key, { ...this.record, routed, new_rejects: this.account.rejected }]];
  }

  /** Returns the rejects files to add and to drop when this piece is saved. Call it in the order of the pieces. */
  release(staged: Move[], piece: Piece): { rejects: Move[]; drop: Entry[] } {
    if (!this.earlierRejects) return { rejects: staged, drop: [] };
    this.heldRejects.push(...staged);
    if (!this.hasCaughtUp(piece)) return { rejects: [], drop: [] };
    const drop = this.earlierRejects;
    this.earlierRejects = null;
    return { rejects: this.heldRejects, drop };
  }

  /**
   * Whether this reading has ended, or has passed the last reject of an unfinished earlier reading. From there on,
   * rejects must be committed with their parts, or a crash would lose them.
   */
  private hasCaughtUp({ firstRow, rows, last }: Piece): boolean {
    return last || (!this.wasDone && firstRow + rows > this.rejectedBefore.last);
  }

  private owedRows(): FileError {
    return new FileError(
      `${this.file.key} has ${counted(this.counts[Verdict.owed]!, "row")} that OSRM fails on each time, first ` +
        `${this.firstOwed}. Its other rows are published, and every run asks again. See OSRM's log, correct the ` +
        "row, or give up the order with: forget KEY",
    );
  }
}
