// Reads source files, the newest first, and finds the keys whose last file has another pair than was routed.

import { Failure } from "../../core/errors.ts";
import { keyAt } from "../../core/keys.ts";
import { personal } from "../../core/personal.ts";
import { isKnownPair, type Judged, reasonOf, rowsWhere, samePair, takePairs, Verdict } from "../../core/rows.ts";
import { counted, formatCount } from "../../core/words.ts";
import { Bitset } from "../../keys/bitset.ts";
import { placesOf } from "../../keys/month-keys.ts";
import { type PlacedFile, RowValues } from "../../keys/row-values.ts";
import { rejectedRows } from "../../keys/stored-keys.ts";
import { countVerdicts } from "../../runs/tally.ts";
import { openOrders, type SourceFile } from "../../sources/source-files.ts";
import type { StagedResults } from "../../state/commit.ts";
import type { Move } from "../../state/ledger-format.ts";
import { rejectsPrefix } from "../../state/names.ts";
import { sourceOf } from "../../store/store.ts";
import type { Block } from "../../tables/tables.ts";
import { judge, screenRows } from "../land/judge.ts";
import type { MonthColumns } from "../land/month-columns.ts";
import { isMostlyRejected } from "../land/reject-guard.ts";
import { prepareParts, prepareRejects } from "../land/stage-rows.ts";
import type { Night } from "../night-context.ts";
import type { OpenMonth } from "../open-month.ts";

/** What one file does to published keys: how many get a new row, and the places of those whose rows are all rejected. */
interface FileCorrections {
  file: SourceFile;
  replaced: number;
  lost: number[];
}

export class Corrections implements Disposable {
  /** The places whose rows must go: for one of `parts`, or for one of `rejects`. */
  readonly outdated = new Bitset();
  readonly parts: StagedResults[] = [];
  rejects: Move[] = [];
  counts = countVerdicts();
  /** The result files with a key whose pair was unknown, and has proved to give the same distance. */
  readonly confirmed = new Set<PlacedFile>();
  /** Why some keys stay as they are for now. */
  failure: Failure | null = null;
  private readonly files: FileCorrections[] = [];
  /** The places that a later file, or an earlier row of this one, has spoken for. */
  private readonly decided = new Bitset();
  private readonly decimeters: RowValues;

  constructor(
    private readonly month: OpenMonth,
    private readonly columns: MonthColumns,
    private readonly night: Night,
  ) {
    this.decimeters = new RowValues(1, month.keys.files, (file) => this.readDistances(file), night.workDir);
  }

  /** Whatever it throws, what it has found so far is right. */
  async read(file: SourceFile): Promise<void> {
    const { month, columns, night } = this;
    const reading = { file, number: month.takeFileNumber(), parts: 0 };
    const earlier = month.files.rejects.filter(({ key }) => key.startsWith(rejectsPrefix(month.name, file)));
    const rejectedBefore = await rejectedRows(earlier, night);
    const orders = await openOrders(file, sourceOf(night.input, file, night.stop), night);
    const rejectedPlaces: number[] = [];
    const found: FileCorrections = { file, replaced: 0, lost: [] };
    this.files.push(found);

    for await (const own of orders.blocks(0, night.settings.run.block_rows)) {
      night.stop.throwIfAborted();
      const piece = { reading, start: 0, firstRow: own.firstRow };
      const { judged, places } = await this.routeCorrections(file, own);
      const replacing = await this.withoutConfirmed(own, judged, places);
      if (replacing.length > 0) {
        const block = { ...own, ...columns.fit(file, own, orders.keyType), pieces: [piece] };
        for (const part of prepareParts(block, judged.answers, replacing, columns, night))
          this.parts.push(await part.stage());
      }
      for (const row of replacing) this.outdated.add(places[row]!);
      this.counts[Verdict.routed]! += replacing.length;
      found.replaced += replacing.length;
      if (judged.unfinished) throw judged.unfinished;

      const rejected = rowsWhere(own.rows, (row) => reasonOf(judged.verdicts[row]!) !== undefined);
      const fresh = rejected.filter((row) => !rejectedBefore.has(own.firstRow + row));
      this.rejects.push(...(await prepareRejects(own, judged.answers, fresh, piece, columns, night)()));
      for (const row of fresh) this.counts[judged.verdicts[row]!]!++;
      for (const row of rejected) rejectedPlaces.push(places[row]!);
    }

    // No row of these keys routes in their last file, so the distance that they have is for an address that is gone.
    found.lost = rejectedPlaces.filter((place) => this.decided.add(place));
  }

