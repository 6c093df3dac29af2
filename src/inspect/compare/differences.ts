// Accumulates the differences between two outputs, in memory that does not grow with the number of keys.

import { UsageError } from "../../core/errors.ts";
import { keyAt } from "../../core/keys.ts";
import type { Month } from "../../core/months.ts";
import type { ResultRows } from "./buckets.ts";

const MOST_SAMPLES = 10;
/** The upper limits of the bands of differences, in metres for distances and in seconds for durations. */
const BAND_LIMITS = [0, 1, 10, 100, 1000, Number.POSITIVE_INFINITY];

export const KEY_COUNTS = [
  "equal",
  "within_tolerance",
  "beyond_tolerance",
  "only_in_a",
  "only_in_b",
  "repeated_in_a",
  "repeated_in_b",
] as const;

/** The counts of a comparison. `repeated_*` count the rows after a key's first, and the others count keys. */
export type KeyCounts = Record<(typeof KEY_COUNTS)[number], number>;

export function noKeys(): KeyCounts {
  return Object.fromEntries(KEY_COUNTS.map((name) => [name, 0])) as KeyCounts;
}

/** A difference passes when it is within the absolute limit or the relative one. */
export interface Tolerance {
  meters: number;
  seconds: number;
  /** The relative limit, as a percentage of the value in output A. */
  percent: number;
  /** The share of all keys that may be beyond these limits, or in one output only. */
  allowed_percent: number;
}

interface Worst {
  month: Month;
  key: string;
  a: number;
  b: number;
}

/** The distribution of the differences, B minus A, in distance or in duration. */
export class Spread {
  private readonly bands = BAND_LIMITS.map(() => 0);
  private readonly worst: Worst[] = [];
  private sum = 0;
  private numbers = 0;
  /** A difference must exceed this to be listed among the largest. */
  private bar = 0;

  note(month: Month, rows: ResultRows, row: number, a: number, b: number): number {
    const gap = gapBetween(a, b);
    let band = 0;
    while (gap > BAND_LIMITS[band]!) band++;
    this.bands[band]!++;
    if (Number.isFinite(b - a)) {
      this.sum += b - a;
      this.numbers++;
    }
    if (gap > this.bar) this.rank({ month, key: keyAt(rows.keys, row), a, b });
    return gap;
  }

  /** The last band's limit is infinite, which JSON spells as null. */
  describe(): { mean: number; bands: { up_to: number; keys: number }[]; worst: Worst[] } {
    return {
      mean: Number((this.sum / (this.numbers || 1)).toFixed(3)),
      bands: BAND_LIMITS.map((up_to, band) => ({ up_to, keys: this.bands[band]! })),
      worst: this.worst,
    };
  }

  private rank(row: Worst): void {
    const { worst } = this;
    worst.push(row);
    worst.sort((x, y) => gapBetween(y.a, y.b) - gapBetween(x.a, x.b)).splice(MOST_SAMPLES);
    if (worst.length === MOST_SAMPLES) this.bar = gapBetween(worst.at(-1)!.a, worst.at(-1)!.b);
  }
}

export class Differences {
  readonly distance = new Spread();
  readonly duration = new Spread();
  readonly samples: Record<"only_in_a" | "only_in_b", { month: Month; key: string }[]> = {
    only_in_a: [],
    only_in_b: [],
  };

  constructor(private readonly tolerance: Tolerance) {}

  /** Compares one bucket. Its first `fromA` rows are A's, and the rest B's. `firstOf` gives each key's first row. */
  add(month: Month, rows: ResultRows, fromA: number, firstOf: Int32Array, counts: KeyCounts): void {
    const alone = (side: "only_in_a" | "only_in_b", row: number): void => {
      counts[side]++;
      if (this.samples[side].length < MOST_SAMPLES) this.samples[side].push({ month, key: keyAt(rows.keys, row) });
    };
    const inB = new Uint8Array(firstOf.length);
    for (let row = fromA; row < firstOf.length; row++) {
      const first = firstOf[row]!;
      if (inB[first]) counts.repeated_in_b++;
      else if (first < fromA) counts[this.judge(month, rows, first, row)]++;
      else alone("only_in_b", row);
      inB[first] = 1;
    }
    for (let row = 0; row < fromA; row++) {
      if (firstOf[row] !== row) counts.repeated_in_a++;
      else if (!inB[row]) alone("only_in_a", row);
    }
  }

  private judge(month: Month, rows: ResultRows, a: number, b: number): keyof KeyCounts {
    const { distances, durations } = rows;
    const meters = this.distance.note(month, rows, a, distances[a]!, distances[b]!);
    const seconds = this.duration.note(month, rows, a, durations[a]!, durations[b]!);
    if (meters === 0 && seconds === 0) return "equal";
    const { tolerance } = this;
    const passes = (gap: number, limit: number, base: number): boolean =>
      gap <= limit || gap * 100 <= Math.abs(base) * tolerance.percent;
    const near = passes(meters, tolerance.meters, distances[a]!) && passes(seconds, tolerance.seconds, durations[a]!);
    return near ? "within_tolerance" : "beyond_tolerance";
  }
}

/** Returns the absolute difference, rounded to hide binary error. A null is infinitely far from any number. */
function gapBetween(a: number, b: number): number {
  if (Object.is(a, b)) return 0;
  return Number.isNaN(b - a) ? Number.POSITIVE_INFINITY : Math.round(Math.abs(b - a) * 1e6) / 1e6;
}

const UNITS = { m: ["meters"], s: ["seconds"], "%": ["percent"], "": ["meters", "seconds"] } as const;

export function parseTolerance(limits = "0", allowed = "0%"): Tolerance {
  const share = /^(\d*\.?\d+) ?%$/.exec(allowed)?.[1];
  if (share === undefined || Number(share) > 100) {
    throw new UsageError(`--allow ${allowed} is not a share of the keys. Write it as in 0.5%.`);
  }
  const tolerance = { meters: 0, seconds: 0, percent: 0, allowed_percent: Number(share) };
  for (const limit of limits.split(",")) {
    const [, amount, unit] = /^ *(\d*\.?\d+) ?(m|s|%|) *$/.exec(limit) ?? [];
    if (amount === undefined) {
      throw new UsageError(`--tolerance ${limits} is not a list of limits. Write it as in 10m,5s or 1%.`);
    }
    for (const name of UNITS[unit as keyof typeof UNITS]) tolerance[name] = Number(amount);
  }
  return tolerance;
}
