/** `YYYY-MM`. Months compare as text. */
export type Month = string;

export function isMonth(text: string): boolean {
  return /^\d{4}-(0[1-9]|1[0-2])$/.test(text);
}

/** The UTC month that lies `shift` months from the date's. */
export function monthOf(date: Date, shift = 0): Month {
  return new Date(Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + shift)).toISOString().slice(0, 7);
}

/** Returns a month as the number that blocks store: 202603 for `2026-03`. */
export function monthNumber(month: Month): number {
  return Number(month.replace("-", ""));
}

export function numberedMonth(number: number): Month {
  return String(number).replace(/\d\d$/, "-$&");
}

export function newestFirst(months: Iterable<Month>): Month[] {
  return [...new Set(months)].sort().reverse();
}
