// The jobs of a table worker. Each is a generator that the main thread advances. Tables cross threads as bytes.

import { type Data, Field, type Table } from "apache-arrow";
import type { ByteSource } from "../../core/bytes.ts";
import { FileError, ServiceError } from "../../core/errors.ts";
import { type Keys, type KeyType, keyAt, keyCount, takeKeys } from "../../core/keys.ts";
import { personal } from "../../core/personal.ts";
import { annotate } from "../annotate.ts";
import { arrayOf, cut, pack, rowsFrom, slicesOf, tableOf, textArray, unpack } from "../columns/arrays.ts";
import { findColumn } from "../columns/column-names.ts";
import { findKeyColumn, firstMisfit, keysAsIntegers, keyTypeOf, readKeys } from "../columns/key-column.ts";
import { GROUP_ROWS } from "../limits.ts";
import { type Orders, openOrders, type PackedBlock, readBlocks } from "../orders.ts";
import { rejectValues } from "../output-columns.ts";
import { ARROW_SCHEMA } from "../parquet/footer.ts";
import { openParquet } from "../parquet/read-parquet.ts";
import { ParquetWriter } from "../parquet/write-parquet.ts";
import type { Slice } from "../sheet.ts";
import type { OrderColumns, Rejects, Results, Stamp, Values } from "../tables.ts";

type Packed<T> = Omit<T, "carried"> & { carried: Uint8Array | null };

export const jobs = {
  /** Describes a source file. If it has at most `wholeRows` rows, this also returns its only block. */
  async *describeOrders(
    source: ByteSource,
    columns: OrderColumns,
    wholeRows: number,
  ): AsyncGenerator<Pick<Orders, "keyType" | "rows" | "names" | "absent"> & { whole: PackedBlock | null }> {
    const orders = await openOrders(source, columns);
    const { keyType, rows, names, absent } = orders;
    const mayFit = wholeRows > 0 && (rows ?? 0) <= wholeRows;
    const first = mayFit ? await readBlocks(orders, 0, wholeRows).next().catch(leftToBlocks) : null;
    yield { keyType, rows, names, absent, whole: first?.value.last ? first.value : null };
  },

  async *blocks(
    source: ByteSource,
    columns: OrderColumns,
    fromRow: number,
    blockRows: number,
  ): AsyncGenerator<PackedBlock> {
    yield* readBlocks(await openOrders(source, columns), fromRow, blockRows);
  },

  async *keys(
    source: ByteSource,
    keyName: string,
    rows: Uint32Array | undefined,
  ): AsyncGenerator<{ keys: Keys; type: KeyType }> {
    const sheet = await openParquet(source);
    // Skip a file without rows, because pandas writes an empty table without any column.
    if (sheet.rows === 0) return;
    const columns = [findKeyColumn(source.name, sheet.names, keyName)];
    const field = sheet.fields(columns)[0]!;
    const type = keyTypeOf(field, source.name);
    let wanted = rows;
    // Start a new scan after each long gap in the wanted rows, because a scan skips the row groups before its first
    // row.
    for (let first = wanted?.[0] ?? 0; first < sheet.rows; first = wanted?.[0] ?? sheet.rows) {
      for await (const [data] of sheet.scan(columns, first)) {
        const [keys, start] = [readKeys(data!, field, source.name), first];
        first += data!.length;
        const here = wanted?.subarray(0, wanted.findLastIndex((row) => row < first) + 1);
        yield {
          keys: here
            ? takeKeys(
                keys,
                here.map((row) => row - start),
              )
            : keys,
          type,
        };
        wanted = wanted?.subarray(here!.length);
        if (wanted && (wanted[0] ?? Infinity) >= first + GROUP_ROWS) break;
      }
    }
  },

  async *table(source: ByteSource, names: readonly string[] | undefined): AsyncGenerator<Uint8Array> {
    const sheet = await openParquet(source);
    const columns = names?.map((name) => findColumn(sheet.names, name)).filter((at) => at >= 0) ?? [
      ...sheet.names.keys(),
    ];
    const fields = sheet.fields(columns);
    for await (const slice of sheet.scan(columns, 0)) yield pack(tableOf(fields, [slice]));
  },

  async *stamp(source: ByteSource): AsyncGenerator<Stamp> {
    const { [ARROW_SCHEMA]: _, ...stamp } = (await openParquet(source)).footer.metadata;
    yield stamp;
  },

  annotate,

  results: encodeResults,

  rejects(rejects: Packed<Rejects>, stamp: Stamp): Generator<Uint8Array> {
    const table = rejects.carried && unpack(rejects.carried);
    const [fields, rows] = [table?.schema.fields ?? [], keyCount(rejects.keys)];
    const { leading, carried, trailing } = rejectValues(
      rejects,
      fields.map(({ name }) => name),
      rowsFrom(0, rows),
    );
    const renamed =
      table &&
      tableOf(
        fields.map((field, at) => field.clone({ name: carried[at] })),
        slicesOf(table),
      );
    return encodeAround(makers(leading), renamed, makers(trailing), rows, stamp);
  },

  tables(packed: Uint8Array[], stamp: Stamp): Generator<Uint8Array> {
    const tables = packed.map(unpack);
    return encode(tables[0]!.schema.fields, tables.flatMap(slicesOf), stamp);
  },
};

