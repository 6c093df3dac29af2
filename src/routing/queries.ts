// The part of OSRM's HTTP API that we use: how to ask, and how to read the reply.

import type { Point } from "./doors.ts";

/** One request to OSRM. `read` parses the reply's body, and returns undefined if that is not a valid answer. */
export interface Query<T> {
  service: "route" | "table" | "tile";
  /** The part of the URL with the coordinates and the options. */
  text: string;
  read(body: Body): T | undefined;
}

/** A reply's body. Every field is checked before use, because a proxy or another program may have written it. */
interface Body {
  routes?: ((Measures & { legs?: unknown }) | null)[];
  waypoints?: unknown;
  sources?: unknown;
  destinations?: unknown;
  distances?: unknown;
  durations?: unknown;
  /** The whole reply to /tile, which is not JSON. */
  tile?: unknown;
}

interface Measures {
  distance?: unknown;
  duration?: unknown;
}

export interface Route {
  distance: number;
  duration: number;
  /** Metres from the origin and from the destination to their roads. */
  snaps: number[];
  /** Returns the points on the roads that the origin and the destination snapped to. */
  spots(): Spot[];
}

/** The point on a road that a coordinate snapped to, or null if the reply lacks it. */
export type Spot = Point | null;

/** A /table reply. Every list begins with the hub itself, followed by its spokes. */
export interface Table {
  distances: (number | null)[];
  durations: (number | null)[];
  /** The snapping distances, which are empty if they were not asked for. */
  snaps: number[];
  spots(): Spot[];
}

/** `points` is an origin and a destination, each as longitude and latitude in millionths of a degree. */
export function routeQuery(points: ArrayLike<number>): Query<Route> {
  const [x1, y1, x2, y2] = [0, 1, 2, 3].map((i) => (points[i]! / 1e6).toFixed(6));
  return {
    service: "route",
    text: `${x1},${y1};${x2},${y2}?overview=false&generate_hints=false`,
    read: (body) => routeOf(body.routes?.[0], body.waypoints),
  };
}

/**
 * Asks for several pairs as one chain, of which every second leg is a pair. Since the chain may turn round at each point,
 * OSRM searches each leg as it would a lone /route.
 */
export function chainQuery(pairs: Int32Array): Query<Route[]> {
  const count = pairs.length / 4;
  return {
    service: "route",
    text: `polyline6(${polyline(pairs)})?overview=false&generate_hints=false&continue_straight=false`,
    read({ routes, waypoints }) {
      const legs = routes?.[0]?.legs;
      if (!(Array.isArray(legs) && legs.length === 2 * count - 1 && Array.isArray(waypoints))) return undefined;
      const found = Array.from({ length: count }, (_, i) => routeOf(legs[2 * i], waypoints.slice(2 * i, 2 * i + 2)));
      return found.every((route) => route !== undefined) ? found : undefined;
    },
  };
}

/** Returns a /table query from the first of `points` to all of them or, with `inbound`, from all to the first. */
export function tableQuery(points: Int32Array, inbound: boolean, withSnaps: boolean): Query<Table> {
  const count = points.length / 2;
  const hub = inbound ? "destinations=0" : "sources=0";
  const waypoints = withSnaps ? "generate_hints=false" : "skip_waypoints=true";
  return {
    service: "table",
    text: `polyline6(${polyline(points)})?${hub}&annotations=distance,duration&${waypoints}`,
    read(body) {
      const distances = cellsOf(body.distances, count);
      const durations = cellsOf(body.durations, count);
      const spokes = inbound ? body.sources : body.destinations;
      const snaps = withSnaps ? snapsOf(spokes, count) : [];
      return distances && durations && snaps && { distances, durations, snaps, spots: () => spotsOf(spokes) };
    },
  };
}

/**
 * Returns a query for the metres from each point to the road that a table would snap it to. It adds points near both
 * poles, because OSRM leaves points on a road island only if all points of the request lie on the same island.
 */
export function mainlandQuery(points: readonly Point[]): Query<number[]> {
  const [longitude] = points[0]!;
  const all = Int32Array.of(...points.flat(), longitude, 80e6, longitude, -80e6);
  const sources = [...points.keys()].join(";");
  return {
    service: "table",
    text: `polyline6(${polyline(all)})?sources=${sources}&destinations=0&generate_hints=false`,
    read: (body) => snapsOf(body.sources, points.length),
  };
}

function routeOf(measures: Measures | null | undefined, waypoints: unknown): Route | undefined {
  const { distance, duration } = measures ?? {};
  const snaps = snapsOf(waypoints, 2);
  if (!(isMeasure(distance) && isMeasure(duration) && snaps)) return undefined;
  return { distance, duration, snaps, spots: () => spotsOf(waypoints) };
}

function isMeasure(value: unknown): value is number {
  return typeof value === "number" && value >= 0;
}

function cellsOf(matrix: unknown, count: number): (number | null)[] | undefined {
  if (!Array.isArray(matrix)) return undefined;
  const cells = matrix.length === 1 ? matrix[0] : matrix.flat();
  const sound = Array.isArray(cells) && cells.length === count;
  return sound && cells.every((cell) => cell === null || typeof cell === "number") ? cells : undefined;
}

function snapsOf(waypoints: unknown, count: number): number[] | undefined {
  if (!Array.isArray(waypoints) || waypoints.length !== count) return undefined;
  const snaps = waypoints.map((waypoint) => waypoint?.distance);
  return snaps.every(isMeasure) ? snaps : undefined;
}

function spotsOf(waypoints: unknown): Spot[] {
  return (Array.isArray(waypoints) ? waypoints : []).map(({ location }): Spot => {
    const [longitude, latitude] = [location?.[0], location?.[1]];
    const sound = typeof longitude === "number" && typeof latitude === "number";
    return sound ? [Math.round(longitude * 1e6), Math.round(latitude * 1e6)] : null;
  });
}

const POLYLINE_DIGITS = Array.from({ length: 64 }, (_, digit) => encodeURIComponent(String.fromCharCode(63 + digit)));

/** Encodes points as a percent-encoded Google polyline. Libraries would need an array of degrees for each point. */
function polyline(points: Int32Array): string {
  let text = "";
  for (let i = 0; i < points.length; i++) {
    const latitudeFirst = i ^ 1;
    const step = points[latitudeFirst]! - (i < 2 ? 0 : points[latitudeFirst - 2]!);
    let rest = (step << 1) ^ (step >> 31);
    for (; rest >= 32; rest >>= 5) text += POLYLINE_DIGITS[32 | (rest & 31)];
    text += POLYLINE_DIGITS[rest];
  }
  return text;
}
