// The keys that `forget` has erased, as salted hashes.
import { z } from "zod";
import { type Keys, keyAt, keyCount, keysFrom } from "../core/keys.ts";
import { COORDINATES_PER_ROW, type Coordinates } from "../core/rows.ts";
import type { Store } from "../store/store.ts";
import { type DocumentKind, readDocument, STATE_VERSION, toJson, version } from "./document.ts";
import { FORGOTTEN } from "./names.ts";

/**
 * Each entry is five hex digits of a quick hash and then a SHA-256, so that most keys are ruled out without SHA-256.
 */
const schema = z.object({
  version,
  salt: z.string(),
  hashes: z.array(z.string().regex(/^[0-9a-f]{37}$/)),
  unfinished: z.boolean().default(false),
});
const QUICK_DIGITS = 5;

const KIND: DocumentKind<z.output<typeof schema>> = {
  schema,
  remedy: "Restore an earlier version. Without it, the keys that were forgotten are published again.",
};

export class Forgotten {
  private readonly hashes = new Set<string>();
  private readonly quick = new Set<number>();

  private constructor(
    private readonly salt: string,
    /** The last `forget` did not finish, so any file may still hold a forgotten key. */
    readonly unfinished: boolean,
    private etag?: string,
  ) {}

  static async read(output: Store): Promise<Forgotten> {
    const found = await readDocument(output, FORGOTTEN, KIND);
    const forgotten = new Forgotten(
      found?.value.salt ?? crypto.randomUUID(),
      found?.value.unfinished ?? false,
      found?.etag,
    );
    for (const hash of found?.value.hashes ?? []) forgotten.remember(hash);
    return forgotten;
  }

  /** Returns the rows whose key is forgotten, and those with a cell that contains the CSV line of a forgotten key. */
  rowsIn(keys: Keys, coordinates?: Coordinates): number[] {
    if (this.hashes.size === 0) return [];
    const rows = this.rowsSwallowing(keys);
    for (let row = 0, count = keyCount(keys); row < count; row++) if (this.has(keys, row)) rows.push(row);
    for (const [cell, text] of coordinates?.unreadable ?? []) {
      if (this.isSwallowedBy(text)) rows.push(Math.floor(cell / COORDINATES_PER_ROW));
    }
    return rows;
  }

  /** Returns the rows whose cell contains the CSV line of a forgotten key, as after a stray quote. */
  rowsSwallowing(cells: Keys): number[] {
    if (!hasLineBreak(cells)) return [];
    return [...Array(keyCount(cells)).keys()].filter((row) => this.isSwallowedBy(keyAt(cells, row)));
  }

  /** Adds keys to the list in memory. `save` stores them. */
  add(texts: readonly string[]): void {
    const keys = keysFrom(texts);
    for (const row of texts.keys()) this.remember(this.hashOf(keys, row));
  }

  async save(output: Store, unfinished: boolean): Promise<void> {
    const text = toJson({ version: STATE_VERSION, salt: this.salt, hashes: [...this.hashes].sort(), unfinished });
    this.etag = await output.put(FORGOTTEN, text, this.etag ? { ifMatch: this.etag } : { ifAbsent: true });
  }

  private has(keys: Keys, row: number): boolean {
    return this.quick.has(quickHash(keys, row)) && this.hashes.has(this.hashOf(keys, row));
  }

  private isSwallowedBy(text: string): boolean {
    const cells = swallowedCells(text);
    return cells.length > 0 && this.rowsIn(keysFrom(cells)).length > 0;
  }

  private remember(hash: string): void {
    this.hashes.add(hash);
    this.quick.add(Number.parseInt(hash.slice(0, QUICK_DIGITS), 16));
  }

  private hashOf(keys: Keys, row: number): string {
    const key = keys.bytes.subarray(keys.offsets[row], keys.offsets[row + 1]);
    const sha = new Bun.CryptoHasher("sha256", this.salt).update(key).digest("hex");
    return quickHash(keys, row).toString(16).padStart(QUICK_DIGITS, "0") + sha.slice(0, 32);
  }
}

export function hasLineBreak({ bytes }: Keys): boolean {
  return bytes.includes(0x0a) || bytes.includes(0x0d);
}

/** Splits a cell that a stray CSV quote spread over several lines into those lines' cells. Other text gives none. */
export function swallowedCells(text: string): string[] {
  if (!/[\r\n]/.test(text) || !/[,;|\t]/.test(text)) return [];
  // Also split at " (", because the CSV reader may have appended a remark in brackets.
  return text.split(/[\r\n,;|\t"]+| \(/).map((cell) => cell.trim());
}

/** Returns 20 bits of FNV-1a, mixed once more. These hashes are stored, so never change the function. */
function quickHash({ offsets, bytes }: Keys, row: number): number {
  let hash = 0x811c9dc5;
  for (let at = offsets[row]!, end = offsets[row + 1]!; at < end; at++) hash = Math.imul(hash ^ bytes[at]!, 0x01000193);
  return Math.imul(hash, 0x9e3779b1) >>> (32 - QUICK_DIGITS * 4);
}
