// What a month's distances measure, and which router gave them. A month has one definition.

import { BUILTIN, profileName, routerKind } from "../config/osrm.ts";
import type { Settings } from "../config/settings-schema.ts";
import { Failure } from "../core/errors.ts";
import { newestFirst } from "../core/months.ts";
import { fold } from "../tables/columns/column-names.ts";
import type { Stamp } from "../tables/tables.ts";
import type { Snapshot } from "./snapshot.ts";

export type Measures = Record<string, string>;

export function measuresOf({ input, osrm }: Settings): Measures {
  return {
    "input.origin": [input.origin].flat().join(", "),
    "input.destination": [input.destination].flat().join(", "),
    "osrm.profile": profileName(osrm.profile),
    ...(input.month_column && { "input.month_column": input.month_column, "input.time_zone": input.time_zone }),
  };
}

/** Under another rule an order may fall into another month, and would then be published in both. */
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
