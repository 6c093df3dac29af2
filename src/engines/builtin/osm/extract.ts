// Reads the roads that a car may use, with their speeds and directions, from an OpenStreetMap extract.
import { readFile, stat } from "node:fs/promises";
import { codeOf, Failure, messageOf, UsageError } from "../../../core/errors.ts";
import { formatCount } from "../../../core/words.ts";
import { Streets } from "../graph.ts";
import { eachNode, eachWay, looksLikePbf, type Tags } from "./pbf.ts";

const MAX_MEGABYTES = 100;
const MAX_ROAD_POINTS = 3_000_000;
const CUT_SMALLER = "Cut out one city, as with `osmium extract`, or add --engine osrm.";
const FETCH_AGAIN = "Download it again, or rewrite it with `osmium cat`.";

interface Road extends Driving {
  nodeIds: number[];
}

export async function readExtract(path: string): Promise<Streets> {
  const file = await readMapFile(path);
  if (!looksLikePbf(file)) {
    throw new UsageError(`The map ${path} is not an OpenStreetMap PBF file. Give --map an .osm.pbf extract.`);
  }
  try {
    const streets = joinRoads(file, readRoads(file, path));
    if (streets.from.length > 0) return streets;
    throw new UsageError(`The map ${path} has no road that a car may use. Give --map an extract with streets.`);
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw new UsageError(`The map ${path} is damaged or of an unusual kind: ${messageOf(error)}. ${FETCH_AGAIN}`);
  }
}

async function readMapFile(path: string): Promise<Buffer> {
  const refuse = (cause: string): never => {
    throw new UsageError(`Cannot read the map ${path}: ${cause}. Give --map a local .osm.pbf file.`);
  };
  const explain = (error: unknown): never =>
    refuse(codeOf(error) === "ENOENT" ? "there is no such file" : messageOf(error));
  const found = await stat(path).catch(explain);
  if (!found.isFile()) refuse(found.isDirectory() ? "it is a folder" : "it is not a regular file");
  const megabytes = Math.ceil(found.size / 1e6);
  if (megabytes > MAX_MEGABYTES) {
    throw new UsageError(
      `The map ${path} has ${formatCount(megabytes)} MB; the built-in router takes ${MAX_MEGABYTES} MB at most. ${CUT_SMALLER}`,
    );
  }
  return readFile(path).catch(explain);
}

function readRoads(file: Buffer, path: string): Road[] {
  const roads: Road[] = [];
  let points = 0;
  eachWay(file, (tags, readNodeIds) => {
    const driving = drivingOn(tags);
    if (!driving) return;
    const nodeIds = readNodeIds();
    roads.push({ ...driving, nodeIds: driving.direction === "backward" ? nodeIds.reverse() : nodeIds });
    points += nodeIds.length;
    if (points <= MAX_ROAD_POINTS) return;
    throw new UsageError(
      `The map ${path} has more than the ${formatCount(MAX_ROAD_POINTS)} road points that the built-in router takes. ${CUT_SMALLER}`,
    );
  });
  return roads;
}

/** Reads the file a second time for the roads' nodes alone, because most of a map's nodes belong to buildings. */
function joinRoads(file: Buffer, roads: readonly Road[]): Streets {
  const streets = new Streets();
  const nodes = new Map<number, number | null>();
  for (const road of roads) for (const id of road.nodeIds) nodes.set(id, null);
  eachNode(file, (id, point) => {
    if (nodes.get(id) !== null) return;
    if (!(Math.abs(point[0]) <= 180 && Math.abs(point[1]) <= 90)) throw new Error(`node ${id} is not on Earth`);
    nodes.set(id, streets.addNode(point));
  });
  for (const { nodeIds, speed, direction } of roads) {
    for (let i = 1; i < nodeIds.length; i++) {
      const [from, to] = [nodes.get(nodeIds[i - 1]!), nodes.get(nodeIds[i]!)];
      // Skip a segment with a missing node, as where a road leaves the extract.
      if (from != null && to != null) streets.addSegment(from, to, speed, direction !== "both");
    }
  }
  return streets;
}

interface Driving {
  /** The speed in km/h. */
  speed: number;
  direction: "both" | "forward" | "backward";
}

/** The usual speed in km/h for each `highway` tag. */
const SPEEDS = new Map(
  Object.entries({
    motorway: 90,
    motorway_link: 45,
    trunk: 85,
    trunk_link: 40,
    primary: 65,
    primary_link: 30,
    secondary: 55,
    secondary_link: 25,
    tertiary: 40,
    tertiary_link: 20,
    unclassified: 25,
    residential: 25,
    service: 15,
    living_street: 10,
  }),
);

/** The share of the posted speed limit that traffic averages. */
const SHARE_OF_LIMIT = 0.8;
const KM_PER_MILE = 1.609344;

/** The tags that grant or deny access, with the most specific first. */
const ACCESS_KEYS = ["motorcar", "motor_vehicle", "vehicle", "access"];
const CLOSED = new Set(["no", "private", "agricultural", "forestry", "emergency", "psv", "bus", "military"]);

/** Returns how a car drives on a way, or null when the way is not for cars. */
function drivingOn(tags: Tags): Driving | null {
  const usual = SPEEDS.get(tags.get("highway") ?? "");
  if (!usual || tags.get("area") === "yes" || tags.get("oneway") === "reversible" || isClosed(tags)) return null;
  return { speed: speedLimit(tags) * SHARE_OF_LIMIT || usual, direction: directionOf(tags) };
}

function isClosed(tags: Tags): boolean {
  const access = ACCESS_KEYS.map((key) => tags.get(key)).find(Boolean);
  return access?.split(";").every((who) => CLOSED.has(who.trim())) ?? false;
}

/** Returns the posted limit in km/h, or zero when none is given as a number. */
function speedLimit(tags: Tags): number {
  const [, limit = 0, miles] = /^(\d{1,3})(?!\d) *(mph)?/.exec(tags.get("maxspeed") ?? "") ?? [];
  return Number(limit) * (miles ? KM_PER_MILE : 1);
}

function directionOf(tags: Tags): Driving["direction"] {
  const implied = tags.get("highway") === "motorway" || ["roundabout", "circular"].includes(tags.get("junction") ?? "");
  const oneWay = tags.get("oneway") ?? (implied ? "yes" : "no");
  if (oneWay === "-1") return "backward";
  return ["yes", "true", "1"].includes(oneWay) ? "forward" : "both";
}
