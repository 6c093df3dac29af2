// When a table can stand in for /route, and when it can do without its waypoints.

const METERS_PER_MICRODEGREE = 0.1114;
/** OSRM finds the nearest road on a Mercator map, which distorts by less than this margin over this range. */
const MARGIN = 0.9;
const RANGE_METERS = 100_000;

/** `nearestSnap` is the smaller of the two ends' distances from their roads, or NaN. */
export function isTrustedCell(distance: number, duration: number, nearestSnap: number): boolean {
  // /table goes to zero or below when both ends share a segment, and can be null where /route finds a way.
  if (distance <= 0 || duration < 0) return false;
  // From a point right on a junction, /route sometimes takes the first metres another way.
  return duration >= 1 || nearestSnap >= 1;
}

/** No point can be further from a road than the hub is, plus its own distance from the hub. `points` begins with the hub. */
export function areSurelyNearRoads(points: Int32Array, hubSnap: number, maxSnapMeters: number): boolean {
  if (maxSnapMeters === Number.POSITIVE_INFINITY) return true;
  const reach = (Math.min(maxSnapMeters, RANGE_METERS) * MARGIN - hubSnap) / METERS_PER_MICRODEGREE;
  for (let i = 2; i < points.length; i += 2) {
    if ((points[i]! - points[0]!) ** 2 + (points[i + 1]! - points[1]!) ** 2 > reach ** 2) return false;
  }
  return reach > 0;
}
