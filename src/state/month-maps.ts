// Which maps a month's distances came from. The same map with other routing options counts as another.
import { z } from "zod";
import { formatTime } from "../core/words.ts";

export const monthMap = z.object({
  /** OSRM's `data_version`, or null for a map without one. */
  version: z.string().nullable(),
  /** The `routingOptions` of `osrm.url`. */
  options: z.string(),
  /** When the month was opened by the run that first used it. Null if the month has no older results. */
  since: z.iso.datetime().nullable(),
});

export type MonthMap = z.output<typeof monthMap>;

/** Returns a month's maps, oldest first, once it has received distances from `map`. */
export function withMap(maps: readonly MonthMap[], map: MonthMap): MonthMap[] {
  if (map.since === null) return [map];
  const last = maps.at(-1);
  return last?.version === map.version && last.options === map.options ? [...maps] : [...maps, map];
}

/** Returns the map of a result of ours, if that can be known. `processed` is the row's `processing_timestamp`. */
export function mapOfResult(maps: readonly MonthMap[], processed: string | null): MonthMap | undefined {
  if (processed === null) return maps.length === 1 && maps[0]!.since === null ? maps[0] : undefined;
  return maps.findLast(({ since }) => since === null || Date.parse(since) <= Date.parse(processed));
}

export function nameOfMap({ version, options }: Pick<MonthMap, "version" | "options">): string {
  return `${version === null ? "a map without a version" : `map "${version}"`}${options && ` with ${options}`}`;
}

/** Returns the message of the warning `map_changed`, for a month with several maps. */
export function describeMaps(month: string, maps: readonly MonthMap[]): string {
  const names = maps.map((map, at) => nameOfMap(map) + (at > 0 ? ` since ${formatTime(map.since!)} UTC` : ""));
  return (
    `${month} has distances from ${names.join(", then from ")}. The same trip may have two distances in it. ` +
    `To route the whole month on one map: run --month ${month} --reprocess`
  );
}
