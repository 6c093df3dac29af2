import { generateTown } from "./town.ts";

/** The island is this large because OSRM does not snap to a network of under 1,000 directed segments. */
const ISLAND_BLOCKS = 20;

/** The generated town as OpenStreetMap XML, for real OSRM to prepare. */
export function townExtract(): string {
  const town = generateTown(ISLAND_BLOCKS);
  const nodes = town.longitudes.map(
    (longitude, node) =>
      `<node id="${node + 1}" lon="${longitude.toFixed(7)}" lat="${town.latitudes[node]!.toFixed(7)}"/>`,
  );
  const ways = town.from.map((from, way) => {
    const tags = { highway: "residential", maxspeed: town.speeds[way], oneway: town.oneWay[way] ? "yes" : "no" };
    const tagged = Object.entries(tags).map(([key, value]) => `<tag k="${key}" v="${value}"/>`);
    return `<way id="${way + 1}"><nd ref="${from + 1}"/><nd ref="${town.to[way]! + 1}"/>${tagged.join("")}</way>`;
  });
  return ['<?xml version="1.0"?>', '<osm version="0.6">', ...nodes, ...ways, "</osm>"].join("\n");
}
