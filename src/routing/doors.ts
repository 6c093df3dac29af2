// The doors of a pin: the points near an order's coordinates that a range tries, since the real door may be at any.
import { roundingOf } from "../core/doubts.ts";

/** Longitude and latitude, in millionths of a degree. */
export type Point = readonly [number, number];

const METERS_PER_MICRODEGREE = 0.1112;
/**
 * A pin closer than this to its road gives no direction, because OSRM rounds the snapped point to a tenth of a metre.
 */
const LEAST_SNAP_METERS = 0.5;

export function isCoarse(pin: Point): boolean {
  return roundingOf(...pin) > 0;
}

/** Returns the corners of the cell that a coarse point was rounded from, and the middles of its sides. */
export function cellAround(pin: Point, pinMeters: number): Point[] {
  const half = (roundingOf(...pin) / 2) * METERS_PER_MICRODEGREE;
  const [east, north] = [Math.max(pinMeters, half * squeezeAt(pin)), Math.max(pinMeters, half)];
  const steps = [-1, 0, 1];
  return steps.flatMap((x) => steps.flatMap((y) => (x || y ? [moved(pin, x * east, y * north)] : [])));
}

export function ringAround(pin: Point, meters: number, points: number): Point[] {
  return Array.from({ length: points }, (_, i) => {
    const angle = (2 * Math.PI * i) / points;
    return moved(pin, meters * Math.cos(angle), meters * Math.sin(angle));
  });
}

/**
 * Returns the doors on the line through a pin and its snapped point. One door finds a street behind the pin, and the
 * other a carriageway beyond the pin's road.
 */
export function acrossTheRoad(pin: Point, spot: Point | null, pinMeters: number): Point[] {
  const [east, north] = spot ? offset(pin, spot) : [0, 0];
  const snap = Math.hypot(east, north);
  if (snap < LEAST_SNAP_METERS) return ringAround(pin, pinMeters, 4);
  // Try the road's side only if the door lies beyond the road, or it would snap to the same point as the pin.
  const sides = snap < pinMeters ? [-1, 1] : [-1];
  return sides.map((side) => moved(pin, (side * pinMeters * east) / snap, (side * pinMeters * north) / snap));
}

export function metersBetween(from: Point, to: Point): number {
  return Math.hypot(...offset(from, to));
}

/** Returns the offset between two points, in metres to the east and to the north. */
function offset(from: Point, to: Point): [number, number] {
  return [(to[0] - from[0]) * METERS_PER_MICRODEGREE * squeezeAt(from), (to[1] - from[1]) * METERS_PER_MICRODEGREE];
}

function moved(from: Point, east: number, north: number): Point {
  const within = (value: number, limit: number): number => Math.round(Math.max(-limit, Math.min(limit, value)));
  return [
    within(from[0] + east / METERS_PER_MICRODEGREE / squeezeAt(from), 180e6),
    within(from[1] + north / METERS_PER_MICRODEGREE, 90e6),
  ];
}

/** Returns the length of a degree of longitude at this point, relative to a degree of latitude. */
function squeezeAt([, latitude]: Point): number {
  return Math.cos((latitude / 180e6) * Math.PI);
}
