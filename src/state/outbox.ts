import { z } from "zod";
import { digest } from "../core/digest.ts";
import type { Month } from "../core/months.ts";
import { ConflictError, type Store } from "../store/store.ts";
import { type DocumentKind, readDocument, STATE_VERSION, toJson } from "./document.ts";
import { OUTBOX } from "./layout.ts";
import type { Move } from "./ledger-format.ts";

const schema = z.object({
  version: z.literal(STATE_VERSION),
  id: z.string(),
  published_at: z.string(),
  month: z.string(),
  object: z.string(),
  rows: z.int(),
});

/** A published file that loaders have not been told of yet. */
export type Announcement = z.output<typeof schema>;

const KIND: DocumentKind<Announcement> = { schema, remedy: "Delete it, and tell the loaders of that file by hand." };

/** Safe to repeat: the id and the time both follow from the published file. */
export async function leaveAnnouncement(store: Store, month: Month, { to, rows }: Move): Promise<void> {
  const published = await store.stat(to);
  if (!published) return;
  const object = `${store.url}/${to}`;
  const id = digest(object);
  const published_at = new Date(published.modified).toISOString();
  const announcement: Announcement = { version: STATE_VERSION, id, published_at, month, object, rows };
  await store.put(`${OUTBOX}${id}.json`, toJson(announcement), { ifAbsent: true }).catch((error) => {
    if (!(error instanceof ConflictError)) throw error;
  });
}

export async function readAnnouncement(store: Store, key: string): Promise<Announcement | null> {
  return (await readDocument(store, key, KIND))?.value ?? null;
}
