// Copies a file and appends the columns of `route`. It runs on a worker, which sends only coordinates to be routed.

import { Field, Float64, Int64, Utf8 } from "apache-arrow";
import { COORDINATES_PER_ROW, type Coordinates } from "../core/rows.ts";
import { noVehicles } from "../core/vehicles.ts";
import { arrayOf, Batches, countRows, rowsFrom } from "./columns/arrays.ts";
import { columnsOf, findColumns, fold, wantedColumns } from "./columns/column-names.ts";
import { endsReader, type ReadEnds } from "./columns/coordinates.ts";
import { type ReadVehicles, vehiclesReader } from "./columns/vehicles.ts";
import { CsvWriter } from "./csv/write-csv.ts";
import { BLOCK_BYTES } from "./limits.ts";
import { openAnyFile } from "./open-sheet.ts";
import { routeValues } from "./output-columns.ts";
import { ParquetWriter } from "./parquet/write-parquet.ts";
import type { Slice } from "./sheet.ts";
import type { Annotation, Annotator, Declared, Outcomes } from "./tables.ts";
import { checkWorkbookSize, WorkbookWriter } from "./workbook/write-workbook.ts";

const ARROW_TYPES = { double: Float64, bigint: Int64, string: Utf8 };

export async function* annotate(host: Annotator, annotation: Annotation): AsyncGenerator<Uint8Array> {
  const { origin, destination, vehicle, labels, aliases, output, added } = annotation;
  const wanted = wantedColumns({ "--origin": columnsOf(origin), "--destination": columnsOf(destination) }, aliases);
  const vehicles = wantedColumns({ "--vehicle": vehicle ? [vehicle] : [] }, aliases);
  const sheet = await openAnyFile(host, [...wanted, ...vehicles]);
  const coordinates = findColumns(host.name, sheet.names, wanted);
  const [vehicleAt] = findColumns(host.name, sheet.names, vehicles);
  const all = [...sheet.names.keys()];
  const own = sheet.fields(all);
  const readEnds = endsReader(
    [origin, destination],
    coordinates.map((column) => own[column]!),
    host.name,
  );
  const vehicleColumn =
    vehicleAt === undefined
      ? null
      : { at: coordinates.length + vehicleAt, read: vehiclesReader(own[vehicleAt]!, labels!) };
  const fields = [
    ...renamed(own, added, output === "parquet"),
    ...added.map(({ name, type }) => new Field(name, new ARROW_TYPES[type!](), true)),
  ];
  if (output === "xlsx") checkWorkbookSize(host.name, sheet.rows ?? 0, fields.length);
  const decimals = coordinates.filter((_, at) => ![origin, destination].includes(wanted[at]!.name));
  const writer = writerFor(fields, decimals, annotation, host.name);

  // Each block is written while the next is routed. No output is yielded before the first answers arrive.
  let start: Uint8Array[] = [writer.start()];
  let previous: { block: Slice[]; outcomes: Promise<Outcomes> } | undefined;
  async function* writePrevious(): AsyncGenerator<Uint8Array> {
    const slices = previous ? withOutcomes(previous.block, await previous.outcomes, added) : [];
    yield* start;
    start = [];
    yield* writer.write(slices);
  }
  const slices = sheet.scan([...coordinates.map((column) => sheet.as("coordinate", column)), ...all], 0);
  for await (const block of inBlocks(slices, annotation.blockRows)) {
    const outcomes = host.judge(coordinatesOf(block, readEnds, vehicleColumn), sheet.rows);
    outcomes.catch(() => {});
    if (previous) yield* writePrevious();
    previous = { block: block.splice(0).map((slice) => slice.slice(coordinates.length)), outcomes };
  }
  yield* writePrevious();
  yield await writer.end();
  for (const warning of [...(sheet.warnings ?? []), writer instanceof CsvWriter && writer.warning()]) {
    if (warning) await host.warn(warning);
  }
}

/** Returns the writer for the output's format. `decimals` are the columns that hold one coordinate each. */
function writerFor(
  fields: Field[],
  decimals: number[],
  { output, stamp }: Annotation,
  file: string,
): ParquetWriter | WorkbookWriter | CsvWriter {
  if (output === "parquet") return new ParquetWriter(fields, stamp);
  return output === "xlsx" ? new WorkbookWriter(fields, decimals, file) : new CsvWriter(fields, decimals, output);
}

/**
 * Appends `_input` to a column that has the name of an added one. With `distinct`, it also numbers repeated and empty
 * names, because Parquet readers need names that differ in more than their case.
 */
function renamed(fields: readonly Field[], added: readonly Declared[], distinct: boolean): Field[] {
  const original = new Set(fields.map(({ name }) => name.toLowerCase()));
  const taken = new Set<string>();
  return fields.map((field, at) => {
    const base = added.some(({ name }) => fold(name) === fold(field.name))
      ? `${field.name}_input`
      : field.name || (distinct ? `column_${at + 1}` : "");
    const isFree = (name: string): boolean =>
      name === field.name
        ? !distinct || !taken.has(name.toLowerCase())
        : ![original, taken].some((names) => names.has(name.toLowerCase()));
    let name = base;
    for (let number = 2; !isFree(name); number++) name = `${base}_${number}`;
    taken.add(name.toLowerCase());
    return field.clone({ name });
  });
}

async function* inBlocks(slices: AsyncIterable<Slice>, blockRows: number): AsyncGenerator<Slice[]> {
  const batches = new Batches(blockRows, BLOCK_BYTES);
  for await (const slice of slices) yield* batches.fill(slice);
  if (batches.rest.length > 0) yield batches.rest;
}

function coordinatesOf(
  block: readonly Slice[],
  readEnds: ReadEnds,
  vehicle: { at: number; read: ReadVehicles } | null,
): Coordinates {
  const rows = countRows(block);
  const coordinates: Coordinates = { degrees: new Float64Array(rows * COORDINATES_PER_ROW), unreadable: new Map() };
  if (vehicle) coordinates.vehicles = noVehicles(rows);
  let row = 0;
  for (const slice of block) {
    readEnds(slice, slice[0]!.length, coordinates, row);
    vehicle?.read(slice[vehicle.at]!, coordinates.vehicles!, row);
    row += slice[0]!.length;
  }
  return coordinates;
}

function* withOutcomes(block: readonly Slice[], outcomes: Outcomes, added: readonly Declared[]): Generator<Slice> {
  let start = 0;
  for (const slice of block) {
    const rows = rowsFrom(start, start + slice[0]!.length);
    yield [...slice, ...added.map((column) => arrayOf(routeValues(column, outcomes, rows), rows.length))];
    start += rows.length;
  }
}
