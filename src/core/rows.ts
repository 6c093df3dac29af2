import type { Failure } from "./errors.ts";
import { putVehicle, type RowVehicles } from "./vehicles.ts";

export const REASONS = [
  "missing_key",
  "missing_coordinate",
  "invalid_coordinate",
  "far_from_road",
  "no_route",
  "missing_date",
  "unknown_vehicle",
] as const;

/** Why a row is rejected. The cause is always in the row itself, never a failing service. */
export type Reason = (typeof REASONS)[number];

/** The state of a row in a block, stored as one byte. */
export const Verdict = {
  pending: 0,
  routed: 1,
  duplicate: 2,
  missing_key: 3,
  missing_coordinate: 4,
  invalid_coordinate: 5,
  far_from_road: 6,
  no_route: 7,
  /**
   * OSRM fails on this pair each time, though it answers others. The row is not rejected, and a later run retries it.
   */
  owed: 8,
  missing_date: 9,
  /** The row is deleted or belongs to another month, so it is neither routed nor counted. */
  skipped: 10,
  unknown_vehicle: 11,
} as const;

/** The reject reason of each verdict. Shards store verdicts as numbers, so a verdict's number must never change. */
const REASON_OF = Object.values(Verdict).map((verdict) => REASONS.find((reason) => Verdict[reason] === verdict));

export function reasonOf(verdict: number): Reason | undefined {
  return REASON_OF[verdict];
}

/** Flags on the rows of a block. Each array has a 1 for a flagged row, and may be absent if no row is flagged. */
export interface RowMarks {
  /** The row is deleted, or belongs to another month. It keeps its row number, and its key is blank. */
  skipped?: Uint8Array;
  /**
   * A change log's row that belongs to another month. It keeps its key, because it takes that key out of this month.
   */
  elsewhere?: Uint8Array;
  /** The row has no date in `input.month_column`. */
  undated?: Uint8Array;
  /** A change log's row that is ignored: its file has a later row of the key, or it deletes under `on_delete: keep`. */
  inert?: Uint8Array;
  /** The row is the last of its key in a change log's file, and removes that key from this month. */
  deletes?: Uint8Array;
}

export const ROW_MARKS = ["skipped", "elsewhere", "undated", "inert", "deletes"] as const satisfies (keyof RowMarks)[];

/** Whether the row belongs to the month that its block was read for. */
export function isOwnRow({ skipped, elsewhere }: RowMarks, row: number): boolean {
  return !skipped?.[row] && !elsewhere?.[row];
}

/** A row's coordinates are the origin's longitude and latitude, then the destination's. */
export const COORDINATES_PER_ROW = 4;

export interface Coordinates {
  /**
   * Four coordinates per row, in degrees. NaN is a null, empty or NaN cell, and Infinity is a cell that is not a
   * number.
   */
  degrees: Float64Array;
  /** The text of each coordinate cell that is not a number, by its index in `degrees`. */
  unreadable: Map<number, string>;
  /** The rows' vehicles, if `input.vehicle` is set. */
  vehicles?: RowVehicles;
}

/**
 * Four integers per row, in millionths of a degree, as OSRM keeps them. A pair also holds its vehicle (vehicles.ts).
 */
export type Pairs = Int32Array;

/** Returns `pending` if the row can be routed, and otherwise the verdict that rejects it. */
export function checkRow({ degrees, vehicles }: Coordinates, row: number): number {
  return vehicles?.codes[row] === 0 ? Verdict.unknown_vehicle : checkCoordinates(degrees, row);
}

export function checkCoordinates(degrees: Float64Array, row: number): number {
  const at = row * COORDINATES_PER_ROW;
  for (let i = at; i < at + COORDINATES_PER_ROW; i++) {
    if (Number.isNaN(degrees[i])) return Verdict.missing_coordinate;
  }
  const valid = isPlace(degrees[at]!, degrees[at + 1]!) && isPlace(degrees[at + 2]!, degrees[at + 3]!);
  return valid ? Verdict.pending : Verdict.invalid_coordinate;
}

/** Whether the coordinates are valid. 0,0 is invalid, because systems write it for an unknown place. */
export function isPlace(longitude: number, latitude: number): boolean {
  return Math.abs(longitude) <= 180 && Math.abs(latitude) <= 90 && (longitude !== 0 || latitude !== 0);
}

export function toMicrodegrees(degrees: number): number {
  const scaled = degrees * 1e6;
  const rounded = Math.round(scaled);
  // Near a half, round by printing six decimals as the previous pipeline did. Multiplying may round the other way.
  return Math.abs(scaled - rounded) < 0.499 ? rounded : Math.round(Number(degrees.toFixed(6)) * 1e6);
}

