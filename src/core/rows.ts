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

/** Why a row has no distance. It always lies in the row itself, never in a service. */
export type Reason = (typeof REASONS)[number];

/** What is known about a row, one byte each. */
export const Verdict = {
  pending: 0,
  routed: 1,
  duplicate: 2,
  missing_key: 3,
  missing_coordinate: 4,
  invalid_coordinate: 5,
  far_from_road: 6,
  no_route: 7,
  /** OSRM answers other pairs, and fails on this one each time. The row is no reject: it is still to be routed. */
  owed: 8,
  missing_date: 9,
  /** The row is none of this month's live rows. It is neither routed nor counted. */
  skipped: 10,
  unknown_vehicle: 11,
} as const;

/** Shards store verdicts, so each keeps its number. */
const REASON_OF = Object.values(Verdict).map((verdict) => REASONS.find((reason) => Verdict[reason] === verdict));

export function reasonOf(verdict: number): Reason | undefined {
  return REASON_OF[verdict];
}

/** What sets some rows of a block apart. Each mark has a 1 for those rows, and may be absent if there are none. */
export interface RowMarks {
  /** The row is dead, or belongs to another month. It keeps its number, and its key is blank. */
  skipped?: Uint8Array;
  /** A change log's row that counts in another month. It keeps its key, which it deletes or moves away from this month. */
  elsewhere?: Uint8Array;
  /** The row has no date in `input.month_column`. */
  undated?: Uint8Array;
  /** A change log's row that has no say: its file has a later row of the key, or `input.on_delete` is `keep` and it deletes. */
  inert?: Uint8Array;
  /** The last row of its key in a change log's file, which takes the key out of this month. */
  deletes?: Uint8Array;
}

export const ROW_MARKS = ["skipped", "elsewhere", "undated", "inert", "deletes"] as const satisfies (keyof RowMarks)[];

/** Whether the row counts in the month that its block was read for. */
export function isOwnRow({ skipped, elsewhere }: RowMarks, row: number): boolean {
  return !skipped?.[row] && !elsewhere?.[row];
}

/** Origin longitude and latitude, then destination longitude and latitude. */
export const COORDINATES_PER_ROW = 4;

export interface Coordinates {
  /** Four per row, in degrees. NaN is a null, empty or NaN cell; Infinity is a cell that is no number. */
  degrees: Float64Array;
  /** The text of the cells that are no number, by their index in `degrees`. */
  unreadable: Map<number, string>;
  /** With `input.vehicle`. */
  vehicles?: RowVehicles;
}

/** Four per row, in millionths of a degree, which is all that OSRM keeps. A pair also holds its vehicle: see vehicles.ts. */
export type Pairs = Int32Array;

/** `pending` when the row can be routed. */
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

/** 0,0 is what systems write when they do not know the place. */
export function isPlace(longitude: number, latitude: number): boolean {
  return Math.abs(longitude) <= 180 && Math.abs(latitude) <= 90 && (longitude !== 0 || latitude !== 0);
}

export function toMicrodegrees(degrees: number): number {
  const scaled = degrees * 1e6;
  const rounded = Math.round(scaled);
  // Next to a half, multiplying can round the other way than printing six decimals, as the previous pipeline did.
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

/** Zeros stand for a pair that was never recorded: 0,0 is never routed. */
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

/** One entry per pair that was asked. */
export interface Answers {
  /** `routed`, `far_from_road`, `no_route`, `invalid_coordinate`, or `pending` where routing ended early. */
  verdicts: Uint8Array;
  /** Metres and seconds, where routed. */
  distances: Float64Array;
  durations: Float64Array;
  /** Metres from each point to its road, or NaN. Known for `far_from_road`, and for all with quality or range. */
  originSnaps: Float32Array;
  destinationSnaps: Float32Array;
  /** The range in metres, where routed. NaN unless the range is asked for. */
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

/** The map that gave some answers. */
export interface MapInfo {
  /** OSRM's `data_version`, when the map was stamped with one. */
  version: string | null;
  /** With `input.vehicle`: the version for each vehicle whose router has been awaited. `version` then lists them. */
  vehicles?: Record<string, string | null>;
}

/** The fate of each row of a block. */
export interface Judged {
  verdicts: Uint8Array;
  answers: Answers;
  /** The rows to land. */
  winners: Uint32Array;
  /** Why routing ended early. The verdicts are then open, but the winners are certain. */
  unfinished: Failure | null;
}
