// Tells a file's format by its first bytes, since Athena, Firehose and Redshift write no extension.
import { FileError } from "../../core/errors.ts";

export const SIGNATURE_BYTES = 64;

/** The formats other than text that are read, by their first bytes in hex. */
const READ = {
  parquet: /^50415231/,
  zip: /^504b(0304|0506)/,
  gzip: /^1f8b/,
  // The second signature is a skippable frame, with which pzstd begins its files.
  zstd: /^(28b52ffd|5.2a4d18)/,
};

const EXPORT = "Export it as Parquet, CSV or JSON Lines.";
const REPACK = "Unpack it, or export it with gzip or zstd.";

const UNREAD: [signature: RegExp, what: string, wayOut: string][] = [
  [/^4f626a01/, "Avro", EXPORT],
  // Require a control character after "ORC", so that a CSV header such as ORCAMENTO does not match.
  [/^4f5243(..){0,8}0[0-8]/, "ORC", EXPORT],
  [/^4152524f573100/, "an Arrow or Feather file", EXPORT],
  [/^425a683.(314159265359|177245385090)/, "compressed with bzip2", REPACK],
  [/^fd377a585a00/, "compressed with xz", REPACK],
  [/^04224d18/, "compressed with LZ4", REPACK],
  [/^(ff060000734e61507059|82534e4150505900)/, "compressed with Snappy", REPACK],
  [/^377abcaf271c/, "a 7-Zip archive", REPACK],
  [/^d0cf11e0/, "an Excel workbook that is encrypted or in the old .xls format", "Save it as CSV, with no password."],
  [/^(fffe0000|0000feff)/, "UTF-32 text", "Save it in UTF-8."],
];

export type Kind = keyof typeof READ;

export function kindOf(start: Uint8Array): Kind | undefined {
  const hex = hexOf(start);
  return (Object.keys(READ) as Kind[]).find((kind) => READ[kind].test(hex));
}

/** Throws if unpacked bytes that should be text begin with the signature of another format. */
export function refuseOtherFormats(file: string, start: Uint8Array): void {
  const hex = hexOf(start);
  const [, what, wayOut] = UNREAD.find(([signature]) => signature.test(hex)) ?? [];
  if (what) throw new FileError(`${file} is ${what}, which is not read. ${wayOut}`);
  const kind = kindOf(start);
  if (!kind) return;
  const name = { parquet: "Parquet", zip: "a zip archive or a workbook", gzip: "gzip", zstd: "zstd" }[kind];
  throw new FileError(
    `${file} holds ${name}, which cannot be read from inside a compressed file or from a pipe. Give it as a file of its own.`,
  );
}

function hexOf(start: Uint8Array): string {
  return start.subarray(0, SIGNATURE_BYTES).toHex();
}
