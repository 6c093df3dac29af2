// Holds a night's new rows against those of the recent nights. Pure: figures in, warnings out.

import type { Warning } from "../core/log.ts";
import { counted, formatCount, formatMeters, formatShare } from "../core/words.ts";
import { type Place, quantile } from "./profile.ts";
import type { NewRows, RunRecord } from "./run-records.ts";

/** A figure is compared once this many nights have it. */
export const FEWEST_NIGHTS = 7;
/** The median or share of fewer rows is mostly chance, and must not widen what passes for usual. */
const TELLING_ROWS = 100;
const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
/** Runs that are closer than this work on the same day's orders. */
const SAME_DAY_MS = 16 * HOUR_MS;

export type PastNight = Pick<RunRecord, "started_at" | "status" | "warnings"> & { new_rows: NewRows };

interface Usual {
  median: number;
  /** Of the ordinary nights. */
  least: number;
  most: number;
}

type Figure = (rows: NewRows) => number | null;

/** `recent` are the nights that had new rows, newest first. `commonest` is tonight's commonest destination. */
export function compareNight(night: PastNight, recent: readonly PastNight[], commonest: Place | null): Warning[] {
  const rows = night.new_rows;
  const whole = recent.filter((other, at) => isWhole(other, recent.slice(at + 1)));
  const check = (
    code: string,
    nights: readonly PastNight[],
    figure: Figure,
    judge: (usual: Usual) => string | false,
  ): Warning[] => {
    const usual = usualOf(nights, ordinary(night, nights, code), figure);
    const message = usual && judge(usual);
    return message ? [{ code, message }] : [];
  };
  return [
    ...check(
      "few_rows",
      peersOf(night, whole),
      ({ count }) => count,
      (usual) => isWhole(night, recent) && fewRows(rows, usual),
    ),
    ...check(
      "unusual_distance",
      recent,
      ({ median_meters }) => median_meters,
      (usual) => unusualDistance(rows, usual),
    ),
    // An unfinished block's routed rows count in one run, and all its rejects in the next.
    ...check("many_rejects", whole, rejectShare, (usual) =>
      manyRejects([night, ...unfinishedBefore(night, recent)], usual),
    ),
    ...check(
      "common_destination",
      recent,
      ({ commonest_share }) => commonest_share,
      (usual) => commonest !== null && commonDestination(rows, commonest, usual),
    ),
  ];
}

export function rejectShare({ rejected, count }: NewRows): number | null {
  return rejected === null || count === 0 ? null : rejected / count;
}

/** More rows are never odd: a backlog has no bound. Fewer are, well below the quietest weekend. */
function fewRows({ count }: NewRows, { median, least }: Usual): string | false {
  return (
    count < median / 4 &&
    count < (least * 2) / 3 &&
    `The run had ${counted(count, "new row")}, where about ${formatCount(median)} are usual, and ` +
      `${formatCount(least)} on a quiet day. Check that the export is whole.`
  );
}

function unusualDistance(rows: NewRows, { median, least, most }: Usual): string | false {
  const meters = rows.median_meters;
  if (meters === null) return false;
  // Three standard errors of the median, for distances as spread out as a city's.
  const chance = Math.exp(3 / Math.sqrt(routedOf(rows)));
  const far = meters > Math.max(median * 1.5, most * 1.2) * chance;
  const near = meters < Math.min(median / 1.5, least / 1.2) / chance;
  return (
    (far || near) &&
    `The median distance of the new rows is ${formatMeters(meters)}, where ${formatMeters(median)} is usual. ` +
      "Check that the export pairs each order with its own store and address, and the map."
  );
}

function manyRejects(runs: readonly PastNight[], usual: Usual): string | false {
  const count = runs.reduce((sum, { new_rows }) => sum + new_rows.count, 0);
  const rejected = runs.reduce((sum, { new_rows }) => sum + (new_rows.rejected ?? 0), 0);
  return (
    isLargeShare(rejected, count, usual) &&
    `${formatShare(rejected, count)} of the new rows are rejected (${formatCount(rejected)} of ${formatCount(count)}), ` +
      `where ${formatShare(usual.median, 1)} is usual. See their reasons in the report.`
  );
}

