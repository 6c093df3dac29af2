import { z } from "zod";
import type { Clock } from "../core/clock.ts";
import { ServiceError } from "../core/errors.ts";
import type { Log } from "../core/log.ts";
import type { Month } from "../core/months.ts";
import { formatTimestamp } from "../core/words.ts";
import { ConflictError, type Store } from "../store/store.ts";
import { type DocumentKind, readDocument, toJson } from "./document.ts";
import { BOOKMARK } from "./names.ts";

/** The bookmark, in the previous pipeline's format. Unknown fields are kept. */
const schema = z.looseObject({
  completed_partitions: z.array(z.string()).default([]),
  delta_timestamps: z
    .record(
      z.string(),
      z.string().refine((time) => !Number.isNaN(parseTime(time)), "not an ISO time"),
    )
    .default({}),
});

export type Bookmark = z.output<typeof schema>;

/** A month's bookmark entry: closed, or a checkpoint in milliseconds up to which all its files are published. */
export type Claim = "closed" | number;

const KIND: DocumentKind<Bookmark> = {
  schema,
  unversioned: true,
  remedy: "Repair it or restore an earlier version. Without it every month is open again, and is read once more.",
};
const ATTEMPTS = 5;

export async function readBookmark(store: Store): Promise<Bookmark> {
  return (await readDocument(store, BOOKMARK, KIND))?.value ?? schema.parse({});
}

export function checkpointOf(bookmark: Bookmark, month: Month): number | null {
  const time = bookmark.delta_timestamps[month];
  return time === undefined ? null : parseTime(time);
}

/** Returns the bookmark with the claim added, or null if it is already that far. The bookmark never moves back. */
export function withClaim(bookmark: Bookmark, month: Month, claim: Claim): Bookmark | null {
  const checkpoint = checkpointOf(bookmark, month);
  if (claim !== "closed") {
    if (checkpoint !== null && checkpoint >= claim) return null;
    // The previous pipeline compares these timestamps as text, so they must have its exact format.
    const time = `${new Date(claim).toISOString().slice(0, 19)}+00:00`;
    return { ...bookmark, delta_timestamps: { ...bookmark.delta_timestamps, [month]: time } };
  }
  if (checkpoint === null && bookmark.completed_partitions.includes(month)) return null;
  const { [month]: _, ...delta_timestamps } = bookmark.delta_timestamps;
  return { ...bookmark, completed_partitions: [...bookmark.completed_partitions, month], delta_timestamps };
}

/** Merges the claim into the stored bookmark, retrying until a read shows it. Returns true if a write was needed. */
export async function writeClaim(
  { output, clock, log }: { output: Store; clock: Clock; log: Log },
  month: Month,
  claim: Claim,
): Promise<boolean> {
  for (let writes = 0; ; writes++) {
    const stored = await readDocument(output, BOOKMARK, KIND);
    const moved = withClaim(stored?.value ?? schema.parse({}), month, claim);
    if (!moved) return writes > 0;
    if (writes === ATTEMPTS) {
      throw new ServiceError(`${output.url}/${BOOKMARK} keeps changing. Is the previous pipeline still scheduled?`);
    }
    const text = toJson({
      ...moved,
      completed_partitions: [...new Set(moved.completed_partitions)].sort(),
      last_updated: formatTimestamp(clock.now()),
    });
    await output.put(BOOKMARK, text, stored ? { ifMatch: stored.etag } : { ifAbsent: true }).catch((error) => {
      if (!(error instanceof ConflictError)) throw error;
      log.warn("Conflict: another writer changed the bookmark. Reading it again to merge.");
    });
  }
}

/** Parses an ISO time. A time without a zone is taken as UTC. */
function parseTime(time: string): number {
  if (!/^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/.test(time)) return Number.NaN;
  return Date.parse(/(Z|[+-]\d\d:?\d\d)$/.test(time) ? time : `${time}Z`);
}
