// Finds a trip's range: how short and how long it can be if each door lies near its pin. A range depends only on its
// pair and on which end is the hub, never on other rows, so a resumed run or a shard gets the same figures.
import { acrossTheRoad, cellAround, isCoarse, metersBetween, type Point, ringAround } from "./doors.ts";

/** Every hub is tried with a ring of this many doors, because one badly placed store affects all its orders. */
const RING_DOORS = 6;
/** A hub's doors are compared by their distances to this many points around it. */
const LANDMARKS = 6;
const LANDMARK_METERS = 400;
/** Two doors whose snapped points are this close together count as one. */
const SAME_SPOT_METERS = 5;
/** If a spoke's first doors change its distance by more than this, a ring of closer doors is tried too. */
const DETOUR_METERS = 300;
const [SHORTEST, LONGEST] = [-1, 1];

interface Trip {
  hub: Point;
  spoke: Point;
}

/** The route of one trip. */
export interface Leg extends Trip {
  /** The route's length, or NaN if there is no route or an end is too far from a road. */
  meters: number;
  /** The point on a road that the spoke snapped to. */
  spot: Point | null;
  /** OSRM failed on this trip in every attempt. */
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
  /** Two routes whose lengths differ by less than this are assumed to take the same roads from nearby doors. */
  private readonly alike: number;

  constructor(
    private readonly pinMeters: number,
    private readonly measure: Measure,
  ) {
    this.alike = 2 * pinMeters;
  }

  /** Returns the doors of a hub that give other routes than its pin does, or null if OSRM fails on one. */
  async doorsOfHub(pin: Point): Promise<Point[] | null> {
    if (isCoarse(pin)) return cellAround(pin, this.pinMeters);
    const ring = ringAround(pin, this.pinMeters, RING_DOORS);
    const landmarks = ringAround(pin, LANDMARK_METERS, LANDMARKS);
    const legs = await this.measure(pin, [pin, ...ring, ...landmarks]);
    // Two doors match only if their distances agree too, because a tunnel may lie right under a street.
    const sameSpot = (a: Leg, b: Leg): boolean =>
      a.spot !== null && b.spot !== null && metersBetween(a.spot, b.spot) < SAME_SPOT_METERS && !this.differ(a, b);
    const doors = spokesOf(unlike(legs.slice(0, 1 + RING_DOORS), sameSpot));
    const views = await Promise.all(doors.map((door) => this.measure(door, landmarks)));
    if ([legs, ...views].flat().some(({ owed }) => owed)) return null;

    // Two doors count as alike only if some landmark can be reached from them.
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

  /**
   * Tries doors around each leg's spoke. If one gives a very different distance, it tries a closer ring of doors too.
   */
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

  /**
   * Returns the range over a leg and its alternatives, widened by `pinMeters` for a door further along the same road.
   */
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

/** Removes the items that are like an earlier kept item, and then the first item itself. */
function unlike<T>(items: readonly T[], alike: (a: T, b: T) => boolean): T[] {
  const kept: T[] = [];
  for (const item of items) if (!kept.some((other) => alike(item, other))) kept.push(item);
  return kept.slice(1);
}
