// A world without roads, and OSRM's replies about it. Everything here is pure.
import polyline from "@mapbox/polyline";

export type Point = [longitude: number, latitude: number];

/** South of latitude -60, every point is 50 km from a road. */
export const FAR_FROM_ROAD: Point = [-51.2, -70];
/** North of latitude 60, a point has a road, but no route to any other point. */
export const NO_ROUTE: Point = [-51.2, 70];

const micro = (degrees: number) => Math.round(degrees * 1e6);

export const fakeSnap = ([, latitude]: Point) => (latitude < -60 ? 50_000 : 1 + (Math.abs(micro(latitude)) % 16) / 2);

function fakeRoute(from: Point, to: Point) {
  const [east, north] = [micro(to[0]) - micro(from[0]), micro(to[1]) - micro(from[1])];
  if ((from[1] > 60 || to[1] > 60) && (east || north)) return null;
  // Going west is longer, so that swapped ends show.
  const decimetres = Math.abs(east) + Math.abs(north) + (east < 0 ? 1000 : 0);
  return { distance: decimetres / 10, duration: Math.round(decimetres / 8) / 10 };
}

/** What the product should make of a pair, at the default `osrm.max_snap_meters`. */
export function fakeAnswer(from: Point, to: Point) {
  if (Math.max(fakeSnap(from), fakeSnap(to)) > 5000) return { status: "far_from_road" } as const;
  const route = fakeRoute(from, to);
  return route ? ({ status: "ok", ...route } as const) : ({ status: "no_route" } as const);
}

export function parseOsrmUrl(url: string) {
  const [, service, coordinates, query] = /\/(route|table)\/v1\/[^/]+\/([^?]+)\??(.*)$/.exec(url) ?? [];
  if (!service) return null;
  const encoded = /^polyline6\((.*)\)$/.exec(decodeURIComponent(coordinates))?.[1];
  const points: Point[] = encoded
    ? polyline.decode(encoded, 6).map(([latitude, longitude]) => [longitude, latitude])
    : coordinates.split(";").map((point) => point.split(",").map(Number));
  return { service: service as "route" | "table", points, options: new URLSearchParams(query) };
}

export const refusal = (code: string) => Response.json({ code, message: code }, { status: 400 });

export function fakeReply(request: ReturnType<typeof parseOsrmUrl>, version?: string) {
  if (!request) return refusal("InvalidUrl");
  const { service, points, options } = request;
  const waypoints = (list: Point[]) =>
    options.get("skip_waypoints") === "true"
      ? undefined
      : list.map((location) => ({ location, name: "", distance: fakeSnap(location) }));
  const ok = (body: object) => Response.json({ code: "Ok", data_version: version, ...body });

  if (service === "route") {
    const legs = points.slice(1).map((to, leg) => fakeRoute(points[leg], to));
    return legs.includes(null)
      ? refusal("NoRoute")
      : ok({ routes: [{ ...legs[0], legs }], waypoints: waypoints(points) });
  }
  const [sources, destinations] = ["sources", "destinations"].map(
    (name) =>
      options
        .get(name)
        ?.split(";")
        .map((index) => points[Number(index)]) ?? points,
  );
  const cells = sources.map((from) => destinations.map((to) => fakeRoute(from, to)));
  return ok({
    distances: cells.map((row) => row.map((cell) => cell?.distance ?? null)),
    durations: cells.map((row) => row.map((cell) => cell?.duration ?? null)),
    sources: waypoints(sources),
    destinations: waypoints(destinations),
  });
}
