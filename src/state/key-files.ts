// Each published file has a key file under control/keys/: a header, then the `hashKeys` of its rows, in their order.
// A key file is derived from its result file, so one that is missing, damaged or outdated is simply made again.
import { crc32 } from "node:zlib";
import { z } from "zod";
import { digest } from "../core/digest.ts";
import { ignoreFileError } from "../core/errors.ts";
import { HASH_BYTES, KEY_TYPES } from "../core/keys.ts";
import { type Entry, type Store, sourceOf } from "../store/store.ts";
import { STATE_VERSION, version } from "./document.ts";
import { keyFileKey } from "./names.ts";

/** The header is the CRC-32 of all that follows it, and then JSON that is padded with spaces. */
const [CHECKSUM_BYTES, HEADER_BYTES] = [4, 256];
const PIECE_BYTES = 4 << 20;

const schema = z.object({
  version,
  /** Identifies the version of the result file that this key file describes: see `subjectOf`. */
  subject: z.string(),
  type: z.enum(KEY_TYPES),
  /** The number of rows that have no key, or whose key an earlier row of the month has. */
  repeats: z.number(),
  /** Whether the result file has keys that were written as floating-point numbers: see `hasFloatKeys`. */
  floats: z.boolean(),
  /** Whether the file has a forgotten key or a key with a line break. `forget` cannot find those by their hash. */
  suspect: z.boolean(),
});

export type KeyFacts = Omit<z.output<typeof schema>, "version" | "subject">;

/**
 * Hashes a result file's name and ETag. If it has repeats, it hashes the earlier files too, which that count depends
 * on.
 */
function subjectOf(file: Entry, { repeats }: KeyFacts, published: readonly Entry[]): string {
  const files = repeats > 0 ? published.slice(0, published.indexOf(file) + 1) : [file];
  return digest(JSON.stringify(files.map(({ key, etag }) => [key, etag])));
}

/** Writes the key file of a result file. `published` lists the month's published files, oldest first. */
export async function writeKeyFile(
  output: Store,
  file: Entry,
  published: readonly Entry[],
  facts: KeyFacts,
  hashes: Int32Array[],
): Promise<void> {
  const header = JSON.stringify({ version: STATE_VERSION, subject: subjectOf(file, facts, published), ...facts });
  const padded = Buffer.from(header.padStart(header.length + CHECKSUM_BYTES).padEnd(HEADER_BYTES));
  const bytes = Buffer.from(Bun.concatArrayBuffers([padded, ...hashes]));
  bytes.writeUInt32LE(crc32(bytes.subarray(CHECKSUM_BYTES)));
  await output.put(keyFileKey(file), bytes);
}

/** Passes a key file's hashes to `take` in pieces. If it is damaged or outdated, returns null: discard the hashes. */
export async function readKeyFile(
  { output, stop }: { output: Store; stop: AbortSignal },
  keyFile: Entry,
  file: Entry,
  published: readonly Entry[],
  take: (piece: Uint8Array, position: number) => void,
): Promise<(KeyFacts & { rows: number }) | null> {
  const { size, read } = sourceOf(output, keyFile, stop);
  let [header, checksum] = [Buffer.alloc(0), 0];
  for (let start = 0; start < size; start += PIECE_BYTES) {
    const piece = await read(start, Math.min(size, start + PIECE_BYTES)).catch(ignoreFileError);
    if (!piece) return null;
    if (start === 0) header = Buffer.from(piece.subarray(0, HEADER_BYTES));
    checksum = crc32(piece.subarray(start === 0 ? CHECKSUM_BYTES : 0), checksum);
    take(piece.subarray(start === 0 ? HEADER_BYTES : 0), Math.max(0, start - HEADER_BYTES));
  }
  if (size <= HEADER_BYTES || header.readUInt32LE() !== checksum) return null;
  const { data } = schema.safeParse(JSON.parse(header.toString("utf8", CHECKSUM_BYTES)));
  if (!data || data.subject !== subjectOf(file, data, published)) return null;
  return { ...data, rows: (size - HEADER_BYTES) / HASH_BYTES };
}

/** Returns the key files that belong to none of these result files. */
export function spareKeyFiles(keyFiles: readonly Entry[], results: readonly Entry[]): Entry[] {
  const needed = new Set(results.map(keyFileKey));
  return keyFiles.filter(({ key }) => !needed.has(key));
}
