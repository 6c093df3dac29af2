// An order on a map: its two points, where they meet the road, and the route between.
import { toDecimeters } from "../../core/geometry.ts";
import type { Reply } from "../../routing/exchange.ts";
import { type Query, type Route, routeQuery } from "../../routing/queries.ts";
import { pairsOf, type Trip } from "./today.ts";

type Position = [longitude: number, latitude: number];

export interface Path extends Route {
  snapped: Position[];
  /** Null from the built-in router. */
  line: Position[] | null;
}

interface Feature {
  type: "Feature";
  geometry: { type: "Point"; coordinates: Position } | { type: "LineString"; coordinates: Position[] } | null;
  properties: object;
}

/** The request that a run makes, with the route's shape. */
export function pathQuery(trip: Trip): Query<Path> {
  const plain = routeQuery(pairsOf([trip]));
  return {
    service: "route",
    text: plain.text.replace("overview=false", "overview=full&geometries=geojson"),
    read(body) {
      const route = plain.read(body);
      if (!route) return undefined;
      const snapped = positions((body.waypoints as { location?: unknown }[]).map(({ location }) => location));
      const { geometry } = body.routes![0] as { geometry?: { coordinates?: unknown } };
      return { ...route, snapped: snapped ?? [], line: positions(geometry?.coordinates) };
    },
  };
}

/** Without a `reply`, only the two points. */
export function featuresOf(key: string, trip: Trip, reply?: Reply<Path>): Feature[] {
  const feature = (role: string, geometry: Feature["geometry"], own = {}): Feature => ({
    type: "Feature",
    geometry,
    properties: { role, key, ...trip.about, ...own },
  });
  const ends = ["origin", "destination"] as const;
  const points = ends.map((end) => feature(end, { type: "Point", coordinates: trip[end] as Position }));
  if (reply?.kind !== "answer") return points;
  const { distance, duration, snaps, snapped, line } = reply.answer;
  return [
    ...points,
    ...snapped.map((coordinates, at) =>
      feature(`snapped_${ends[at]}`, { type: "Point", coordinates }, { snap_meters: toDecimeters(snaps[at]!) }),
    ),
    feature("route", line && { type: "LineString", coordinates: line }, {
      distance,
      duration,
      map_version: reply.mapVersion,
    }),
  ];
}

function positions(list: unknown): Position[] | null {
  const isPosition = (each: unknown): boolean =>
    Array.isArray(each) && each.length === 2 && each.every(Number.isFinite);
  return Array.isArray(list) && list.length >= 2 && list.every(isPosition) ? list : null;
}
