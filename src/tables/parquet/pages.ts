import { FileError } from "../../core/errors.ts";
import { LIMITS, MB, megabytes } from "../limits.ts";
import { type Chunk, count } from "./footer.ts";
import { readStruct, type Struct } from "./thrift.ts";

export interface Page {
  /** The header and the body, still compressed. */
  bytes: Uint8Array;
  values: number;
  decodedBytes: number;
  isDictionary: boolean;
  usesDictionary: boolean;
}

const KIND = { data: 0, index: 1, dictionary: 2, dataV2: 3 };
const DICTIONARY_ENCODINGS = [2, 8];
/** A header may hold the page's least and greatest value. */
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
    const { field_1: kind, field_2: decoded, field_3: stored, field_4: checksum } = header.struct;
    const size = header.length + count(stored);
    if (size > left) throw new Error("a page runs past the end of its column");
    checkDecodedSize(file, "page", Math.max(size, count(decoded)));
    await hold(size);
    const bytes = held.subarray(0, size);
    [held, left] = [held.subarray(size), left - size];
    if (checksum !== undefined && Bun.hash.crc32(bytes.subarray(header.length)) !== checksum >>> 0) {
      throw new Error("a page fails its checksum");
    }
    if (kind === KIND.index) continue;
    const page = describe(header.struct, bytes);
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

function headerIn(bytes: Uint8Array): { struct: Struct; length: number } | null {
  try {
    return bytes.length > 0 ? readStruct(bytes) : null;
  } catch {
    return null;
  }
}

function describe(header: Struct, bytes: Uint8Array): Page {
  const { field_1: kind, field_2: decodedBytes, field_5: data, field_7: dictionary, field_8: dataV2 } = header;
  const details = { [KIND.data]: data, [KIND.dictionary]: dictionary, [KIND.dataV2]: dataV2 }[kind];
  if (!details) throw new Error("a page is of no known kind");
  const [values, isDictionary] = [count(details.field_1), kind === KIND.dictionary];
  if (isDictionary && values > decodedBytes * 8) throw new Error("a dictionary claims more values than it can hold");
  const encoding = kind === KIND.dataV2 ? details.field_4 : details.field_2;
  return { bytes, values, decodedBytes, isDictionary, usesDictionary: DICTIONARY_ENCODINGS.includes(encoding) };
}
