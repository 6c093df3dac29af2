// Profiles a run's distances, detours, ranges and places, from samples of a fixed size.
import { z } from "zod";
import { highOf, lowOf } from "../core/doubts.ts";
import { straightLineMeters } from "../core/geometry.ts";
import { isPlace, type Judged, REASONS, reasonOf, Verdict } from "../core/rows.ts";
import type { Block } from "../tables/tables.ts";

const MOST_BINS = 50;
const SAMPLED_ROUTES = 20_000;
const PLOTTED_ROUTES = 1500;
const PLOTTED_PER_REASON = 300;
/** No detour is computed for a shorter straight line, where it would measure snapping more than roads. */
const SHORTEST_DETOUR_METERS = 100;

const histogramSchema = z.object({
  from: z.number(),
  step: z.number().positive(),
  /** The count in each bin. The first bin includes all lower values, and the last includes all higher ones. */
  counts: z.array(z.number()),
  median: z.number(),
  p95: z.number(),
});

const places = z.array(z.tuple([z.number(), z.number()]));

export const profileSchema = z.object({
  distance: histogramSchema.nullable(),
  /** Road distance over straight-line distance. */
  detour: histogramSchema.nullable(),
  /** `distance_high` minus `distance_low`. Null for a run without the range. */
  range_width: histogramSchema.nullable().default(null),
  /** The median distance by vehicle's code. */
  vehicle_medians: z.record(z.string(), z.number()).optional(),
  routed_places: places,
  rejected_places: z.partialRecord(z.enum(REASONS), places),
});

export type Histogram = z.output<typeof histogramSchema>;
export type Profile = z.output<typeof profileSchema>;
export type Place = [longitude: number, latitude: number];

interface Commonest {
  place: Place;
  share: number;
}

interface SampledRoute {
  meters: number;
  straight: number;
  /** The width of the range, or NaN without `output.range_columns`. */
  width: number;
  destination: Place;
  vehicle: number | undefined;
}

export class Profiler {
  private readonly routes = new Reservoir<SampledRoute>(SAMPLED_ROUTES);
  private readonly routed = new Reservoir<Place | null>(PLOTTED_ROUTES);
  /** Each reason has its own sample, so that a rare reason still shows. */
  private readonly rejected = REASONS.map(() => new Reservoir<Place | null>(PLOTTED_PER_REASON));

  observe({ coordinates: { degrees, vehicles } }: Block, { winners, verdicts, answers, unfinished }: Judged): void {
    this.routes.offer(winners.length, (i) => {
      const [row, at] = [winners[i]!, winners[i]! * 4];
      const straight = straightLineMeters(degrees[at]!, degrees[at + 1]!, degrees[at + 2]!, degrees[at + 3]!);
      const width = highOf(answers, row) - lowOf(answers, row);
      const destination: Place = [degrees[at + 2]!, degrees[at + 3]!];
      return { meters: answers.distances[row]!, straight, width, destination, vehicle: vehicles?.codes[row] };
    });
    this.routed.offer(winners.length, (i) => placeAt(degrees, winners[i]! * 4 + 2));
    if (unfinished) return;

    let row = 0;
    const placeOfReject = (): Place | null => {
      const [origin, destination] = [placeAt(degrees, row * 4), placeAt(degrees, row * 4 + 2)];
      const originIsFar =
        verdicts[row] === Verdict.far_from_road && answers.originSnaps[row]! > (answers.destinationSnaps[row] || 0);
      return originIsFar ? origin : (destination ?? origin);
    };
    for (; row < verdicts.length; row++) {
      const reason = reasonOf(verdicts[row]!);
      if (reason) this.rejected[REASONS.indexOf(reason)]!.offer(1, placeOfReject);
    }
  }

  /**
   * Returns the commonest destination. It is not stored in the profile, because it may be a customer's exact address.
   */
  commonestDestination(): Commonest | null {
    return commonestOf(this.routes.items.map(({ destination }) => destination));
  }

