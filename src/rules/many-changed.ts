// Warns when so many published keys change at once that the export is more likely wrong than corrected.
import { counted, formatCount, formatShare } from "../core/words.ts";

const FEWEST_KEYS = 100;
const MOST_SHARE = 0.1;

export interface Changes {
  /** The number of published keys that could have changed. */
  keys: number;
  changed: number;
  /** The number of changed keys that no longer have a distance. */
  withdrawn: number;
}

/** Returns the message of the warning `many_changed`, or null. `files` are the source files that changed the keys. */
export function manyChanged({ keys, changed, withdrawn }: Changes, month: string, files: string[]): string | null {
  if (changed < FEWEST_KEYS || changed <= keys * MOST_SHARE) return null;
  const others = files.length > 1 ? ` and ${counted(files.length - 1, "other file")}` : "";
  return (
    `${files[0]}${others} changed ${formatShare(changed, keys)} of the keys that ${month} had (${formatCount(changed)} of ` +
    `${formatCount(keys)}): ${formatCount(changed - withdrawn)} have a new distance, and ${formatCount(withdrawn)} have ` +
    "none any more. If an export is wrong, take it back with: retract FILE"
  );
}
