import type { Data, Field } from "apache-arrow";
import type { ByteSource } from "../../core/bytes.ts";
import { Failure, FileError, messageOf } from "../../core/errors.ts";
import { cut } from "../columns/arrays.ts";
import { checkColumnCount, LIMITS, MB, megabytes } from "../limits.ts";
import type { Sheet, Slice } from "../sheet.ts";
import { readColumn } from "./column.ts";
import { type Footer, footerLength, MAGIC, parseFooter, rowsIn, TRAILER_BYTES } from "./footer.ts";
import { Ranges } from "./pages.ts";
import { fieldsOf, shellOf } from "./types.ts";

/** The first read fetches this much of a file's end, which covers most footers and all of a small file. */
const TAIL_BYTES = MB / 4;

export async function openParquet(remote: ByteSource): Promise<Sheet & { footer: Footer; rows: number }> {
  const source = await withTail(remote);
  const footer = await readFooter(source);
  checkColumnCount(source.name, footer.columns.length);
  return {
    footer,
    names: footer.columns.map((column) => column.name),
    rows: rowsIn(footer.groups),
    as: (_, column) => column,
    fields(columns: readonly number[]): Field[] {
      try {
        return fieldsOf(footer, columns);
      } catch (error) {
        throw damaged(source.name, error);
      }
    },
    async *scan(columns: readonly number[], fromRow: number): AsyncGenerator<Slice> {
      try {
        yield* scan(source, footer, columns, fromRow);
      } catch (error) {
        throw damaged(source.name, error);
      }
    },
  };
}

async function withTail(source: ByteSource): Promise<ByteSource> {
  const from = Math.max(0, source.size - TAIL_BYTES);
  const tail = source.size > 0 ? await source.read(from, source.size) : new Uint8Array(0);
  return {
    ...source,
    read: async (start, end) => (start >= from ? tail.subarray(start - from, end - from) : source.read(start, end)),
  };
}

async function readFooter({ name, size, read }: ByteSource): Promise<Footer> {
  const trailer = Buffer.from(await read(Math.max(0, size - TRAILER_BYTES), size));
  const ending = trailer.toString("latin1", 4);
  if (ending === "PARE") throw new FileError(`${name} is encrypted Parquet. Export it without Parquet encryption.`);
  if (ending !== MAGIC.toString() || footerLength(trailer) + TRAILER_BYTES + MAGIC.length > size) {
    throw new FileError(`${name} is cut short or not Parquet: it does not end with a Parquet footer. Export it again.`);
  }
  const length = footerLength(trailer);
  if (length > LIMITS.footerBytes) {
    throw new FileError(
      `${name} has a footer of ${megabytes(length)}, over the limit of ${megabytes(LIMITS.footerBytes)}. ` +
        "Write it with fewer row groups.",
    );
  }
  const tail = await read(size - TRAILER_BYTES - length, size);
  try {
    return parseFooter(tail);
  } catch {
    throw damaged(name, new Error("its footer is unreadable"));
  }
}

function damaged(file: string, cause: unknown): Failure {
  if (cause instanceof Failure) return cause;
  const detail = cause instanceof WebAssembly.RuntimeError ? "the decoder gave up on it" : messageOf(cause);
  return new FileError(`${file} is damaged: ${detail.slice(0, 200)}. Export it again.`, "pipeline_failed", { cause });
}

async function* scan(
  source: ByteSource,
  footer: Footer,
  columns: readonly number[],
  from: number,
): AsyncGenerator<Slice> {
  let skip = from;
  const all = footer.groups.filter((group) => group.rows > 0);
  let first = 0;
  for (; first < all.length && skip >= all[first]!.rows; first++) skip -= all[first]!.rows;
  const groups = all.slice(first);
  const distinct = [...new Set(columns)];
  const leaves = distinct.flatMap((column) => footer.columns[column]!.leaves);
  const ranges = new Ranges(
    source,
    groups.flatMap((group) => leaves.map((leaf) => group.chunks[leaf]!)),
  );
  const fields = fieldsOf(footer, distinct);
  const readers = distinct.map((column, at) =>
    readColumn({
      file: source.name,
      shell: shellOf(footer, footer.columns[column]!, fields[at]!),
      groups,
      ranges,
      skip,
    }),
  );
  for await (const slice of sideBySide(readers)) yield columns.map((column) => slice[distinct.indexOf(column)]!);
}

/** Joins the columns' arrays into slices. The arrays end at different rows, so each slice ends with the shortest. */
async function* sideBySide(readers: readonly AsyncIterator<Data, void>[]): AsyncGenerator<Slice> {
  let heads: (Data | undefined)[] = [];
  while (readers.length > 0) {
    heads = await Promise.all(readers.map(async (reader, at) => heads[at] ?? (await reader.next()).value ?? undefined));
    if (heads.every((head) => !head)) return;
    if (heads.includes(undefined)) throw new Error("its columns differ in length");
    const slice = heads as Slice;
    const rows = Math.min(...slice.map((head) => head.length));
    yield cut(slice, 0, rows);
    heads = slice.map((head) => (head.length > rows ? head.slice(rows, head.length - rows) : undefined));
  }
}
