// Turns a file's unpacked bytes into lines of text, for CSV and JSON Lines.
import { isUtf8 } from "node:buffer";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { FileError } from "../core/errors.ts";
import { LIMITS, megabytes } from "./limits.ts";
import { type Pieces, peek } from "./packing/pieces.ts";
import { refuseOtherFormats } from "./packing/signatures.ts";

export const LINE_END = /\r\n|\n|\r/;
const [LF, CR] = [0x0a, 0x0d];

/** Text in pieces that end where a line does. */
export type Lines = AsyncGenerator<string, void>;

export async function* linesOf(file: string, pieces: Pieces): Lines {
  let rest: Buffer = Buffer.alloc(0);
  for await (const piece of withoutUtf16(file, pieces)) {
    rest = Buffer.concat([rest, piece]);
    // A CR at the very end may be the first half of a CRLF.
    const end = Math.max(rest.lastIndexOf(LF), rest.subarray(0, -1).lastIndexOf(CR)) + 1;
    if (end > 0) yield withoutMarks(decode(rest.subarray(0, end)));
    rest = rest.subarray(end);
    if (rest.length <= LIMITS.lineBytes) continue;
    throw new FileError(
      `${file} has a line over the limit of ${megabytes(LIMITS.lineBytes)}. ` +
        "Check that it is CSV or JSON Lines, with a line end after each row.",
    );
  }
  if (rest.length > 0) yield withoutMarks(decode(rest));
}

/** Returns at least the first `characters` of the text, or all of it, and a stream of all its lines from the start. */
export async function headOf(lines: Lines, characters: number): Promise<[string, Lines]> {
  const read: string[] = [];
  for (let length = 0; length < characters; length += read.at(-1)!.length) {
    const { done, value } = await lines.next();
    if (done) break;
    read.push(value);
  }
  async function* all(): Lines {
    yield* read.splice(0);
    yield* lines;
  }
  return [read.join(""), all()];
}

/** Drops the byte order mark of a file, and of each file that was appended to it. */
function withoutMarks(text: string): string {
  return text.includes("\ufeff") ? text.replace(/^\ufeff/gm, "") : text;
}

/**
 * Decodes each line as UTF-8 or else Windows-1252, so that a file joined from both encodings is read correctly. A
 * library that guesses by statistics could decode one key in two ways: jschardet takes some Windows-1252 for MacRoman.
 */
function decode(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  const windows = new TextDecoder("windows-1252");
  return bytes.toString("latin1").replace(/[^\r\n]+/g, (line) => {
    // Strip a byte order mark first, because Windows-1252 would decode it as three letters.
    const own = Buffer.from(line.replace(/^\xef\xbb\xbf/, ""), "latin1");
    return isUtf8(own) ? own.toString() : windows.decode(own);
  });
}

/** Converts UTF-16 to UTF-8, and refuses bytes that are not text. */
async function* withoutUtf16(file: string, all: Pieces): Pieces {
  const [first, pieces] = await peek(all);
  const head = Buffer.from(first.subarray(0, 64)).toString("latin1");
  refuseOtherFormats(file, first);
  // UTF-16 without a byte order mark is recognised by the zero bytes beside the header's first letters.
  const unmarked = /^([^\0]\0){2}/.test(head) ? "utf-16le" : /^(\0[^\0]){2}/.test(head) && "utf-16be";
  const encoding = getBOMEncoding(first) ?? unmarked;
  const decoder = encoding && encoding !== "utf-8" && new TextDecoder(encoding as "utf-16");
  for await (const piece of pieces) yield decoder ? Buffer.from(decoder.decode(piece, { stream: true })) : piece;
}
