// The reject guard fails a source file if too many of its new rows are rejected.
import { FileError } from "../../core/errors.ts";
import { type Answers, type Judged, REASONS, Verdict } from "../../core/rows.ts";
import { counted, formatCount } from "../../core/words.ts";
import { RejectCounter } from "../../keys/reject-counter.ts";
import { addUp, isMostlyRejected } from "../../rules/reject-share.ts";
import { rejectsPrefix, rejectsPrefixOf } from "../../state/names.ts";
import type { Entry } from "../../store/store.ts";
import type { Block } from "../../tables/tables.ts";
import type { OpenMonth } from "../open-month.ts";
import type { Night } from "../read/block-router.ts";
import type { SourceBlock } from "../read/read-blocks.ts";
import { rejectsIn } from "../read/read-pass.ts";
import type { FileReading } from "./file-reading.ts";

export class RejectGuard implements Disposable {
  private readonly counter: RejectCounter;
  /** The stored rejects of accepted files. They are read when the first reject turns up. */
  private readonly unread: Entry[];
  /** The source files that are mostly rejected, but have too few rows to fail on their own. */
  private readonly small: FileReading[] = [];
  private hint: string | null = null;
  private hasNamedSigns = false;

  constructor(
    private readonly readings: readonly FileReading[],
    month: OpenMonth,
    afresh: boolean,
    private readonly night: Night,
  ) {
    this.counter = new RejectCounter(night.workDir);
    const unjudged = readings.filter((reading) => !reading.wasDone).map(({ file }) => rejectsPrefix(month.name, file));
    const unaccepted = new Set([...month.state.refused, ...unjudged]);
    this.unread = afresh ? [] : month.files.rejects.filter((file) => !unaccepted.has(rejectsPrefixOf(file)));
  }

  /** Judges each file that ends in this block, and returns how many of the block's rejects no earlier export had. */
  async check(block: SourceBlock<FileReading>, judged: Judged): Promise<number> {
    let total = 0;
    for (const piece of judged.unfinished ? [] : block.pieces) {
      const { reading, start, firstRow } = piece;
      const rows = rejectsIn(piece, judged);
      if (rows.length > 0) await this.counter.recall(this.unread.splice(0), this.night);
      const fresh = this.counter.newAmong(block.keys, rows, reading.account);
      total += fresh.length;
      // Rejects that a file was once accepted with do not count again, so that a landed month can be reprocessed.
      const wasAccepted = (row: number): boolean =>
        reading.wasDone && reading.rejectedBefore.has(firstRow + row - start);
      reading.account.rejected += fresh.filter((row) => !wasAccepted(row)).length;
      const answers = { ...judged.answers, verdicts: judged.verdicts };
      if (this.isExcessive([reading], 1)) this.hint ??= await this.night.router.diagnose(block, answers);
      else if (!this.hasNamedSigns) await this.warnOfLostSigns(reading, block, answers, fresh);
      if (piece.last) this.judgeFile(reading);
    }
    return total;
  }

  /** Accepts or fails the small, mostly rejected files by the reject share of all files together, and returns them. */
  judgeSmallFiles(): FileReading[] {
    const failing = this.isExcessive(this.readings);
    for (const reading of this.small) {
      if (failing) reading.refuse(this.tooManyRejects(reading, this.readings));
      else reading.setAccepted(true);
    }
    if (!failing && this.hint && this.small[0])
      this.night.log.warn(`${this.small[0].file.key}: ${this.hint}`, "off_the_map");
    return this.small;
  }

  [Symbol.dispose](): void {
    this.counter[Symbol.dispose]();
  }

  /** Warns if rejected coordinates seem to have lost their minus sign, which their rejects would blame on the map. */
  private async warnOfLostSigns(
    { file }: FileReading,
    block: Block,
    answers: Answers,
    rows: Iterable<number>,
  ): Promise<void> {
    const cause = await this.night.router.findLostSigns(block, answers, rows);
    if (cause) this.night.log.warn(`${file.key}: ${cause}`, "off_the_map");
    this.hasNamedSigns = cause !== null;
  }

  private judgeFile(reading: FileReading): void {
    if (this.isExcessive([reading])) {
      reading.refuse(this.tooManyRejects(reading, [reading]));
      this.hint = null;
    } else if (!reading.error && this.isExcessive([reading], 1)) {
      reading.setAccepted(false);
      this.small.push(reading);
    }
  }

  private isExcessive(readings: readonly FileReading[], fewestRows?: number): boolean {
    const accounts = readings.map(({ account }) => account);
    return isMostlyRejected(accounts, this.night.settings.run.max_reject_share, fewestRows);
  }

  private tooManyRejects({ file, counts }: FileReading, readings: readonly FileReading[]): FileError {
    const { rows, rejected } = addUp(readings.map(({ account }) => account));
    const reason = REASONS.reduce((a, b) => (counts[Verdict[b]]! > counts[Verdict[a]]! ? b : a));
    const subject = readings.length > 1 ? `${file.key} and the files read with it have` : `${file.key} has`;
    const wayOut =
      reason === "unknown_vehicle"
        ? "Add its labels to osrm.vehicles."
        : "See its rejects, then correct the file or skip it with input.exclude.";
    return new FileError(
      `${subject} ${Math.round((100 * rejected) / rows)} % of the new rows rejected (${formatCount(rejected)} of ` +
        `${counted(rows, "row")}), mostly as ${reason}, which is more than run.max_reject_share allows. ` +
        (this.hint ?? wayOut),
    );
  }
}
