// The warning `few_rows`: compares today's new rows so far with those of earlier days at the same time. It is pure.
import { counted, formatCount } from "../core/words.ts";
import {
  DAY_MS,
  FEWEST_NIGHTS,
  gap,
  hasWarning,
  LEEWAY_MS,
  ordinary,
  type PastNight,
  SAME_DAY_MS,
  usualOf,
} from "./usual.ts";

/** A day's runs, newest first. */
type Day = readonly PastNight[];

/** After this many pauses on weekdays that usually have an export, the exports count as irregular. */
const FREQUENT_PAUSES = 3;

/** Returns the message of the warning `few_rows`, or false. `earlier` are all earlier nights, newest first. */
export function fewRows(night: PastNight, earlier: readonly PastNight[]): string | false {
  const today = [night, ...earlier.filter((other) => gap(night, other) < SAME_DAY_MS)];
  if (!isWhole(today)) return false;
  const days = daysBefore(night, earlier, SAME_DAY_MS);
  if (night.new_rows.count === 0) {
    // An empty run warns only at the time of day when rows usually come, and only once.
    const due = days.filter(([last], at) => last?.new_rows.count && offBy(night, last, at + 1) <= LEEWAY_MS);
    const excused = today.some((run) => hasWarning(run, "few_rows")) || (rowsOf(today) === 0 && isUsualPause(days));
    return due.length >= FEWEST_NIGHTS && !excused && compare(today, days);
  }
  if (days.filter(rowsOf).length >= FEWEST_NIGHTS) return compare(today, days);
  // A single run at an unusual hour is compared with whole days.
  if (today.length === 1) return compare(today, daysBefore(night, earlier, DAY_MS));
  // Until there is a week of history, a run is compared with the runs just before it.
  const close = earlier.filter((other) => gap(night, other) <= LEEWAY_MS).map((other) => [other]);
  return today[1]!.status === "success" && compare([night], close);
}

function compare(today: Day, days: readonly Day[]): string | false {
  const totals = days.filter((day) => rowsOf(day) > 0 && isWhole(day)).map(asOneNight);
  const usual = usualOf(totals, ordinary(today[0]!, totals, "few_rows"), ({ count }) => count);
  const count = rowsOf(today);
  // Warn only well below the quietest usual day. Many rows never warn, because a backlog can be any size.
  if (!usual || count >= usual.median / 4 || count >= (usual.least * 2) / 3) return false;
  return (
    `${today.length > 1 ? `The day's ${today.length} runs` : "The run"} had ${counted(count, "new row")}, where about ` +
    `${formatCount(usual.median)} are usual, and ${formatCount(usual.least)} on a quiet day. ` +
    `Check that the export ${count > 0 ? "is whole" : "has arrived"}.`
  );
}

/** Returns the runs of each earlier day, from yesterday back. A day lasts `lengthMs`, up to tonight's time of day. */
function daysBefore(night: PastNight, earlier: readonly PastNight[], lengthMs: number): Day[] {
  const oldest = Math.max(0, ...earlier.map((other) => gap(night, other)));
  const dayOf = (other: PastNight): number => Math.floor((gap(night, other) + LEEWAY_MS) / DAY_MS);
  const byDay = Map.groupBy(earlier, dayOf);
  return Array.from({ length: Math.floor((oldest + LEEWAY_MS) / DAY_MS) }, (_, at) => {
    const runs = (byDay.get(at + 1) ?? []).filter((other) => gap(night, other) < (at + 1) * DAY_MS + lengthMs);
    const offsets = runs.map((other) => offBy(night, other, at + 1));
    return runs.slice(offsets.indexOf(Math.min(...offsets)));
  });
}

function offBy(night: PastNight, other: PastNight, days: number): number {
  return Math.abs(gap(night, other) - days * DAY_MS);
}

/** Whether exports regularly skip a day like today. The current pause does not count as evidence. */
function isUsualPause(days: readonly Day[]): boolean {
  const pauseSoFar = days.findIndex(rowsOf);
  const past = days
    .map((day, at) => ({ weekday: (at + 1) % 7, empty: rowsOf(day) === 0 }))
    .slice(pauseSoFar, days.findLastIndex(rowsOf) + 1);
  const skippedShare = (weekday: number): number => {
    const same = past.filter((day) => day.weekday === weekday);
    return same.filter(({ empty }) => empty).length / same.length;
  };
  const otherPauses = pausesIn(past.map(({ weekday, empty }) => empty && skippedShare(weekday) < 3 / 4));
  const regular = skippedShare(0) >= 1 / 2 || otherPauses.length >= FREQUENT_PAUSES;
  return regular && pauseSoFar < 2 * Math.max(...pausesIn(past.map(({ empty }) => empty)));
}

/** Returns the length of each stretch of empty days. */
function pausesIn(emptyDays: readonly boolean[]): number[] {
  const marks = emptyDays.map((empty) => (empty ? "-" : "x")).join("");
  return Array.from(marks.matchAll(/-+/g), ([pause]) => pause.length);
}

/**
 * Whether a day's row count is complete: its last run succeeded, and none resumed a killed run, which left no count.
 */
function isWhole(day: Day): boolean {
  const followsKilled = ({ new_rows }: PastNight, at: number): boolean =>
    new_rows.resumed && (day[at + 1]?.status ?? "success") === "success";
  return day[0]?.status === "success" && !day.some(followsKilled);
}

function rowsOf(day: Day): number {
  return day.reduce((sum, { new_rows }) => sum + new_rows.count, 0);
}

function asOneNight(day: Day): PastNight {
  const last = day[0]!;
  const { warnings } = day.find(({ new_rows }) => new_rows.count > 0)!;
  return { ...last, warnings, new_rows: { ...last.new_rows, count: rowsOf(day) } };
}
