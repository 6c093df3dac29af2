// Compares a night's new rows with those of recent nights, and returns warnings. It is pure.

import type { Warning } from "../core/log.ts";
import { formatCount, formatMeters, formatShare } from "../core/words.ts";
import { fewRows } from "./few-rows.ts";
import type { Place } from "./profile.ts";
import { type NewRows, withRows } from "./run-records.ts";
import { type Figure, gap, ordinary, type PastNight, SAME_DAY_MS, type Usual, usualOf } from "./usual.ts";

/** A night with fewer new rows does not widen the usual range, because its median and shares are mostly chance. */
const TELLING_ROWS = 100;

/**
 * Returns a night's warnings. `earlier` are the earlier nights, newest first. `commonest` is tonight's top destination.
 */
export function compareNight(night: PastNight, earlier: readonly PastNight[], commonest: Place | null): Warning[] {
  const recent = withRows(earlier);
  const few = fewRows(night, earlier);
  const rows = night.new_rows;
  const whole = recent.filter((other, at) => isWhole(other, recent.slice(at + 1)));
  const check = (
    code: string,
    nights: readonly PastNight[],
    figure: Figure,
    judge: (usual: Usual) => string | false,
  ): Warning[] => {
    const telling = ordinary(night, nights, code).filter(({ new_rows }) => new_rows.count >= TELLING_ROWS);
    const usual = usualOf(nights, telling, figure);
    const message = usual && rows.count > 0 && judge(usual);
    return message ? [{ code, message }] : [];
  };
  return [
    ...(few ? [{ code: "few_rows", message: few }] : []),
    ...check(
      "unusual_distance",
      recent,
      ({ median_meters }) => median_meters,
      (usual) => unusualDistance(rows, usual),
    ),
    // Add up resumed runs, because an unfinished block's routed rows count in one run and its rejects in the next.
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

function unusualDistance(rows: NewRows, { median, least, most }: Usual): string | false {
  const meters = rows.median_meters;
  if (meters === null) return false;
  // Allow for three standard errors of the median, assuming that distances vary as they do in a city.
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
  // Round the place to about a kilometre, because the message is stored and the place may be someone's home.
  const [longitude, latitude] = place.map((degrees) => degrees.toFixed(2));
  return (
    isLargeShare(share * routedOf(rows), routedOf(rows), usual) &&
    `${formatShare(share, 1)} of the newly routed rows have one destination, near longitude ${longitude}, latitude ` +
      `${latitude}, where ${formatShare(usual.median, 1)} is usual for the commonest. A geocoder may have given a ` +
      "town's centre for addresses that it did not find."
  );
}

/** Whether a share exceeds twice the usual one plus one point, by three standard errors, and has at least 5 rows. */
function isLargeShare(part: number, whole: number, { median, most }: Usual): boolean {
  const limit = whole * Math.max(2 * median + 0.01, 1.5 * most);
  return part >= 5 && part > limit + 3 * Math.sqrt(limit);
}

/** Returns the unfinished runs of the same day whose work this run continued. */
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
