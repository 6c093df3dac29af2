// Reads the schema in a Delta table's log.
import { z } from "zod";
import { FileError } from "../core/errors.ts";
import type { TableColumn, TableSchema } from "../tables/tables.ts";

const field = z.object({
  name: z.string(),
  type: z.unknown(),
  metadata: z
    .object({
      "delta.columnMapping.physicalName": z.string().optional(),
      "delta.columnMapping.id": z.number().optional(),
      "delta.typeChanges": z.unknown().optional(),
    })
    .default({}),
});
const struct = z.object({ fields: z.array(field) });
const nested = z.object({ elementType: z.unknown(), valueType: z.unknown(), fields: z.array(field) }).partial();

const ARROW_TYPES: Record<string, string> = {
  ...{ byte: "Int8", short: "Int16", integer: "Int32", long: "Int64", float: "Float32", double: "Float64" },
  ...{ string: "Utf8", binary: "Binary", boolean: "Bool", date: "Date32<DAY>" },
  ...{ timestamp: "Timestamp<MICROSECOND, UTC>", timestamp_ntz: "Timestamp<MICROSECOND>" },
};

/** `mapping` is the table's `delta.columnMapping.mode`. */
export function parseSchema(schemaString: string, mapping: TableSchema["mapping"]): TableSchema {
  try {
    return { mapping, columns: columnsOf(struct.parse(JSON.parse(schemaString)).fields, mapping) };
  } catch {
    throw new FileError("The schema in its log is damaged. Restore the log.");
  }
}

function columnsOf(fields: z.output<typeof field>[], mapping: TableSchema["mapping"]): TableColumn[] {
  return fields.map(({ name, type, metadata }) => ({
    name,
    stored: (mapping !== "none" && metadata["delta.columnMapping.physicalName"]) || name,
    id: metadata["delta.columnMapping.id"],
    type: arrowType(type),
    widened: metadata["delta.typeChanges"] !== undefined,
    members: membersOf(type, mapping),
  }));
}

/** Returns the members of a struct, or of the structs in a list or a map. */
function membersOf(type: unknown, mapping: TableSchema["mapping"]): TableColumn[] {
  if (typeof type !== "object") return [];
  const { fields, elementType, valueType } = nested.parse(type);
  return fields ? columnsOf(fields, mapping) : membersOf(elementType ?? valueType, mapping);
}

function arrowType(type: unknown): string {
  if (typeof type === "string") {
    const [, digits, scale] = /^decimal\((\d+), ?(\d+)\)$/.exec(type) ?? [];
    return digits ? `Decimal[${digits}e${scale === "0" ? "" : "+"}${scale}]` : (ARROW_TYPES[type] ?? "Null");
  }
  const { fields, elementType } = nested.parse(type);
  if (fields) return `Struct<{${fields.map(({ name, type }) => `${name}:${arrowType(type)}`).join(", ")}}>`;
  return elementType ? `List<${arrowType(elementType)}>` : "Null";
}
