// Explains in words why rows have no distance.
import {
  type Answers,
  type Coordinates,
  checkCoordinates,
  isPlace,
  rowsWhere,
  takePairs,
  Verdict,
} from "../core/rows.ts";
import { formatCount } from "../core/words.ts";
import type { Router } from "./router.ts";

const SAMPLE_ROWS = 20;
/** If rows lie this far from any road, the map must be of another region. */
const OFF_THE_MAP_METERS = 50_000;
/** The coordinates that may have lost their minus sign, each with its positions in a point. */
const SIGNED_AXES = { latitudes: [1], longitudes: [0], "longitudes and latitudes": [0, 1] };

/** Returns the `detail` text of one reject. `names` are the names of the four coordinate columns. */
export function detailOf(row: number, answers: Answers, coordinates: Coordinates, names: readonly string[]): string {
  const cells = coordinates.degrees.subarray(row * 4, row * 4 + 4);
  switch (answers.verdicts[row]) {
    case Verdict.missing_key:
      return "the key is null or empty";
    case Verdict.missing_date:
      return "no date such as 2026-03-02 in input.month_column";
    case Verdict.unknown_vehicle:
      return `"${coordinates.vehicles!.unknown.get(row)}" is no name or label in osrm.vehicles`;
    case Verdict.missing_coordinate:
      return `no value in ${names.filter((_, i) => Number.isNaN(cells[i])).join(", ")}`;
    case Verdict.invalid_coordinate: {
      const bad = cells.findIndex((degrees, i) => Math.abs(degrees) > (i % 2 ? 90 : 180));
      if (bad >= 0)
        return `${names[bad]} is ${coordinates.unreadable.has(row * 4 + bad) ? "no number" : "out of range"}`;
      if (!isPlace(cells[0]!, cells[1]!)) return "the origin is 0,0";
      return isPlace(cells[2]!, cells[3]!) ? "OSRM refuses these coordinates" : "the destination is 0,0";
    }
    case Verdict.far_from_road: {
      const end = answers.originSnaps[row]! >= (answers.destinationSnaps[row] || 0) ? "origin" : "destination";
      return `the ${end} is ${formatCount(farthestSnap(answers, row))} m from the nearest road`;
    }
    default:
      return "no road joins the origin to the destination";
  }
}

/** Names the likely cause when most of these rows lie off the map, or some have lost a sign. It costs a few requests. */
export async function diagnose(
  coordinates: Coordinates,
  answers: Answers,
  router: Router,
  signal?: AbortSignal,
): Promise<string | null> {
  const { verdicts } = answers;
  const sample: number[] = [];
  let misplaced = 0;
  let routed = 0;
  for (let row = 0; row < verdicts.length; row++) {
    if (verdicts[row] === Verdict.routed) routed++;
    if (verdicts[row] !== Verdict.far_from_road && verdicts[row] !== Verdict.invalid_coordinate) continue;
    if (misplaced++ < SAMPLE_ROWS) sample.push(row);
  }
  const signs = await findLostSigns(coordinates, answers, verdicts.keys(), router, signal);
  if (misplaced <= routed) return signs;

  for (const [ends, which] of [
    [[0, 2], "Longitude and latitude look"],
    [[0], "The origin's longitude and latitude look"],
    [[2], "The destination's longitude and latitude look"],
  ] as [number[], string][]) {
    const swapped: Change = (_, i, trip) => trip[ends.includes(i & 2) ? i ^ 1 : i]!;
    if (await mostRoute(coordinates, sample, swapped, router, signal)) {
      return `${which} swapped: with the axes exchanged, these rows route. Name the longitude column first.`;
    }
  }
  const offTheMap = sample.filter((row) => farthestSnap(answers, row) > OFF_THE_MAP_METERS);
  if (signs || offTheMap.length <= sample.length / 2) return signs;
  const kilometers = formatCount(farthestSnap(answers, offTheMap[0]!) / 1000);
  return `The map looks like another region's: rows lie some ${kilometers} km from its nearest road. Check which map the router serves.`;
}

/** Returns a message if the rows that lie off the map would route with a minus sign on one axis or on both. */
export async function findLostSigns(
  coordinates: Coordinates,
  answers: Answers,
  rows: Iterable<number>,
  router: Router,
  signal?: AbortSignal,
): Promise<string | null> {
  const far: number[] = [];
  for (const row of rows) {
    if (answers.verdicts[row] === Verdict.far_from_road && farthestSnap(answers, row) > OFF_THE_MAP_METERS)
      far.push(row);
  }
  for (const [which, axes] of Object.entries(SIGNED_AXES)) {
    const isPositive = (at: number): boolean => coordinates.degrees[at]! > 0 || coordinates.degrees[at + 2]! > 0;
    const mayLack = (row: number): boolean => axes.every((axis) => isPositive(row * 4 + axis));
    const withSign: Change = (value, i) => (axes.includes(i % 2) ? -Math.abs(value) : value);
    const sample = far.values().filter(mayLack).take(SAMPLE_ROWS).toArray();
    if (await mostRoute(coordinates, sample, withSign, router, signal)) {
      return `Some ${which} seem to have lost their sign: with a minus sign, they would lie on the map. Export them again with it.`;
    }
  }
  return null;
}

/** Returns a new value for coordinate `i` of a trip's four. */
type Change = (value: number, i: number, trip: Float64Array) => number;

/** Whether over half of these rows route after the change, each for its own vehicle. */
async function mostRoute(
  { degrees: all, vehicles }: Coordinates,
  rows: readonly number[],
  change: Change,
  router: Router,
  signal?: AbortSignal,
): Promise<boolean> {
  const degrees = Float64Array.from(rows.flatMap((row) => [...all.subarray(row * 4, row * 4 + 4).map(change)]));
  const valid = rowsWhere(rows.length, (i) => checkCoordinates(degrees, i) === Verdict.pending);
  if (valid.length === 0) return false;
  const own = vehicles && { ...vehicles, codes: Uint16Array.from(rows, (row) => vehicles.codes[row]!) };
  const { answers } = await router.route(takePairs({ degrees, vehicles: own }, valid), { signal });
  return answers.verdicts.filter((verdict) => verdict === Verdict.routed).length > rows.length / 2;
}

function farthestSnap(answers: Answers, row: number): number {
  return Math.max(answers.originSnaps[row] || 0, answers.destinationSnaps[row] || 0);
}
