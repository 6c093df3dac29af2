import { ScratchFile } from "../host/disk.ts";
import type { Entry } from "../store/store.ts";

/** A result file, and the position of its rows among all the month's results. */
export interface PlacedFile extends Entry {
  firstPlace: number;
  rows: number;
}

const PAGE_BITS = 16;

/** Keeps `width` integers for each result of a month on local disk. A file's values are fetched on first use. */
export class RowValues implements Disposable {
  private readonly disk: ScratchFile;
  private readonly fetched = new Set<PlacedFile>();

  /**
   * `files` lists the month's result files, and the caller may add more to that list later. `fetch` reads the integers
   * of one such file, in the order of its rows.
   */
  constructor(
    private readonly width: number,
    private readonly files: readonly PlacedFile[],
    private readonly fetch: (file: PlacedFile) => AsyncIterable<Int32Array>,
    scratchFolder: string,
  ) {
    this.disk = new ScratchFile(scratchFolder);
  }

  /** Stores a file's values directly, so that they need not be fetched. */
  put(file: PlacedFile, values: Int32Array): void {
    this.disk.write(this.positionOf(file.firstPlace), values);
    this.fetched.add(file);
  }

  async get(places: Int32Array): Promise<Int32Array> {
    const { width } = this;
    const values = new Int32Array(places.length * width);
    for await (const { page, first, indexes } of this.pagesOf(places)) {
      for (let at = 0; at < indexes.length; at++) {
        const i = indexes[at]!;
        for (let k = 0; k < width; k++) values[i * width + k] = page[(places[i]! - first) * width + k]!;
      }
    }
    return values;
  }

  async set(places: Int32Array, values: Int32Array): Promise<void> {
    const { width } = this;
    for await (const { page, first, indexes } of this.pagesOf(places)) {
      for (const i of indexes) page.set(values.subarray(i * width, (i + 1) * width), (places[i]! - first) * width);
      this.disk.write(this.positionOf(first), page);
    }
  }

  [Symbol.dispose](): void {
    this.disk[Symbol.dispose]();
  }

  /** Yields the disk pages that hold these places, each with the indexes in `places` that fall into it. */
  private async *pagesOf(
    places: Int32Array,
  ): AsyncGenerator<{ page: Int32Array; first: number; indexes: Uint32Array }> {
    let buffer = new Int32Array();
    for (const indexes of byPage(places)) {
      let [first, last] = [Number.POSITIVE_INFINITY, 0];
      for (let at = 0; at < indexes.length; at++) {
        first = Math.min(first, places[indexes[at]!]!);
        last = Math.max(last, places[indexes[at]!]!);
      }
      for (const file of this.files) {
        if (file.firstPlace <= last && file.firstPlace + file.rows > first) await this.load(file);
      }
      const length = (last - first + 1) * this.width;
      if (buffer.length < length) buffer = new Int32Array(length);
      const page = buffer.subarray(0, length);
      this.disk.read(this.positionOf(first), page);
      yield { page, first, indexes };
    }
  }

  private async load(file: PlacedFile): Promise<void> {
    if (this.fetched.has(file)) return;
    let position = this.positionOf(file.firstPlace);
    for await (const values of this.fetch(file)) {
      this.disk.write(position, values);
      position += values.byteLength;
    }
    this.fetched.add(file);
  }

  private positionOf(place: number): number {
    return place * this.width * Int32Array.BYTES_PER_ELEMENT;
  }
}

/** Groups the indexes of `places` by disk page, with a counting sort. */
function byPage(places: Int32Array): Uint32Array[] {
  let last = 0;
  for (let i = 0; i < places.length; i++) last = Math.max(last, places[i]!);
  const sizes = new Uint32Array((last >> PAGE_BITS) + 1);
  for (let i = 0; i < places.length; i++) sizes[places[i]! >> PAGE_BITS]!++;
  const pages: Uint32Array[] = [];
  for (let page = 0; page < sizes.length; page++) if (sizes[page]) pages[page] = new Uint32Array(sizes[page]!);
  for (let i = 0; i < places.length; i++) pages[places[i]! >> PAGE_BITS]![--sizes[places[i]! >> PAGE_BITS]!] = i;
  return pages.filter(Boolean);
}
