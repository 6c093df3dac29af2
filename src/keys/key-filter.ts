import { HASH_BYTES, hashKeys, type Keys } from "../core/keys.ts";
import { collectAfter } from "../core/memory.ts";
import { inParallel } from "../core/parallel.ts";
import { ScratchFile } from "../host/disk.ts";
import { type KeyFacts, readKeyFile } from "../state/key-files.ts";
import { keyFileKey } from "../state/names.ts";
import type { Entry } from "../store/store.ts";
import type { StoredFiles } from "./scan-rows.ts";

/** How many stored hashes are compared with a block at a time, so that they fit the CPU cache with its `HashSet`. */
const PAGE_ROWS = 1 << 14;

export interface FilteredFile extends KeyFacts {
  rows: number;
  /** The offset of the file's hashes in the local scratch file. */
  position: number;
}

/** Finds the rows of published files that may hold a key, from a local copy of their key files. It misses no match. */
export class KeyFilter implements Disposable {
  /**
   * The published files that have a valid key file, oldest first. Deleting an entry takes that file out of the search.
   */
  readonly files = new Map<Entry, FilteredFile>();
  private readonly disk: ScratchFile;

  constructor(private readonly stored: StoredFiles & { workDir: string }) {
    this.disk = new ScratchFile(stored.workDir);
  }

  /**
   * Fetches the key files of the month's `published` files, which are oldest first. `keyFiles` lists its `keysFolder`.
   */
  async fetch(published: readonly Entry[], keyFiles: readonly Entry[]): Promise<void> {
    const byKey = new Map(keyFiles.map((keyFile) => [keyFile.key, keyFile]));
    let end = 0;
    const fetched = await inParallel(published, async (file) => {
      const [keyFile, position] = [byKey.get(keyFileKey(file)), end];
      if (!keyFile) return null;
      end += keyFile.size;
      const keep = (piece: Uint8Array, at: number): void => this.disk.write(position + at, piece);
      const facts = await readKeyFile(this.stored, keyFile, file, published, keep);
      collectAfter(keyFile.size / HASH_BYTES);
      return facts && { ...facts, position };
    });
    for (const [at, file] of fetched.entries()) if (file) this.files.set(published[at]!, file);
  }

  /** Returns, by file, the rows whose hash matches one of the keys. Each call reads all stored hashes. */
  candidates(keys: Keys): Map<Entry, Uint32Array> {
    const found = new Map<Entry, Uint32Array>();
    if (this.files.size === 0) return found;
    const [wanted, buffer] = [new HashSet(hashKeys(keys)), new Int32Array(2 * PAGE_ROWS)];
    for (const [file, { rows, position }] of this.files) {
      const matches: number[] = [];
      for (let first = 0; first < rows; first += PAGE_ROWS) {
        const page = buffer.subarray(0, 2 * Math.min(PAGE_ROWS, rows - first));
        this.disk.read(position + first * HASH_BYTES, page);
        wanted.pick(page, first, matches);
      }
      if (matches.length > 0) found.set(file, new Uint32Array(matches));
    }
    return found;
  }

  [Symbol.dispose](): void {
    this.disk[Symbol.dispose]();
  }
}

/** An open-addressing set of a block's hashes. A small Bloom filter first rules out 99% of the hashes that it lacks. */
class HashSet {
  /** Each slot is two integers. In an occupied slot, the lowest bit of the first integer is set. */
  private readonly slots: Int32Array;
  private readonly bloom: Int32Array;

  constructor(hashes: Int32Array) {
    const bits = 32 - Math.clz32(hashes.length | 1024);
    this.slots = new Int32Array(2 << bits);
    this.bloom = new Int32Array(1 << (bits - 2));
    for (let i = 0; i < hashes.length; i += 2) {
      const at = this.slotOf(hashes[i]!, hashes[i + 1]!);
      this.slots[at] = hashes[i]! | 1;
      this.slots[at + 1] = hashes[i + 1]!;
      this.bloom[hashes[i]! & (this.bloom.length - 1)]! |= bloomBits(hashes[i + 1]!);
    }
  }

  /** Appends to `rows` each row of the page whose hash is in the set. */
  pick(page: Int32Array, firstRow: number, rows: number[]): void {
    const { bloom, slots } = this;
    for (let i = 0, mask = bloom.length - 1; i < page.length; i += 2) {
      const bits = bloomBits(page[i + 1]!);
      if ((bloom[page[i]! & mask]! & bits) === bits && slots[this.slotOf(page[i]!, page[i + 1]!)] !== 0)
        rows.push(firstRow + (i >> 1));
    }
  }

  /** Returns the slot that holds this hash, or the empty one in which it belongs. */
  private slotOf(first: number, second: number): number {
    const { slots } = this;
    const mask = slots.length - 2;
    let at = first & mask;
    while (slots[at] !== 0 && (slots[at] !== (first | 1) || slots[at + 1] !== second)) at = (at + 2) & mask;
    return at;
  }
}

function bloomBits(hash: number): number {
  return (1 << (hash >>> 27)) | (1 << (hash >>> 22)) | (1 << (hash >>> 17));
}
