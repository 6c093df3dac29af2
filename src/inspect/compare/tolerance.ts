import { UsageError } from "../../core/errors.ts";

/** A difference passes when it is within the absolute limit or the relative one. */
export interface Tolerance {
  meters: number;
  seconds: number;
  /** Of A's value. */
  percent: number;
  /** The share of all keys that may be beyond these limits, or in one output only. */
  allowed_percent: number;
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
