// Compares the duplicates of a landing with the pairs that were routed for their keys.
import { FileError } from "../../core/errors.ts";
import { type Pairs, rowsWhere, takePairs, Verdict } from "../../core/rows.ts";
import { placesOf } from "../../keys/month-keys.ts";
import { ChangedKeys, Held } from "../../rules/decide.ts";
import { statusOf } from "../../rules/source-status.ts";
import { type Carry, readSource, type SourceFile } from "../../sources/source-files.ts";
import type { OpenMonth } from "../open-month.ts";
import type { MonthPlan } from "../plan-night.ts";
import type { Night } from "../read/block-router.ts";
import type { SourceBlock } from "../read/read-blocks.ts";
import type { Decided } from "../read/read-pass.ts";
import type { Piece } from "../read/reading.ts";
import type { FileReading } from "./file-reading.ts";

/** A block's rows whose keys have a result. */
interface Repeats {
  rows: Uint32Array;
  places: Int32Array;
  own: Pairs;
  /** The rows that the block lands, and the place of the first. */
  winners: Uint32Array;
  firstPlace: number;
}

export class ChangeWatch {
  /** The value for the ledger's `changes_from`. */
  changesFrom: number | null;
  /** Its `changed` are the keys that this run found with another pair, and whose last file has no row with the routed one. */
  readonly changes = new ChangedKeys();
  /** The rank of the last file that an earlier run has read. A file up to this rank is read after later ones. */
  private readonly reached: number;

  constructor(
    private readonly readings: readonly FileReading[],
    private readonly plan: MonthPlan,
    private readonly month: OpenMonth,
    private readonly night: Night,
  ) {
    this.changesFrom = month.state.changes_from;
    this.reached = plan.input.files.findLastIndex((file) => statusOf(file, month.within(plan)).record);
  }

  /** Call it before the block's winners get their places. Returns the slow part, which does not keep the block alive. */
  prepare(block: SourceBlock, { verdicts, winners, held, places, firstOf, unfinished }: Decided): () => Promise<void> {
    const firstPlace = this.month.keys.places;
    for (let i = 0; i < winners.length; i++) places[firstOf[winners[i]!]!] = firstPlace + i;
    for (let row = 0; row < block.rows && winners.length > 0; row++) places[row] = places[firstOf[row]!]!;
    const rows = rowsWhere(
      unfinished ? 0 : block.rows,
      (row) => places[row]! >= 0 && verdicts[row] !== Verdict.routed && held[row] !== Held.forgotten,
    );
    const own = takePairs(block.coordinates.degrees, rows);
    return this.compare.bind(this, block.pieces, { rows, places: placesOf(rows, places), own, winners, firstPlace });
  }

  /** Corrects `changes.changed` if this run has read only some of the rows that decide it. */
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

  private async compare(pieces: readonly Piece[], { rows, places, own, winners, firstPlace }: Repeats): Promise<void> {
    const { changes } = this;
    const routed = await this.month.keys.pairs.get(places);
    let [to, landed] = [0, 0];
    for (const { reading, start, rows: length } of pieces) {
      const [from, landedFrom, { key }] = [to, landed, reading.file];
      while (to < rows.length && rows[to]! < start + length) to++;
      while (landed < winners.length && winners[landed]! < start + length) landed++;
      changes.landed(key, firstPlace + landedFrom, firstPlace + landed);
      changes.compare(
        key,
        places.subarray(from, to),
        own.subarray(from * 4, to * 4),
        routed.subarray(from * 4, to * 4),
      );
    }
    const { rank, file } = pieces[0]!.reading;
    if (rank <= this.reached || changes.changed.size + changes.unknown.size > 0)
      this.changesFrom = Math.min(this.changesFrom ?? file.modified, file.modified);
  }
}

export interface DecidingFile {
  file: SourceFile;
  rank: number;
  failed: boolean;
  carry: Carry;
}

/** Returns the month's files that a run has read, and whose rows may change keys. */
export function decidingFiles(plan: MonthPlan, month: OpenMonth): DecidingFile[] {
  return plan.input.files.flatMap((file, rank) => {
    const { state, carry } = statusOf(file, month.within(plan));
    return state === "done" || state === "failed" ? { file, rank, carry, failed: state === "failed" } : [];
  });
}

/** Uses the readable rows of a file that is marked as failed. Any other error is thrown, or an older file could overrule it. */
export async function compareFile(
  { file, failed, carry }: DecidingFile,
  changes: ChangedKeys,
  { keys }: OpenMonth,
  night: Night,
): Promise<void> {
  try {
    // A file may have failed for a carried column, and then none of its rows can be used.
    for await (const block of readSource(file, night, failed ? carry : "none"))
      await keys.compare(file, block, changes);
  } catch (error) {
    if (!failed || !(error instanceof FileError)) throw error;
  }
}
