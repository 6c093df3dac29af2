// What a run's rows look like, from samples of a fixed size.

import { z } from "zod";
import { straightLineMeters } from "../core/geometry.ts";
import { isPlace, type Judged, REASONS, reasonOf, Verdict } from "../core/rows.ts";
import type { Block } from "../tables/tables.ts";
import { histogramOf, histogramSchema } from "./histogram.ts";
import { Reservoir } from "./reservoir.ts";

const SAMPLED_ROUTES = 20_000;
const PLOTTED_ROUTES = 1500;
const PLOTTED_PER_REASON = 300;
/** Below this, a detour says more about snapping than about roads. */
const SHORTEST_DETOUR_METERS = 100;

const places = z.array(z.tuple([z.number(), z.number()]));

export const profileSchema = z.object({
  distance: histogramSchema.nullable(),
  /** Road distance over straight-line distance. */
  detour: histogramSchema.nullable(),
  routed_places: places,
  rejected_places: z.partialRecord(z.enum(REASONS), places),
});

export type Profile = z.output<typeof profileSchema>;
export type Place = [longitude: number, latitude: number];

export interface Commonest {
  place: Place;
  share: number;
}

export class Profiler {
  private readonly routes = new Reservoir<{ meters: number; straight: number; destination: Place }>(SAMPLED_ROUTES);
  private readonly routed = new Reservoir<Place | null>(PLOTTED_ROUTES);
  /** One for each reason, so that a rare one still shows. */
  private readonly rejected = REASONS.map(() => new Reservoir<Place | null>(PLOTTED_PER_REASON));

  observe({ coordinates: { degrees } }: Block, { winners, verdicts, answers, unfinished }: Judged): void {
    this.routes.offer(winners.length, (i) => {
      const at = winners[i]! * 4;
      const straight = straightLineMeters(degrees[at]!, degrees[at + 1]!, degrees[at + 2]!, degrees[at + 3]!);
      return { meters: answers.distances[winners[i]!]!, straight, destination: [degrees[at + 2]!, degrees[at + 3]!] };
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
      if (reasonOf(verdicts[row]!)) this.rejected[verdicts[row]! - Verdict.missing_key]!.offer(1, placeOfReject);
    }
  }

  /** The place is exact, so it is no part of the profile, which is stored. */
  commonestDestination(): Commonest | null {
    return commonestOf(this.routes.items.map(({ destination }) => destination));
  }

  profile(): Profile {
    const routes = this.routes.items;
    const distances = routes.map(({ meters }) => meters);
    const detours = routes
      .filter(({ straight }) => straight >= SHORTEST_DETOUR_METERS)
      .map(({ meters, straight }) => meters / straight);
    const known = ({ items }: Reservoir<Place | null>): Place[] => items.filter((place) => place !== null);
    return {
      distance: histogramOf(distances, { from: 0, leastSpan: 100 }),
      detour: histogramOf(detours, { from: 1, leastSpan: 1 }),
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

/** Rounded to about 100 m: a report is passed around, and should not point at a customer's door. */
function placeAt(degrees: Float64Array, at: number): Place | null {
  const [longitude, latitude] = [degrees[at]!, degrees[at + 1]!];
  return isPlace(longitude, latitude) ? [Math.round(longitude * 1e3) / 1e3, Math.round(latitude * 1e3) / 1e3] : null;
}