  profile(): Profile {
    const routes = this.routes.items;
    const distances = routes.map(({ meters }) => meters);
    const detours = routes
      .filter(({ straight }) => straight >= SHORTEST_DETOUR_METERS)
      .map(({ meters, straight }) => meters / straight);
    const widths = routes.map(({ width }) => width).filter(Number.isFinite);
    const medians = Array.from(
      Map.groupBy(routes, ({ vehicle }) => vehicle),
      ([code, own]) => [code, quantile(Float64Array.from(own, ({ meters }) => meters).sort(), 0.5)],
    );
    const known = ({ items }: Reservoir<Place | null>): Place[] => items.filter((place) => place !== null);
    return {
      distance: histogramOf(distances, { from: 0, leastSpan: 100 }),
      detour: histogramOf(detours, { from: 1, leastSpan: 1 }),
      range_width: histogramOf(widths, { from: 0, leastSpan: 100 }),
      ...(routes[0]?.vehicle && { vehicle_medians: Object.fromEntries(medians) }),
      routed_places: known(this.routed),
      rejected_places: Object.fromEntries(REASONS.map((reason, i) => [reason, known(this.rejected[i]!)])),
    };
  }
}

export function commonestOf(places: readonly Place[]): Commonest | null {
  if (places.length === 0) return null;
  const most = Map.groupBy(places, String)
    .values()
    .reduce((a, b) => (b.length > a.length ? b : a));
  return { place: most[0]!, share: most.length / places.length };
}

/** Returns a place rounded to about 100 m, because a report is passed around and must not show a customer's door. */
function placeAt(degrees: Float64Array, at: number): Place | null {
  const [longitude, latitude] = [degrees[at]!, degrees[at + 1]!];
  return isPlace(longitude, latitude) ? [Math.round(longitude * 1e3) / 1e3, Math.round(latitude * 1e3) / 1e3] : null;
}

/** A uniform sample of a stream of any length. It draws how many items to skip (Li's Algorithm L), which is cheap. */
export class Reservoir<T> {
  readonly items: T[] = [];
  private seen = 0;
  /** The position in the stream of the next item to keep. */
  private next = 0;
  private threshold = 1;

  constructor(
    private readonly capacity: number,
    private readonly random: () => number = Math.random,
  ) {}

  /** Offers `count` items. `make` is called only for the items that are kept. */
  offer(count: number, make: (index: number) => T): void {
    const { items, capacity, random } = this;
    for (; this.next < this.seen + count; this.next++) {
      const slot = items.length < capacity ? items.length : Math.floor(random() * capacity);
      items[slot] = make(this.next - this.seen);
      if (items.length < capacity) continue;
      this.threshold *= (1 - random()) ** (1 / capacity);
      this.next += Math.floor(Math.log(1 - random()) / Math.log1p(-this.threshold));
    }
    this.seen += count;
  }
}

/** Returns bins of a round width that end at the 99th percentile, so that one outlier cannot flatten the rest. */
export function histogramOf(values: readonly number[], axis: { from: number; leastSpan: number }): Histogram | null {
  if (values.length === 0) return null;
  const { from, leastSpan } = axis;
  const sorted = Float64Array.from(values).sort();
  const span = Math.max(leastSpan, quantile(sorted, 0.99) - from);
  const step = roundStep(span / MOST_BINS);
  const counts: number[] = Array(Math.ceil(span / step) + 1).fill(0);
  for (const value of sorted) counts[Math.max(0, Math.min(counts.length - 1, Math.floor((value - from) / step)))]!++;
  return { from, step, counts, median: quantile(sorted, 0.5), p95: quantile(sorted, 0.95) };
}

export function quantile(sorted: Float64Array, share: number): number {
  return sorted[Math.round(share * (sorted.length - 1))]!;
}

/** Returns the smallest of 1, 2 or 5 times a power of ten that is at least `least`. */
export function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((multiple) => multiple * power >= least) ?? 10);
}
