// Reads one file on a local disk, and computes its ETag.
import { type BigIntStats, constants } from "node:fs";
import * as fs from "node:fs/promises";
import { digest } from "../core/digest.ts";
import { codeOf } from "../core/errors.ts";
import type { Entry } from "./store.ts";

/** The name prefix of a file that is still being written. */
export const DRAFT = ".osrm-distance-draft-";
/**
 * Files up to this size get a content hash as their ETag. Larger files get their size and time, which needs no read.
 */
const MOST_HASHED_BYTES = 1 << 20;

/**
 * Whether a file's ETag is a hash. JSON state is hashed at any size, because it changes faster than file times tick.
 */
export function isHashed({ key, size }: Entry): boolean {
  return size <= MOST_HASHED_BYTES || key.endsWith(".json");
}

export function unhashedEntry(key: string, { size, mtimeNs, mtimeMs }: BigIntStats): Entry {
  return { key, size: Number(size), etag: `${size}-${mtimeNs}`, modified: Number(mtimeMs / 1000n) * 1000 };
}

/** Returns an open file's entry with its ETag, or null if it is not a regular file. */
export async function describe(file: fs.FileHandle, key: string): Promise<Entry | null> {
  const stats = await file.stat({ bigint: true });
  if (!stats.isFile()) return null;
  const entry = unhashedEntry(key, stats);
  return isHashed(entry) ? { ...entry, etag: digest(await readRange(file, 0, entry.size)) } : entry;
}

export async function readRange(file: fs.FileHandle, start: number, end: number): Promise<Uint8Array> {
  const bytes = new Uint8Array(end - start);
  for (let filled = 0; filled < bytes.length; ) {
    const { bytesRead } = await file.read(bytes, filled, bytes.length - filled, start + filled);
    if (bytesRead === 0) return bytes.subarray(0, filled);
    filled += bytesRead;
  }
  return bytes;
}

export async function withFile<T>(path: string, use: (file: fs.FileHandle) => Promise<T>): Promise<T> {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  await using file = await fs.open(path, constants.O_RDONLY | constants.O_NONBLOCK);
  return await use(file);
}

export function unlessMissing<T>(work: Promise<T>): Promise<T | null> {
  return work.catch((error) => {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return null;
    throw error;
  });
}