export type Jobs = typeof jobs;

/**
 * Ignores damage in a source file, because the job `blocks` can still read the rows before the damage, and reports it.
 * A crash of the Parquet library is rethrown, so that the worker is replaced.
 */
function leftToBlocks(error: unknown): null {
  if (error instanceof FileError && !(error.cause instanceof WebAssembly.RuntimeError)) return null;
  throw error;
}

function* encode(fields: Field[], slices: Iterable<Slice>, stamp: Stamp): Generator<Uint8Array> {
  const writer = new ParquetWriter(fields, stamp);
  yield writer.start();
  yield* writer.write(slices);
  yield writer.end();
}

/** A column's name, and the function that makes its rows from `start` up to `end`. */
type Maker = [name: string, make: (start: number, end: number) => Data];

function encodeResults(results: Packed<Results>, stamp: Stamp): Generator<Uint8Array> {
  const { keyName, keyType, keys, leading, trailing } = results;
  const carried = results.carried && unpack(results.carried);
  const misfit = firstMisfit(keys, keyType);
  if (misfit >= 0) throw new ServiceError(`The key ${personal(keyAt(keys, misfit))} cannot be written as ${keyType}.`);
  const key = keyType === "text" ? textArray(keys) : keysAsIntegers(keys, keyType);
  const before: Maker[] = [
    [keyName, (start, end) => key.slice(start, end - start)],
    ...makers(Object.entries(leading)),
  ];
  return encodeAround(before, carried, makers(Object.entries(trailing)), key.length, stamp);
}

/** Encodes a file in which the carried columns stand between the product's own columns. */
function encodeAround(
  before: Maker[],
  carried: Table | null,
  after: Maker[],
  rows: number,
  stamp: Stamp,
): Generator<Uint8Array> {
  function* slices(): Generator<Slice> {
    let first = 0;
    for (const middle of carried ? slicesOf(carried) : [[]]) {
      for (const [start, end] of spans(middle[0]?.length ?? rows)) {
        const make = (columns: Maker[]): Slice => columns.map(([, values]) => values(first + start, first + end));
        yield [...make(before), ...cut(middle, start, end), ...make(after)];
      }
      first += middle[0]?.length ?? 0;
    }
  }
  const fieldsOf = (columns: Maker[]): Field[] => columns.map(([name, make]) => new Field(name, make(0, 0).type, true));
  return encode([...fieldsOf(before), ...(carried?.schema.fields ?? []), ...fieldsOf(after)], slices(), stamp);
}

function makers(columns: [name: string, values: Values][]): Maker[] {
  return columns.map(([name, values]): Maker => {
    if (ArrayBuffer.isView(values)) return [name, (start, end) => arrayOf(values.subarray(start, end), end - start)];
    if (values && typeof values === "object") {
      const texts = textArray(values);
      return [name, (start, end) => texts.slice(start, end - start)];
    }
    // Row groups of the same length share one array of the repeated text.
    let made: Data | undefined;
    return [name, (start, end) => (made = made?.length === end - start ? made : arrayOf(values, end - start))];
  });
}

function* spans(rows: number): Generator<[number, number]> {
  for (let start = 0; start < rows; start += GROUP_ROWS) yield [start, Math.min(rows, start + GROUP_ROWS)];
}
