// One route in full: its shape, the roads at its ends, and its ferries.
import { toDecimeters } from "../../core/geometry.ts";
import type { Pairs } from "../../core/rows.ts";
import { type Query, type Route, routeQuery } from "../../routing/queries.ts";

export type Position = [longitude: number, latitude: number];

export interface Ferry {
  name: string | null;
  meters: number;
}

export interface Path extends Route {
  snapped: Position[];
  /** The name of the road at each end, or null if it has none. */
  roads: (string | null)[];
  ferries: Ferry[];
  /** The route's shape, or null from the built-in router. */
  line: Position[] | null;
}

/** The parts of a reply that only `explain` asks for. Any of them may be missing. */
interface Details {
  waypoints: { location?: unknown; name?: unknown }[];
  routes: [{ geometry?: { coordinates?: unknown }; legs?: { steps?: unknown }[] }];
}

/** Returns the /route query that a run would send, extended to ask for the route's shape and steps. */
export function pathQuery(pair: Pairs): Query<Path> {
  const plain = routeQuery(pair);
  return {
    service: "route",
    text: plain.text.replace("overview=false", "overview=full&geometries=geojson&steps=true"),
    read(body) {
      const route = plain.read(body);
      if (!route) return undefined;
      const { waypoints, routes } = body as Details;
      return {
        ...route,
        snapped: positions(waypoints.map(({ location }) => location)) ?? [],
        roads: waypoints.map(({ name }) => nameOf(name)),
        ferries: ferriesIn(routes[0].legs?.[0]?.steps),
        line: positions(routes[0].geometry?.coordinates),
      };
    },
  };
}

function ferriesIn(steps: unknown): Ferry[] {
  return (Array.isArray(steps) ? steps : [])
    .filter((step) => step?.mode === "ferry" && step.distance > 0)
    .map(({ name, distance }) => ({ name: nameOf(name), meters: toDecimeters(distance) }));
}

function nameOf(name: unknown): string | null {
  return typeof name === "string" && name !== "" ? name : null;
}

function positions(list: unknown): Position[] | null {
  const isPosition = (each: unknown): boolean =>
    Array.isArray(each) && each.length === 2 && each.every(Number.isFinite);
  return Array.isArray(list) && list.length >= 2 && list.every(isPosition) ? list : null;
}
