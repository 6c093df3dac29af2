import { hashKeys, isMissingKey, type Keys, keyCount, sameKey } from "../core/keys.ts";
import { rowsWhere } from "../core/rows.ts";
import { ScratchFile } from "../host/disk.ts";
import { KeyPartition, type Page } from "./key-partition.ts";

// The loops here use an index, because `for…of` over typed arrays took a quarter of a night that routes nothing.
const PARTITION_BITS = 6;
const PARTITIONS = 1 << PARTITION_BITS;
const FILTER_SHIFT = 17;

export interface Sifted {
  /** For each row, the first row of the block with the same key. */
  firstOf: Int32Array;
  /** For each row, 1 if the index holds its key. */
  known: Uint8Array;
  /** For each known key, the number that it was added to the index with. */
  places: Int32Array;
}

/**
 * An exact set of keys that spills to disk, so its memory stays constant. It looks up a whole block at a time: each
 * partition of the block goes into a hash table, and the stored hashes, 4 bytes a key, are compared with that table.
 */
export class KeyIndex implements Disposable {
  private readonly disk: ScratchFile;
  private readonly partitions: KeyPartition[] = [];
  size = 0;

  constructor(scratchFolder: string) {
    this.disk = new ScratchFile(scratchFolder);
  }

  /** Looks up the keys. Each call costs a pass over the index, so look up many keys at once. */
  sift(keys: Keys): Sifted {
    const count = keyCount(keys);
    const sifted = { firstOf: new Int32Array(count), known: new Uint8Array(count), places: new Int32Array(count) };
    const { firstOf, known, places } = sifted;
    for (let row = 0; row < count; row++) firstOf[row] = row;
    const groups = groupRows(keys);
    const table = new RowTable(keys, Math.max(...groups.map(({ rows }) => rows.length)));
    for (const [partition, group] of groups.entries()) {
      if (group.rows.length === 0) continue;
      table.fill(group, firstOf);
      for (const page of this.partitions[partition]?.pages() ?? []) table.markMatches(page, sifted);
    }
    for (let row = 0; row < count; row++) {
      known[row] = known[firstOf[row]!]!;
      places[row] = places[firstOf[row]!]!;
    }
    return sifted;
  }

  /** Adds the keys of these rows, which must be new and distinct. */
  add(keys: Keys, rows: Uint32Array, placeOf: (i: number) => number = () => 0): void {
    const hashes = hashKeys(keys);
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i]!;
      const partition = partitionOf(hashes, row);
      this.partitions[partition] ??= new KeyPartition(this.disk);
      this.partitions[partition].add(hashes[2 * row]!, keys, row, placeOf(i));
    }
    this.size += rows.length;
  }

  /** Adds the keys that are new, and returns the first row of each. */
  admit(keys: Keys, placeOf: (row: number) => number = () => 0): Uint32Array {
    const { firstOf, known } = this.sift(keys);
    const rows = rowsWhere(known.length, (row) => !known[row] && firstOf[row] === row && !isMissingKey(keys, row));
    this.add(keys, rows, (i) => placeOf(rows[i]!));
    return rows;
  }

  [Symbol.dispose](): void {
    this.disk[Symbol.dispose]();
  }
}

/** The rows of a block that fall into one partition, in order. */
interface Group {
  rows: Uint32Array;
  hashes: Int32Array;
}

/** An open-addressing hash table of some rows of a block. A matching hash is confirmed by comparing the keys. */
class RowTable {
  /** Each slot is two integers: a hash, and its row plus one. */
  private readonly slots: Int32Array;
  private readonly mask: number;
  /** A bit filter over the rows' hashes. It rules out most stored hashes faster than a look at the slots does. */
  private readonly filter = new Int32Array(1 << (32 - FILTER_SHIFT));

  constructor(
    private readonly keys: Keys,
    rows: number,
  ) {
    this.slots = new Int32Array(2 << (32 - Math.clz32(rows * 3)));
    this.mask = this.slots.length - 2;
  }

  /** Refills the table with these rows, and records in `firstOf` the first row of each repeated key. */
  fill({ rows, hashes }: Group, firstOf: Int32Array): void {
    const { slots, mask, filter, keys } = this;
    slots.fill(0);
    filter.fill(0);
    for (let i = 0; i < rows.length; i++) {
      const hash = hashes[i]!;
      const row = rows[i]!;
      let at = hash & mask;
      while (slots[at + 1] !== 0 && !(slots[at] === hash && sameKey(keys, slots[at + 1]! - 1, keys, row))) {
        at = (at + 2) & mask;
      }
      if (slots[at + 1] !== 0) firstOf[row] = slots[at + 1]! - 1;
      else {
        slots[at] = hash;
        slots[at + 1] = row + 1;
        filter[hash >>> FILTER_SHIFT]! |= 1 << hash;
      }
    }
  }

  markMatches(page: Page, { known, places }: Sifted): void {
    const { slots, mask, filter, keys } = this;
    const { hashes } = page;
    let stored: ReturnType<Page["keys"]> | undefined;
    for (let i = 0; i < hashes.length; i++) {
      const hash = hashes[i]!;
      if ((filter[hash >>> FILTER_SHIFT]! & (1 << hash)) === 0) continue;
      for (let at = hash & mask; slots[at + 1] !== 0; at = (at + 2) & mask) {
        if (slots[at] !== hash) continue;
        stored ??= page.keys();
        const row = slots[at + 1]! - 1;
        if (!sameKey(keys, row, stored, i)) continue;
        known[row] = 1;
        places[row] = stored.places[i]!;
      }
    }
  }
}

/** A key's second hash picks its partition, so that all bits of the stored first hash still tell keys apart. */
function partitionOf(hashes: Int32Array, row: number): number {
  return hashes[2 * row + 1]! >>> (32 - PARTITION_BITS);
}

function groupRows(keys: Keys): Group[] {
  const hashes = hashKeys(keys);
  const sizes = new Uint32Array(PARTITIONS);
  for (let row = 0; row < keyCount(keys); row++) sizes[partitionOf(hashes, row)]!++;
  const groups = Array.from(sizes, (size) => ({ rows: new Uint32Array(size), hashes: new Int32Array(size) }));
  for (let row = keyCount(keys) - 1; row >= 0; row--) {
    const group = groups[partitionOf(hashes, row)]!;
    const at = --sizes[partitionOf(hashes, row)]!;
    group.rows[at] = row;
    group.hashes[at] = hashes[2 * row]!;
  }
  return groups;
}
