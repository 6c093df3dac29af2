import Flatbush from "flatbush";
import { straightLineMeters } from "../../core/geometry.ts";
import type { Point, Streets } from "./graph.ts";

/** The place on a road that is nearest to a point. */
export interface Snap {
  segment: number;
  /** The position along the segment, from 0 to 1. */
  share: number;
  location: Point;
  /** The distance from the point to `location`. */
  meters: number;
}

export class Snapper {
  private readonly boxes: Flatbush;
  /** Shrinks longitudes to the scale of latitudes. One factor is close enough across a city. */
  private readonly squeeze: number;

  /** Points are snapped only to `segments`, which must not be empty. */
  constructor(
    private readonly streets: Streets,
    private readonly segments: Uint32Array,
  ) {
    this.squeeze = Math.cos((streets.latitudes[streets.from[segments[0]!]!]! * Math.PI) / 180);
    this.boxes = new Flatbush(segments.length);
    for (const segment of segments) {
      const [x1, y1] = this.flatten(streets.point(streets.from[segment]!));
      const [x2, y2] = this.flatten(streets.point(streets.to[segment]!));
      this.boxes.add(Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2));
    }
    this.boxes.finish();
  }

  snap(point: Point): Snap {
    const [x, y] = this.flatten(point);
    // The nearest bounding box may not hold the nearest segment, but the distance to its segment limits the search.
    let best = this.project(x, y, this.boxes.neighbors(x, y, 1)[0]!);
    for (const box of this.boxes.neighbors(x, y, Number.POSITIVE_INFINITY, best.gap)) {
      const other = this.project(x, y, box);
      if (other.gap < best.gap) best = other;
    }
    const { segment, share, location } = best;
    return { segment, share, location, meters: straightLineMeters(...point, ...location) };
  }

  private project(x: number, y: number, box: number): Omit<Snap, "meters"> & { gap: number } {
    const segment = this.segments[box]!;
    const [x1, y1] = this.flatten(this.streets.point(this.streets.from[segment]!));
    const [x2, y2] = this.flatten(this.streets.point(this.streets.to[segment]!));
    const [dx, dy] = [x2 - x1, y2 - y1];
    const share = Math.max(0, Math.min(1, ((x - x1) * dx + (y - y1) * dy) / (dx * dx + dy * dy) || 0));
    const [nearX, nearY] = [x1 + share * dx, y1 + share * dy];
    return { segment, share, location: [nearX / this.squeeze, nearY], gap: Math.hypot(x - nearX, y - nearY) };
  }

  private flatten([longitude, latitude]: Point): Point {
    return [longitude * this.squeeze, latitude];
  }
}
