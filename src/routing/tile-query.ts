// Asks for a map tile, and reads the road islands that it draws.
import { Message, unzigzag } from "../core/protobuf.ts";
import type { Query } from "./queries.ts";

/** A tile at this zoom is about 2 km wide. At a higher zoom, OSRM would also draw every turn. */
export const TILE_ZOOM = 14;
export const TILE_UNITS = 4096;

/** The field numbers of the Mapbox Vector Tile format. */
const TILE = { layers: 3 };
const LAYER = { name: 1, features: 2, keys: 3, values: 4, extent: 5 };
const FEATURE = { tags: 2, geometry: 4 };
const VALUE = { boolean: 7 };

/** Returns a query for the road islands in tile "x,y". They are null if the tile has no roads, or an unknown layout. */
export function tileQuery(name: string): Query<{ islands: Int16Array | null }> {
  return {
    service: "tile",
    text: `tile(${name},${TILE_ZOOM}).mvt`,
    read({ tile }) {
      try {
        return tile instanceof Uint8Array ? { islands: islandsOf(new Message(tile)) } : undefined;
      } catch {
        return undefined;
      }
    },
  };
}

function islandsOf(tile: Message): Int16Array | null {
  const roads = tile.messages(TILE.layers).find((layer) => layer.texts(LAYER.name)[0] === "speeds");
  const isSmall = roads?.texts(LAYER.keys).indexOf("is_small") ?? -1;
  if (!roads || isSmall < 0 || roads.number(LAYER.extent) !== TILE_UNITS) return null;
  const truths = Array.from(roads.messages(LAYER.values), (value) => value.number(VALUE.boolean));
  const segments: number[] = [];
  for (const road of roads.messages(LAYER.features)) {
    const tags = road.packed(FEATURE.tags);
    if (!tags.some((key, i) => i % 2 === 0 && key === isSmall && truths[tags[i + 1]!])) continue;
    // Each road is one segment: a command to move and its place, then a command to draw and its step.
    const geometry = road.packed(FEATURE.geometry).map(unzigzag);
    if (geometry.length !== 6) return null;
    const [, x = 0, y = 0, , east = 0, south = 0] = geometry;
    segments.push(x, y, x + east, y + south);
  }
  return Int16Array.from(segments);
}
