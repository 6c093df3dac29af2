// Plans the order in which pairs are asked, so that each table holds one hub and spokes that lie close together.
import { type Pairs, rowsWhere } from "../core/rows.ts";
import type { Point } from "./doors.ts";

const ORIGIN = 0;
const DESTINATION = 2;
/** With this many pairs per origin, the origins are used as hubs without counting the destinations. */
const PAIRS_PER_GOOD_HUB = 32;
const PAIRS_PER_BATCH = 8000;

/** The curve's cells are 2^9 millionths of a degree wide, about 55 m, so that 20 bits span the globe. */
const CELL_BITS = 9;
const LEVELS_PER_STEP = 4;
/** `run.block_rows` keeps row numbers within this many bits; the other 39 of a sort key hold the curve. */
const ROW_BITS = 25;

/** This table takes four levels of a Hilbert curve at once. It maps (turn, x, y) to (next turn, place on the curve). */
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

/** A plan is the order in which to ask. A hub is the end that many pairs share, and their other ends are its spokes. */
interface Plan {
  /** For each row, the first row that has the same pair. */
  firsts: Uint32Array;
  /** The first row of each distinct pair: hub after hub, and both hubs and spokes in spatial order. */
  order: Uint32Array;
  /** Whether the hubs are destinations. */
  inbound: boolean;
}

interface Hubs {
  /** The offset of the hub within a pair. */
  offset: number;
  /** The first row of each hub. */
  rows: Uint32Array;
  /** For each distinct row, its hub's first row. */
  of: Uint32Array;
}

/** Plans the order of the distinct pairs. Rows that are not `wanted` are left out of it. */
export function planPairs(pairs: Pairs, wanted = (_row: number): boolean => true): Plan {
  const count = pairs.length / 4;
  const slots = slotsFor(count);
  const firsts = firstRows(pairs, null, ORIGIN, DESTINATION, slots);
  const distinct = rowsWhere(count, (row) => firsts[row] === row && wanted(row));

  const hubsAt = (offset: number): Hubs => {
    const of = firstRows(pairs, distinct, offset, offset, slots.fill(0));
    const firstOfHub = rowsWhere(distinct.length, (i) => of[distinct[i]!] === distinct[i]);
    return { offset, of, rows: firstOfHub.map((i) => distinct[i]!) };
  };
  let hubs = hubsAt(ORIGIN);
  if (hubs.rows.length * PAIRS_PER_GOOD_HUB > distinct.length) {
    const destinations = hubsAt(DESTINATION);
    if (destinations.rows.length * 2 < hubs.rows.length) hubs = destinations;
  }
  return { firsts, order: inOrder(pairs, distinct, hubs, slots.fill(0)), inbound: hubs.offset === DESTINATION };
}

/**
 * Finds, for each of `rows` (or every row, if null), the first row with the same points at the offsets `a` and `b`.
 * `slots` must be a zeroed hash table.
 */
function firstRows(pairs: Pairs, rows: Uint32Array | null, a: number, b: number, slots: Uint32Array): Uint32Array {
  const firsts = new Uint32Array(pairs.length / 4);
  const mask = slots.length - 1;
  for (let i = 0; i < (rows ?? firsts).length; i++) {
    const row = rows ? rows[i]! : i;
    const x1 = pairs[row * 4 + a]!;
    const y1 = pairs[row * 4 + a + 1]!;
    const x2 = pairs[row * 4 + b]!;
    const y2 = pairs[row * 4 + b + 1]!;
    for (let slot = hashOf(x1, y1, x2, y2) & mask; ; slot = (slot + 1) & mask) {
      if (slots[slot] === 0) slots[slot] = row + 1;
      const first = slots[slot]! - 1;
      const at = first * 4;
      if (pairs[at + b] === x2 && pairs[at + b + 1] === y2 && pairs[at + a] === x1 && pairs[at + a + 1] === y1) {
        firsts[row] = first;
        break;
      }
    }
  }
  return firsts;
}

/** Makes an empty hash table for this many pairs. */
export function slotsFor(count: number): Uint32Array {
  return new Uint32Array(2 ** Math.ceil(Math.log2(count * 1.5 + 1)));
}

export function hashOf(x1: number, y1: number, x2: number, y2: number): number {
  return mix(mix(mix(mix(x1) + y1) + x2) + y2);
}

function mix(value: number): number {
  const product = Math.imul(value, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/** Sorts the rows by hub with a counting sort, then sorts each hub's spokes. `places` must hold a zero for each row. */
function inOrder(pairs: Pairs, rows: Uint32Array, hubs: Hubs, places: Uint32Array): Uint32Array {
  const hubSort = new CurveSort(pairs, hubs.offset, hubs.rows.length);
  for (let i = 0; i < hubs.rows.length; i++) hubSort.put(i, hubs.rows[i]!);
  hubSort.sort(0, hubs.rows.length);
  const hubOrder = hubSort.rows();

  for (let i = 0; i < rows.length; i++) places[hubs.of[rows[i]!]!]!++;
  for (let i = 0, next = 0; i < hubOrder.length; i++) {
    const spokes = places[hubOrder[i]!]!;
    places[hubOrder[i]!] = next;
    next += spokes;
  }
  const spokeSort = new CurveSort(pairs, DESTINATION - hubs.offset, rows.length);
  for (let i = 0; i < rows.length; i++) spokeSort.put(places[hubs.of[rows[i]!]!]!++, rows[i]!);
  // Each hub's entry in `places` now points to the end of its spokes.
  for (let i = 0; i < hubOrder.length; i++) spokeSort.sort(i ? places[hubOrder[i - 1]!]! : 0, places[hubOrder[i]!]!);
  return spokeSort.rows();
}

/** Cuts the order into batches. A batch grows, up to twice its usual size, so that it does not split a hub. */
export function batchesOf(pairs: Pairs, { order, inbound }: Plan): Uint32Array[] {
  const batches: Uint32Array[] = [];
  for (let from = 0, to = 0; from < order.length; from = to) {
    const most = Math.min(order.length, from + 2 * PAIRS_PER_BATCH);
    to = Math.min(most, from + PAIRS_PER_BATCH);
    while (to < most && samePoint(pairs, order[to - 1]!, order[to]!, inbound ? DESTINATION : ORIGIN)) to++;
    batches.push(order.subarray(from, to));
  }
  return batches;
}

export function pointAt(pairs: Pairs, at: number): Point {
  return [pairs[at]!, pairs[at + 1]!];
}

export function samePoint(pairs: Pairs, a: number, b: number, offset: number): boolean {
  return pairs[a * 4 + offset] === pairs[b * 4 + offset] && pairs[a * 4 + offset + 1] === pairs[b * 4 + offset + 1];
}

/** Cuts `from .. to` into the fewest pieces of at most `most`, all of about one size. */
export function evenPieces(from: number, to: number, most: number): [number, number][] {
  const pieces = Math.ceil((to - from) / most);
  const cut = (piece: number): number => from + Math.floor(((to - from) * piece) / pieces);
  return Array.from({ length: pieces }, (_, piece) => [cut(piece), cut(piece + 1)]);
}

/** Sorts rows along a Hilbert curve, by one point of each row. */
class CurveSort {
  private readonly keys: BigUint64Array;
  /** A view of each key's low and high half, which avoids making a BigInt per row. */
  private readonly halves: Uint32Array;

  /** `offset` is the position of the point within its pair. */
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
