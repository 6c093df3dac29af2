import type { Keys } from "../core/keys.ts";
import type { ScratchFile } from "../host/disk.ts";

const PAGE_KEYS = 8192;

/** Some of a partition's keys. Their text is read from disk only if a hash matches. */
export interface Page {
  hashes: Int32Array;
  keys(): Keys & { places: Int32Array };
}

/** One partition of the key index. Its full pages are on disk, and the page being filled is in memory. */
export class KeyPartition {
  private readonly spilled: { hashesAt: number; placesAt: number; offsetsAt: number; bytesAt: number }[] = [];
  private readonly hashes = new Int32Array(PAGE_KEYS);
  private readonly places = new Int32Array(PAGE_KEYS);
  private readonly offsets = new Int32Array(PAGE_KEYS + 1);
  private bytes = new Uint8Array(1024);
  private count = 0;

  constructor(private readonly disk: ScratchFile) {}

  add(hash: number, keys: Keys, row: number, place: number): void {
    const start = keys.offsets[row]!;
    const end = keys.offsets[row + 1]!;
    let to = this.offsets[this.count]!;
    if (to + end - start > this.bytes.length) {
      const larger = new Uint8Array(2 * (to + end - start));
      larger.set(this.bytes);
      this.bytes = larger;
    }
    for (let from = start; from < end; from++) this.bytes[to++] = keys.bytes[from]!;
    this.places[this.count] = place;
    this.hashes[this.count++] = hash;
    this.offsets[this.count] = to;
    if (this.count === PAGE_KEYS) this.spill();
  }

  /** Yields the pages. They share buffers, so a page is valid only until the next one is requested. */
  *pages(): Generator<Page> {
    const { places, offsets, bytes } = this;
    yield { hashes: this.hashes.subarray(0, this.count), keys: () => ({ places, offsets, bytes }) };
    if (this.spilled.length === 0) return;
    const hashes = new Int32Array(PAGE_KEYS);
    const stored = { places: places.slice(), offsets: offsets.slice(), bytes: bytes.slice() };
    for (const { hashesAt, placesAt, offsetsAt, bytesAt } of this.spilled) {
      this.disk.read(hashesAt, hashes);
      const keys: Page["keys"] = () => {
        this.disk.read(placesAt, stored.places);
        this.disk.read(offsetsAt, stored.offsets);
        this.disk.read(bytesAt, stored.bytes.subarray(0, stored.offsets[PAGE_KEYS]));
        return stored;
      };
      yield { hashes, keys };
    }
  }

  private spill(): void {
    this.spilled.push({
      hashesAt: this.disk.append(this.hashes),
      placesAt: this.disk.append(this.places),
      offsetsAt: this.disk.append(this.offsets),
      bytesAt: this.disk.append(this.bytes.subarray(0, this.offsets[PAGE_KEYS])),
    });
    this.count = 0;
  }
}
