import { z } from "zod";
import { Failure, messageOf } from "../core/errors.ts";
import type { Store } from "../store/store.ts";

/** The version of every JSON file under `control/` but the bookmark, whose format is the previous pipeline's. */
export const STATE_VERSION = 3;

/** Accepts every state format. Each format only adds fields, which a schema's defaults fill in for older files. */
export const version = z.literal([1, 2, STATE_VERSION]).transform(() => STATE_VERSION);

/** A state file exists, but is damaged or was written by a later release. */
export class UnreadableState extends Failure {}

export interface DocumentKind<T> {
  schema: z.ZodType<T>;
  /** The advice to print when the file is damaged. */
  remedy: string;
  unversioned?: boolean;
  /** Corrects a document of an earlier format, where defaults are not enough. */
  migrate?(value: T): T;
}

/** Reads a JSON state file, or returns null if it does not exist. A damaged file throws: it never counts as empty. */
export async function readDocument<T>(
  store: Store,
  key: string,
  kind: DocumentKind<T>,
): Promise<{ value: T; etag: string } | null> {
  const found = await store.get(key);
  if (!found) return null;
  const url = `${store.url}/${key}`;
  const damaged = (cause: string): Failure => new UnreadableState(`${url} is damaged (${cause}). ${kind.remedy}`);
  const json = await Promise.try(() => JSON.parse(new TextDecoder().decode(found.bytes))).catch((error) => {
    throw damaged(messageOf(error));
  });
  if (!kind.unversioned && json?.version > STATE_VERSION) {
    throw new UnreadableState(
      `${url} has format version ${json.version}, and this release reads up to ${STATE_VERSION}. Run the later release that wrote it.`,
    );
  }
  const { data, error } = kind.schema.safeParse(json);
  if (error) throw damaged([...error.issues[0]!.path, error.issues[0]!.message].join(": "));
  return { value: kind.migrate && json.version < STATE_VERSION ? kind.migrate(data) : data, etag: found.etag };
}

export function toJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}
