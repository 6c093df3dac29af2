// The times of day at which the scheduler starts the machine and, some minutes later, stops it.

export interface Schedule {
  time_zone: string;
  /** `start` is HH:MM. */
  windows: { start: string; minutes: number }[];
}

export interface TimeLimits {
  /** When the job stops routing and publishes. */
  deadline: number;
  /** When a job that has not ended is taken for hung. */
  hung: number;
}

const DAY = 86_400;
/** Before the safety stop: a minute to publish, half of one to spare, then the time that the backstop needs. */
const DEADLINE_MARGIN = 180;
const HUNG_MARGIN = 90;

/** The seconds until the safety stop of the window that `now` lies in; null outside all windows. */
export function secondsLeftInWindow(schedule: Schedule, now: Date): number | null {
  const time = secondsOf(now.toLocaleTimeString("en-GB", { timeZone: schedule.time_zone }));
  const left = schedule.windows.map(({ start, minutes }) => minutes * 60 - ((time - secondsOf(start) + DAY) % DAY));
  const open = left.filter((seconds) => seconds > 0);
  return open.length > 0 ? Math.min(...open) : null;
}

/** Seconds from now. A machine that was started by hand, outside the windows, gets the longest one's length. */
export function timeLimits(schedule: Schedule, now: Date, uptimeSeconds: number): TimeLimits {
  const longest = Math.max(...schedule.windows.map(({ minutes }) => minutes * 60));
  const left = Math.floor(secondsLeftInWindow(schedule, now) ?? longest - uptimeSeconds);
  const deadline = Math.max(1, left - DEADLINE_MARGIN);
  return { deadline, hung: deadline + DEADLINE_MARGIN - HUNG_MARGIN };
}

function secondsOf(time: string): number {
  const [hours = 0, minutes = 0, seconds = 0] = time.split(":").map(Number);
  return hours * 3600 + minutes * 60 + seconds;
}
