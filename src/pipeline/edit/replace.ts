// Updates published results to match their source, in one edit. `input.on_change: replace` routes changed keys again,
// `input.follow` updates carried values, and `input.on_delete: remove` removes the results of deleted keys.
import { Bitset } from "../../core/bitset.ts";
import { countDoubts } from "../../core/doubts.ts";
import { Failure, type FileError } from "../../core/errors.ts";
import { keyAt } from "../../core/keys.ts";
import { personal } from "../../core/personal.ts";
import { isKnownPair, rowsWhere, takePairs, Verdict } from "../../core/rows.ts";
import { counted, formatCount } from "../../core/words.ts";
import { type Lookup, placesOf } from "../../keys/month-keys.ts";
import { type PlacedFile, RowValues } from "../../keys/row-values.ts";
import { type Batch, type FoundRows, findRows, rejectedRows } from "../../keys/scan-rows.ts";
import type { Changes } from "../../rules/changed-keys.ts";
import { Held } from "../../rules/decide.ts";
import { isRewrite, LiveRows, twoLiveRows } from "../../rules/live-rows.ts";
import { manyChanged } from "../../rules/many-changed.ts";
import { addUp, isMostlyRejected, type NewRows } from "../../rules/reject-share.ts";
import { addCounts } from "../../runs/tally.ts";
import type { SourceFile } from "../../sources/source-files.ts";
import { type StagedResults, stage } from "../../state/commit.ts";
import { EVERY_FILE, type LedgerState, type Move } from "../../state/ledger.ts";
import { rejectsFrom } from "../../state/names.ts";
import { newPairsKey, pairFileOf, pairsAsBytes } from "../../state/pair-files.ts";
import { sourceOf } from "../../store/store.ts";
import type { Landing } from "../land/landing.ts";
import type { MonthColumns } from "../land/month-columns.ts";
import { prepareParts, prepareRejects } from "../land/stage-rows.ts";
import type { OpenMonth } from "../open-month.ts";
import type { MonthPlan } from "../plan-night.ts";
import type { Night } from "../read/block-router.ts";
import type { SourceBlock } from "../read/read-blocks.ts";
import { type Decided, readPass, rejectsIn } from "../read/read-pass.ts";
import { Reading } from "../read/reading.ts";
import { changesFor, compareFile, type DecidingFile, filesFrom, survey, undecidingFiles } from "../read/survey.ts";
import { findDeleted, NOTHING_DELETED } from "./deletes.ts";
import { addUpdated, findUpdates, type Update } from "./follow.ts";
import { applyEdit, type MonthEdit } from "./month-edit.ts";
import { Publication } from "./publication.ts";

/**
 * Reads the rows of a source file that correct published keys. It counts the keys that get a new result as `routed`,
 * and those that lose their result as `rejected`.
 */
class Correction extends Reading implements NewRows {
  routed = 0;
  rejected = 0;
  /** The places of the keys that have a rejected row in this file. */
  readonly rejectedPlaces: number[] = [];
  /** How many of the correction's routed and rejected rows this run had first counted as duplicates. */
  readonly recounted = { routed: 0, rejected: 0 };
}

/** Replaces a month's changed results. It runs before publishing, so that an outdated part never reaches a loader. */
export class Replacement implements Disposable {
  private readonly changes: Changes;
  /** The Delta table's rewrites that could not be compared. Until they are, some keys cannot be replaced. */
  private readonly unread: SourceFile[] = [];
  private removal = NOTHING_DELETED;
  private updates: Update[] = [];
  /** The places that `updates` have values for. */
  private readonly updated = new Bitset();
  private readonly corrections: Correction[] = [];
  /** The places of the keys that this replacement has already decided. */
  private readonly settled = new Bitset();
  /** The places of the results to remove, because a new result in `parts` or a reject in `rejects` replaces them. */
  private readonly outdated = new Bitset();
  private readonly parts: StagedResults[] = [];
  private readonly rejects: Move[] = [];
  private readonly withdrawn = new Bitset();
  /** The result files in which a key with an unrecorded pair was routed again, and got the same distance. */
  private readonly confirmed = new Set<PlacedFile>();
  private readonly decimeters: RowValues;
  /** The failure that kept some changed keys from being replaced in this run. */
  private failure: Failure | null = null;

  constructor(
    private readonly plan: MonthPlan,
    private readonly month: OpenMonth,
    private readonly columns: MonthColumns,
    private readonly landing: Landing,
    private readonly night: Night,
  ) {
    this.changes = changesFor(plan.input, month.keys.places, true);
    this.decimeters = new RowValues(1, month.keys.files, (file) => this.readDistances(file), night.workDir);
  }

