// Lands a month's source files. Each decided block becomes an edit, which is saved while the next block is routed.
import { countDoubts, type DoubtCounts, noDoubts } from "../../core/doubts.ts";
import { type FileError, Stopped } from "../../core/errors.ts";
import { inParallel } from "../../core/parallel.ts";
import { Verdict } from "../../core/rows.ts";
import { counted, formatCount } from "../../core/words.ts";
import type { Lookup, MonthKeys } from "../../keys/month-keys.ts";
import { type Policy, policyOf } from "../../rules/decide.ts";
import { rankOfRejects, statusOf } from "../../rules/source-status.ts";
import { addCounts, countVerdicts, rejectedIn, type VerdictCounts } from "../../runs/tally.ts";
import type { SourceFile } from "../../sources/source-files.ts";
import type { StagedResults } from "../../state/commit.ts";
import type { Move } from "../../state/ledger.ts";
import { measuresOf } from "../../state/measures.ts";
import { rejectsPrefix } from "../../state/names.ts";
import type { MonthEdit } from "../edit/month-edit.ts";
import { RetractedRowError, retractionCheck } from "../edit/retracted-rows.ts";
import type { OpenMonth } from "../open-month.ts";
import type { MonthPlan } from "../plan-night.ts";
import type { Night } from "../read/block-router.ts";
import { recallDeletes } from "../read/change-log.ts";
import type { SourceBlock } from "../read/read-blocks.ts";
import { type Decided, readPass, rejectsIn } from "../read/read-pass.ts";
import type { Piece, Reading } from "../read/reading.ts";
import { ChangeWatch } from "./change-watch.ts";
import { FileReading, type How } from "./file-reading.ts";
import type { MonthColumns } from "./month-columns.ts";
import { RejectGuard } from "./reject-guard.ts";
import { type PreparedPart, prepareParts, prepareRejects } from "./stage-rows.ts";

/** The work that remains to save a block, once its rows are copied out. */
interface PreparedBlock {
  pieces: Piece<FileReading>[];
  parts: PreparedPart[];
  /** One function for each piece of a finished block, which stages that piece's rejects. */
  rejects: (() => Promise<Move[]>)[];
  compare(): Promise<void>;
  counts: VerdictCounts;
  doubts: DoubtCounts;
  newRejects: number;
}

/** The old results that a reprocess replaces, and a key lookup that takes them into account. */
export interface PreviousResults {
  keys: MonthKeys;
  lookUp(block: SourceBlock): Promise<Lookup>;
}

export class Landing {
  readonly readings: FileReading[];
  readonly watch: ChangeWatch;
  /** The number of rows in the saved edits, by verdict. */
  readonly counts = countVerdicts();
  /** The parts of the saved edits, as they were staged. */
  readonly parts: StagedResults[] = [];
  private readonly doubts = noDoubts();
  private newRejects = 0;
  private readonly policy: Policy;
  private saving: Promise<void> = Promise.resolve();

  /** `save` is called with each edit, in order. */
  constructor(
    files: readonly SourceFile[],
    how: How,
    private readonly plan: MonthPlan,
    private readonly month: OpenMonth,
    private readonly columns: MonthColumns,
    private readonly night: Night,
    private readonly save: (edit: MonthEdit) => Promise<void>,
    private readonly previous?: PreviousResults,
  ) {
    const [state, chosen] = [month.within(plan), new Set(files)];
    this.policy = policyOf(night.settings.input.on_change, how === "reprocess");
    const check = retractionCheck(month, previous?.keys ?? month.keys, night);
    this.readings = plan.input.files.flatMap((file, rank) =>
      chosen.has(file) ? new FileReading(file, rank, statusOf(file, state), how, month, check) : [],
    );
    this.watch = new ChangeWatch(this.readings, plan, month, night);
  }

  /**
   * Lands the files, and returns false if a bad file failed. A failing service throws instead, so that a later file's
   * row never wins by accident. In both cases the rows so far are saved.
   */
  async run(): Promise<boolean> {
    const { readings, month, columns, policy, night } = this;
    const isSound = (): boolean => readings.every(({ error }) => !error);
    // A reprocess is all or nothing, so it ends with the first bad file.
    const isOver = (): boolean => policy.afresh && !isSound();
    using guard = new RejectGuard(readings, month, policy.afresh, night);
    const onBlock = this.land.bind(this, guard);
    const onBadFile = (reading: FileReading, error: FileError): Promise<void> => {
      reading[error instanceof RetractedRowError ? "refuse" : "fail"](error);
      return this.record([reading]);
    };
    try {
      await this.recallLaterRejects();
      await this.recallLaterDeletes();
      await readPass(
        readings,
        { keys: month.keys, lookUp: this.previous?.lookUp, columns, policy, onBlock, onBadFile, isOver },
        night,
      );
      if (!isOver()) await this.record(guard.judgeSmallFiles());
      return isSound();
    } catch (error) {
      const inHand = readings[policy.newestFirst ? "findLast" : "find"](({ ended }) => !ended);
      if (inHand && !(error instanceof Stopped)) night.tally.failedFiles.add(inHand.file.key);
      throw error;
    } finally {
      await this.saving.catch((error) => {
        month.mustReopen = true;
        throw error;
      });
    }
  }

  /** Adds a correction's rows to the counts. `recounted` of them were first counted as duplicates. */
  amend(correction: Reading, recounted: number): void {
    const own = this.readings.find(({ rank }) => rank === correction.rank);
    for (const counts of own ? [this.counts, own.counts] : [this.counts]) {
      addCounts(counts, correction.counts);
      counts[Verdict.duplicate]! -= recounted;
    }
    addCounts(this.doubts, correction.doubts);
    if (!own) this.logCounts(correction);
  }

