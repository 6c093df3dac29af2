// Streams a file's bytes, and undoes gzip and zstd.
import { pipeline, type Transform } from "node:stream";
import { createGunzip, createInflateRaw, createZstdDecompress, type Zlib } from "node:zlib";
import type { ByteSource } from "../../core/bytes.ts";
import { Failure, FileError, messageOf } from "../../core/errors.ts";
import { LIMITS, MB } from "../limits.ts";
import { kindOf } from "./signatures.ts";

export type Pieces = AsyncGenerator<Uint8Array, void>;

const READ_BYTES = 4 * MB;
const PIECE_BYTES = MB / 4;
/** Up to this decompressed size, the limit on the compression ratio does not apply. */
const FREE_GROWTH_BYTES = 64 * MB;
const DECOMPRESSORS = { gzip: createGunzip, zstd: createZstdDecompress, zip: createInflateRaw };

export async function* piecesOf({ size, read }: ByteSource, from = 0, to = size): Pieces {
  for (let start = from; start < to; start += READ_BYTES) {
    const bytes = await read(start, Math.min(to, start + READ_BYTES));
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) yield bytes.subarray(at, at + PIECE_BYTES);
    if (bytes.length < READ_BYTES) return;
  }
}

/** The bytes of a file, decompressed if it is gzip or zstd. */
export async function* contentOf(source: ByteSource): Pieces {
  const [first, pieces] = await peek(piecesOf(source));
  const kind = kindOf(first);
  yield* kind === "gzip" || kind === "zstd" ? decompressed(source.name, kind, pieces) : pieces;
}

export async function* decompressed(file: string, method: keyof typeof DECOMPRESSORS, pieces: Pieces): Pieces {
  const stream: Transform & Zlib = DECOMPRESSORS[method]({ chunkSize: PIECE_BYTES });
  let [given, grown] = [0, 0];
  async function* counted(): Pieces {
    for await (const piece of pieces) {
      given += piece.length;
      yield piece;
    }
  }
  try {
    for await (const piece of pipeline(counted(), stream, () => {})) {
      grown += piece.length;
      if (grown > Math.max(FREE_GROWTH_BYTES, stream.bytesWritten * LIMITS.growth)) {
        throw new FileError(
          `${file} grows over the limit of ${LIMITS.growth} times its size. If it is sound, unpack it first.`,
        );
      }
      yield piece;
    }
    // zstd stops without an error at a frame whose signature is damaged.
    if (method === "zstd" && stream.bytesWritten < given) throw new Error("unknown data after a frame");
  } catch (error) {
    throw damaged(file, method, error);
  }
}

/** Turns a library's error into a FileError. An error of ours or of the store is returned unchanged. */
export function damaged(file: string, method: string, error: unknown): Failure {
  if (error instanceof Failure) return error;
  return new FileError(`${file} is cut short or damaged: ${method} says "${messageOf(error)}". Export it again.`);
}

/** Returns the first piece, and a stream of all the pieces including the first. */
export async function peek(pieces: Pieces): Promise<[Uint8Array, Pieces]> {
  const first = (await pieces.next()).value ?? new Uint8Array(0);
  async function* all(): Pieces {
    yield first;
    yield* pieces;
  }
  return [first, all()];
}
