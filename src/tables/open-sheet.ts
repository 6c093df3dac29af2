import type { ByteSource } from "../core/bytes.ts";
import { FileError } from "../core/errors.ts";
import type { Wanted } from "./columns/column-names.ts";
import { openCsv } from "./csv/read-csv.ts";
import { openParquet } from "./parquet/read-parquet.ts";
import { formatOf, type Sheet } from "./sheet.ts";
import { openWorkbook } from "./workbook/read-workbook.ts";

const STARTS = { parquet: "PAR1", zip: "PK\x03\x04", gzip: "\x1f\x8b" };

/** A file that somebody named: what is not Parquet or a workbook is tried as CSV. `wanted` helps to find the header. */
export async function openAnyFile(source: ByteSource, wanted: readonly Wanted[]): Promise<Sheet> {
  const kind = await kindOf(source);
  if (kind === "zip") return openWorkbook(source, wanted);
  return kind === "parquet" ? openParquet(source) : openCsv(source, wanted);
}

/** A file that lies in a month's folder, where only its name can tell plain CSV from a stray note. */
export async function openSourceFile(source: ByteSource, wanted: readonly Wanted[]): Promise<Sheet> {
  const kind = await kindOf(source);
  if (kind === "parquet") return openParquet(source);
  if (kind === "gzip" || formatOf(source.name) === "csv") return openCsv(source, wanted);
  const wayOut = /\.xlsx$/i.test(source.name) ? 'Only "route" reads workbooks: save it as CSV' : "Remove it";
  throw new FileError(
    `${source.name} is neither Parquet nor CSV (.csv, .tsv, or gzipped). ${wayOut}, or list it in input.exclude.`,
  );
}

/** By the first bytes, since Athena, Firehose and Redshift write no extension. A pipe cannot be read twice. */
async function kindOf({ name, size, read }: ByteSource): Promise<keyof typeof STARTS | undefined> {
  if (!Number.isFinite(size)) return undefined;
  if (formatOf(name) === "parquet") return "parquet";
  const start = size >= 4 ? Buffer.from(await read(0, 4)).toString("latin1") : "";
  return (["parquet", "zip", "gzip"] as const).find((kind) => start.startsWith(STARTS[kind]));
}