  /** Adds what was saved to the run's tally, and logs each finished file's counts. */
  report(): void {
    for (const reading of this.readings) if (reading.isDone) this.logCounts(reading);
    const { tally, settings } = this.night;
    addCounts(tally.rows, this.counts);
    addCounts(tally.doubts, this.doubts);
    for (const { vehicles } of this.parts) tally.addVehicles(vehicles);
    tally.newRejects += this.newRejects;
    // Under `replace`, changed keys are not counted here, but when they are replaced.
    if (settings.input.on_change === "keep") tally.changed += this.watch.changes.changed.size;
  }

  /** Reads the rejects of later files under `replace`, so that an earlier file cannot land a key that they withdrew. */
  private async recallLaterRejects(): Promise<void> {
    const { readings, plan, month, policy, night } = this;
    if (night.settings.input.on_change !== "replace" || policy.afresh || !readings[0]) return;
    const rankOf = rankOfRejects(plan.input.files, month.within(plan));
    await month.keys.readRejects(
      month.files.rejects.filter((file) => rankOf(file) > readings[0]!.rank),
      rankOf,
    );
  }

  /**
   * Reads the deletes of later files. A reprocess reads those of all files, so that it keeps no deleted key's result.
   */
  private async recallLaterDeletes(): Promise<void> {
    const { readings, plan, month, policy, night } = this;
    const files = plan.input.files
      .map((file, rank) => ({ file, rank }))
      .filter(
        ({ file, rank }) =>
          statusOf(file, month.within(plan)).decides && (policy.afresh || rank > (readings[0]?.rank ?? Infinity)),
      );
    await recallDeletes(files, month.keys, night);
  }

  private async land(guard: RejectGuard, block: SourceBlock<FileReading>, decided: Decided): Promise<void> {
    const { month, columns, policy, night } = this;
    const { pieces } = block;
    night.tally.recorder?.block(block, decided);
    const counts = countVerdicts();
    for (const piece of pieces) addCounts(counts, piece.reading.advance(piece, block, decided, policy.newestFirst));
    const doubts = countDoubts(decided.answers, block.coordinates.degrees, decided.winners);
    const newRejects = await guard.check(block, decided);

    const compare = policy.newestFirst ? async (): Promise<void> => {} : this.watch.prepare(block, decided);
    const parts = prepareParts(block, decided.answers, decided.winners, columns, night);
    for (const { key, rows, pairs } of parts) month.keys.addPart(key, block.keys, rows, pairs);
    const rejects: PreparedBlock["rejects"] = [];
    for (const piece of decided.unfinished ? [] : pieces) {
      rejects.push(prepareRejects(block, decided.answers, rejectsIn(piece, decided), piece, columns, night));
    }
    await this.record(
      pieces.map(({ reading }) => reading),
      { pieces, parts, rejects, compare, counts, doubts, newRejects },
    );
  }

  /** Starts saving the files' progress, together with the block. It waits only for the previous save to end. */
  private async record(readings: readonly FileReading[], block?: PreparedBlock): Promise<void> {
    if (readings.length === 0) return;
    const { month, columns, night } = this;
    const edit: MonthEdit = {
      kind: "land",
      sources: Object.fromEntries(readings.flatMap((reading) => reading.toRecord())),
      refused: readings.filter(({ account }) => account.refused).map(({ file }) => rejectsPrefix(month.name, file)),
    };
    if (block?.parts.length) {
      edit.countedKeys = month.keys.size;
      edit.facts = { key_type: columns.keyType, carried: { ...columns.carried }, measures: measuresOf(night.settings) };
    }
    for (const { file, error } of readings) {
      if (!error) continue;
      night.tally.failedFiles.add(file.key);
      night.tally.fail(error);
    }
    await this.saving;
    this.saving = block ? this.saveBlock(edit, block) : this.save(edit);
    // If this save fails, the next `record` or the end of `run` throws its error.
    this.saving.catch(() => {});
  }

  private async saveBlock(edit: MonthEdit, block: PreparedBlock): Promise<void> {
    const { pieces, parts, rejects } = block;
    const about = { file: pieces[0]!.reading.file.key, first_row: pieces[0]!.firstRow };
    const results: StagedResults[] = [];
    const released = await this.night.tally.timed("write", about, async ({ extras }) => {
      for (let part = parts.shift(); part; part = parts.shift()) results.push(await part.stage());
      const staged = await inParallel(rejects, (stage) => stage());
      await block.compare();
      const sum = (field: "rows" | "size"): number => results.reduce((total, part) => total + part[field], 0);
      Object.assign(extras, { rows: sum("rows"), bytes: sum("size") });
      return staged.map((moves, at) => pieces[at]!.reading.release(moves, pieces[at]!));
    });
    await this.save({
      ...edit,
      results,
      others: released.flatMap((each) => each.rejects),
      drop: released.flatMap((each) => each.drop),
      facts: { ...edit.facts, ...this.watch.facts },
    });
    this.parts.push(...results);
    addCounts(this.counts, block.counts);
    addCounts(this.doubts, block.doubts);
    this.newRejects += block.newRejects;
  }

  private logCounts({ file, counts }: Reading): void {
    const routed = formatCount(counts[Verdict.routed]!);
    const duplicates = counted(counts[Verdict.duplicate]!, "duplicate");
    this.night.log.info(`${file.key}: ${routed} routed, ${duplicates}, ${formatCount(rejectedIn(counts))} rejected.`);
  }
}