  /** If the run reaches its deadline or fails, it saves the corrections found so far, and the next run continues. */
  async run(): Promise<void> {
    const { month, night, outdated, corrections } = this;
    const facts = { changes_from: month.state.changes_from, deletes: month.state.deletes };
    await month.listLanded();
    const unfinished = await this.findWork(facts).catch((error) => error ?? new Error("No reason was given."));
    this.judgeWithdrawals();
    if (!unfinished && !this.failure && this.unread.length === 0 && this.isReplacing) facts.changes_from = null;

    if (this.confirmed.size > 0) await applyEdit(month, await this.planConfirmedPairs());
    await night.tally.timed("publish", { month: month.name, rows: outdated.size }, async () =>
      applyEdit(month, { ...(await this.planReplace()), facts }),
    );
    this.warnOfMany();
    this.landing.parts.push(...this.parts);
    for (const each of corrections) this.landing.amend(each, each.recounted.routed + each.recounted.rejected);
    night.tally.changed += outdated.size + this.reportUndecided();
    night.tally.removed += this.removal.keys;
    night.tally.followed += this.updated.size;
    if (this.removal.failure) night.tally.fail(this.removal.failure);
    if (unfinished ?? this.failure) throw unfinished ?? this.failure;
  }

  [Symbol.dispose](): void {
    this.decimeters[Symbol.dispose]();
  }

  private get isReplacing(): boolean {
    return this.night.settings.input.on_change === "replace";
  }

  /**
   * Stages the corrections, and finds the results to update and to remove. Clears `facts.deletes` if no delete waits.
   */
  private async findWork(facts: Pick<LedgerState, "changes_from" | "deletes">): Promise<void> {
    const { plan, month, columns, night, changes, isReplacing } = this;
    const { on_delete, follow } = night.settings.input;
    const deletes = on_delete === "remove" ? facts.deletes : null;
    const from = Math.min((isReplacing ? facts.changes_from : null) ?? Infinity, deletes?.from ?? Infinity);
    const files = filesFrom(from, plan, month);
    night.log.info(`${month.name}: looking for changed keys in ${counted(files.length, "file")}.`);
    const compare = async (file: DecidingFile): Promise<void> => {
      if (!(await compareFile(file, changes, month, night))) this.passOver(file.file);
    };
    for (const file of undecidingFiles(plan, month)) this.passOver(file);
    for await (const file of survey(files, changes, compare)) if (isReplacing) await this.correctFrom(file);

    if (deletes) {
      this.removal = await findDeleted(changes, deletes.from === EVERY_FILE, plan, month, night);
      if (this.removal.isComplete) facts.deletes = null;
    }
    if (follow.length === 0) return;
    const rule = changesFor(plan.input, month.keys.places, true);
    for (const file of this.unread) rule.passOver(file);
    const stays = (place: number): boolean =>
      !changes.changed.has(place) &&
      !this.outdated.has(place) &&
      !this.removal.places.has(place) &&
      !this.withdrawn.has(place);
    this.updates = await findUpdates(files, rule, stays, { month, columns, night });
    for (const { places } of this.updates) for (const place of places) this.updated.add(place);
  }

  private passOver(file: SourceFile): void {
    this.changes.passOver(file);
    if (isRewrite(file)) this.unread.push(file);
  }

  /** Warns of the undecided keys that have a row in tonight's source files, and returns their number. */
  private reportUndecided(): number {
    const { changes, month, landing } = this;
    if (!(changes instanceof LiveRows) || !this.isReplacing) return 0;
    const read = new Set(landing.readings.map(({ file }) => file.key));
    const places = [...changes.undecided].filter((place) => changes.filesOf(place).some((file) => read.has(file)));
    if (places.length > 0) this.night.log.warn(twoLiveRows(month.name, places.length), "two_live_rows");
    return places.length;
  }

  private async correctFrom({ file, rank, failed, carry }: DecidingFile): Promise<void> {
    const { month, columns, night } = this;
    const correction = new Correction(file, rank, carry, month.takeFileNumber());
    correction.rejectedBefore = await rejectedRows(rejectsFrom(file, month.files.rejects), night);
    this.corrections.push(correction);
    const pass = {
      keys: month.keys,
      columns,
      policy: { afresh: true, newestFirst: false },
      lookUp: (block: SourceBlock) => this.lookUp(block),
      onBlock: (block: SourceBlock<Correction>, decided: Decided) => this.stage(block, decided),
      onBadFile: (_: Correction, error: FileError) => (failed ? Promise.resolve() : Promise.reject(error)),
    };
    await readPass([correction], pass, night);
    // Withdraw the keys that have only rejected rows in their last file, because their distance is for an old address.
    const lost = correction.rejectedPlaces.splice(0).filter((place) => this.settled.add(place));
    correction.rejected = lost.length;
    for (const place of lost) this.withdrawn.add(place);
  }

