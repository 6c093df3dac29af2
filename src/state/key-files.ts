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
  /** The `subjectOf` the result file. */
  subject: z.string(),
  type: z.enum(KEY_TYPES),
  /** The rows without a key, and those whose key an earlier row of the month has. */
  repeats: z.number(),
  /** Whether the file `hasFloatKeys`. */
  floats: z.boolean(),
  /** Whether it has a forgotten key, or a key of several lines. `forget` cannot find those by their hash. */
  suspect: z.boolean(),
});

export type KeyFacts = Omit<z.output<typeof schema>, "version" | "subject">;

/** Names the version of a result file. A count of repeats also depends on the files before it, so it names those too. */
function subjectOf(file: Entry, { repeats }: KeyFacts, published: readonly Entry[]): string {
  const files = repeats > 0 ? published.slice(0, published.indexOf(file) + 1) : [file];
  return digest(JSON.stringify(files.map(({ key, etag }) => [key, etag])));
}

/** `published` is the month's files, oldest first. */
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

/** Gives the hashes to `take` in pieces. Returns null, and they are worthless, unless they describe this very `file`. */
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
