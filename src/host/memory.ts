const ROWS_WORTH_COLLECTING = 100_000;

/** A block is a few objects that hold much memory, so the collector is quick, yet left alone it comes far too late. */
export function collectAfter(rows: number): void {
  if (rows >= ROWS_WORTH_COLLECTING) Bun.gc(true);
}
