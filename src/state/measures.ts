// The settings that define a month's distances, and the router that gave them. They must not change within a month.

import { BUILTIN, profileName, routerKind } from "../config/osrm.ts";
import type { Settings } from "../config/settings-schema.ts";
import { vehiclesOf } from "../config/vehicles.ts";
import { Failure } from "../core/errors.ts";
import { newestFirst } from "../core/months.ts";
import type { Entry } from "../store/store.ts";
import { fold } from "../tables/columns/column-names.ts";
import type { Stamp } from "../tables/tables.ts";
import type { MonthMap } from "./month-maps.ts";
import type { OutputMonth, Snapshot } from "./snapshot.ts";

export type Measures = Record<string, string>;

export function measuresOf({ input, osrm }: Settings): Measures {
  return {
    "input.origin": [input.origin].flat().join(", "),
    "input.destination": [input.destination].flat().join(", "),
    ...(input.vehicle ? { "input.vehicle": input.vehicle } : { "osrm.profile": profileName(osrm.profile) }),
    ...(input.month_column && { "input.month_column": input.month_column, "input.time_zone": input.time_zone }),
  };
}

/**
 * Fails if the rule that assigns orders to months has changed, because an order could then be published in two months.
 */
export function requireSameMonthRule({ landed, ledgers }: Snapshot, settings: Settings): void {
  const now = monthRuleOf(measuresOf(settings));
  for (const month of newestFirst(landed)) {
    const then = monthRuleOf(ledgers.get(month)?.measures);
    if (fold(then) === fold(now)) continue;
    throw new Failure(
      `The orders of ${month} got their month by ${then}, and now they would get it by ${now}: an order could be ` +
        "published in two months. Set it back, with input.aliases if the column was only renamed, or use a new output.url.",
    );
  }
}

function monthRuleOf(measures: Measures | null | undefined): string {
  const { "input.month_column": column, "input.time_zone": zone } = measures ?? {};
  return column ? `input.month_column = ${column} and input.time_zone = ${zone}` : "input.layout";
}

const UNSET = "null";

/** Returns the first setting that differs from a month's, ignoring spelling. Only vehicles that it has routed count. */
export function differingMeasure(
  { measures, maps }: { measures: Measures | null; maps: readonly MonthMap[] },
  settings: Settings,
): { setting: string; was: string; now: string } | undefined {
  const recorded = measures && { "input.vehicle": UNSET, ...measures, ...profilesOf(maps) };
  const vehicles = vehiclesOf(settings).map(({ name, profile }) => ({ vehicle: name, profile: profileName(profile) }));
  const current = { ...measuresOf(settings), ...profilesOf(vehicles) };
  return Object.entries(recorded ?? {})
    .map(([setting, was]) => ({ setting, was, now: current[setting] ?? UNSET }))
    .find(({ was, now }) => fold(was) !== fold(now));
}

function profilesOf(maps: readonly Pick<MonthMap, "vehicle" | "profile">[]): Measures {
  return Object.fromEntries(
    maps.flatMap(({ vehicle, profile }) => (vehicle ? [[`osrm.vehicles.${vehicle}.profile`, profile!]] : [])),
  );
}

/**
 * Returns the settings with the `input.vehicle` that a month was routed with, so that an older month can still be read.
 */
export function settingsOfMonth(
  { ledger, published, pairs }: OutputMonth & { pairs: readonly Entry[] },
  settings: Settings,
): Settings {
  // A month with results but no pair files was routed before vehicles were supported.
  if (!ledger?.measures && (published.length === 0 || pairs.length > 0)) return settings;
  return { ...settings, input: { ...settings.input, vehicle: ledger?.measures?.["input.vehicle"] ?? null } };
}

/** The Parquet footer key that marks a file whose distances came from the built-in router. */
const ROUTER = "osrm-distance.router";

export function stampFor({ osrm }: Settings): Stamp {
  return ourStamp({ [ROUTER]: routerKind(osrm) });
}

/** Returns the footer entries that must be copied with a file's rows into another file. */
export function ourStamp(footer: Stamp): Stamp {
  return isBuiltinStamp(footer) ? { [ROUTER]: BUILTIN } : {};
}

export function isBuiltinStamp(footer: Stamp): boolean {
  return footer[ROUTER] === BUILTIN;
}
