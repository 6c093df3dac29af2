// The demo's two claims: two couriers claim different lengths for one trip, and the range clears only one of them.
import type { Order } from "../../engines/builtin/town-orders.ts";

/** The customer's door is 10 m east of this pin, on another street. From the store to the door it is 1,825 m. */
const TRIP: Omit<Order, "key"> = { store: [-51.179666, -30.047], customer: [-51.177911, -30.054144] };
/**
 * The claimed metres, by order number in the month. One claim is the true way to the door, and one is padded by half.
 */
const CLAIMED_METERS: Record<number, number> = { 11: 1825, 12: 2740 };
const COURIERS = 40;

export interface Delivery extends Order {
  courier: string;
  /** The metres that the courier claimed, or NaN for an order without a claim. */
  claimed: number;
}

export interface Claim {
  order_number: string;
  courier_id: string;
  claimed_meters: number;
  distance: number;
  distance_high: number;
  suspect_by_distance: boolean;
  suspect_by_range: boolean;
}

export function withCourier(order: Order): Delivery {
  const number = Number(order.key.slice(-5));
  const courier = `C${String(number % COURIERS).padStart(2, "0")}`;
  const claimed = CLAIMED_METERS[number];
  return { ...order, ...(claimed && TRIP), courier, claimed: claimed ?? Number.NaN };
}

/** Judges a published row's claim by the rule of docs/querying.md. */
export function judgeClaim(row: Record<string, unknown>): Claim {
  const { order_number, courier_id, claimed_meters, distance, distance_high } = row as unknown as Claim;
  const exceeds = (limit: number): boolean => claimed_meters > limit + 300 && claimed_meters > limit * 1.2;
  const verdicts = { suspect_by_distance: exceeds(distance), suspect_by_range: exceeds(distance_high) };
  return { order_number, courier_id, claimed_meters, distance, distance_high, ...verdicts };
}
