// Row groups are encoded a column at a time and joined under one footer, so that wasm's memory stays small.
import { type Data, DataType, type Field } from "apache-arrow";
import { Batches, countRows, tableOf } from "../columns/arrays.ts";
import { GROUP_ROWS, MB } from "../limits.ts";
import type { Slice } from "../sheet.ts";
import type { Stamp } from "../tables.ts";
import { Layout, type LooseGroup, MAGIC, parseFooter, writeFooter } from "./footer.ts";
import { withMeaning } from "./types.ts";
import { encodeRows } from "./wasm.ts";

const GROUP_BYTES = 32 * MB;
const SAMPLE_ROWS = 512;

type Chunks = LooseGroup["chunks"];

/** Caches the last encoded chunk of each column that has the same text in every row, as the audit columns do. */
type Repeats = Map<string, { text: Uint8Array; rows: number; chunks: Chunks }>;

/** Produces a Parquet file's bytes in order. Each piece is a copy, which the caller may transfer to another thread. */
export class ParquetWriter {
  private readonly layout = new Layout();
  private readonly repeats: Repeats = new Map();

  constructor(
    private readonly fields: readonly Field[],
    private readonly stamp: Stamp,
  ) {}

  start(): Uint8Array {
    return new Uint8Array(MAGIC);
  }

  *write(slices: Iterable<Slice>): Generator<Uint8Array> {
    for (const group of inGroups(slices)) {
      const rows = countRows(group);
      const arraysOf = (column: number): Data[] => group.map((slice) => slice[column]!);
      const chunks = this.fields.flatMap((field, at) => encodeColumn(field, arraysOf(at), rows, this.repeats));
      yield Bun.concatArrayBuffers(this.layout.add({ rows, chunks }), Infinity, true);
    }
  }

  end(): Uint8Array {
    const empty = parseFooter(encodeRows(tableOf(this.fields.map(nullable), []), false));
    return writeFooter({
      columns: empty.columns.map((column, at) => withMeaning(column, this.fields[at]!)),
      groups: this.layout.groups,
      metadata: { ...empty.metadata, ...this.stamp },
      createdBy: empty.createdBy,
    });
  }
}

function nullable(field: Field): Field {
  return field.clone({ nullable: true });
}

function* inGroups(slices: Iterable<Slice>): Generator<Slice[]> {
  const batches = new Batches(GROUP_ROWS, GROUP_BYTES);
  for (const slice of slices) yield* batches.fill(slice);
  if (batches.rest.length > 0) yield batches.rest;
}

function encodeColumn(field: Field, arrays: Data[], rows: number, repeats: Repeats): Chunks {
  const text = soleText(arrays);
  const known = repeats.get(field.name);
  if (text && known?.rows === rows && Buffer.compare(known.text, text) === 0) return known.chunks;
  const table = tableOf(
    [nullable(field)],
    arrays.map((data) => [data]),
  );
  const file = encodeRows(table, text !== null || repeatsItself(arrays[0]!));
  const chunks = parseFooter(file).groups[0]!.chunks.map(({ start, bytes, ...chunk }) => ({
    ...chunk,
    pages: [file.subarray(start, start + bytes)],
  }));
  if (text) repeats.set(field.name, { text, rows, chunks });
  return chunks;
}

/** Returns the text that every row of a column holds, or null if the rows differ. */
function soleText(arrays: readonly Data[]): Uint8Array | null {
  const first = arrays[0]!;
  if (!DataType.isUtf8(first.type)) return null;
  const text: Uint8Array = first.values.subarray(first.valueOffsets[0], first.valueOffsets[1]);
  const holdsOnlyText = ({ values, valueOffsets, length, nullCount }: Data): boolean => {
    const offsets: Int32Array = valueOffsets;
    const [start, end, width] = [offsets[0]!, offsets[length]!, text.length];
    if (nullCount > 0 || Buffer.compare(values.subarray(start, start + width), text) !== 0) return false;
    if (Buffer.compare(values.subarray(start, end - width), values.subarray(start + width, end)) !== 0) return false;
    for (let row = 1; row <= length; row++) if (offsets[row] !== start + row * width) return false;
    return true;
  };
  return arrays.every(holdsOnlyText) ? text : null;
}

/**
 * Whether a sample of the column repeats enough for a dictionary. Building one for keys or distances only wastes time.
 */
function repeatsItself(data: Data): boolean {
  const rows = Math.min(data.length, SAMPLE_ROWS);
  const { values, valueOffsets, stride } = data;
  if (data.children.length > 0 || !values || DataType.isBool(data.type)) return true;
  const startOf = (row: number): number => (valueOffsets ? Number(valueOffsets[row]) : row * stride);
  const hashes = Array.from({ length: rows }, (_, row) =>
    Bun.hash.crc32(values.subarray(startOf(row), startOf(row + 1))),
  );
  return new Set(hashes).size < rows * 0.75;
}
