// Reads the deleted rows of a Delta table's file. See "Deletion Vectors" in PROTOCOL.md of github.com/delta-io/delta.
import { crc32 } from "node:zlib";
import { decode as decodeZ85 } from "@alttiri/base85";
import { Bitset } from "../core/bitset.ts";
import { FileError } from "../core/errors.ts";
import type { Store } from "../store/store.ts";
import type { VectorDescriptor } from "./delta-log.ts";

export interface DeletionVector extends VectorDescriptor {
  /** The table's folder. */
  root: string;
}

/**
 * The offset of the bitmap for rows below 2³², by the vector's first four bytes. The second entry is an older layout,
 * which the protocol's own example uses.
 */
const BITMAP_AT: Record<string, number> = { d1d33964: 16, "6439d3d0": 12 };
const UUID_CHARACTERS = 20;

/**
 * Reads the rows that a deletion vector deletes from `file`. Throws `FileError` if the vector is missing or damaged.
 */
export async function readDeadRows(vector: DeletionVector, file: string, input: Store): Promise<Bitset> {
  const dead = new Bitset();
  if (vector.cardinality === 0) return dead;
  const key = vector.storageType === "i" ? null : keyOf(vector);
  const unusable = (state: string): FileError =>
    new FileError(`${file} has a deletion vector that is ${state}, in ${key ?? "the table's log"}. Restore it.`);
  const bytes = key ? await fetchBitmap(key, vector, input) : decodeZ85(vector.pathOrInlineDv);
  if (!bytes) throw unusable("missing");
  const start = BITMAP_AT[bytes.subarray(0, 4).toHex()];
  if (start === undefined) throw unusable("damaged");

  // The browser build embeds its WebAssembly. The default build loads it from a file, which the executable lacks.
  const { RoaringBitmap32, roaringLibraryInitialize } = await import("roaring-wasm/browser");
  await roaringLibraryInitialize();
  const bitmap = new RoaringBitmap32();
  try {
    bitmap.deserialize(bytes.subarray(start), "portable");
    if (bitmap.size === vector.cardinality) for (const row of bitmap) dead.add(row);
  } catch {
    throw unusable("damaged");
  } finally {
    bitmap.dispose();
  }
  if (dead.size !== vector.cardinality) throw unusable("damaged");
  return dead;
}

function keyOf({ root, pathOrInlineDv: name }: DeletionVector): string {
  const prefix = name.slice(0, -UUID_CHARACTERS);
  const digits = decodeZ85(name.slice(-UUID_CHARACTERS)).toHex();
  const uuid = digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  return `${root}${prefix && `${prefix}/`}deletion_vector_${uuid}.bin`;
}

/**
 * Fetches a stored vector's bytes. Returns null if its file is missing, and no bytes if the size or checksum is wrong.
 */
async function fetchBitmap(key: string, vector: DeletionVector, input: Store): Promise<Uint8Array | null> {
  const entry = await input.stat(key);
  if (!entry) return null;
  const start = (vector.offset ?? 1) + 4;
  const end = start + vector.sizeInBytes + 4;
  if (end > entry.size) return new Uint8Array();
  const stored = Buffer.from(await input.read(entry, start, end));
  const bytes = stored.subarray(0, -4);
  return crc32(bytes) === stored.readUInt32BE(bytes.length) ? bytes : new Uint8Array();
}
