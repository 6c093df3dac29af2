// Works out the usual range of a figure over the recent nights, and the time between two runs.
import { quantile } from "./profile.ts";
import type { NewRows, RunRecord } from "./run-records.ts";

/** A figure is compared only once this many earlier nights have it. */
export const FEWEST_NIGHTS = 7;
const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;
/**
 * Runs closer together than this work on the same day's orders. A noon run and the next 04:00 run are further apart.
 */
export const SAME_DAY_MS = 15 * HOUR_MS;
/** A run may start this much earlier or later than usual, and still be at the same time of day. */
export const LEEWAY_MS = 2 * HOUR_MS;

export type PastNight = Pick<RunRecord, "started_at" | "status" | "warnings"> & { new_rows: NewRows };
export type Figure = (rows: NewRows) => number | null;

export interface Usual {
  median: number;
  /** The lowest and the highest figure among the ordinary nights. */
  least: number;
  most: number;
}

export function usualOf(
  nights: readonly PastNight[],
  ordinaryNights: readonly PastNight[],
  figure: Figure,
): Usual | null {
  const sorted = (some: readonly PastNight[]): Float64Array =>
    Float64Array.from(some.flatMap(({ new_rows }) => figure(new_rows) ?? [])).sort();
  const [all, range] = [sorted(nights), sorted(ordinaryNights)];
  if (all.length < FEWEST_NIGHTS) return null;
  const median = quantile(all, 0.5);
  // With three weeks of nights, drop the two extremes as one-offs: a weekly pattern has repeated by then.
  const repeated = range.length >= 21 ? range.subarray(1, -1) : range;
  return { median, least: Math.min(median, ...repeated), most: Math.max(median, ...repeated) };
}

/**
 * Returns the ordinary nights: those without this warning, and those on tonight's weekday if it had the warning twice.
 */
export function ordinary(night: PastNight, nights: readonly PastNight[], code: string): PastNight[] {
  const odd = nights.filter((other) => hasWarning(other, code));
  const weekly = odd.filter(
    (other) => gap(night, other) > DAY_MS && (gap(night, other) + LEEWAY_MS) % (7 * DAY_MS) <= 2 * LEEWAY_MS,
  );
  return nights.filter((other) => !odd.includes(other) || (weekly.length >= 2 && weekly.includes(other)));
}

export function hasWarning({ warnings }: Pick<RunRecord, "warnings">, code: string): boolean {
  return warnings.some((warning) => warning.code === code);
}

/** Returns the milliseconds between the starts of two runs. */
export function gap(later: { started_at: string }, earlier: { started_at: string }): number {
  return Date.parse(later.started_at) - Date.parse(earlier.started_at);
}