  /**
   * Looks up a block so that only outdated keys are routed: they appear to have no result, and all others to have one.
   */
  private async lookUp(block: SourceBlock): Promise<Lookup> {
    const [lookup, { file }] = [await this.month.keys.lookUp(block), block.pieces[0]!.reading];
    const isOpen = (place: number): boolean => this.changes.isOutdated(place, file.key) && !this.settled.has(place);
    const held = lookup.held.map((each, row) =>
      each === Held.result && isOpen(lookup.places[row]!) ? Held.nothing : Held.result,
    );
    return { ...lookup, held };
  }

  private async stage(block: SourceBlock<Correction>, decided: Decided): Promise<void> {
    const { columns, night } = this;
    const { places, verdicts, answers, winners } = decided;
    const piece = block.pieces[0]!;
    const { reading: correction } = piece;
    const replacing = await this.withoutConfirmed(block, decided);
    for (const part of prepareParts(block, answers, replacing, columns, night)) this.parts.push(await part.stage());
    for (const row of winners) this.settled.add(places[row]!);
    for (const row of replacing) this.outdated.add(places[row]!);
    correction.routed += replacing.length;
    addCounts(correction.doubts, countDoubts(answers, block.coordinates.degrees, replacing));
    this.count(block, replacing, decided, "routed");

    for (const row of rowsWhere(block.rows, (each) => verdicts[each] === Verdict.owed)) {
      this.settled.add(places[row]!);
      this.failure ??= new Failure(
        `${correction.file.key} corrects a key in row ${block.firstRow + row} ("${personal(keyAt(block.keys, row))}"), and OSRM ` +
          "fails on that row each time. The key keeps its old distance. See OSRM's log, or give up the order with: forget KEY",
      );
    }
    const rejected = rejectsIn(piece, decided);
    const fresh = rejected.filter((row) => !correction.rejectedBefore.has(block.firstRow + row));
    this.rejects.push(...(await prepareRejects(block, answers, fresh, piece, columns, night)()));
    for (const row of rejected) correction.rejectedPlaces.push(places[row]!);
    this.count(block, fresh, decided, "rejected");
  }

  private count(block: SourceBlock<Correction>, rows: Uint32Array, { verdicts }: Decided, as: keyof NewRows): void {
    const { rank, counts, recounted } = block.pieces[0]!.reading;
    const { fromRow = 0, nextRow = 0 } = this.landing.readings.find((reading) => reading.rank === rank) ?? {};
    for (const row of rows) {
      counts[verdicts[row]!]!++;
      recounted[as] += Number(block.firstRow + row >= fromRow && block.firstRow + row < nextRow);
    }
  }

  /**
   * Returns the winners that need a new result. A key with an unrecorded pair keeps its result if the distance comes
   * out the same, and its pair is then recorded.
   */
  private async withoutConfirmed(block: SourceBlock, { winners, answers, places }: Decided): Promise<Uint32Array> {
    const { keys } = this.month;
    const routed = await keys.pairs.get(placesOf(winners, places));
    const unknown = winners.filter((_, i) => !isKnownPair(routed, i));
    const before = await this.decimeters.get(placesOf(unknown, places));
    const same = unknown.filter((row, i) => before[i] === Math.round(answers.distances[row]! * 10));
    await keys.pairs.set(placesOf(same, places), takePairs(block.coordinates, same));
    const isSame = new Uint8Array(block.rows);
    for (const row of same) {
      isSame[row] = 1;
      this.confirmed.add(keys.fileAt(places[row]!));
    }
    return winners.filter((row) => !isSame[row]);
  }

  private async *readDistances(file: PlacedFile): AsyncGenerator<Int32Array> {
    const { tables, output, stop } = this.night;
    for await (const table of tables.readTable(sourceOf(output, this.month.entryOf(file), stop), ["distance"])) {
      yield Int32Array.from(table.getChildAt(0)!, (meters) => (meters === null ? -1 : Math.round(Number(meters) * 10)));
    }
  }

