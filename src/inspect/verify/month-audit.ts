import { FileError } from "../../core/errors.ts";
import { type Keys, keyAt } from "../../core/keys.ts";
import type { Month } from "../../core/months.ts";
import type { Entry } from "../../store/store.ts";
import type { Unreadable } from "../inspection.ts";

export const MOST_SAMPLES = 10;

export const COUNTS = [
  "missing",
  "duplicated",
  "unpublished",
  "source_rows",
  "keyless_rows",
  "published",
  "rejected",
  "changed",
  "undecided",
  "stale",
  "unknown_pairs",
  "orphans",
  "deleted",
  "forgotten",
  "forgotten_published",
] as const;

/** The counts whose keys `verify --list` prints. */
export const LISTS = [
  "missing",
  "unpublished",
  "duplicated",
  "changed",
  "undecided",
  "stale",
  "unknown_pairs",
  "orphans",
  "deleted",
  "forgotten_published",
] as const satisfies (typeof COUNTS)[number][];

/** Collects the keys that make up one of verify's counts, for `--list`. */
export class KeyList {
  readonly keys: string[] = [];

  constructor(readonly count: (typeof LISTS)[number] | null) {}

  add(count: (typeof LISTS)[number], keys: Keys, row: number): void {
    if (count === this.count) this.keys.push(keyAt(keys, row));
  }
}

/** A key, and the published file that holds it. */
export interface Sample {
  key: string;
  file: string;
}

/** What `verify --json` prints for a month. docs/operating.md says what each count holds. */
export interface MonthAudit extends Record<(typeof COUNTS)[number], number> {
  month: Month;
  /** The number of missing keys per source file. A key is counted for the first file that holds it. */
  missing_by_file: { file: string; missing: number }[];
  missing_samples: { key: string; file: string; row: number }[];
  /** Some duplicated keys, each with the file that holds its second copy. */
  duplicated_samples: Sample[];
  changed_samples: Sample[];
  orphan_samples: Sample[];
  forgotten_samples: Sample[];
  unreadable: Unreadable[];
  excluded: string[];
  retracted: string[];
}

export function emptyAudit(month: Month): MonthAudit {
  return {
    month,
    ...(Object.fromEntries(COUNTS.map((name) => [name, 0])) as Record<(typeof COUNTS)[number], number>),
    ...{ missing_by_file: [], missing_samples: [], duplicated_samples: [], changed_samples: [], orphan_samples: [] },
    ...{ forgotten_samples: [], unreadable: [], excluded: [], retracted: [] },
  };
}

export function addSample<T>(samples: T[], make: () => T): void {
  if (samples.length < MOST_SAMPLES) samples.push(make());
}

/** Records a damaged file in the audit. Any other error comes from the store, and is thrown. */
export function noteUnreadable(audit: MonthAudit, file: Entry, error: unknown): void {
  if (!(error instanceof FileError)) throw error;
  audit.unreadable.push({ file: file.key, error: error.message });
}
