import { HASH_BYTES, hashKeys, type Keys } from "../core/keys.ts";
import { collectAfter } from "../core/memory.ts";
import { inParallel } from "../core/parallel.ts";
import { ScratchFile } from "../host/disk.ts";
import { type KeyFacts, readKeyFile } from "../state/key-files.ts";
import { keyFileKey } from "../state/names.ts";
import type { Entry } from "../store/store.ts";
import type { StoredFiles } from "./scan-rows.ts";

/** The hashes that are held against a block at a time. They share the processor's cache with its `HashSet`. */
const PAGE_ROWS = 1 << 14;

export interface FilteredFile extends KeyFacts {
  rows: number;
  /** Where its hashes begin on the local disk. */
  position: number;
}

/** Says which rows of a month's published files may hold a key, from a local copy of their key files. It misses none. */
export class KeyFilter implements Disposable {
  /** The published files that have a sound key file, oldest first. A file that is deleted from here is no longer asked. */
  readonly files = new Map<Entry, FilteredFile>();
  private readonly disk: ScratchFile;

  constructor(private readonly stored: StoredFiles & { workDir: string }) {
    this.disk = new ScratchFile(stored.workDir);
  }

  /** `published` is the month's files, oldest first, and `keyFiles` the listing of its `keysFolder`. */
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

  /** Returns the rows whose hash is that of one of the keys, by file. Costs a pass over all hashes, however few the keys. */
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

/** A block's hashes, by open addressing. A Bloom filter that fits the cache turns 99 in 100 other hashes away first. */
class HashSet {
  /** Pairs of integers. The first of a full slot has its lowest bit set. */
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

  /** Adds to `rows` those of a page whose hashes the set holds. */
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
