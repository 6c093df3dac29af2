import { distance } from "fastest-levenshtein";

export function formatCount(count: number): string {
  return Math.round(count).toLocaleString("en-US");
}

/** Formats a count with its noun: `1 row`, `1,200 rows`. */
export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatSeconds(seconds: number): string {
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

/** An ISO time as the previous pipeline spelled it: with microseconds and `+00:00`. */
export function formatTimestamp(time: Date): string {
  return time.toISOString().replace("Z", "000+00:00");
}

/** Formats a percentage. A share is never rounded to 0% or to 100%. */
export function formatShare(part: number, whole: number): string {
  if (part === 0 || part === whole) return part === 0 ? "0%" : "100%";
  const percent = (100 * part) / whole;
  if (percent < 0.01) return "<0.01%";
  return percent > 99.9 ? ">99.9%" : `${percent.toFixed(percent < 1 ? 2 : 1)}%`;
}

export function formatMeters(meters: number): string {
  if (meters < 999.5) return `${Math.round(meters)} m`;
  return meters < 100_000 ? `${Number((meters / 1000).toFixed(1))} km` : `${formatCount(meters / 1000)} km`;
}

/** `2025-12-01 07:00:00`, from an ISO time in UTC. */
export function formatTime(iso: string): string {
  return iso.slice(0, 19).replace("T", " ");
}

/** Returns the candidate that a mistyped name most likely means. A shortened or lengthened name counts as close. */
export function nearest(name: string, candidates: readonly string[]): string | undefined {
  const wanted = name.toLowerCase();
  const gap = (candidate: string): number => {
    const other = candidate.toLowerCase();
    return distance(wanted, other) / (wanted.includes(other) || other.includes(wanted) ? 3 : 1);
  };
  return candidates.toSorted((a, b) => gap(a) - gap(b))[0];
}

/** Escapes control characters, so that a key or file name cannot forge a log line or drive a terminal. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Strips case, accents and separators from a name, so that `POC LONGITUDE` equals `poc_longitude`. */
export function fold(name: string): string {
  return name
    .normalize("NFKD")
    .replace(/[\p{M}\p{Cf}\s_-]/gu, "")
    .toLowerCase();
}