export function takePairs({ degrees, vehicles }: Omit<Coordinates, "unreadable">, rows: Uint32Array): Pairs {
  const pairs = new Int32Array(rows.length * COORDINATES_PER_ROW);
  for (let i = 0; i < pairs.length; i++) pairs[i] = toMicrodegrees(degrees[rows[i >> 2]! * 4 + (i & 3)]!);
  if (vehicles) for (let i = 0; i < rows.length; i++) putVehicle(pairs, i, vehicles.codes[rows[i]!]!);
  return pairs;
}

export function samePair(a: Pairs, b: Pairs, row: number): boolean {
  const at = row * COORDINATES_PER_ROW;
  return a[at] === b[at] && a[at + 1] === b[at + 1] && a[at + 2] === b[at + 2] && a[at + 3] === b[at + 3];
}

/** Whether a pair was recorded. An unrecorded pair is all zeros, which is safe because 0,0 is never routed. */
export function isKnownPair(pairs: Pairs, row: number): boolean {
  const at = row * COORDINATES_PER_ROW;
  return (pairs[at]! | pairs[at + 1]! | pairs[at + 2]! | pairs[at + 3]!) !== 0;
}

export function pickPairs(pairs: Pairs, rows: Uint32Array): Pairs {
  const picked = new Int32Array(rows.length * COORDINATES_PER_ROW);
  for (let i = 0; i < picked.length; i++) picked[i] = pairs[rows[i >> 2]! * 4 + (i & 3)]!;
  return picked;
}

/** The rows below `count` that pass the test, in order. */
export function rowsWhere(count: number, test: (row: number) => boolean): Uint32Array {
  const rows = new Uint32Array(count);
  let found = 0;
  for (let row = 0; row < count; row++) if (test(row)) rows[found++] = row;
  return found < count / 2 ? rows.slice(0, found) : rows.subarray(0, found);
}

export function takeNumbers(values: ArrayLike<number>, rows: Uint32Array): Float64Array {
  const taken = new Float64Array(rows.length);
  for (let i = 0; i < rows.length; i++) taken[i] = values[rows[i]!]!;
  return taken;
}

/** The router's answers, in arrays with one entry per pair. */
export interface Answers {
  /** Each pair's verdict: `routed`, `far_from_road`, `no_route`, `invalid_coordinate`, `owed`, or still `pending`. */
  verdicts: Uint8Array;
  /** The distance in metres and the duration in seconds of each routed pair. */
  distances: Float64Array;
  durations: Float64Array;
  /**
   * The snapping distance in metres, or NaN. It is known for `far_from_road`, and with the quality or range columns.
   */
  originSnaps: Float32Array;
  destinationSnaps: Float32Array;
  /** The ends of each routed pair's range, in metres. They are NaN unless the range was asked for. */
  lows: Float32Array;
  highs: Float32Array;
}

export function emptyAnswers(count: number): Answers {
  return {
    verdicts: new Uint8Array(count),
    distances: new Float64Array(count),
    durations: new Float64Array(count),
    originSnaps: new Float32Array(count).fill(Number.NaN),
    destinationSnaps: new Float32Array(count).fill(Number.NaN),
    lows: new Float32Array(count).fill(Number.NaN),
    highs: new Float32Array(count).fill(Number.NaN),
  };
}

export function copyAnswer(from: Answers, fromRow: number, to: Answers, toRow: number): void {
  to.verdicts[toRow] = from.verdicts[fromRow]!;
  to.distances[toRow] = from.distances[fromRow]!;
  to.durations[toRow] = from.durations[fromRow]!;
  to.originSnaps[toRow] = from.originSnaps[fromRow]!;
  to.destinationSnaps[toRow] = from.destinationSnaps[fromRow]!;
  to.lows[toRow] = from.lows[fromRow]!;
  to.highs[toRow] = from.highs[fromRow]!;
}

/** Identifies the map on which answers were routed. */
export interface MapInfo {
  /** OSRM's `data_version`, when the map was stamped with one. */
  version: string | null;
  /** With `input.vehicle`, the map version of each vehicle whose router was awaited. `version` then lists them all. */
  vehicles?: Record<string, string | null>;
}

/** The verdict and the routing answer of each row of a block. */
export interface Judged {
  verdicts: Uint8Array;
  answers: Answers;
  /** The rows that become results. */
  winners: Uint32Array;
  /** Why routing ended early, or null. After an early end only the winners are final, and other verdicts are not. */
  unfinished: Failure | null;
}
