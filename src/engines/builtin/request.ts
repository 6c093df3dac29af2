// The part of OSRM's URL grammar that the built-in router takes.
import polyline from "@mapbox/polyline";
import type { Point } from "./graph.ts";

/** An error that the built-in router answers with HTTP 400 and one of OSRM's codes. */
export class Refusal extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export interface Query {
  service: "route" | "table";
  points: Point[];
  /** How far each point may lie from a road, in metres. */
  radiuses: number[];
  sources: number[];
  destinations: number[];
  annotations: string[];
  skipWaypoints: boolean;
}

/** The most cells in one /table request, as in OSRM by default. */
const MAX_TABLE_CELLS = 10_000;
const DECIMAL_PAIR = /^-?\d+(\.\d+)?,-?\d+(\.\d+)?$/;

export function parseQuery(url: URL): Query {
  const [, service, coordinates] = /^\/(\w+)\/v1\/[^/]+\/(.+)$/.exec(url.pathname) ?? [];
  if (!coordinates) throw new Refusal("InvalidUrl", "The URL must be /SERVICE/v1/PROFILE/COORDINATES.");
  if (service !== "route" && service !== "table") {
    throw new Refusal("InvalidService", "The built-in router serves /route and /table only.");
  }
  const points = parsePoints(coordinates);
  if (points.length < 2) throw new Refusal("InvalidOptions", "Give at least two coordinates.");
  if (!points.every(([longitude, latitude]) => Math.abs(longitude) <= 180 && Math.abs(latitude) <= 90)) {
    throw new Refusal(service === "table" ? "InvalidOptions" : "InvalidValue", "A coordinate is out of range.");
  }
  const options = url.searchParams;
  const sources = parseIndexes(options.get("sources"), points.length);
  const destinations = parseIndexes(options.get("destinations"), points.length);
  if (service === "table" && sources.length * destinations.length > MAX_TABLE_CELLS) {
    throw new Refusal("TooBig", `A table holds at most ${MAX_TABLE_CELLS} cells.`);
  }
  return {
    service,
    points,
    radiuses: parseRadiuses(options.get("radiuses"), points.length),
    sources,
    destinations,
    annotations: (options.get("annotations") ?? "duration").split(","),
    skipWaypoints: options.get("skip_waypoints") === "true",
  };
}

function parsePoints(escaped: string): Point[] {
  const text = escaped.replace(/%([0-9a-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  const [, six, encoded] = /^polyline(6?)\(([?-~]+)\)$/.exec(text) ?? [];
  if (encoded) return polyline.decode(encoded, six ? 6 : 5).map(([latitude, longitude]) => [longitude, latitude]);
  return text.split(";").map((pair) => {
    if (!DECIMAL_PAIR.test(pair)) throw new Refusal("InvalidQuery", "Coordinates must be LON,LAT;LON,LAT in decimals.");
    return pair.split(",").map(Number) as [number, number];
  });
}

function parseIndexes(text: string | null, count: number): number[] {
  if (text === null || text === "all") return Array.from({ length: count }, (_, index) => index);
  return text.split(";").map((index) => {
    if (/^\d+$/.test(index) && Number(index) < count) return Number(index);
    throw new Refusal("InvalidOptions", "Sources and destinations must be indexes of coordinates.");
  });
}

function parseRadiuses(text: string | null, count: number): number[] {
  const radiuses = (text?.split(";") ?? Array<string>(count).fill("")).map((radius) =>
    radius === "" || radius === "unlimited" ? Number.POSITIVE_INFINITY : Number(radius),
  );
  if (radiuses.length === count && radiuses.every((radius) => radius >= 0)) return radiuses;
  throw new Refusal("InvalidOptions", "Give one radius, in metres, for each coordinate.");
}