function commonDestination(rows: NewRows, place: Place, usual: Usual): string | false {
  const share = rows.commonest_share ?? 0;
  // To a kilometre, since the message is stored and the place may be somebody's door.
  const [longitude, latitude] = place.map((degrees) => degrees.toFixed(2));
  return (
    isLargeShare(share * routedOf(rows), routedOf(rows), usual) &&
    `${formatShare(share, 1)} of the newly routed rows have one destination, near longitude ${longitude}, latitude ` +
      `${latitude}, where ${formatShare(usual.median, 1)} is usual for the commonest. A geocoder may have given a ` +
      "town's centre for addresses that it did not find."
  );
}

/** Twice the usual share and one point more, by three standard errors, and never for a handful of rows. */
function isLargeShare(part: number, whole: number, { median, most }: Usual): boolean {
  const limit = whole * Math.max(2 * median + 0.01, 1.5 * most);
  return part >= 5 && part > limit + 3 * Math.sqrt(limit);
}

function usualOf(nights: readonly PastNight[], ordinaryNights: readonly PastNight[], figure: Figure): Usual | null {
  const sorted = (some: readonly PastNight[]): Float64Array =>
    Float64Array.from(some.flatMap(({ new_rows }) => figure(new_rows) ?? [])).sort();
  const [all, range] = [sorted(nights), sorted(ordinaryNights)];
  if (all.length < FEWEST_NIGHTS) return null;
  const median = quantile(all, 0.5);
  // In three weeks, whatever belongs to the weekly rhythm has happened more than once.
  const repeated = range.length >= 21 ? range.subarray(1, -1) : range;
  return { median, least: Math.min(median, ...repeated), most: Math.max(median, ...repeated) };
}

/** An odd night must not excuse the next, unless it is what this weekday is like. */
function ordinary(night: PastNight, nights: readonly PastNight[], code: string): PastNight[] {
  const odd = nights.filter(({ warnings }) => warnings.some((warning) => warning.code === code));
  const weekly = odd.filter((other) => gap(night, other) > DAY_MS && areApart(night, other, 7 * DAY_MS));
  const telling = nights.filter(({ new_rows }) => code === "few_rows" || new_rows.count >= TELLING_ROWS);
  return telling.filter((other) => !odd.includes(other) || (weekly.length >= 2 && weekly.includes(other)));
}

/** A day's second window takes only stragglers, so the number of rows is held against runs at the same time of day. */
function peersOf(night: PastNight, recent: readonly PastNight[]): readonly PastNight[] {
  const peers = recent.filter((other) => areApart(night, other, DAY_MS));
  const second = recent[0] !== undefined && gap(night, recent[0]) < SAME_DAY_MS;
  return second || peers.length >= FEWEST_NIGHTS ? peers : recent;
}

/** The runs of the same day whose work this one went on with. */
function unfinishedBefore(night: PastNight, recent: readonly PastNight[]): readonly PastNight[] {
  const end = recent.findIndex((other) => other.status === "success" || gap(night, other) >= SAME_DAY_MS);
  return end < 0 ? recent : recent.slice(0, end);
}

function isWhole(night: PastNight, recent: readonly PastNight[]): boolean {
  return night.status === "success" && !night.new_rows.resumed && unfinishedBefore(night, recent).length === 0;
}

function routedOf({ count, rejected }: NewRows): number {
  return count - (rejected ?? 0);
}

/** By a whole number of periods, give or take two hours. */
function areApart(later: PastNight, earlier: PastNight, periodMs: number): boolean {
  return (gap(later, earlier) + 2 * HOUR_MS) % periodMs <= 4 * HOUR_MS;
}

function gap(later: PastNight, earlier: PastNight): number {
  return Date.parse(later.started_at) - Date.parse(earlier.started_at);
}
