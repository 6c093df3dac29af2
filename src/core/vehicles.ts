// A row's vehicle travels inside its pair, as a code in the high bits that millionths of a degree leave free. So whatever
// stores, copies or compares pairs does the same for vehicles. Without `input.vehicle` the code is 0, and changes nothing.

/** The free bits of a longitude and a latitude, for both points. */
const FREE_BITS = [3, 4, 3, 4];
const CODES = 2 ** 14;

/** The vehicles of a block's rows. */
export interface RowVehicles {
  /** Each row's `codeOfVehicle`, or 0 if its cell is no vehicle's name or label. */
  codes: Uint16Array;
  /** The text of those cells, by row. */
  unknown: Map<number, string>;
}

export function noVehicles(rows: number): RowVehicles {
  return { codes: new Uint16Array(rows), unknown: new Map() };
}

/** Returns a number from 1 that follows from the name alone. Pair files store it, so this may never change. */
export function codeOfVehicle(name: string): number {
  return (Bun.hash.crc32(name) % (CODES - 1)) + 1;
}

/** Puts a code into a pair that has none. */
export function putVehicle(pairs: Int32Array, row: number, code: number): void {
  for (let i = 0, rest = code; i < 4; rest >>= FREE_BITS[i++]!) pairs[row * 4 + i]! ^= rest << (32 - FREE_BITS[i]!);
}

/** Returns the code in a pair. Without one, the free bits only repeat the sign. */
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

/** Returns the number of pairs with each code but 0. */
export function countVehicles(pairs: Int32Array): Map<number, number> {
  const counts = new Map<number, number>();
  for (let row = 0; row < pairs.length / 4; row++) {
    const code = vehicleIn(pairs, row);
    if (code) counts.set(code, (counts.get(code) ?? 0) + 1);
  }
  return counts;
}
