// Asks the router today for the pairs of one key, for `explain`.
import { DOUBT_CODES, doubtsOf, highOf, lowOf, type Measured } from "../../core/doubts.ts";
import { toDecimeters } from "../../core/geometry.ts";
import { checkCoordinates, type Pairs, reasonOf, takePairs, Verdict } from "../../core/rows.ts";
import type { Router } from "../../routing/router.ts";
import type { KeyInMonth, SourceRow } from "./fates.ts";
import { type Ferry, type Path, pathQuery } from "./path.ts";

type Ends = Pick<SourceRow, "origin" | "destination">;

interface Figures {
  /** `ok`, a reject reason, or `no_answer` if OSRM fails on the pair. */
  status: string;
  distance: number | null;
  duration: number | null;
  origin_snap_meters: number | null;
  destination_snap_meters: number | null;
  /** The shortest and longest door-to-door distance. Both are null unless the range was asked for. */
  distance_low: number | null;
  distance_high: number | null;
  doubts: string | null;
}

export interface Roads {
  origin_road: string | null;
  destination_road: string | null;
  ferries: Ferry[];
}

/** The two doors that give one end of a range, and the length of the route between them. */
export interface Bound extends Ends, Roads {
  distance: number | null;
}

export interface FreshAnswer extends Ends, Figures, Roads {
  vehicle?: string | null;
  low: Bound | null;
  high: Bound | null;
}

export interface Evidence {
  answer: FreshAnswer;
  mapVersion: string | null;
  paths: Record<"route" | "low" | "high", Path | null>;
  /** Why a path is missing, worded to complete the sentence "the router …". */
  problem: string | null;
}

const MOST_PAIRS = 10;

/** One origin and destination of a key, with facts about where they came from. */
export interface Trip extends Ends {
  vehicle?: string | null;
  about: Record<string, unknown>;
}

/** Returns a key's distinct valid pairs, beginning with those that were routed for a result. */
export function tripsOf(months: readonly KeyInMonth[]): Trip[] {
  const trips = months.flatMap(({ month, rows, results }) => [
    ...results.flatMap(({ routed_pair, vehicle, source_file, distance, map_version }) =>
      routed_pair
        ? {
            ...routed_pair,
            vehicle,
            about: {
              month,
              pair: "routed",
              source_file,
              published_distance: distance,
              published_map_version: map_version,
            },
          }
        : [],
    ),
    ...rows
      .toSorted((a, b) => Number(b.fate === "routed") - Number(a.fate === "routed"))
      .map(({ origin, destination, vehicle, file, row, fate, changed }): Trip => {
        const presumed = fate === "routed" && changed === null && { published_distance: results[0]?.distance };
        const pair = presumed ? "presumed" : "source";
        return {
          origin,
          destination,
          vehicle,
          about: { month, pair, source_file: file, source_row: row, fate, ...presumed },
        };
      }),
  ]);
  const valid = trips.filter(
    (trip) => trip.vehicle !== null && checkCoordinates(degreesOf([trip]), 0) === Verdict.pending,
  );
  const byPair = Map.groupBy(valid, (trip) => `${trip.vehicle} ${pairsOf([trip])}`);
  return Array.from(byPair.values(), ([first]) => first!).slice(0, MOST_PAIRS);
}

/** Routes the trips and fetches their paths. `router` must be the router of the trips' vehicle. */
export async function askRouter(trips: readonly Trip[], router: Router, signal: AbortSignal): Promise<Evidence[]> {
  const { version } = await router.ready(signal);
  const { answers, ends, unfinished } = await router.route(pairsOf(trips), { signal, withEnds: true });
  if (unfinished) throw unfinished;
  const evidence: Evidence[] = [];
  for (const [row, trip] of trips.entries()) {
    const problems: string[] = [];
    const pathOf = async (pair?: Pairs): Promise<Path | null> => {
      const reply = pair && (await router.ask?.(pathQuery(pair), signal));
      if (reply && reply.kind !== "answer") problems.push(reply.problem);
      return reply?.kind === "answer" ? reply.answer : null;
    };
    const own = ends?.get(row);
    const paths = { route: await pathOf(pairsOf([trip])), low: await pathOf(own?.low), high: await pathOf(own?.high) };
    const answer = {
      origin: trip.origin,
      destination: trip.destination,
      vehicle: trip.vehicle,
      ...figuresOf({ ...answers, degrees: degreesOf(trips) }, row),
      ...roadsOf(paths.route),
      low: own ? boundOf(own.low, paths.low) : null,
      high: own ? boundOf(own.high, paths.high) : null,
    };
    evidence.push({ answer, mapVersion: version, paths, problem: problems[0] ?? null });
  }
  return evidence;
}

function figuresOf(block: Measured, row: number): Figures {
  const reason = block.verdicts[row] === Verdict.owed ? "no_answer" : reasonOf(block.verdicts[row]!);
  const known = (meters: number): number | null => (Number.isNaN(meters) ? null : toDecimeters(meters));
  return {
    status: reason ?? "ok",
    distance: reason ? null : block.distances[row]!,
    duration: reason ? null : block.durations[row]!,
    origin_snap_meters: known(block.originSnaps[row]!),
    destination_snap_meters: known(block.destinationSnaps[row]!),
    distance_low: known(lowOf(block, row)),
    distance_high: known(highOf(block, row)),
    doubts: (!reason && DOUBT_CODES[doubtsOf(block, row)]!.join()) || null,
  };
}

function roadsOf(path: Path | null): Roads {
  const [origin_road = null, destination_road = null] = path?.roads ?? [];
  return { origin_road, destination_road, ferries: path?.ferries ?? [] };
}

function boundOf(pair: Pairs, path: Path | null): Bound {
  const degrees = Array.from(pair, (millionths) => millionths / 1e6);
  const distance = path?.distance ?? null;
  return { origin: degrees.slice(0, 2), destination: degrees.slice(2), distance, ...roadsOf(path) };
}

function pairsOf(trips: readonly Trip[]): Pairs {
  return takePairs({ degrees: degreesOf(trips) }, Uint32Array.from(trips.keys()));
}

function degreesOf(trips: readonly Trip[]): Float64Array {
  const cells = trips.flatMap(({ origin, destination }) => [...origin, ...destination]);
  return Float64Array.from(cells, (cell) => (typeof cell === "number" ? cell : Number.NaN));
}
