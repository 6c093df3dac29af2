import { FileError } from "../../core/errors.ts";
import { keyAt } from "../../core/keys.ts";
import type { Log, Progress, Warning } from "../../core/log.ts";
import { personal, withheld } from "../../core/personal.ts";
import { type Judged, Verdict } from "../../core/rows.ts";
import { counted, formatCount } from "../../core/words.ts";
import { Bitset } from "../../keys/bitset.ts";
import { ChangedKeys } from "../../keys/changed-keys.ts";
import { rejectedRows, type StoredFiles } from "../../keys/stored-keys.ts";
import type { Session } from "../../runs/session.ts";
import { addCounts, countVerdicts, rejectedIn, type VerdictCounts } from "../../runs/tally.ts";
import type { SourceFile } from "../../sources/source-files.ts";
import { type FileRecord, type FileVersion, type Move, recordOf, versionOf } from "../../state/ledger-format.ts";
import { rejectsPrefix } from "../../state/names.ts";
import type { Entry } from "../../store/store.ts";
import type { Block } from "../../tables/tables.ts";
import type { OpenMonth } from "../open-month.ts";
import { isBehindBookmark, type MonthPlan } from "../plan-night.ts";
import type { FileAttempt, FileRows } from "./stage-rows.ts";

/** `resume` goes on from the ledger; `reread` begins at the start; `reprocess` also ignores what was rejected before. */
export type How = "resume" | "reread" | "reprocess";

export interface Piece extends FileRows, Pick<Block, "rows" | "last"> {
  reading: FileReading;
}

/**
 * One pass over a source file, and what the ledger learns from it. A first reading records each block. A repeated one
 * records no rows until it has caught up with the earlier one, whose rejects its own then replace in one step.
 */
export class FileReading implements FileAttempt {
  /** What the ledger should say, once the blocks so far are saved. */
  private record: FileRecord;
  readonly fromRow: number;
  readonly number: number;
  parts = 0;
  totalRows: number | null = null;
  bar?: Progress;
  /** Of this reading. */
  readonly counts = countVerdicts();
  /** What the reject guard goes by. */
  newRouted: number;
  newRejects: number;
  readonly changed: ChangedKeys;
  error: FileError | null = null;
  /** It failed for its rejects. */
  refused = false;
  ended = false;
  readonly wasDone: boolean;
  /** The previous pipeline, or format 1, took its rows without counting them: so known keys count as its own. */
  private readonly uncounted: boolean;
  private readonly heldRejects: Move[] = [];
  /** Null in a first reading, and once a repeated one has caught up. */
  private earlierRejects: Entry[] | null = null;
  private rejectedBefore = new Bitset();
  private rejected: number;
  private firstOwed: string | undefined;
  private readonly warned = new Set<string>();

  private constructor(
    readonly file: SourceFile,
    /** A later file has landed already, or this one has. */
    readonly outOfTurn: boolean,
    private readonly how: How,
    plan: MonthPlan,
    month: OpenMonth,
  ) {
    const found = recordOf(month.ledger.state, file);
    const resumed = how === "resume" && found?.next_row ? found : null;
    const behindBookmark = isBehindBookmark(file, plan);
    this.record = { ...(found ?? { etag: file.etag, state: "landing", next_row: 0, rejected: 0 }) };
    this.number = month.takeFileNumber();
    this.fromRow = resumed?.next_row ?? 0;
    this.rejected = resumed?.rejected ?? 0;
    this.wasDone = found?.state === "done" || found?.state === "again";
    this.uncounted =
      how !== "reprocess" &&
      (found ? found.routed === undefined : behindBookmark && !month.ledger.state.files[file.key]);
    this.newRouted = how === "reprocess" ? 0 : (found?.routed ?? this.fromRow - this.rejected);
    this.newRejects = resumed?.new_rejects ?? this.rejected;
    const own = resumed && month.keys.files.find(({ modified }) => modified >= file.modified);
    this.changed = new ChangedKeys(own?.firstPlace);
    const prefix = rejectsPrefix(month.name, file);
    const rejects = month.files.rejects.filter(({ key }) => key.startsWith(prefix));
    if (!resumed && (rejects.length > 0 || this.wasDone)) this.earlierRejects = rejects;
  }

  static of(files: readonly SourceFile[], plan: MonthPlan, month: OpenMonth, how: How): FileReading[] {
    const all = plan.input.files;
    const reached = new Set(all.slice(0, all.findLastIndex((file) => recordOf(month.ledger.state, file)) + 1));
    return files.map((file) => new FileReading(file, reached.has(file), how, plan, month));
  }

  async recallRejects(stored: StoredFiles): Promise<void> {
    if (this.how !== "reprocess") this.rejectedBefore = await rejectedRows(this.earlierRejects ?? [], stored);
  }