  /** Call it last. Takes the lost keys' distances away, unless so many are lost that an export must be wrong. */
  judgeLosses(): void {
    const sum = (files: FileCorrections[]): { lost: number; keys: number } => {
      const lost = files.reduce((total, each) => total + each.lost.length, 0);
      return { lost, keys: files.reduce((total, each) => total + each.replaced, lost) };
    };
    const groups = [...this.files.map((each) => [each]), this.files.filter(({ lost }) => lost.length > 0)];
    const refused = groups.find((files) => {
      const { lost, keys } = sum(files);
      return isMostlyRejected(lost, keys, this.night.settings.run.max_reject_share);
    });
    if (!refused) {
      for (const place of this.files.flatMap(({ lost }) => lost)) this.outdated.add(place);
      return;
    }
    const { lost, keys } = sum(refused);
    const subject =
      refused.length > 1
        ? `${refused[0]!.file.key} and ${counted(refused.length - 1, "other file")} change`
        : `${refused[0]!.file.key} changes`;
    this.failure = new Failure(
      `${subject} ${counted(keys, "published key")}, and ${formatCount(lost)} of them would be rejected, which is more than ` +
        "run.max_reject_share allows. They keep their distances. Correct or retract the export, or raise the share for one run.",
    );
    this.rejects = [];
    this.counts = this.counts.map((rows, verdict) => (verdict === Verdict.routed ? rows : 0));
  }

  [Symbol.dispose](): void {
    this.decimeters[Symbol.dispose]();
  }

  /** Routes the rows of the undecided keys that have no row with the pair that was routed. */
  private async routeCorrections(file: SourceFile, block: Block): Promise<{ judged: Judged; places: Int32Array }> {
    const { decided, month, night } = this;
    const { places, firstOf } = month.sift(block.keys);
    const isOpen = (row: number): boolean => places[row]! >= 0 && !decided.has(places[row]!);
    const open = rowsWhere(block.rows, isOpen);
    const [own, routed] = [
      takePairs(block.coordinates.degrees, open),
      await month.keys.pairs.get(placesOf(open, places)),
    ];
    for (let i = 0; i < open.length; i++)
      if (isKnownPair(routed, i) && samePair(own, routed, i)) decided.add(places[open[i]!]!);

    const known = new Uint8Array(block.rows).map((_, row) => Number(!isOpen(row)));
    const about = { file: file.key, first_row: block.firstRow };
    const evidence = { firstOf, known, answers: screenRows(block), wasRejected: () => false };
    const judged = await judge(evidence, (rows) => night.router.route(block, rows, about, () => {}));
    for (const row of judged.winners) decided.add(places[row]!);
    for (const row of rowsWhere(block.rows, (each) => judged.verdicts[each] === Verdict.owed)) {
      decided.add(places[row]!);
      this.failure ??= new Failure(
        `${file.key} corrects a key in row ${block.firstRow + row} ("${personal(keyAt(block.keys, row))}"), and OSRM fails on ` +
          "that row each time. The key keeps its old distance. See OSRM's log, or give it up with: forget KEY",
      );
    }
    return { judged, places };
  }

  /** A key whose pair is unknown needs no new row if its distance comes out the same. Its pair is known from then on. */
  private async withoutConfirmed(block: Block, { winners, answers }: Judged, places: Int32Array): Promise<Uint32Array> {
    const { keys } = this.month;
    const routed = await keys.pairs.get(placesOf(winners, places));
    const unknown = winners.filter((_, i) => !isKnownPair(routed, i));
    const before = await this.decimeters.get(placesOf(unknown, places));
    const same = unknown.filter((row, i) => before[i] === Math.round(answers.distances[row]! * 10));
    await keys.pairs.set(placesOf(same, places), takePairs(block.coordinates.degrees, same));
    const isSame = new Uint8Array(block.rows);
    for (const row of same) {
      isSame[row] = 1;
      this.confirmed.add(keys.fileAt(places[row]!));
    }
    return winners.filter((row) => !isSame[row]);
  }

  private async *readDistances(file: PlacedFile): AsyncGenerator<Int32Array> {
    const { tables, output, stop } = this.night;
    const stored = this.month.files.landing.find(({ key }) => key === file.key)!;
    for await (const table of tables.readTable(sourceOf(output, stored, stop), ["distance"])) {
      yield Int32Array.from(table.getChildAt(0)!, (meters) => (meters === null ? -1 : Math.round(Number(meters) * 10)));
    }
  }
}
