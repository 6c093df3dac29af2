const PAGE_BITS = 15;
const LAST_BYTE = (1 << (PAGE_BITS - 3)) - 1;

/** A set of row numbers. Memory is allocated in pages, and only for the pages that hold a row. */
export class Bitset {
  size = 0;
  /** The highest row that was ever added. */
  last = -1;
  private readonly pages: Uint8Array[] = [];

  has(row: number): boolean {
    const page = this.pages[row >>> PAGE_BITS];
    return page !== undefined && (page[(row >>> 3) & LAST_BYTE]! & (1 << (row & 7))) !== 0;
  }

  /** Returns false if the row was in the set already. */
  add(row: number): boolean {
    if (this.has(row)) return false;
    this.pages[row >>> PAGE_BITS] ??= new Uint8Array(LAST_BYTE + 1);
    this.flip(row);
    this.size++;
    this.last = Math.max(this.last, row);
    return true;
  }

  delete(row: number): void {
    if (!this.has(row)) return;
    this.flip(row);
    this.size--;
  }

  *[Symbol.iterator](): Generator<number> {
    for (const [number, page] of this.pages.entries()) {
      for (let row = number << PAGE_BITS; page && row >>> PAGE_BITS === number; row++) if (this.has(row)) yield row;
    }
  }

  private flip(row: number): void {
    this.pages[row >>> PAGE_BITS]![(row >>> 3) & LAST_BYTE]! ^= 1 << (row & 7);
  }
}
