// Decides which Arrow type a Parquet column is read as.
import { DataType, type Field, Timestamp, TimeUnit } from "apache-arrow";
import { pack, tableOf } from "../columns/arrays.ts";
import { ARROW_SCHEMA, type Column, type Footer, MAGIC, type Struct, writeFooter } from "./footer.ts";
import { decodeFields } from "./wasm.ts";

const [INT64, INT96] = [2, 3];
const OPTIONAL = 1;

const EXTENSION = "ARROW:extension:name";

/** A metadata key, kept in our files, that marks a field's timestamps as UTC instants even if its type has no zone. */
const FROM_INT96 = "osrm_distance.from_int96";

/**
 * The meanings of a Parquet byte column that Arrow's plain types cannot express, and that go into the field's metadata.
 * Each entry is the `converted_type` (6) and `logicalType` (10) of a `SchemaElement`.
 */
const MEANINGS = {
  "arrow.uuid": { field_6: undefined, field_10: { field_14: {} } },
  "arrow.json": { field_6: 19, field_10: { field_12: {} } },
  "parquet.enum": { field_6: 4, field_10: { field_4: {} } },
  "parquet.interval": { field_6: 21, field_10: undefined },
} satisfies Record<string, Struct>;

/**
 * Returns the columns' Arrow fields, from Parquet's own types, so that dictionaries, large types and views become plain
 * types. Only time zones and durations, which Parquet cannot express, come from the writer's Arrow schema.
 */
export function fieldsOf(footer: Footer, columns: readonly number[]): Field[] {
  const chosen = columns.map((column) => footer.columns[column]!);
  const plain = decodeFields(emptyFile({ ...footer, columns: chosen.map(withIntervalsAsBytes), metadata: {} }));
  const written = chosen.some(mayBeTime) ? writtenFields(footer) : [];
  return plain.map((field, at) => {
    const column = chosen[at]!;
    const int96 = column.elements.some((element) => element.field_1 === INT96);
    const type = restored(field.type, written[columns[at]!]?.type, int96);
    const metadata = metadataOf(column);
    const hint = written[columns[at]!];
    if (hint ? cameAsInt96(hint) : int96) metadata.set(FROM_INT96, "true");
    return field.clone({ type, nullable: true, metadata });
  });
}

export function cameAsInt96(field: Field): boolean {
  return field.metadata.has(FROM_INT96);
}

/** Makes the footer of a file that has no rows and only this column, which is read as `field`. */
export function shellOf(footer: Footer, column: Column, field: Field): Footer {
  const shell = { ...footer, columns: [withIntervalsAsBytes(column)], groups: [], metadata: {} };
  if (!mayBeTime(column)) return shell;
  const nullable = column.elements[0]!.field_3 === OPTIONAL;
  const hint = pack(tableOf([field.clone({ nullable })], [])).toBase64();
  return { ...shell, metadata: { [ARROW_SCHEMA]: hint } };
}

function mayBeTime({ elements }: Column): boolean {
  return elements.some((element) => element.field_1 === INT64 || element.field_1 === INT96);
}

function emptyFile(footer: Footer): Uint8Array {
  return Buffer.concat([MAGIC, writeFooter({ ...footer, groups: [] })]);
}

function writtenFields(footer: Footer): Field[] {
  try {
    return ARROW_SCHEMA in footer.metadata ? decodeFields(emptyFile(footer)) : [];
  } catch (error) {
    // Ignore an unreadable Arrow schema: it may use a type that Arrow's JavaScript lacks, for a column that is not
    // read.
    if (error instanceof WebAssembly.RuntimeError) throw error;
    return [];
  }
}

function restored(type: DataType, written: DataType | undefined, int96: boolean): DataType {
  if (DataType.isTimestamp(written) || DataType.isDuration(written)) return written;
  // Read Spark's INT96 as UTC microseconds, because dates such as 9999-12-31 overflow as nanoseconds.
  if (int96 && DataType.isTimestamp(type) && type.unit === TimeUnit.NANOSECOND && !type.timezone) {
    return new Timestamp(TimeUnit.MICROSECOND, "UTC");
  }
  if (!type.children) return type;
  const children = (type.children as Field[]).map((child, at) =>
    child.clone({ type: restored(child.type, written?.children?.[at]?.type, int96) }),
  );
  return Object.assign(Object.create(Object.getPrototypeOf(type)), type, { children });
}

type Meaning = keyof typeof MEANINGS;

export function meaningOf(field: Field): Meaning | undefined {
  return field.metadata.get(EXTENSION) as Meaning | undefined;
}

function metadataOf({ flat, elements: [element] }: Column): Map<string, string> {
  const says = ({ field_6: converted, field_10: logical = {} }: Struct): boolean =>
    (converted !== undefined && converted === element!.field_6) ||
    Object.keys(logical)[0]! in (element!.field_10 ?? {});
  return new Map(
    Object.entries(MEANINGS).flatMap(([name, meaning]) => (flat && says(meaning) ? [[EXTENSION, name]] : [])),
  );
}

export function withMeaning(column: Column, field: Field): Column {
  const meaning = meaningOf(field);
  return meaning ? { ...column, elements: [{ ...column.elements[0], ...MEANINGS[meaning] }] } : column;
}

/** Makes an interval column read as its twelve raw bytes, because the decoder would drop its months. */
function withIntervalsAsBytes(column: Column): Column {
  const isInterval = (element: Struct): boolean => element.field_6 === MEANINGS["parquet.interval"].field_6;
  return {
    ...column,
    elements: column.elements.map((each) => (isInterval(each) ? { ...each, field_6: undefined } : each)),
  };
}
