// Finds how short and how long a trip can be when each door lies near its pin. A range depends only on its pair and on
// which end is the hub, never on the other rows, so that a resumed run or a shard gets the same figures.
import { acrossTheRoad, cellAround, isCoarse, metersBetween, type Point, ringAround } from "./doors.ts";

/** One bad store spoils all its orders, so every hub gets a whole ring of doors. */
const RING_DOORS = 6;
/** A hub's doors are compared by their distances to this many points around it. */
const LANDMARKS = 6;
const LANDMARK_METERS = 400;
/** Two doors that snap this close together are taken for one. */
const SAME_SPOT_METERS = 5;
/** A spoke whose first doors change its distance by more than this gets a ring of closer ones too. */
const DETOUR_METERS = 300;
const [SHORTEST, LONGEST] = [-1, 1];

interface Trip {
  hub: Point;
  spoke: Point;
}

/** The route of one trip. */
export interface Leg extends Trip {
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
    const ring = ringAround(pin, this.pinMeters, RING_DOORS);
    const landmarks = ringAround(pin, LANDMARK_METERS, LANDMARKS);
    const legs = await this.measure(pin, [pin, ...ring, ...landmarks]);
    // A tunnel's spot may lie right under a street's, so the distances must agree too.
    const sameSpot = (a: Leg, b: Leg): boolean =>
      a.spot !== null && b.spot !== null && metersBetween(a.spot, b.spot) < SAME_SPOT_METERS && !this.differ(a, b);
    const doors = spokesOf(unlike(legs.slice(0, 1 + RING_DOORS), sameSpot));
    const views = await Promise.all(doors.map((door) => this.measure(door, landmarks)));
    if ([legs, ...views].flat().some(({ owed }) => owed)) return null;

    // Where no landmark can be reached, nothing shows that two doors are alike.
    const sameView = (a: Leg[], b: Leg[]): boolean =>
      a.some(({ meters }) => meters >= 0) && !a.some((leg, i) => this.differ(leg, b[i]!));
    return unlike([legs.slice(-LANDMARKS), ...views], sameView).map((view) => view[0]!.hub);
  }

  /**
   * Returns the range of each of a hub's routed legs, or null where OSRM fails on a route that it needs. It moves one end
   * at a time, and then both to the doors that changed the most.
   */
  async rangesOf(legs: readonly Leg[], hubDoors: readonly Point[]): Promise<(Range | null)[]> {
    const [spokeMoved, ...fromDoors] = await Promise.all([
      this.moveSpokes(legs),
      ...hubDoors.map((door) => this.measure(door, spokesOf(legs))),
    ]);
    const hubMoved = legs.map((_, i) => fromDoors.map((each) => each[i]!));
    const bothMoved = await this.measureEach(
      legs.map((leg, i) =>
        [SHORTEST, LONGEST].flatMap((sign) => {
          const [byHub, bySpoke] = [extreme(leg, hubMoved[i]!, sign), extreme(leg, spokeMoved[i]!, sign)];
          return this.differ(byHub, leg) && this.differ(bySpoke, leg) ? { hub: byHub.hub, spoke: bySpoke.spoke } : [];
        }),
      ),
    );
    return legs.map((leg, i) => this.rangeOver(leg, [...spokeMoved[i]!, ...hubMoved[i]!, ...bothMoved[i]!]));
  }

  /** Tries doors for each leg's spoke. Where one of them leads elsewhere, roads lie close together, so it tries more. */
  private async moveSpokes(legs: readonly Leg[]): Promise<Leg[][]> {
    const { pinMeters } = this;
    const toEach = (doorsOf: (leg: Leg, i: number) => Point[]): Promise<Leg[][]> =>
      this.measureEach(legs.map((leg, i) => doorsOf(leg, i).map((spoke) => ({ hub: leg.hub, spoke }))));
    const first = await toEach(({ spoke, spot }) =>
      isCoarse(spoke) ? cellAround(spoke, pinMeters) : acrossTheRoad(spoke, spot, pinMeters),
    );
    const closer = await toEach((leg, i) =>
      !isCoarse(leg.spoke) && first[i]!.some(({ meters }) => Math.abs(meters - leg.meters) > DETOUR_METERS)
        ? ringAround(leg.spoke, pinMeters / 2, RING_DOORS)
        : [],
    );
    return first.map((tried, i) => [...tried, ...closer[i]!]);
  }

  /** Measures several lists of trips, with one call for each hub among them. */
  private async measureEach(lists: readonly Trip[][]): Promise<Leg[][]> {
    const byHub = [...Map.groupBy(lists.flat(), ({ hub }) => hub)];
    const measured = await Promise.all(byHub.map(([hub, trips]) => this.measure(hub, spokesOf(trips))));
    const inTurn = new Map(byHub.map(([hub], i) => [hub, measured[i]!.values()]));
    return lists.map((trips) => trips.map(({ hub }) => inTurn.get(hub)!.next().value!));
  }

  private differ(a: Leg, b: Leg): boolean {
    return Number.isNaN(a.meters) !== Number.isNaN(b.meters) || Math.abs(a.meters - b.meters) > this.alike;
  }

  /** The margin stands for a door that lies further along the same road. */
  private rangeOver(leg: Leg, others: readonly Leg[]): Range | null {
    if (others.some(({ owed }) => owed)) return null;
    const [shortest, longest] = [extreme(leg, others, SHORTEST), extreme(leg, others, LONGEST)];
    const margin = this.pinMeters;
    return { low: Math.max(0, shortest.meters - margin), high: longest.meters + margin, shortest, longest };
  }
}

function spokesOf(trips: readonly Trip[]): Point[] {
  return trips.map(({ spoke }) => spoke);
}

/** Returns the `SHORTEST` or the `LONGEST` leg. A leg without a route is never chosen. */
function extreme(first: Leg, others: readonly Leg[], sign: number): Leg {
  return others.reduce((best, leg) => (sign * leg.meters > sign * best.meters ? leg : best), first);
}

/** Returns the items after the first that are like neither the first nor another one returned. */
function unlike<T>(items: readonly T[], alike: (a: T, b: T) => boolean): T[] {
  const kept: T[] = [];
  for (const item of items) if (!kept.some((other) => alike(item, other))) kept.push(item);
  return kept.slice(1);
}
