import PQueue from "p-queue";

/** This many parallel requests hide a store's latency. */
export const REQUESTS_AT_ONCE = 16;

/** Runs `work` on the items in parallel. After a failure it starts no more, waits for the running ones, and throws. */
export async function inParallel<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const queue = new PQueue({ concurrency: REQUESTS_AT_ONCE });
  try {
    return await queue.addAll(items.map((item) => () => work(item)));
  } finally {
    queue.clear();
    await queue.onIdle();
  }
}
