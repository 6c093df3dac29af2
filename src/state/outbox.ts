import { z } from "zod";
import { digest } from "../core/digest.ts";
import type { Month } from "../core/months.ts";
import { inParallel } from "../core/parallel.ts";
import { ConflictError, type Store } from "../store/store.ts";
import { type DocumentKind, readDocument, STATE_VERSION, toJson, version } from "./document.ts";
import type { Move } from "./ledger.ts";
import { OUTBOX } from "./names.ts";

const schema = z.object({
  version,
  id: z.string().regex(/^[0-9a-f]{32}$/),
  published_at: z.string(),
  month: z.string(),
  object: z.string(),
  rows: z.int(),
  /** The published files that this file replaces. */
  replaces: z.array(z.string()).optional(),
});

/** A published file that loaders have not been told of yet. */
export type Announcement = z.output<typeof schema>;

const KIND: DocumentKind<Announcement> = { schema, remedy: "Delete it, and tell the loaders of that file by hand." };

const keyOf = (id: string): string => `${OUTBOX}${id}.json`;

/**
 * Puts an event for a published file into the outbox. It is safe to repeat, because the event depends only on the file.
 */
export async function leaveAnnouncement(store: Store, month: Month, { to, rows, replaces }: Move): Promise<void> {
  const published = await store.stat(to);
  if (!published) return;
  const object = `${store.url}/${to}`;
  const id = digest(object);
  const published_at = new Date(published.modified).toISOString();
  const announcement: Announcement = { version: STATE_VERSION, id, published_at, month, object, rows };
  if (replaces) announcement.replaces = [`${store.url}/${replaces}`];
  await store.put(keyOf(id), toJson(announcement), { ifAbsent: true }).catch((error) => {
    if (!(error instanceof ConflictError)) throw error;
  });
}

/** Returns the waiting events, oldest first. An unreadable event is reported to `onError` and skipped. */
export async function readOutbox(store: Store, onError: (error: unknown) => void): Promise<Announcement[]> {
  const found = await inParallel(await store.list(OUTBOX), ({ key }) => readDocument(store, key, KIND).catch(onError));
  const order = ({ published_at, object }: Announcement): string => published_at + object;
  return found.flatMap((each) => each?.value ?? []).sort((a, b) => (order(a) < order(b) ? -1 : 1));
}

export function forgetAnnouncements(store: Store, ids: readonly string[]): Promise<void> {
  return store.delete(ids.map(keyOf));
}
