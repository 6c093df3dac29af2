// Words for why rows have no distance.
import { type Answers, type Coordinates, isPlace, takePairs, Verdict } from "../core/rows.ts";
import { formatCount } from "../core/words.ts";
import type { Router } from "./router.ts";

const SAMPLE_ROWS = 20;
/** Nobody delivers this far from a road: the map must be another region's. */
const OFF_THE_MAP_METERS = 50_000;

/** The `detail` of one reject. `names` are those of the four coordinate columns. */
export function detailOf(row: number, answers: Answers, coordinates: Coordinates, names: readonly string[]): string {
  const cells = coordinates.degrees.subarray(row * 4, row * 4 + 4);
  switch (answers.verdicts[row]) {
    case Verdict.missing_key:
      return "the key is null or empty";
    case Verdict.missing_date:
      return "no date in input.month_column";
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

/** When most of these rows lie off the map, a sentence on the likely cause. It costs a few requests. */
export async function diagnose(
  degrees: Float64Array,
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
  if (misplaced <= routed) return null;

  for (const [ends, which] of [
    [[0, 2], "Longitude and latitude look"],
    [[0], "The origin's longitude and latitude look"],
    [[2], "The destination's longitude and latitude look"],
  ] as const) {
    if ((await routeSwapped(degrees, sample, ends, router, signal)) > sample.length / 2) {
      return `${which} swapped: with the axes exchanged, these rows route. Name the longitude column first.`;
    }
  }
  const offTheMap = sample.filter((row) => farthestSnap(answers, row) > OFF_THE_MAP_METERS);
  if (offTheMap.length <= sample.length / 2) return null;
  const kilometers = formatCount(farthestSnap(answers, offTheMap[0]!) / 1000);
  return `The map looks like another region's: rows lie some ${kilometers} km from its nearest road. Check which map the router serves.`;
}

/** How many of the rows route once the points that begin at the offsets `ends` have their axes exchanged. */
async function routeSwapped(
  degrees: Float64Array,
  rows: readonly number[],
  ends: readonly number[],
  router: Router,
  signal?: AbortSignal,
): Promise<number> {
  const swapped = rows
    .map((row) => [0, 1, 2, 3].map((i) => degrees[row * 4 + (ends.includes(i & 2) ? i ^ 1 : i)]!))
    .filter(([a, b, c, d]) => isPlace(a!, b!) && isPlace(c!, d!));
  if (swapped.length === 0) return 0;
  const pairs = takePairs(Float64Array.from(swapped.flat()), Uint32Array.from(swapped.keys()));
  const { answers } = await router.route(pairs, { signal });
  return answers.verdicts.filter((verdict) => verdict === Verdict.routed).length;
}

function farthestSnap(answers: Answers, row: number): number {
  return Math.max(answers.originSnaps[row] || 0, answers.destinationSnaps[row] || 0);
}
