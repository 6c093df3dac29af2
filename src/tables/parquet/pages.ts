// Fetches the bytes of column chunks, and splits them into checked pages.
import type { PageHeader } from "hyparquet";
import { parquetHeader } from "hyparquet/src/column.js";
import type { ByteSource } from "../../core/bytes.ts";
import { FileError } from "../../core/errors.ts";
import { LIMITS, MB, megabytes } from "../limits.ts";
import { type Chunk, count } from "./footer.ts";

/** A gap smaller than this between two chunks is fetched too, because a separate request would cost more. */
const GAP_BYTES = MB / 4;
const RANGE_BYTES = 4 * MB;

interface Range {
  start: number;
  end: number;
  /** The number of chunks that have yet to read from this range. */
  users: number;
  bytes?: Promise<Uint8Array>;
}

/**
 * Fetches column chunks in a few large ranges. Each range is fetched once, and freed when its last chunk has read it.
 */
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

export interface Page {
  /** The page's header and body, still compressed. */
  bytes: Uint8Array;
  values: number;
  decodedBytes: number;
  isDictionary: boolean;
  usesDictionary: boolean;
}

/** A page header can be this long, because it may hold the page's least and greatest value. */
const LONGEST_HEADER = 16 * MB;

/** Splits a column chunk into pages, and checks their sizes and checksums before a decoder trusts them. */
export async function* pagesOf(file: string, chunk: Chunk, pieces: AsyncIterator<Uint8Array>): AsyncGenerator<Page> {
  let held: Uint8Array = new Uint8Array(0);
  const hold = async (bytes: number): Promise<void> => {
    const all = held.length > 0 ? [held] : [];
    for (let size = held.length; size < bytes; size += all.at(-1)!.length) {
      const piece = await pieces.next();
      if (piece.done) throw new Error("a page runs past the end of its column");
      all.push(piece.value);
    }
    held = all.length === 1 ? all[0]! : Buffer.concat(all);
  };
  let values = 0;
  for (let left = chunk.bytes; left > 0; ) {
    let header = headerIn(held);
    for (; !header; header = headerIn(held)) {
      if (held.length >= Math.min(left, LONGEST_HEADER)) throw new Error("a page header is unreadable");
      await hold(held.length + 1);
    }
    const { type, uncompressed_page_size: decoded, compressed_page_size: stored, crc: checksum } = header;
    const size = header.length + count(stored);
    if (size > left) throw new Error("a page runs past the end of its column");
    checkDecodedSize(file, "page", Math.max(size, count(decoded)));
    await hold(size);
    const bytes = held.subarray(0, size);
    [held, left] = [held.subarray(size), left - size];
    if (checksum !== undefined && Bun.hash.crc32(bytes.subarray(header.length)) !== checksum >>> 0) {
      throw new Error("a page fails its checksum");
    }
    if (type === "INDEX_PAGE") continue;
    const page = describe(header, bytes);
    if (!page.isDictionary) values += page.values;
    if (values > chunk.values) break;
    yield page;
  }
  if (values !== chunk.values) throw new Error("a column does not hold as many values as the footer says");
}

export function checkDecodedSize(file: string, what: string, bytes: number): void {
  if (bytes <= LIMITS.decodedBytes) return;
  throw new FileError(
    `${file} has a ${what} of ${megabytes(bytes)} once decompressed, over the limit of ` +
      `${megabytes(LIMITS.decodedBytes)}. If it is not damaged, write it with smaller row groups.`,
  );
}

function headerIn(bytes: Uint8Array): (PageHeader & { length: number }) | null {
  const reader = { view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length), offset: 0 };
  try {
    return bytes.length > 0 ? { ...parquetHeader(reader), length: reader.offset } : null;
  } catch {
    return null;
  }
}

function describe(header: PageHeader, bytes: Uint8Array): Page {
  const { type, uncompressed_page_size: decodedBytes, data_page_header: v1, data_page_header_v2: v2 } = header;
  const details = { DATA_PAGE: v1, DATA_PAGE_V2: v2, DICTIONARY_PAGE: header.dictionary_page_header, INDEX_PAGE: null }[
    type
  ];
  if (!details) throw new Error("a page is of no known kind");
  const [values, isDictionary] = [count(details.num_values), type === "DICTIONARY_PAGE"];
  if (isDictionary && values > decodedBytes * 8) throw new Error("a dictionary claims more values than it can hold");
  return { bytes, values, decodedBytes, isDictionary, usesDictionary: /_DICTIONARY$/.test(details.encoding) };
}
