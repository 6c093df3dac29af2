// Fails the files whose new rows are mostly rejected: then the map, the settings or the export is wrong, not the rows.
import { FileError } from "../../core/errors.ts";
import { isMissingKey, joinKeys, keyCount, takeKeys } from "../../core/keys.ts";
import { type Judged, REASONS, reasonOf, rowsWhere, Verdict } from "../../core/rows.ts";
import { counted, formatCount } from "../../core/words.ts";
import { KeyIndex } from "../../keys/key-index.ts";
import { inPieces, storedKeys } from "../../keys/stored-keys.ts";
import { rejectsPrefix, rejectsPrefixOf } from "../../state/names.ts";
import type { Entry } from "../../store/store.ts";
import type { Night } from "../night-context.ts";
import type { OpenMonth } from "../open-month.ts";
import type { FileReading, How } from "./file-reading.ts";
import type { SourceBlock } from "./read-blocks.ts";

/** Fewer rows say too little for a share to mean anything. */
const FEWEST_ROWS_JUDGED = 100;

/** Each rejected key is indexed with the number of its file among this run's, or with this if an earlier run had it. */
const STORED = -1;

export function isMostlyRejected(
  rejected: number,
  rows: number,
  mostShare: number,
  fewestRows = FEWEST_ROWS_JUDGED,
): boolean {
  return rows >= fewestRows && rejected > rows * mostShare;
}

export class RejectGuard implements Disposable {
  private readonly rejectedKeys: KeyIndex;
  /** The rejects of the files that passed, until they are needed. */
  private unread: Entry[];
  /** Rows without a key cannot be told apart, so a re-export may repeat as many as an earlier export had. */
  private mostKeyless = 0;
  /** Mostly rejected, but too small to fail by themselves. */
  private readonly small: FileReading[] = [];
  private hint: string | null = null;

  constructor(
    private readonly readings: readonly FileReading[],
    month: OpenMonth,
    how: How,
    private readonly night: Night,
  ) {
    this.rejectedKeys = new KeyIndex(night.workDir);
    const unjudged = readings.filter((reading) => !reading.wasDone).map(({ file }) => rejectsPrefix(month.name, file));
    const unpassed = new Set([...month.ledger.state.refused, ...unjudged]);
    this.unread = how === "reprocess" ? [] : month.files.rejects.filter((file) => !unpassed.has(rejectsPrefixOf(file)));
  }

  /** Judges each file that ends in this block, and returns how many of the block's rejects no earlier export had. */
  async check(block: SourceBlock, { verdicts, answers, unfinished }: Judged): Promise<number> {
    if (unfinished) return 0;
    const rows = rowsWhere(block.rows, (row) => reasonOf(verdicts[row]!) !== undefined);
    if (rows.length > 0) await this.readStored();
    const keys = takeKeys(block.keys, rows);
    const { known, places: owners, firstOf } = this.rejectedKeys.sift(keys);
    let [next, total] = [0, 0];
    for (const { reading, start, rows: length, last } of block.pieces) {
      const [from, own] = [next, this.readings.indexOf(reading)];
      let [keyless, fresh] = [0, 0];
      for (; next < rows.length && rows[next]! < start + length; next++) {
        if (!known[next]) owners[next] = firstOf[next]! < from ? owners[firstOf[next]!]! : own;
        if (isMissingKey(keys, next)) keyless++;
        else fresh += Number(owners[next] === own || this.readings[owners[next]!]?.refused === true);
      }
      const repeatable = reading.counts[Verdict.duplicate]! > 0 ? this.mostKeyless : 0;
      fresh += Math.max(0, Math.min(keyless, reading.counts[Verdict.missing_key]! - repeatable));
      reading.newRejects += fresh;
      total += fresh;
      if (!this.hint && this.isExcessive([reading]))
        this.hint = await this.night.router.diagnose(block, { ...answers, verdicts });
      if (last) this.judgeFile(reading);
    }
    const added = rowsWhere(rows.length, (i) => !known[i] && firstOf[i] === i && !isMissingKey(keys, i));
    this.rejectedKeys.add(keys, added, (i) => owners[added[i]!]!);
    return total;
  }

  /** Once every file has been read, the small ones pass or fail with the others. Returns them. */
  judgeSmallFiles(): FileReading[] {
    const failing = this.isExcessive(this.readings, FEWEST_ROWS_JUDGED);
    for (const reading of this.small) {
      if (failing) reading.refuse(this.tooManyRejects(reading, this.readings));
      else reading.pass();
    }
    if (!failing && this.hint && this.small[0])
      this.night.log.warn(`${this.small[0].file.key}: ${this.hint}`, "off_the_map");
    return this.small;
  }

  [Symbol.dispose](): void {
    this.rejectedKeys[Symbol.dispose]();
  }

  private judgeFile(reading: FileReading): void {
    if (this.isExcessive([reading], FEWEST_ROWS_JUDGED)) {
      reading.refuse(this.tooManyRejects(reading, [reading]));
      this.hint = null;
      return;
    }
    this.mostKeyless = Math.max(this.mostKeyless, reading.counts[Verdict.missing_key]!);
    if (reading.error || !this.isExcessive([reading])) return;
    reading.holdForVerdict();
    this.small.push(reading);
  }

  private isExcessive(readings: readonly FileReading[], fewestRows = 1): boolean {
    const { rows, rejected } = newRowsOf(readings);
    return isMostlyRejected(rejected, rows, this.night.settings.run.max_reject_share, fewestRows);
  }

  private tooManyRejects({ file, counts }: FileReading, readings: readonly FileReading[]): FileError {
    const { rows, rejected } = newRowsOf(readings);
    const reason = REASONS.reduce((a, b) => (counts[Verdict[b]]! > counts[Verdict[a]]! ? b : a));
    const subject = readings.length > 1 ? `${file.key} and the files read with it have` : `${file.key} has`;
    return new FileError(
      `${subject} ${Math.round((100 * rejected) / rows)} % of the new rows rejected (${formatCount(rejected)} of ` +
        `${counted(rows, "row")}), mostly as ${reason}, which is more than run.max_reject_share allows. ` +
        (this.hint ?? "See its rejects, then correct the file or pass over it with input.exclude."),
    );
  }

  private async readStored(): Promise<void> {
    const keyless = new Map<string, number>();
    for await (const piece of inPieces(storedKeys(this.unread, this.night), ({ keys }) => keyCount(keys))) {
      for (const { file, keys } of piece) {
        const missing = rowsWhere(keyCount(keys), (row) => isMissingKey(keys, row)).length;
        keyless.set(rejectsPrefixOf(file), (keyless.get(rejectsPrefixOf(file)) ?? 0) + missing);
      }
      this.rejectedKeys.admit(joinKeys(piece.map(({ keys }) => keys)), () => STORED);
    }
    this.mostKeyless = Math.max(this.mostKeyless, ...keyless.values());
    this.unread = [];
  }
}

function newRowsOf(readings: readonly FileReading[]): { rows: number; rejected: number } {
  const rejected = readings.reduce((sum, reading) => sum + reading.newRejects, 0);
  return { rejected, rows: readings.reduce((sum, reading) => sum + reading.newRouted, rejected) };
}