  markRejectedBefore({ start, firstRow, rows }: Piece, marks: Uint8Array): void {
    if (this.rejectedBefore.size === 0) return;
    for (let row = 0; row < rows; row++) marks[start + row] = Number(this.rejectedBefore.has(firstRow + row));
  }

  /** Counts a piece. Of an unfinished block only the winners count: its other rows are read again. */
  advance(piece: Piece, block: Block, judged: Judged): VerdictCounts {
    const { start, rows, firstRow, last } = piece;
    const verdicts = judged.verdicts.subarray(start, start + rows);
    const counts = countVerdicts(judged.unfinished ? undefined : verdicts);
    if (judged.unfinished)
      counts[Verdict.routed] = judged.winners.filter((row) => row >= start && row < start + rows).length;
    addCounts(this.counts, counts);
    this.newRouted += counts[Verdict.routed]! + (this.uncounted ? counts[Verdict.duplicate]! : 0);
    if (judged.unfinished) return counts;

    this.rejected += rejectedIn(counts);
    const owed = verdicts.indexOf(Verdict.owed);
    if (owed >= 0) this.firstOwed ??= `row ${firstRow + owed}, key "${personal(keyAt(block.keys, start + owed))}"`;
    if (!this.earlierRejects || this.hasCaughtUp(piece)) {
      // The ledger's next row never passes one that is owed.
      const reached = this.firstOwed
        ? { next_row: 0, rejected: 0 }
        : { next_row: firstRow + rows, rejected: this.rejected };
      this.record = { ...this.record, ...reached, state: last ? "done" : "landing", error: undefined };
    }
    this.ended = last;
    if (last && this.firstOwed) this.fail(this.owedRows(), true);
    return counts;
  }

  /** With `fromStart`, the cause may lie in the map or the settings, so the next run reads all of the file again. */
  fail(error: FileError, fromStart = false): void {
    [this.error, this.ended] = [error, true];
    if (!fromStart && this.record.state === "done") return;
    this.record = { ...this.record, ...(fromStart && { next_row: 0, rejected: 0 }), state: "failed" };
    this.record.error = withheld(error.message);
  }

  /** It has been read, but is not done until `pass`: so a crash before the verdict cannot let it through. */
  holdForVerdict(): void {
    this.record.state = "landing";
  }

  pass(): void {
    this.record.state = "done";
  }

  refuse(error: FileError): void {
    this.refused = true;
    this.fail(error, true);
  }

  /** Its entry for the ledger. A file that was done stays as it is until it has been read to its end. */
  toRecord(): [string, FileRecord][] {
    if (this.wasDone && !this.ended) return [];
    const routed = this.uncounted ? undefined : this.newRouted;
    return [[this.file.key, { ...this.record, routed, new_rejects: this.newRejects }]];
  }

  /** The rejects that go in with a whole piece, and those that go out. Call it in the order of the pieces. */
  release(staged: Move[], piece: Piece): { rejects: Move[]; removes: FileVersion[] } {
    if (!this.earlierRejects) return { rejects: staged, removes: [] };
    this.heldRejects.push(...staged);
    if (!this.hasCaughtUp(piece)) return { rejects: [], removes: [] };
    const removes = this.earlierRejects.map(versionOf);
    this.earlierRejects = null;
    return { rejects: this.heldRejects, removes };
  }

  warnOnce(warning: Warning | null, log: Log): void {
    if (!warning || this.warned.has(warning.code)) return;
    this.warned.add(warning.code);
    log.warn(warning.message, warning.code);
  }

  /** Tells how the file ended, if it has. */
  report({ log, tally }: Pick<Session, "log" | "tally">): void {
    const { counts, file, error } = this;
    if (error) {
      tally.failedFiles.add(file.key);
      tally.fail(error);
    } else if (this.record.state === "done" && this.ended) {
      const duplicates = counted(counts[Verdict.duplicate]!, "duplicate");
      log.info(
        `${file.key}: ${formatCount(counts[Verdict.routed]!)} routed, ${duplicates}, ${formatCount(rejectedIn(counts))} rejected.`,
      );
      if (this.changed.hasUnknown)
        log.info(
          `${file.key} repeats keys whose pair is unknown. Only input.on_change: replace can tell if they changed.`,
        );
    }
  }

  /** Past an unfinished reading, rows are new: their rejects must go in with their parts, or a crash would lose them. */
  private hasCaughtUp({ firstRow, rows, last }: Piece): boolean {
    return last || (!this.wasDone && firstRow + rows > this.rejectedBefore.last);
  }

  private owedRows(): FileError {
    return new FileError(
      `${this.file.key} has ${counted(this.counts[Verdict.owed]!, "row")} that OSRM fails on each time, first ` +
        `${this.firstOwed}. Its other rows are published, and every run asks again. See OSRM's log, correct the ` +
        "row, or give it up with: forget KEY",
    );
  }
}
