// Lists a zip archive and streams its members. A workbook is such an archive too.
import { crc32 } from "node:zlib";
import { type Entry, fromRandomAccessReaderPromise, RandomAccessReader, type ZipFile } from "yauzl";
import type { ByteSource } from "../../core/bytes.ts";
import { FileError } from "../../core/errors.ts";
import { formatCount } from "../../core/words.ts";
import { LIMITS } from "../limits.ts";
import { damaged, decompressed, type Pieces, piecesOf } from "./pieces.ts";

export interface Member {
  path: string;
  /** The member's size once unpacked. */
  size: number;
  pieces(): Pieces;
}

const [STORED, DEFLATED] = [0, 8];
/** Matches the archive entries to ignore: folders, and the files that macOS and Windows add. */
const LITTER = /\/$|^__MACOSX\/|(^|\/)(\._[^/]*|\.DS_Store|Thumbs\.db|desktop\.ini)$/;

const UNREAD: [path: RegExp, what: string][] = [
  [/^META-INF\/manifest\.xml$/, "an OpenDocument file (.ods)"],
  [/^xl\/workbook\.bin$/, "a binary Excel workbook (.xlsb)"],
  [/^Index\/Document\.iwa$/, "a file of Apple's Numbers"],
];

/** Lists the files in an archive. Throws if it is a spreadsheet of a format that is not read. */
export async function membersOf(source: ByteSource): Promise<Member[]> {
  const members = await list(source).catch((error) => {
    throw damaged(source.name, "zip", error);
  });
  const what = UNREAD.find(([pattern]) => members.some(({ path }) => pattern.test(path)))?.[1];
  if (what) throw new FileError(`${source.name} is ${what}, which is not read. Save it as CSV.`);
  return members;
}

export function onlyMember(file: string, members: readonly Member[]): Member {
  if (members.length === 1) return members[0]!;
  throw new FileError(
    `${file} is a zip archive of ${formatCount(members.length)} files, but only an archive of one file is read. Unpack it.`,
  );
}

async function list(source: ByteSource): Promise<Member[]> {
  const zip = await fromRandomAccessReaderPromise(new RangeReader(source), source.size, { autoClose: false });
  if (zip.entryCount > LIMITS.zipMembers) {
    throw new FileError(
      `${source.name} is a zip archive over the limit of ${formatCount(LIMITS.zipMembers)} files. Unpack it.`,
    );
  }
  return (await Array.fromAsync(zip.eachEntry()))
    .filter(({ fileName }) => !LITTER.test(fileName))
    .map((entry) => ({ path: entry.fileName, size: entry.uncompressedSize, pieces: () => unpack(source, zip, entry) }));
}

/** Streams one zip member. yauzl's own streams are not used, because they neither verify checksums nor limit growth. */
async function* unpack(source: ByteSource, zip: ZipFile, entry: Entry): Pieces {
  const { name } = source;
  if (entry.isEncrypted()) throw new FileError(`${name} is an encrypted zip archive. Pack it with no password.`);
  if (![STORED, DEFLATED].includes(entry.compressionMethod)) {
    throw new FileError(`${name} is a zip archive that uses another method than Deflate. Unpack it, or use gzip.`);
  }
  try {
    const { fileDataStart } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
    const packed = piecesOf(source, fileDataStart, fileDataStart + entry.compressedSize);
    let [checksum, size] = [0, 0];
    for await (const piece of entry.compressionMethod === STORED ? packed : decompressed(name, "zip", packed)) {
      [checksum, size] = [crc32(piece, checksum), size + piece.length];
      if (size > entry.uncompressedSize) throw new Error("incorrect length");
      yield piece;
    }
    if (checksum !== entry.crc32) throw new Error("incorrect checksum");
  } catch (error) {
    throw damaged(name, "zip", error);
  }
}

class RangeReader extends RandomAccessReader {
  constructor(private readonly source: ByteSource) {
    super();
  }

  override read(into: Buffer, at: number, length: number, start: number, done: (error: Error | null) => void): void {
    const copy = async (): Promise<null> => {
      if (start + length > this.source.size) throw new Error("unexpected end of file");
      into.set(await this.source.read(start, start + length), at);
      return null;
    };
    copy().then(done, done);
  }
}
