/** Learns from the server's replies how large a table is worth sending. */
export class TableLimit {
  private largestAnswered = 0;
  private belowDropped = Number.POSITIVE_INFINITY;

  constructor(private belowRefused: number) {}

  /** A dropped table may have held a bad row, so it never lowers the limit below a size that has been answered. */
  get pairs(): number {
    return Math.min(this.belowRefused, Math.max(this.belowDropped, this.largestAnswered));
  }

  answered(pairs: number): void {
    this.largestAnswered = Math.max(this.largestAnswered, pairs);
  }

  refused(pairs: number): void {
    this.belowRefused = Math.min(this.belowRefused, Math.ceil(pairs / 2));
  }

  /** A pair that fails alone explains the dropped tables better than their size does. */
  foundBadPair(): void {
    this.belowDropped = Number.POSITIVE_INFINITY;
  }

  dropped(pairs: number): void {
    this.belowDropped = Math.min(this.belowDropped, Math.ceil(pairs / 2));
  }
}
