/** Learns from the server's replies how large a table is worth sending. */
export class TableLimit {
  private largestAnswered = 0;
  private belowDropped = Number.POSITIVE_INFINITY;

  constructor(private belowRefused: number) {}

  /**
   * The table size to use. A dropped table may have held a bad row, so it never lowers the size below an answered one.
   */
  get pairs(): number {
    return Math.min(this.belowRefused, Math.max(this.belowDropped, this.largestAnswered));
  }

  answered(pairs: number): void {
    this.largestAnswered = Math.max(this.largestAnswered, pairs);
  }

  refused(pairs: number): void {
    this.belowRefused = Math.min(this.belowRefused, Math.ceil(pairs / 2));
  }

  /** Resets the limit that dropped tables set, because a pair that fails alone explains them better than their size. */
  foundBadPair(): void {
    this.belowDropped = Number.POSITIVE_INFINITY;
  }

  dropped(pairs: number): void {
    this.belowDropped = Math.min(this.belowDropped, Math.ceil(pairs / 2));
  }
}
