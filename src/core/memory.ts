const ROWS_WORTH_COLLECTING = 100_000;
const BATCH_ROWS = 1_000_000;

/** Forces a garbage collection after a large block, because the collector does not count buffers from workers. */
export function collectAfter(rows: number): void {
  if (rows >= ROWS_WORTH_COLLECTING) Bun.gc(true);
}

/** Groups chunks into batches of about a million rows, because each batch costs one pass over the key index. */
export async function* inBatches<T>(chunks: AsyncIterable<T>, rowsOf: (chunk: T) => number): AsyncGenerator<T[]> {
  let batch: T[] = [];
  let rows = 0;
  for await (const chunk of chunks) {
    batch.push(chunk);
    rows += rowsOf(chunk);
    if (rows < BATCH_ROWS) continue;
    yield batch;
    batch = [];
    collectAfter(rows);
    rows = 0;
  }
  if (batch.length > 0) yield batch;
}
