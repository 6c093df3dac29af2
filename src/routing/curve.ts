import type { Pairs } from "../core/rows.ts";

/** Cells of 2^9 millionths of a degree, about 55 m, so that 20 bits span the globe. */
const CELL_BITS = 9;
const LEVELS_PER_STEP = 4;
/** `run.block_rows` keeps row numbers within this many bits; the other 39 of a sort key hold the curve. */
const ROW_BITS = 25;

/** Four levels of a Hilbert curve at once: from (turn, x, y) to (next turn, place on the curve). */
const STEPS = Uint16Array.from({ length: 1024 }, (_, index) => {
  let [swapped, flipped, place] = [(index >> 8) & 1, index >> 9, 0];
  for (let bit = LEVELS_PER_STEP - 1; bit >= 0; bit--) {
    const x = ((index >> (swapped ? bit : bit + 4)) & 1) ^ flipped;
    const y = ((index >> (swapped ? bit + 4 : bit)) & 1) ^ flipped;
    place = (place << 2) | ((3 * x) ^ y);
    if (y === 0) [swapped, flipped] = [swapped ^ 1, flipped ^ x];
  }
  return (flipped << 9) | (swapped << 8) | place;
});

/** Rows, sorted along a Hilbert curve by one point of each. */
export class CurveSort {
  private readonly keys: BigUint64Array;
  /** The low and the high half of each key, so that none is made as a BigInt. */
  private readonly halves: Uint32Array;

  /** `offset` is that of the point in its pair. */
  constructor(
    private readonly pairs: Pairs,
    private readonly offset: number,
    size: number,
  ) {
    this.keys = new BigUint64Array(size);
    this.halves = new Uint32Array(this.keys.buffer);
  }

  put(place: number, row: number): void {
    const x = (this.pairs[row * 4 + this.offset]! + 180e6) >> CELL_BITS;
    const y = (this.pairs[row * 4 + this.offset + 1]! + 90e6) >> CELL_BITS;
    let step = 0;
    let coarse = 0;
    for (let shift = 16; shift >= 0; shift -= LEVELS_PER_STEP) {
      coarse = (coarse << 8) | (step & 255);
      step = STEPS[(step & 0x300) | (((x >> shift) & 15) << 4) | ((y >> shift) & 15)]!;
    }
    this.halves[2 * place] = ((step & 254) << (ROW_BITS - 1)) | row;
    this.halves[2 * place + 1] = coarse;
  }

  sort(from: number, to: number): void {
    if (to - from > 1) this.keys.subarray(from, to).sort();
  }

  rows(): Uint32Array {
    const rows = new Uint32Array(this.keys.length);
    for (let place = 0; place < rows.length; place++) rows[place] = this.halves[2 * place]! & ((1 << ROW_BITS) - 1);
    return rows;
  }
}