  /**
   * Marks the withdrawn keys' results for removal, or records a failure if there are so many that an export is wrong.
   */
  private judgeWithdrawals(): void {
    const { corrections } = this;
    const groups = [...corrections.map((each) => [each]), corrections.filter(({ rejected }) => rejected > 0)];
    const refused = groups.find((files) => isMostlyRejected(files, this.night.settings.run.max_reject_share));
    if (!refused) {
      for (const place of this.withdrawn) this.outdated.add(place);
      return;
    }
    const { rows, rejected } = addUp(refused);
    const others = refused.length > 1 ? `and ${counted(refused.length - 1, "other file")} change` : "changes";
    this.failure = new Failure(
      `${refused[0]!.file.key} ${others} ${counted(rows, "published key")}, and ${formatCount(rejected)} of them would be ` +
        "rejected, which is more than run.max_reject_share allows. They keep their distances. Correct or retract the " +
        "export, or raise the share for one run.",
    );
    this.rejects.length = 0;
    for (const { counts, recounted } of corrections) {
      counts.fill(0, Verdict.routed + 1);
      recounted.rejected = 0;
    }
  }

  /** Warns if many keys changed. Earlier runs' keys are checked first, so that new orders cannot dilute the share. */
  private warnOfMany(): void {
    const { month, outdated, landing } = this;
    const files = this.corrections.filter(({ routed, rejected }) => routed + rejected > 0).map(({ file }) => file.key);
    const among = (keys: number): string | null => {
      const count = (places: Iterable<number>): number =>
        Iterator.from(places).reduce((sum, place) => sum + Number(place < keys && outdated.has(place)), 0);
      return manyChanged({ keys, changed: count(outdated), withdrawn: count(this.withdrawn) }, month.name, files);
    };
    const message = among(month.keys.places - landing.counts[Verdict.routed]!) ?? among(month.keys.places);
    if (message) this.night.log.warn(message, "many_changed");
  }

  private async planConfirmedPairs(): Promise<MonthEdit> {
    const { name, keys, files, writer } = this.month;
    const others: Move[] = [];
    for (const file of this.confirmed) {
      const pairs = await keys.pairs.get(new Int32Array(file.rows).map((_, row) => file.firstPlace + row));
      others.push(await stage(writer.output, name, newPairsKey(name, file), 0, pairsAsBytes(pairs)));
    }
    return { kind: "land", others, drop: [...this.confirmed].flatMap((file) => pairFileOf(file, files.pairs) ?? []) };
  }

  /**
   * Plans the edit. A key's place gives its file and row, so only files that repeat keys are searched for more rows.
   */
  private async planReplace(): Promise<MonthEdit> {
    const { month, updated } = this;
    const outdated = new Bitset();
    for (const some of [this.outdated, this.removal.places, updated]) for (const place of some) outdated.add(place);
    const { files, repeating, index } = month.keys;
    if (this.confirmed.size > 0) await month.listLanded();
    const pickOutdated = ({ cells }: Batch): Uint32Array => {
      const { known, places } = index.sift(cells);
      return rowsWhere(known.length, (row) => known[row] === 1 && outdated.has(places[row]!));
    };
    const steady = { ...month.writer, stop: month.writer.lease.lost };
    const cuts: FoundRows[] = [];
    for (const placed of outdated.size > 0 ? files : []) {
      const [file, found] = [month.entryOf(placed), new Bitset()];
      for (let row = 0; row < placed.rows; row++) if (outdated.has(placed.firstPlace + row)) found.add(row);
      cuts.push(
        ...(repeating.has(placed) ? await findRows([file], pickOutdated, steady) : [{ ...placed, file, found }]),
      );
    }
    const publication = new Publication(month);
    await publication.addFresh(this.parts);
    for (const file of files) {
      const isInFile = (place: number): boolean => place >= file.firstPlace && place < file.firstPlace + file.rows;
      const updates = this.updates.filter(({ places }) => places.some(isInFile));
      if (updates.length > 0) await addUpdated(file, updates, publication);
    }
    const results = await publication.finish();
    // Record which Delta files withdrew a key, because another live row of that key counts again once the file is gone.
    const withdrawing = this.corrections.filter(({ file, rejected }) => file.table && rejected > 0);
    const sources = Object.fromEntries(
      withdrawing.map(({ file: { key } }) => [key, { ...month.state.files[key]!, withdrew: true as const }]),
    );
    return {
      kind: "rewrite",
      results,
      sources,
      others: this.rejects,
      distinct: repeating.size === 0,
      cuts: cuts.filter(({ found }) => found.size > 0),
    };
  }
}
