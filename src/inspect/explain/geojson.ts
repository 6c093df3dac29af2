// An order on a map: its two points, where they meet the road, the route between, and the routes that give its range.
import { toDecimeters } from "../../core/geometry.ts";
import type { Path, Position } from "./path.ts";
import type { Evidence, Trip } from "./today.ts";

interface Feature {
  type: "Feature";
  geometry: { type: "Point"; coordinates: Position } | { type: "LineString"; coordinates: Position[] } | null;
  properties: object;
}

/** Returns a trip's GeoJSON features. Without `evidence` from the router, they are only its two points. */
export function featuresOf(key: string, trip: Trip, evidence?: Evidence): Feature[] {
  const feature = (role: string, geometry: Feature["geometry"], own = {}): Feature => ({
    type: "Feature",
    geometry,
    properties: { role, key, vehicle: trip.vehicle, ...trip.about, ...own },
  });
  const route = (role: string, { line, distance, duration, ferries }: Path, own = {}): Feature =>
    feature(role, line && { type: "LineString", coordinates: line }, {
      distance,
      duration,
      ferries,
      map_version: evidence?.mapVersion,
      ...own,
    });
  const ends = ["origin", "destination"] as const;
  const points = ends.map((end) => feature(end, { type: "Point", coordinates: trip[end] as Position }));
  if (!evidence?.paths.route) return points;
  const { answer, paths } = evidence;
  const { snaps, snapped, roads } = evidence.paths.route;
  return [
    ...points,
    ...snapped.map((coordinates, at) =>
      feature(
        `snapped_${ends[at]}`,
        { type: "Point", coordinates },
        { snap_meters: toDecimeters(snaps[at]!), road: roads[at] },
      ),
    ),
    route("route", evidence.paths.route),
    ...(["low", "high"] as const).flatMap((bound) => {
      const [path, figure] = [paths[bound], `distance_${bound}` as const];
      return path ? route(`route_${bound}`, path, { ...answer[bound], [figure]: answer[figure] }) : [];
    }),
  ];
}
