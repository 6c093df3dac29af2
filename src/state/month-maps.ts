// Records which maps a month's distances came from. A change of routing options counts as a new map.
import { z } from "zod";
import { formatTime } from "../core/words.ts";

export const monthMap = z.object({
  /** With `input.vehicle`: the vehicle that this map routed, and its profile. */
  vehicle: z.string().optional(),
  profile: z.string().optional(),
  /** OSRM's `data_version`, or null for a map without one. */
  version: z.string().nullable(),
  /** The `routingOptions` of `osrm.url`. */
  options: z.string(),
  /** When the first run that used this map opened the month. Null if the month has no older results. */
  since: z.iso.datetime().nullable(),
});

export type MonthMap = z.output<typeof monthMap>;

/** Returns a month's maps, oldest first, with those of the current run added. */
export function withMaps(maps: readonly MonthMap[], added: readonly MonthMap[]): MonthMap[] {
  if (added[0]?.since === null) return [...added];
  const isNew = ({ vehicle, version, options }: MonthMap): boolean => {
    const last = maps.findLast((map) => map.vehicle === vehicle);
    return last?.version !== version || last.options !== options;
  };
  // If every row's map is known, a vehicle's first map gets no start time, because it routed all rows of that vehicle.
  const isFirst = ({ vehicle }: MonthMap): boolean =>
    maps[0]?.since === null && maps.every((map) => map.vehicle !== vehicle);
  return [...maps, ...added.filter(isNew).map((map) => (isFirst(map) ? { ...map, since: null } : map))];
}

/** Returns the map that routed one of our results, if it is known. `processed` is the row's `processing_timestamp`. */
export function mapOfResult(
  all: readonly MonthMap[],
  processed: string | null,
  vehicle?: string | null,
): MonthMap | undefined {
  const maps = all.filter((map) => map.vehicle === vehicle);
  if (processed === null) return maps.length === 1 && maps[0]!.since === null ? maps[0] : undefined;
  return maps.findLast(({ since }) => since === null || Date.parse(since) <= Date.parse(processed));
}

export function nameOfMap({ version, options }: Pick<MonthMap, "version" | "options">): string {
  return `${version === null ? "a map without a version" : `map "${version}"`}${options && ` with ${options}`}`;
}

/** Returns a message of the warning `map_changed` for each vehicle that has several maps in a month. */
export function describeMaps(month: string, all: readonly MonthMap[]): string[] {
  return Array.from(Map.groupBy(all, ({ vehicle }) => vehicle)).flatMap(([vehicle, maps]) => {
    if (maps.length < 2) return [];
    const names = maps.map((map, at) => nameOfMap(map) + (at > 0 ? ` since ${formatTime(map.since!)} UTC` : ""));
    return (
      `${month} has distances${vehicle ? ` for ${vehicle}` : ""} from ${names.join(", then from ")}. The same trip may have ` +
      `two distances in it. To route the whole month on one map: run --month ${month} --reprocess`
    );
  });
}
