import { connectedSegments, Graph, type Streets } from "./graph.ts";
import { parseQuery, type Query, Refusal } from "./request.ts";
import { Search, type Trip } from "./shortest-paths.ts";
import { type Snap, Snapper } from "./snap.ts";

/** The map version that the built-in router reports in logs and files, so that nobody takes its numbers for OSRM's. */
const DATA_VERSION = "builtin";

/** Answers `/route` and `/table` in the shape of OSRM's replies. */
export class RoutingService {
  private readonly snapper: Snapper;
  private readonly search: Search;

  constructor(streets: Streets) {
    const graph = new Graph(streets);
    this.snapper = new Snapper(streets, connectedSegments(graph));
    this.search = new Search(graph);
  }

  answer(url: URL): Response {
    try {
      const query = parseQuery(url);
      const snaps = this.snapAll(query);
      const body = query.service === "route" ? this.route(query, snaps) : this.table(query, snaps);
      return Response.json({ code: "Ok", ...body, data_version: DATA_VERSION });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return Response.json({ code: error.code, message: error.message, data_version: DATA_VERSION }, { status: 400 });
    }
  }

  private snapAll({ points, radiuses }: Query): Snap[] {
    return points.map((point, index) => {
      const snap = this.snapper.snap(point);
      if (snap.meters <= radiuses[index]!) return snap;
      throw new Refusal("NoSegment", `Could not find a matching segment for coordinate ${index}`);
    });
  }

  private route(query: Query, snaps: Snap[]): object {
    const legs = snaps.slice(1).map((snap, index) => {
      const trip = this.search.trip(snaps[index]!, snap);
      if (!trip) throw new Refusal("NoRoute", "No route found between points");
      return trip;
    });
    const whole = legs.reduce((a, b) => ({ meters: a.meters + b.meters, seconds: a.seconds + b.seconds }));
    const route = {
      legs: legs.map((leg) => ({ steps: [], summary: "", ...figures(leg) })),
      weight_name: "duration",
      ...figures(whole),
    };
    return { routes: [route], ...(query.skipWaypoints ? {} : { waypoints: snaps.map(waypoint) }) };
  }

  private table(query: Query, snaps: Snap[]): object {
    const sources = query.sources.map((index) => snaps[index]!);
    const destinations = query.destinations.map((index) => snaps[index]!);
    const trips = sources.map((source) => destinations.map((destination) => this.search.trip(source, destination)));
    const cells = (unit: keyof Trip): (number | null)[][] =>
      trips.map((row) => row.map((trip) => trip && round(trip[unit], 1)));
    return {
      ...(query.annotations.includes("distance") && { distances: cells("meters") }),
      ...(query.annotations.includes("duration") && { durations: cells("seconds") }),
      ...(query.skipWaypoints ? {} : { sources: sources.map(waypoint), destinations: destinations.map(waypoint) }),
    };
  }
}

function figures({ meters, seconds }: Trip): object {
  return { weight: round(seconds, 1), duration: round(seconds, 1), distance: round(meters, 1) };
}

function waypoint({ location, meters }: Snap): object {
  return { name: "", location: location.map((degrees) => round(degrees, 6)), distance: round(meters, 3) };
}

function round(value: number, decimals: number): number {
  return Math.round(value * 10 ** decimals) / 10 ** decimals;
}
