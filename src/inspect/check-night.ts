import { formatSeconds, formatTime } from "../core/words.ts";
import { endOf } from "../runs/run-records.ts";
import type { OutputStatus } from "./output-status.ts";

/** Returns the problems for `status --check`: the last night is too old, failed or has warnings, or a run has died. */
export function checkNight(
  { last_night: night, earlier_warnings, lease }: OutputStatus,
  now: Date,
  maxAgeSeconds: number,
  leaseSeconds: number,
): string[] {
  if (!night) return ["No night is on record. Only run without --month or --job counts as one."];
  const secondsSince = (time: number): number => (now.getTime() - time) / 1000;
  const age = secondsSince(endOf(night));
  const name = `The night of ${formatTime(night.started_at)} UTC`;
  return [
    age > maxAgeSeconds && `${name} ended ${formatSeconds(age)} ago, which is more than --max-age allows.`,
    night.status !== "success" && `${name} ended as ${night.status}.`,
    !night.warnings && `${name} left no summary, so its warnings are unknown. Read ${night.log}.`,
    ...(night.warnings ?? []).map(({ code, message }) => `${code}: ${message}`),
    ...earlier_warnings.map(
      ({ code, message, started_at }) => `${code}: ${message} (from the run of ${formatTime(started_at)} UTC)`,
    ),
    // A stale lease is the only sign of a killed run, until the next run uploads its log.
    lease !== null &&
      secondsSince(Date.parse(lease.renewed_at)) > leaseSeconds &&
      `Run ${lease.holder} has died: it holds the lease, and last renewed it ${formatTime(lease.renewed_at)} UTC.`,
  ].filter((problem) => problem !== false);
}
