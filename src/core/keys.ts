/**
 * The orders' keys as UTF-8 text in Arrow's layout, so that a block holds no string per row. An empty key is missing.
 */
export interface Keys {
  /**
   * Key `i` is `bytes[offsets[i] .. offsets[i + 1]]`. The offsets start at 0, and there is one more than there are
   * keys.
   */
  offsets: Int32Array;
  bytes: Uint8Array;
}

export const KEY_TYPES = ["text", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"] as const;

/** How keys are stored in a result file. They are always compared as text. */
export type KeyType = (typeof KEY_TYPES)[number];

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export function keyCount(keys: Keys): number {
  return keys.offsets.length - 1;
}

export function isMissingKey(keys: Keys, row: number): boolean {
  return keys.offsets[row] === keys.offsets[row + 1];
}

export function keyAt(keys: Keys, row: number): string {
  return decoder.decode(keys.bytes.subarray(keys.offsets[row], keys.offsets[row + 1]));
}

export function keysFrom(texts: readonly string[]): Keys {
  const offsets = new Int32Array(texts.length + 1);
  for (const [row, text] of texts.entries()) offsets[row + 1] = offsets[row]! + Buffer.byteLength(text);
  return { offsets, bytes: new TextEncoder().encode(texts.join("")) };
}

export function takeKeys(keys: Keys, rows: Uint32Array): Keys {
  const offsets = new Int32Array(rows.length + 1);
  for (let i = 0; i < rows.length; i++) {
    offsets[i + 1] = offsets[i]! + keys.offsets[rows[i]! + 1]! - keys.offsets[rows[i]!]!;
  }
  const bytes = new Uint8Array(offsets[rows.length]!);
  for (let i = 0, to = 0; i < rows.length; i++) {
    const end = keys.offsets[rows[i]! + 1]!;
    for (let from = keys.offsets[rows[i]!]!; from < end; from++) bytes[to++] = keys.bytes[from]!;
  }
  return { offsets, bytes };
}

/** Returns a copy of the keys in which each marked row has an empty key. */
export function blankKeys(keys: Keys, marks: Uint8Array): Keys {
  const offsets = new Int32Array(keys.offsets.length);
  const bytes = new Uint8Array(keys.bytes.length);
  for (let row = 0, to = 0; row < marks.length; row++) {
    const end = marks[row] ? 0 : keys.offsets[row + 1]!;
    for (let from = keys.offsets[row]!; from < end; from++) bytes[to++] = keys.bytes[from]!;
    offsets[row + 1] = to;
  }
  return { offsets, bytes: bytes.subarray(0, offsets.at(-1)) };
}

export function joinKeys(pieces: readonly Keys[]): Keys {
  if (pieces.length === 1) return pieces[0]!;
  const offsets = new Int32Array(pieces.reduce((sum, piece) => sum + keyCount(piece), 1));
  let row = 0;
  for (const piece of pieces) {
    const base = offsets[row]!;
    for (let i = 1; i < piece.offsets.length; i++) offsets[++row] = base + piece.offsets[i]!;
  }
  const texts = pieces.map((piece) => piece.bytes.subarray(0, piece.offsets.at(-1)));
  return { offsets, bytes: new Uint8Array(Bun.concatArrayBuffers(texts)) };
}

export function sameKey(a: Keys, rowA: number, b: Keys, rowB: number): boolean {
  const end = a.offsets[rowA + 1]!;
  let i = a.offsets[rowA]!;
  let j = b.offsets[rowB]!;
  if (end - i !== b.offsets[rowB + 1]! - j) return false;
  while (i < end) if (a.bytes[i++] !== b.bytes[j++]) return false;
  return true;
}

export const HASH_BYTES = 8;

/** Returns two independent 32-bit hashes for each key, side by side. Key files store them, so never change the hash. */
export function hashKeys({ offsets, bytes }: Keys): Int32Array {
  const hashes = new Int32Array(2 * (offsets.length - 1));
  for (let row = 0; row < offsets.length - 1; row++) {
    let first = 0x2545f491;
    let second = 1;
    for (let at = offsets[row]!, end = offsets[row + 1]!; at < end; at++) {
      first = Math.imul(first ^ bytes[at]!, 0x5bd1e995);
      first ^= first >>> 15;
      second = Math.imul(second + bytes[at]!, 0x9e3779b1);
    }
    hashes[2 * row] = first;
    hashes[2 * row + 1] = second;
  }
  return hashes;
}
