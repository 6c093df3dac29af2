// Applies a Delta table's schema to its files, because the schema decides the columns' names and types.
import { DataType, type Field, type Table } from "apache-arrow";
import type { ByteSource } from "../core/bytes.ts";
import { FileError } from "../core/errors.ts";
import { fold } from "./columns/column-names.ts";
import { fitTable, typeNamed } from "./columns/fit.ts";
import type { Struct } from "./parquet/footer.ts";
import { openParquet } from "./parquet/read-parquet.ts";
import type { Sheet } from "./sheet.ts";
import type { TableColumn, TableSchema } from "./tables.ts";

const decoder = new TextDecoder();

/** Opens a Delta table's file with the table's column names. A column that the table has dropped gets an empty name. */
export async function openTableFile(source: ByteSource, { mapping, columns }: TableSchema): Promise<Sheet> {
  const sheet = await openParquet(source);
  if (mapping === "none") return sheet;
  const isIt = (element: Struct, { id, stored }: TableColumn): boolean =>
    mapping === "id" ? element.field_9 === id : decoder.decode(element.field_4) === stored;
  for (const column of sheet.footer.columns) {
    if (mapping === "id" && column.elements[0]!.field_9 === undefined) {
      throw new FileError(`${source.name} has no field ids, by which its Delta table maps columns. Rewrite the file.`);
    }
    const elements = column.elements.values();
    const rename = (candidates: readonly TableColumn[]): TableColumn | undefined => {
      const element = elements.next().value!;
      const found = candidates.find((candidate) => isIt(element, candidate));
      if (found) element.field_4 = Buffer.from(found.name);
      // The groups that wrap a list's or a map's items match no table column, so their children keep the same
      // candidates.
      for (let child = 0; child < (element.field_5 ?? 0); child++) rename(found?.members ?? candidates);
      return found;
    };
    column.name = rename(columns)?.name ?? "";
  }
  return { ...sheet, names: sheet.footer.columns.map(({ name }) => name) };
}

/** Returns the table's type for a column that was widened, or that the file is too old to have. */
export function tableTypeOf({ name, type }: Field, schema?: TableSchema): DataType | null {
  const column = schema?.columns.find((each) => fold(each.name) === fold(name));
  return column && (column.widened || DataType.isNull(type)) ? typeNamed(column.type) : null;
}

export function withTableTypes(table: Table, schema?: TableSchema): Table {
  const types = table.schema.fields.flatMap((field) => {
    const type = tableTypeOf(field, schema);
    return type ? [[field.name, `${type}`]] : [];
  });
  return types.length > 0 ? fitTable(table, Object.fromEntries(types)).table : table;
}
