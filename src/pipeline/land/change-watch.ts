// Detects changed keys while a month lands, by comparing each duplicate row with the pair that was routed for its key.
import { type Pairs, rowsWhere, takePairs, Verdict } from "../../core/rows.ts";
import { placesOf } from "../../keys/month-keys.ts";
import { ChangedKeys, Match, matchPairs } from "../../rules/changed-keys.ts";
import { Held } from "../../rules/decide.ts";
import { isRewrite } from "../../rules/live-rows.ts";
import { statusOf } from "../../rules/source-status.ts";
import type { LedgerState } from "../../state/ledger.ts";
import { deletesFrom } from "../edit/deletes.ts";
import type { OpenMonth } from "../open-month.ts";
import type { MonthPlan } from "../plan-night.ts";
import type { Night } from "../read/block-router.ts";
import type { SourceBlock } from "../read/read-blocks.ts";
import type { Decided } from "../read/read-pass.ts";
import type { Piece } from "../read/reading.ts";
import { compareFile, decidingFiles } from "../read/survey.ts";
import type { FileReading } from "./file-reading.ts";

/** A block's rows whose keys have a result. */
interface Repeats {
  rows: Uint32Array;
  places: Int32Array;
  own: Pairs;
  deletes: Uint8Array | undefined;
  /** The rows of the block that become results, and the place of the first one. */
  winners: Uint32Array;
  firstPlace: number;
}

export class ChangeWatch {
  /** The ledger fields that record which changes and deletes `Replacement` still has to apply. */
  readonly facts: Pick<LedgerState, "changes_from" | "deletes">;
  /** `changes.changed` holds the keys whose last file in this run has no row with the routed pair. */
  readonly changes = new ChangedKeys();
  /** The rank of the last source file that an earlier run read. A new file up to this rank has arrived out of order. */
  private readonly reached: number;
  private readonly keysBefore: number;
  private readonly hasRewrites: boolean;

  constructor(
    private readonly readings: readonly FileReading[],
    private readonly plan: MonthPlan,
    private readonly month: OpenMonth,
    private readonly night: Night,
  ) {
    this.facts = { changes_from: month.state.changes_from, deletes: month.state.deletes };
    this.keysBefore = month.state.keys;
    this.hasRewrites = readings.some(({ file }) => isRewrite(file));
    this.reached = plan.input.files.findLastIndex((file) => statusOf(file, month.within(plan)).record);
  }

  /**
   * Returns a function that compares the block later, without keeping the block in memory. Call `prepare` before the
   * block's winners get their places.
   */
  prepare(block: SourceBlock, { verdicts, winners, held, places, firstOf, unfinished }: Decided): () => Promise<void> {
    const [firstPlace, { inert, deletes }] = [this.month.keys.places, block];
    for (let i = 0; i < winners.length; i++) places[firstOf[winners[i]!]!] = firstPlace + i;
    for (let row = 0; row < block.rows && winners.length > 0; row++) places[row] = places[firstOf[row]!]!;
    const rows = rowsWhere(
      unfinished ? 0 : block.rows,
      (row) => places[row]! >= 0 && verdicts[row] !== Verdict.routed && held[row] !== Held.forgotten && !inert?.[row],
    );
    const own = takePairs(block.coordinates, rows);
    return this.compare.bind(this, block.pieces, {
      rows,
      places: placesOf(rows, places),
      own,
      deletes,
      winners,
      firstPlace,
    });
  }

  /** Counts the changed keys again from all deciding files, if this run has read only some of their rows. */
  async recount(): Promise<void> {
    const { readings, plan, month, changes } = this;
    if (changes.unknown.size > 0)
      this.night.log.info(
        `${month.name} repeats keys whose pair is unknown. Only input.on_change: replace can tell if they changed.`,
      );
    if (changes.differing.size === 0) return;
    const files = decidingFiles(plan, month).filter(({ rank }) => rank >= readings[0]!.rank);
    const whole = readings.filter(({ fromRow, isDone }) => fromRow === 0 && isDone);
    if (whole.length === readings.length && whole.length === files.length) return;

    const [suspects, last] = [Int32Array.from(changes.differing), new ChangedKeys(true)];
    for (const file of files.toReversed()) {
      await compareFile(file, last, month, this.night);
      if (suspects.every((place) => last.seen.has(place))) break;
    }
    for (const place of suspects) {
      if (last.changed.has(place)) changes.changed.add(place);
      else changes.changed.delete(place);
    }
  }

  private async compare(pieces: readonly Piece[], repeats: Repeats): Promise<void> {
    const { changes, facts, night } = this;
    const { rows, places, own, deletes, winners, firstPlace } = repeats;
    const matches = matchPairs(rows, own, await this.month.keys.pairs.get(places), deletes);
    let [to, landed] = [0, 0];
    for (const { reading, start, rows: length } of pieces) {
      const [from, landedFrom, { key }] = [to, landed, reading.file];
      while (to < rows.length && rows[to]! < start + length) to++;
      while (landed < winners.length && winners[landed]! < start + length) landed++;
      changes.landed(key, firstPlace + landedFrom, firstPlace + landed);
      changes.compare(key, places.subarray(from, to), matches.subarray(from, to));
    }
    const { rank, file } = pieces[0]!.reading;
    // With a Delta table's rewrites any differing row is suspect, because the last file may not have the newest row.
    const suspects = this.hasRewrites ? changes.differing : changes.changed;
    const { operation_column, on_delete, follow } = night.settings.input;
    if (rank <= this.reached || suspects.size + changes.unknown.size > 0 || (follow.length > 0 && rows.length > 0))
      facts.changes_from = Math.min(facts.changes_from ?? file.modified, file.modified);
    // Under `on_delete: keep` no row is marked as a delete. Record the file anyway, for a later switch to `remove`.
    if (matches.includes(Match.deletes) || (operation_column !== null && on_delete === "keep"))
      facts.deletes = deletesFrom(file.modified, { ...facts, keys: this.keysBefore }, night.settings);
  }
}
