// A row's vehicle is stored inside its pair, as a code in the high bits that the coordinates do not use. So code that
// stores, copies or compares pairs handles vehicles too. Without `input.vehicle` the code is 0, and changes nothing.

/** The number of unused high bits in each of a pair's four integers. */
const FREE_BITS = [3, 4, 3, 4];
const CODES = 2 ** 14;

/** The vehicles of a block's rows. */
export interface RowVehicles {
  /** Each row's `codeOfVehicle`, or 0 if its cell is no vehicle's name or label. */
  codes: Uint16Array;
  /** The text of each cell that names no known vehicle, by row. */
  unknown: Map<number, string>;
}

export function noVehicles(rows: number): RowVehicles {
  return { codes: new Uint16Array(rows), unknown: new Map() };
}

/** Returns a vehicle's code, a hash of its name that is at least 1. Pair files store it, so never change the hash. */
export function codeOfVehicle(name: string): number {
  return (Bun.hash.crc32(name) % (CODES - 1)) + 1;
}

/** Stores a vehicle code in a pair that has none yet. */
export function putVehicle(pairs: Int32Array, row: number, code: number): void {
  for (let i = 0, rest = code; i < 4; rest >>= FREE_BITS[i++]!) pairs[row * 4 + i]! ^= rest << (32 - FREE_BITS[i]!);
}

/** Returns a pair's vehicle code, or 0 if the unused bits only repeat the coordinates' signs. */
export function vehicleIn(pairs: Int32Array, row: number): number {
  let code = 0;
  for (let i = 3; i >= 0; i--) {
    const [value, free] = [pairs[row * 4 + i]!, FREE_BITS[i]!];
    code = (code << free) | ((value ^ ((value << free) >> free)) >>> (32 - free));
  }
  return code;
}

export function withoutVehicles(pairs: Int32Array): Int32Array {
  const points = new Int32Array(pairs.length);
  for (let i = 0; i < pairs.length; i++) points[i] = (pairs[i]! << FREE_BITS[i & 3]!) >> FREE_BITS[i & 3]!;
  return points;
}

/** Counts the pairs of each vehicle code, and leaves out the pairs without a vehicle. */
export function countVehicles(pairs: Int32Array): Map<number, number> {
  const counts = new Map<number, number>();
  for (let row = 0; row < pairs.length / 4; row++) {
    const code = vehicleIn(pairs, row);
    if (code) counts.set(code, (counts.get(code) ?? 0) + 1);
  }
  return counts;
}
