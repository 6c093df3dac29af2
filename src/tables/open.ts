import type { ByteSource } from "../core/bytes.ts";
import { FileError } from "../core/errors.ts";
import { formatOf } from "./formats.ts";
import type { Wanted } from "./headers.ts";
import { MAGIC } from "./parquet/footer.ts";
import { openParquet } from "./parquet/read.ts";
import type { Sheet } from "./sheet.ts";

/** Opens a file in a month's folder. */
export async function openSourceFile(source: ByteSource, _wanted: readonly Wanted[]): Promise<Sheet> {
  const format = formatOf(source.name);
  // Athena writes Parquet without an extension.
  if (format === "parquet" || (await startsAsParquet(source))) return openParquet(source);
  throw new FileError(
    `${source.name} is neither Parquet nor CSV (.csv, .tsv, .csv.gz). Remove it, or list it in input.exclude.`,
  );
}

async function startsAsParquet(source: ByteSource): Promise<boolean> {
  return source.size >= MAGIC.length && MAGIC.equals(await source.read(0, MAGIC.length));
}
