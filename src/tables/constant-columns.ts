// Serves the carried columns that a source file lacks: from its folder's name, or as nulls.
import { type Data, Field, makeData, Null } from "apache-arrow";
import { repeatedText } from "./columns/arrays.ts";
import { matches, type Wanted } from "./columns/column-names.ts";
import type { Sheet, Slice } from "./sheet.ts";
import type { OrderColumns } from "./tables.ts";

/** A column with the same value in every row. */
interface Constant {
  name: string;
  make(length: number): Data;
}

/** Adds each carried column that the sheet lacks and that `constants` or `optionalCarry` can serve. */
export function withConstants(
  sheet: Sheet,
  required: readonly Wanted[],
  carried: readonly Wanted[],
  { constants = {}, optionalCarry }: OrderColumns,
): Sheet {
  const lacking = lackingIn(sheet.names, carried);
  const serving = matches(Object.keys(constants), lacking).flat();
  const texts = Object.entries(constants)
    .filter((_, at) => serving.includes(at))
    .map(([name, text]): Constant => ({ name, make: (length) => repeatedText(text, length) }));
  // A key or a coordinate that is also carried stays required. Nulls in its place would reject every row.
  const nulls = (optionalCarry ? lackingIn(Object.keys(constants), lacking) : [])
    .filter(({ name }) => matches([name], required).flat().length === 0)
    .map(({ name }): Constant => ({ name, make: (length) => makeData({ type: new Null(), length }) }));
  return prepend([...texts, ...nulls], sheet);
}

function lackingIn(names: readonly string[], wanted: readonly Wanted[]): Wanted[] {
  const found = matches(names, wanted);
  return wanted.filter((_, at) => found[at]!.length === 0);
}

function prepend(added: readonly Constant[], sheet: Sheet): Sheet {
  const inSheet = (columns: readonly number[]): number[] =>
    columns.filter((column) => column >= added.length).map((column) => column - added.length);
  return {
    names: [...added.map(({ name }) => name), ...sheet.names],
    rows: sheet.rows,
    as: (role, column) => (added[column] ? column : sheet.as(role, column - added.length) + added.length),
    fields(columns): Field[] {
      const fields = sheet.fields(inSheet(columns));
      return columns.map((column) =>
        added[column] ? new Field(added[column].name, added[column].make(0).type, true) : fields.shift()!,
      );
    },
    async *scan(columns, fromRow): AsyncGenerator<Slice> {
      for await (const slice of sheet.scan(inSheet(columns), fromRow)) {
        const { length } = slice[0]!;
        const arrays = [...slice];
        yield columns.map((column) => added[column]?.make(length) ?? arrays.shift()!);
      }
    },
  };
}
