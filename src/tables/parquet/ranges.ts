import type { ByteSource } from "../../core/bytes.ts";
import { MB } from "../limits.ts";
import type { Chunk } from "./footer.ts";

/** Skipping fewer bytes than this costs more, as a request, than fetching them. */
const GAP_BYTES = MB / 4;
const RANGE_BYTES = 4 * MB;

interface Range {
  start: number;
  end: number;
  /** The chunks that have yet to take their share. */
  users: number;
  bytes?: Promise<Uint8Array>;
}

/** Fetches column chunks in few large ranges, each once, and lets go of a range when its last chunk has had it. */
export class Ranges {
  private readonly byChunk = new Map<Chunk, Range[]>();

  constructor(
    private readonly source: ByteSource,
    chunks: readonly Chunk[],
  ) {
    let open: Range | undefined;
    for (const chunk of chunks.toSorted((a, b) => a.start - b.start)) {
      const end = chunk.start + chunk.bytes;
      if (end > source.size) throw new Error("a column lies past its end");
      if (open && chunk.start < open.end) throw new Error("two of its columns overlap");
      const ranges: Range[] = [];
      for (let start = chunk.start; start < end; start = open.end) {
        if (!open || start - open.end > GAP_BYTES || end - open.start > RANGE_BYTES) open = { start, end, users: 0 };
        open.end = Math.min(end, open.start + RANGE_BYTES);
        open.users++;
        ranges.push(open);
      }
      this.byChunk.set(chunk, ranges);
    }
  }

  async *read(chunk: Chunk): AsyncGenerator<Uint8Array, void> {
    for (const range of this.byChunk.get(chunk)!) {
      range.bytes ??= this.source.read(range.start, range.end);
      const bytes = await range.bytes;
      if (--range.users === 0) range.bytes = undefined;
      yield bytes.subarray(Math.max(0, chunk.start - range.start), chunk.start + chunk.bytes - range.start);
    }
  }
}
