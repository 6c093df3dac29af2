// What a month's distances measure, and which router gave them. A month has one definition.

import { BUILTIN, profileName, routerKind } from "../config/osrm.ts";
import type { Settings } from "../config/settings-schema.ts";
import { fold } from "../tables/columns/column-names.ts";
import type { Stamp } from "../tables/tables.ts";

export type Measures = Record<string, string>;

export function measuresOf({ input, osrm }: Settings): Measures {
  return {
    "input.origin": [input.origin].flat().join(", "),
    "input.destination": [input.destination].flat().join(", "),
    "osrm.profile": profileName(osrm.profile),
  };
}

/** The first setting that differs from a month's, spelling aside. */
export function differingMeasure(recorded: Measures | null, settings: Settings): string | undefined {
  return Object.entries(measuresOf(settings)).find(([path, now]) => fold(recorded?.[path] ?? now) !== fold(now))?.[0];
}

/** Every file that holds the built-in router's numbers says so in its footer, under this name. */
const ROUTER = "osrm-distance.router";

export function stampFor({ osrm }: Settings): Stamp {
  return ourStamp({ [ROUTER]: routerKind(osrm) });
}

/** What of a footer goes with its rows into another file. */
export function ourStamp(footer: Stamp): Stamp {
  return isBuiltinStamp(footer) ? { [ROUTER]: BUILTIN } : {};
}

export function isBuiltinStamp(footer: Stamp): boolean {
  return footer[ROUTER] === BUILTIN;
}
