import { joinKeys, type Keys, keyCount, takeKeys } from "../../core/keys.ts";
import { takeNumbers } from "../../core/rows.ts";
import { ScratchFile } from "../../host/disk.ts";

export interface ResultRows {
  keys: Keys;
  /** A distance or duration is NaN where the file has a null. */
  distances: Float64Array;
  durations: Float64Array;
}

export function joinRows(pieces: readonly ResultRows[]): ResultRows {
  const join = (name: "distances" | "durations"): Float64Array =>
    new Float64Array(Bun.concatArrayBuffers(pieces.map((piece) => piece[name])));
  return { keys: joinKeys(pieces.map(({ keys }) => keys)), distances: join("distances"), durations: join("durations") };
}

/**
 * Stores rows on local disk in buckets by a hash of their key, so that two outputs can be joined a bucket at a time.
 */
export class Buckets implements Disposable {
  private readonly disk: ScratchFile;
  private readonly pages: { position: number; rows: number }[][];

  constructor(count: number, scratchFolder: string) {
    this.disk = new ScratchFile(scratchFolder);
    this.pages = Array.from({ length: count }, () => []);
  }

  add({ keys, distances, durations }: ResultRows): void {
    const { disk, pages } = this;
    const dealt = pages.map((): number[] => []);
    for (let row = 0; row < keyCount(keys); row++) dealt[hashOf(keys, row) % pages.length]!.push(row);
    for (const [bucket, list] of dealt.entries()) {
      if (list.length === 0) continue;
      const rows = new Uint32Array(list);
      const { offsets, bytes } = takeKeys(keys, rows);
      pages[bucket]!.push({ position: disk.append(offsets), rows: rows.length });
      for (const view of [bytes, takeNumbers(distances, rows), takeNumbers(durations, rows)]) disk.append(view);
    }
  }

  /** Returns a bucket's rows in the order in which they were added. */
  read(bucket: number): ResultRows[] {
    return this.pages[bucket]!.map(({ position, rows }) => {
      const next = <View extends NodeJS.ArrayBufferView>(view: View): View => {
        this.disk.read(position, view);
        position += view.byteLength;
        return view;
      };
      const offsets = next(new Int32Array(rows + 1));
      const keys = { offsets, bytes: next(new Uint8Array(offsets[rows]!)) };
      return { keys, distances: next(new Float64Array(rows)), durations: next(new Float64Array(rows)) };
    });
  }

  [Symbol.dispose](): void {
    this.disk[Symbol.dispose]();
  }
}

/** Hashes a key with FNV-1a. It must differ from the key index's hash, which then partitions the rows of one bucket. */
function hashOf({ offsets, bytes }: Keys, row: number): number {
  let hash = 0x811c9dc5;
  for (let at = offsets[row]!, end = offsets[row + 1]!; at < end; at++) hash = Math.imul(hash ^ bytes[at]!, 0x01000193);
  return hash >>> 1;
}
