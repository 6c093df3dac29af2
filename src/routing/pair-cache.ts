import { type Answers, type Pairs, Verdict } from "../core/rows.ts";
import { hashOf, slotsFor } from "./pair-order.ts";

/**
 * A cache entry is twelve adjacent words, because memory access is the main cost: the pair (0 to 3), the distance or
 * the negated verdict (4, 5), the duration (6, 7), both snapping distances (8, 9), and the range (10, 11).
 */
const WORDS = 12;

/** Caches the answers of earlier calls by pair. When the cache is full, it is emptied. */
export class PairCache {
  private readonly ints: Int32Array;
  private readonly floats: Float32Array;
  private readonly doubles: Float64Array;
  /** A hash table of entry numbers, counted from 1. A free slot holds 0. */
  private readonly slots: Uint32Array;
  private size = 0;

  constructor(private readonly capacity: number) {
    this.ints = new Int32Array(capacity * WORDS);
    this.floats = new Float32Array(this.ints.buffer);
    this.doubles = new Float64Array(this.ints.buffer);
    this.slots = slotsFor(capacity);
  }

  /** Fills in `answers` for the pairs that are in the cache. */
  fill(pairs: Pairs, answers: Answers): void {
    const { floats, doubles, slots } = this;
    for (let row = 0; row < answers.verdicts.length; row++) {
      const at = (slots[this.slotOf(pairs, row * 4)]! - 1) * WORDS;
      if (at < 0) continue;
      const distance = doubles[(at >> 1) + 2]!;
      answers.verdicts[row] = distance < 0 ? -distance : Verdict.routed;
      answers.distances[row] = Math.max(0, distance);
      answers.durations[row] = doubles[(at >> 1) + 3]!;
      answers.originSnaps[row] = floats[at + 8]!;
      answers.destinationSnaps[row] = floats[at + 9]!;
      answers.lows[row] = floats[at + 10]!;
      answers.highs[row] = floats[at + 11]!;
    }
  }

  keep(pairs: Pairs, answers: Answers): void {
    const { ints, floats, doubles, slots } = this;
    for (let row = 0; row < answers.verdicts.length; row++) {
      const verdict = answers.verdicts[row]!;
      if (verdict === Verdict.pending) continue;
      if (this.size === this.capacity) {
        slots.fill(0);
        this.size = 0;
      }
      const at = this.size * WORDS;
      for (let i = 0; i < 4; i++) ints[at + i] = pairs[row * 4 + i]!;
      doubles[(at >> 1) + 2] = verdict === Verdict.routed ? answers.distances[row]! : -verdict;
      doubles[(at >> 1) + 3] = answers.durations[row]!;
      floats[at + 8] = answers.originSnaps[row]!;
      floats[at + 9] = answers.destinationSnaps[row]!;
      floats[at + 10] = answers.lows[row]!;
      floats[at + 11] = answers.highs[row]!;
      slots[this.slotOf(pairs, row * 4)] = ++this.size;
    }
  }

  /** The slot of the pair at `pairs[at]`, or the free one where it belongs. */
  private slotOf(pairs: Pairs, at: number): number {
    const { slots, ints } = this;
    const x1 = pairs[at]!;
    const y1 = pairs[at + 1]!;
    const x2 = pairs[at + 2]!;
    const y2 = pairs[at + 3]!;
    const mask = slots.length - 1;
    for (let slot = hashOf(x1, y1, x2, y2) & mask; ; slot = (slot + 1) & mask) {
      const i = (slots[slot]! - 1) * WORDS;
      if (i < 0 || (ints[i + 2] === x2 && ints[i + 3] === y2 && ints[i] === x1 && ints[i + 1] === y1)) return slot;
    }
  }
}
