// Finds the map's road islands, which are small unconnected networks, in OSRM's /tile. A point that is nearer to its
// road than to any island snaps the same way in every request, so it needs no probe and can share a request with
// others.
import type { Client, Sender } from "./client.ts";
import type { Point } from "./doors.ts";
import { TILE_UNITS, TILE_ZOOM, tileQuery } from "./tile-query.ts";

/** A tile is fetched only for at least this many points, because it costs about as much as it saves on them. */
const FEWEST_FOR_A_TILE = 32;
const MOST_KNOWN_TILES = 20_000;
/** A tile also draws what lies up to this many units beyond its sides. */
const BUFFER_UNITS = 128;
const WORLD_UNITS = TILE_UNITS * 2 ** TILE_ZOOM;
const EQUATOR_METERS = 40_075_017;
/** These margins cover the rounding of a tile's lines, and OSRM's own way to measure a distance. */
const MARGIN_UNITS = 3;
const MARGIN = 0.98;

/** The segments of a tile's road islands, as x1, y1, x2, y2 in tile units, or null if OSRM did not supply them. */
type Tile = Int16Array | null;

export class Islands {
  private readonly tiles = new Map<string, Promise<Tile>>();
  /** False once a tile request has failed, because a server or a proxy may not serve tiles. */
  private served = true;

  constructor(private readonly client: Client) {}

  /** Returns, for each point, the radius in metres that is free of road islands, or 0 if its tile is unknown. */
  async clearances(points: readonly Point[], sender: Sender): Promise<number[]> {
    const clearances = points.map(() => 0);
    const places = points.map(project);
    const tileOf = ([x, y]: Point): string => `${Math.floor(x / TILE_UNITS)},${Math.floor(y / TILE_UNITS)}`;
    for (const [name, inside] of Map.groupBy(places.keys(), (i) => tileOf(places[i]!))) {
      if (inside.length >= FEWEST_FOR_A_TILE && this.served && !this.tiles.has(name)) this.load(name, sender);
      const tile = await this.tiles.get(name);
      if (!tile) continue;
      for (const i of inside) {
        const units = unitsToIsland(tile, places[i]![0] % TILE_UNITS, places[i]![1] % TILE_UNITS);
        const metersPerUnit = (EQUATOR_METERS / WORLD_UNITS) * Math.cos(radians(points[i]![1]));
        clearances[i] = (units - MARGIN_UNITS) * metersPerUnit * MARGIN;
      }
    }
    return clearances;
  }

  /** Fetches a tile. An error stops only the batch that asked, not the other batches that wait for the same tile. */
  private load(name: string, sender: Sender): void {
    if (this.tiles.size >= MOST_KNOWN_TILES) this.tiles.clear();
    const tile = this.client.send(tileQuery(name), sender, 2).then(
      (reply) => {
        if (reply.kind === "answer") return reply.answer.islands;
        this.served = false;
        return null;
      },
      (error) => {
        sender.stop(error);
        this.tiles.delete(name);
        return null;
      },
    );
    this.tiles.set(name, tile);
  }
}

const radians = (microdegrees: number): number => (microdegrees / 180e6) * Math.PI;

/** Returns a point's place on the Mercator map that the tiles cover, in units from its north-west corner. */
function project([longitude, latitude]: Point): Point {
  const [east, north] = [radians(longitude), Math.asinh(Math.tan(radians(latitude)))];
  return [(0.5 + east / (2 * Math.PI)) * WORLD_UNITS, (0.5 - north / (2 * Math.PI)) * WORLD_UNITS];
}

/**
 * Returns the distance to the nearest road island, or to the tile's edge if that is nearer: one may lie just beyond it.
 */
function unitsToIsland(segments: Int16Array, x: number, y: number): number {
  let squared = (Math.min(x, y, TILE_UNITS - x, TILE_UNITS - y) + BUFFER_UNITS) ** 2;
  for (let i = 0; i < segments.length; i += 4) {
    const toX = x - segments[i]!;
    const toY = y - segments[i + 1]!;
    const alongX = segments[i + 2]! - segments[i]!;
    const alongY = segments[i + 3]! - segments[i + 1]!;
    const share = Math.max(0, Math.min(1, (toX * alongX + toY * alongY) / (alongX ** 2 + alongY ** 2 || 1)));
    squared = Math.min(squared, (toX - share * alongX) ** 2 + (toY - share * alongY) ** 2);
  }
  return Math.sqrt(squared);
}
