// The doubts: reasons why a distance may be wrong. The column `doubts`, its counts and its warning all come from here.
import { straightLineMeters, toDecimeters } from "./geometry.ts";
import type { Warning } from "./log.ts";
import { type Answers, COORDINATES_PER_ROW, toMicrodegrees } from "./rows.ts";
import { formatCount } from "./words.ts";

export const DOUBTS = ["coarse_coordinates", "moved_far", "shorter_than_straight_line", "ambiguous_road"] as const;
export type Doubt = (typeof DOUBTS)[number];

/** A row's doubts are a set of bits, in the order of `DOUBTS`. */
const [COARSE, MOVED_FAR, SHORTER, AMBIGUOUS] = [1, 2, 4, 8];
const SETS = 2 ** DOUBTS.length;

const FAR_METERS = 250;
const WIDE_METERS = 300;
const WIDE_SHARE = 0.2;
const FEWEST_ROWS_TO_WARN = 100;
const SHARE_TO_WARN = 0.1;

/** Routing answers, together with the coordinates that were routed. */
export type Measured = Answers & { degrees: Float64Array };

/** Returns the step that a point was rounded to, in millionths of a degree, or 0 if it has over three decimals. */
export function roundingOf(longitude: number, latitude: number): number {
  let step = 0;
  for (let next = 1000; next <= 1e6 && longitude % next === 0 && latitude % next === 0; next *= 10) step = next;
  return step;
}

/** Returns the range's lower end, capped at the distance, because single precision may have rounded it higher. */
export function lowOf({ lows, distances }: Answers, row: number): number {
  return Math.min(toDecimeters(lows[row]!), distances[row]!);
}

export function highOf({ highs, distances }: Answers, row: number): number {
  return Math.max(toDecimeters(highs[row]!), distances[row]!);
}

/** Returns the doubts of a routed row. `moved_far` and `ambiguous_road` are checked only if the row has a range. */
export function doubtsOf(block: Measured, row: number): number {
  const { degrees } = block;
  const at = row * COORDINATES_PER_ROW;
  const distance = block.distances[row]!;
  const straight = straightLineMeters(degrees[at]!, degrees[at + 1]!, degrees[at + 2]!, degrees[at + 3]!);
  let doubts = isCoarse(degrees, at) || isCoarse(degrees, at + 2) ? COARSE : 0;
  if (distance < straight - FAR_METERS) doubts |= SHORTER;
  if (Number.isNaN(block.lows[row])) return doubts;
  if (block.originSnaps[row]! > FAR_METERS || block.destinationSnaps[row]! > FAR_METERS) doubts |= MOVED_FAR;
  if (highOf(block, row) - lowOf(block, row) > Math.max(WIDE_METERS, distance * WIDE_SHARE)) doubts |= AMBIGUOUS;
  return doubts;
}

function isCoarse(degrees: Float64Array, at: number): boolean {
  return roundingOf(toMicrodegrees(degrees[at]!), toMicrodegrees(degrees[at + 1]!)) > 0;
}

/** The list of doubt codes for each bit set of doubts. */
export const DOUBT_CODES: readonly Doubt[][] = Array.from({ length: SETS }, (_, doubts) =>
  DOUBTS.filter((_, bit) => doubts & (1 << bit)),
);

/** The number of routed rows with each set of doubts. */
export type DoubtCounts = Float64Array;

export const noDoubts = (): DoubtCounts => new Float64Array(SETS);

/** Counts these rows by their doubts. Every one of `rows` must be routed. */
export function countDoubts(answers: Answers, degrees: Float64Array, rows: Uint32Array): DoubtCounts {
  const [block, counts] = [{ ...answers, degrees }, noDoubts()];
  for (let i = 0; i < rows.length; i++) counts[doubtsOf(block, rows[i]!)]!++;
  return counts;
}

function rowsWithAny(counts: DoubtCounts, wanted: number): number {
  return counts.reduce((sum, rows, doubts) => (doubts & wanted ? sum + rows : sum), 0);
}

/** Returns the number of rows with each doubt code, and leaves out the codes that no row has. */
export function rowsPerDoubt(counts: DoubtCounts): Partial<Record<Doubt, number>> {
  const perCode = DOUBTS.map((code, bit) => [code, rowsWithAny(counts, 1 << bit)] as const);
  return Object.fromEntries(perCode.filter(([, rows]) => rows > 0));
}

export function doubtsWarning(counts: DoubtCounts): Warning | null {
  const all = counts.reduce((sum, rows) => sum + rows);
  const doubtful = rowsWithAny(counts, COARSE | SHORTER);
  if (all < FEWEST_ROWS_TO_WARN || doubtful <= all * SHARE_TO_WARN) return null;
  // Rounding alone can make a distance shorter than the straight line, so the map is blamed only for precise rows.
  const coarse = rowsWithAny(counts, COARSE);
  const causes: [rows: number, text: string][] = [
    [
      coarse,
      "have a point with three decimals or fewer, which is accurate to 100 m at best. The coordinate columns look " +
        "rounded: export them with five decimals or more.",
    ],
    [
      doubtful - coarse,
      "are shorter than the straight line, because their points were moved far to reach a road. The map seems to " +
        "end too soon: use one that covers all the orders.",
    ],
  ];
  const likely = causes.filter(([rows]) => rows >= doubtful / 4).map(([rows, text]) => `${formatCount(rows)} ${text}`);
  return {
    code: "doubtful_distances",
    message: `${formatCount(doubtful)} of ${formatCount(all)} new distances are doubtful. ${likely.join(" ")}`,
  };
}
