import { type Pairs, rowsWhere } from "../core/rows.ts";
import { sortAlongCurve } from "./curve.ts";

const ORIGIN = 0;
const DESTINATION = 2;
/** With this many pairs per origin, tables are full enough that destinations need not be counted. */
const PAIRS_PER_GOOD_HUB = 32;

/** The order in which to ask. A hub is the end that many pairs share; their other ends are its spokes. */
export interface Plan {
  /** For each row, the first row that has the same pair. */
  firsts: Uint32Array;
  /** The first row of each distinct pair: hub after hub, and both hubs and spokes in spatial order. */
  order: Uint32Array;
  /** Whether the hubs are destinations. */
  inbound: boolean;
}

export function planPairs(pairs: Pairs): Plan {
  const count = pairs.length / 4;
  const slots = new Uint32Array(2 ** Math.ceil(Math.log2(count * 1.5 + 1)));
  const all = rowsWhere(count, () => true);
  const firsts = firstRows(pairs, all, ORIGIN, DESTINATION, slots);
  const distinct = rowsWhere(count, (row) => firsts[row] === row);

  const hubsAt = (end: number): { end: number; of: Uint32Array; rows: Uint32Array } => {
    const of = firstRows(pairs, distinct, end, end, slots.fill(0));
    return { end, of, rows: distinct.filter((row) => of[row] === row) };
  };
  let hubs = hubsAt(ORIGIN);
  if (hubs.rows.length * PAIRS_PER_GOOD_HUB > distinct.length) {
    const destinations = hubsAt(DESTINATION);
    if (destinations.rows.length * 2 < hubs.rows.length) hubs = destinations;
  }
  sortAlongCurve(pairs, hubs.end, hubs.rows, [0, hubs.rows.length]);

  const { order, bounds } = groupByHub(distinct, hubs.of, hubs.rows, slots.fill(0));
  sortAlongCurve(pairs, DESTINATION - hubs.end, order, bounds);
  return { firsts, order, inbound: hubs.end === DESTINATION };
}

/** For each of `rows`, the first one with the same points at offsets `a` and `b`. `slots` is an empty hash table. */
function firstRows(pairs: Pairs, rows: Uint32Array, a: number, b: number, slots: Uint32Array): Uint32Array {
  const firsts = new Uint32Array(pairs.length / 4);
  const mask = slots.length - 1;
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i]!;
    const x1 = pairs[row * 4 + a]!;
    const y1 = pairs[row * 4 + a + 1]!;
    const x2 = pairs[row * 4 + b]!;
    const y2 = pairs[row * 4 + b + 1]!;
    for (let slot = mix(mix(mix(mix(x1) + y1) + x2) + y2) & mask; ; slot = (slot + 1) & mask) {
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

function mix(value: number): number {
  const product = Math.imul(value, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/** A counting sort of `rows` into the order of `hubs`. `cursors` is zeroed room for one number per row. */
function groupByHub(
  rows: Uint32Array,
  hubOf: Uint32Array,
  hubs: Uint32Array,
  cursors: Uint32Array,
): { order: Uint32Array; bounds: Uint32Array } {
  for (let i = 0; i < rows.length; i++) cursors[hubOf[rows[i]!]!]!++;
  const bounds = new Uint32Array(hubs.length + 1);
  for (let i = 0; i < hubs.length; i++) {
    bounds[i + 1] = bounds[i]! + cursors[hubs[i]!]!;
    cursors[hubs[i]!] = bounds[i]!;
  }
  const order = new Uint32Array(rows.length);
  for (let i = 0; i < rows.length; i++) order[cursors[hubOf[rows[i]!]!]!++] = rows[i]!;
  return { order, bounds };
}

/** Cuts `from .. to` into the fewest pieces of at most `most`, all of about one size. */
export function evenPieces(from: number, to: number, most: number): [number, number][] {
  const pieces = Math.ceil((to - from) / most);
  const cut = (piece: number): number => from + Math.floor(((to - from) * piece) / pieces);
  return Array.from({ length: pieces }, (_, piece) => [cut(piece), cut(piece + 1)]);
}
