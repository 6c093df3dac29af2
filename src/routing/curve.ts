/** Cells of 2^9 millionths of a degree, about 55 m, so that 20 bits span the globe. */
const CELL_BITS = 9;
const LEVELS_PER_STEP = 4;
/** `run.block_rows` keeps positions below this many bits; the other 39 of a sort key hold the curve. */
const POSITION_BITS = 25;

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

/**
 * Sorts each run of `rows` along a Hilbert curve, by the point at `offset` (0 or 2) of its pair.
 * Run `i` is `rows[bounds[i] .. bounds[i + 1]]`.
 */
export function sortAlongCurve(pairs: Int32Array, offset: number, rows: Uint32Array, bounds: ArrayLike<number>): void {
  const keys = new BigUint64Array(rows.length);
  const halves = new Uint32Array(keys.buffer);
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i]!;
    const x = (pairs[row * 4 + offset]! + 180e6) >> CELL_BITS;
    const y = (pairs[row * 4 + offset + 1]! + 90e6) >> CELL_BITS;
    let step = 0;
    let coarse = 0;
    for (let shift = 16; shift >= 0; shift -= LEVELS_PER_STEP) {
      coarse = (coarse << 8) | (step & 255);
      step = STEPS[(step & 0x300) | (((x >> shift) & 15) << 4) | ((y >> shift) & 15)]!;
    }
    halves[2 * i + 1] = coarse;
    halves[2 * i] = ((step & 254) << (POSITION_BITS - 1)) | row;
  }
  for (let run = 1; run < bounds.length; run++) {
    if (bounds[run]! - bounds[run - 1]! > 1) keys.subarray(bounds[run - 1], bounds[run]).sort();
  }
  for (let i = 0; i < rows.length; i++) rows[i] = halves[2 * i]! & ((1 << POSITION_BITS) - 1);
}
