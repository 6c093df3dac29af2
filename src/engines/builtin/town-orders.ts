// Made-up orders in the generated town, with the flaws of a real export.

import type { Point } from "./graph.ts";
import { seededRandom } from "./random.ts";
import { TOWN } from "./town.ts";

export interface Order {
  key: string;
  store: Point;
  customer: Point;
}

const STORES = 12;
/** Customers live within about 3 km of their store. */
const REACH_DEGREES = 0.028;
const REPEATED_SHARE = 0.015;
const FLAWED_EVERY = 250;

const FLAWS: readonly ((order: Order) => Partial<Order>)[] = [
  () => ({ key: "" }),
  ({ customer }) => ({ customer: [customer[0], Number.NaN] }),
  () => ({ customer: [0, 0] }),
  ({ customer }) => ({ customer: [customer[1], customer[0]] }),
  () => ({ customer: TOWN.island }),
];

/** Generates the first rows of a month's export. A longer export begins with the rows of a shorter one. */
export function generateOrders(month: string, rows: number): Order[] {
  const stores = placeStores();
  const prefix = month.replace("-", "");
  const random = seededRandom(Number(prefix));
  const pick = <T>(items: readonly T[]): T => items[Math.floor(random() * items.length)]!;
  const near = (degrees: number): number => sixDecimals(degrees + (random() - random()) * REACH_DEGREES);

  const orders: Order[] = [];
  for (let row = 1; row <= rows; row++) {
    const store = pick(stores);
    const customer: Point = [near(store[0]), near(store[1])];
    const order = { key: `${prefix}-${String(row).padStart(5, "0")}`, store, customer };
    if (row % FLAWED_EVERY === 0) orders.push({ ...order, ...FLAWS[(row / FLAWED_EVERY) % FLAWS.length]!(order) });
    else orders.push(row > 1 && random() < REPEATED_SHARE ? pick(orders) : order);
  }
  return orders;
}

function placeStores(): Point[] {
  const random = seededRandom(2);
  const inside = (low: number, high: number): number =>
    sixDecimals(low + REACH_DEGREES + random() * (high - low - 2 * REACH_DEGREES));
  return Array.from({ length: STORES }, () => [inside(TOWN.west, TOWN.east), inside(TOWN.south, TOWN.north)]);
}

function sixDecimals(degrees: number): number {
  return Number(degrees.toFixed(6));
}
