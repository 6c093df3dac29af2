// Caches S3 reads on local disk, because under `input.month_column` a file is read to find its months, and once for
// each.
import { ScratchFile } from "../host/disk.ts";
import type { Entry, Store } from "./store.ts";

/** The cache's size limit, far above a night's new files. Once it is full, further ranges are fetched on every read. */
const MOST_BYTES = 4e9;

/** A range of a file, and its place in the scratch file. */
interface Kept {
  start: number;
  end: number;
  position: number;
}

/** Returns a store that keeps on local disk every range that it reads, until the process ends. */
export function spooling(store: Store, workDir: string): Store {
  const scratch = new ScratchFile(workDir);
  const files = new Map<string, Kept[]>();
  let keptBytes = 0;

  async function read(entry: Entry, start: number, end: number): Promise<Uint8Array> {
    const kept = files.getOrInsert(`${entry.key} ${entry.etag}`, []);
    const bytes = new Uint8Array(end - start);
    for (let at = start; at < end; ) {
      const known = kept.find((range) => range.start <= at && at < range.end);
      const to = known ? Math.min(known.end, end) : firstStartAfter(at, kept, end);
      const piece = bytes.subarray(at - start, to - start);
      if (known) scratch.read(known.position + at - known.start, piece);
      else {
        piece.set(await store.read(entry, at, to));
        keptBytes += piece.length;
        if (keptBytes <= MOST_BYTES) kept.push({ start: at, end: to, position: scratch.append(piece) });
      }
      at = to;
    }
    return bytes;
  }
  return Object.assign(Object.create(store), { read });
}

function firstStartAfter(at: number, kept: readonly Kept[], end: number): number {
  return kept.reduce((first, { start }) => (start > at ? Math.min(first, start) : first), end);
}
