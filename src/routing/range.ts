// Finds how short and how long a trip can be when each door lies near its pin. A range depends only on its pair and on
// which end is the hub, never on the other rows, so that a resumed run or a shard gets the same figures.
import { acrossTheRoad, cellAround, isCoarse, metersBetween, type Point, ringAround } from "./doors.ts";

/** One bad store spoils all its orders, so a hub gets more doors than a spoke. */
const HUB_DOORS = 6;
/** A hub's doors are compared by their distances to this many points around it. */
const LANDMARKS = 6;
const LANDMARK_METERS = 400;
/** Two doors that snap this close together are taken for one. */
const SAME_SPOT_METERS = 5;

/** One route between a hub and a spoke. */
export interface Leg {
  hub: Point;
  spoke: Point;
  /** NaN if there is no route, or an end is too far from a road. */
  meters: number;
  /** Where the spoke snapped to. */
  spot: Point | null;
  /** OSRM failed on it each time. */
  owed: boolean;
}

/** Routes from one hub to each spoke, or from each spoke to the hub if the hubs are destinations. */
export type Measure = (hub: Point, spokes: readonly Point[]) => Promise<Leg[]>;

export interface Range {
  low: number;
  high: number;
  shortest: Leg;
  longest: Leg;
}

export class RangeFinder {
  /** Routes that differ by less than this take the same roads, from doors that lie a little apart. */
  private readonly alike: number;

  constructor(
    private readonly pinMeters: number,
    private readonly measure: Measure,
  ) {
    this.alike = 2 * pinMeters;
  }

  /** Returns the doors of a hub that lead elsewhere than its pin does, or null if OSRM fails on one. */
  async doorsOfHub(pin: Point): Promise<Point[] | null> {
    if (isCoarse(pin)) return cellAround(pin, this.pinMeters);
    const ring = ringAround(pin, this.pinMeters, HUB_DOORS);
    const landmarks = ringAround(pin, LANDMARK_METERS, LANDMARKS);
    const legs = await this.measure(pin, [pin, ...ring, ...landmarks]);
    const doors = unlike(legs.slice(0, 1 + HUB_DOORS), sameSpot).map(({ spoke }) => spoke);
    const views = await Promise.all(doors.map((door) => this.measure(door, landmarks)));
    if ([legs, ...views].flat().some(({ owed }) => owed)) return null;

    const sameView = (a: Leg[], b: Leg[]): boolean => !a.some((leg, i) => this.differ(leg, b[i]!));
    return unlike([legs.slice(-LANDMARKS), ...views], sameView).map((view) => view[0]!.hub);
  }

  /**
   * Returns the range of each of a hub's routed legs, or null where OSRM fails on a route that it needs. It moves one end
   * at a time, and then both to the doors that changed the most.
   */
  async rangesOf(legs: readonly Leg[], hubDoors: readonly Point[]): Promise<(Range | null)[]> {
    const spokes = legs.map(({ spoke }) => spoke);
    const doors = legs.map((leg) => this.doorsOfSpoke(leg));
    const [toDoors, ...fromDoors] = await Promise.all([
      this.measure(legs[0]!.hub, doors.flat()),
      ...hubDoors.map((door) => this.measure(door, spokes)),
    ]);

    let next = 0;
    const bothMoved: { hub: Point; spoke: Point; tried: Leg[] }[] = [];
    const triedPerLeg = legs.map((leg, i) => {
      const spokeMoved = toDoors.slice(next, next + doors[i]!.length);
      next += spokeMoved.length;
      const hubMoved = fromDoors.map((each) => each[i]!);
      const tried = [leg, ...spokeMoved, ...hubMoved];
      for (const sign of [-1, 1]) {
        const [byHub, bySpoke] = [extreme(leg, hubMoved, sign), extreme(leg, spokeMoved, sign)];
        if (this.differ(byHub, leg) && this.differ(bySpoke, leg)) {
          bothMoved.push({ hub: byHub.hub, spoke: bySpoke.spoke, tried });
        }
      }
      return tried;
    });
    await Promise.all(
      [...Map.groupBy(bothMoved, ({ hub }) => hub)].map(async ([hub, wanted]) => {
        const found = await this.measure(
          hub,
          wanted.map(({ spoke }) => spoke),
        );
        for (const [i, { tried }] of wanted.entries()) tried.push(found[i]!);
      }),
    );
    return triedPerLeg.map((tried) => this.rangeOver(tried));
  }

  private doorsOfSpoke({ spoke, spot }: Leg): Point[] {
    return isCoarse(spoke) ? cellAround(spoke, this.pinMeters) : acrossTheRoad(spoke, spot, this.pinMeters);
  }

  private differ(a: Leg, b: Leg): boolean {
    return Number.isNaN(a.meters) !== Number.isNaN(b.meters) || Math.abs(a.meters - b.meters) > this.alike;
  }

  /** The margin stands for a door that lies further along the same road. */
  private rangeOver(tried: Leg[]): Range | null {
    if (tried.some(({ owed }) => owed)) return null;
    const [shortest, longest] = [extreme(tried[0]!, tried, -1), extreme(tried[0]!, tried, 1)];
    const margin = this.pinMeters;
    return { low: Math.max(0, shortest.meters - margin), high: longest.meters + margin, shortest, longest };
  }
}

/** Returns the longest leg, or with a `sign` of -1 the shortest. A leg without a route is never chosen. */
function extreme(first: Leg, others: readonly Leg[], sign: number): Leg {
  return others.reduce((best, leg) => (sign * leg.meters > sign * best.meters ? leg : best), first);
}

function sameSpot({ spot: a }: Leg, { spot: b }: Leg): boolean {
  return a !== null && b !== null && metersBetween(a, b) < SAME_SPOT_METERS;
}

/** Returns the items after the first that are like neither the first nor another one returned. */
function unlike<T>(items: readonly T[], alike: (a: T, b: T) => boolean): T[] {
  const kept: T[] = [];
  for (const item of items) if (!kept.some((other) => alike(item, other))) kept.push(item);
  return kept.slice(1);
}
