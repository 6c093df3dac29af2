const ROWS_WORTH_COLLECTING = 100_000;

/** The collector does not count buffers that arrive from workers, and would let several spent blocks lie. */
export function collectAfter(rows: number): void {
  if (rows >= ROWS_WORTH_COLLECTING) Bun.gc(true);
}
