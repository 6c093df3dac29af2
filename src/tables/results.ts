// Turns results and rejects into Arrow arrays, one row group at a time.
import { type Data, Field } from "apache-arrow";
import { ServiceError } from "../core/errors.ts";
import { keyAt, keyCount } from "../core/keys.ts";
import { personal } from "../core/personal.ts";
import { arrayOf, cut, rowsFrom, slicesOf, textArray } from "./columns/arrays.ts";
import { keysAsIntegers } from "./columns/integers.ts";
import { firstMisfit } from "./columns/key-column.ts";
import { rejectValues } from "./output-columns.ts";
import { GROUP_ROWS } from "./parquet/write-parquet.ts";
import type { Slice } from "./sheet.ts";
import type { Rejects, Results, Values } from "./tables.ts";

/** A column's name, and the function that makes its rows from `start` up to `end`. */
type Maker = [name: string, make: (start: number, end: number) => Data];

export interface Contents {
  fields: Field[];
  slices: Iterable<Slice>;
}

export function resultContents({ keyName, keyType, keys, leading, carried, trailing }: Results): Contents {
  const misfit = firstMisfit(keys, keyType);
  if (misfit >= 0) throw new ServiceError(`The key ${personal(keyAt(keys, misfit))} cannot be written as ${keyType}.`);
  const key = keyType === "text" ? textArray(keys) : keysAsIntegers(keys, keyType);
  const before: Maker[] = [[keyName, (start, end) => key.slice(start, end - start)], ...makers(leading)];
  const after = makers(trailing);
  function* slices(): Generator<Slice> {
    let first = 0;
    for (const middle of carried ? slicesOf(carried) : [[]]) {
      for (const [start, end] of spans(middle[0]?.length ?? key.length)) {
        const make = (columns: Maker[]): Slice => columns.map(([, rows]) => rows(first + start, first + end));
        yield [...make(before), ...cut(middle, start, end), ...make(after)];
      }
      first += middle[0]?.length ?? 0;
    }
  }
  const fieldsOf = (columns: Maker[]): Field[] => columns.map(([name, make]) => new Field(name, make(0, 0).type, true));
  return { fields: [...fieldsOf(before), ...(carried?.schema.fields ?? []), ...fieldsOf(after)], slices: slices() };
}

export function rejectContents(rejects: Rejects): Contents {
  return {
    fields: rejectValues(rejects, rowsFrom(0, 0)).map(
      ([name, values]) => new Field(name, arrayOf(values, 0).type, true),
    ),
    slices: spans(keyCount(rejects.keys)).map(([start, end]) =>
      rejectValues(rejects, rowsFrom(start, end)).map(([, values]) => arrayOf(values, end - start)),
    ),
  };
}

function makers(columns: Record<string, Values>): Maker[] {
  return Object.entries(columns).map(([name, values]): Maker => {
    if (ArrayBuffer.isView(values)) return [name, (start, end) => arrayOf(values.subarray(start, end), end - start)];
    if (values && typeof values === "object") {
      const texts = textArray(values);
      return [name, (start, end) => texts.slice(start, end - start)];
    }
    // The row groups of one length share the array of a repeated text.
    let made: Data | undefined;
    return [name, (start, end) => (made = made?.length === end - start ? made : arrayOf(values, end - start))];
  });
}

function* spans(rows: number): Generator<[number, number]> {
  for (let start = 0; start < rows; start += GROUP_ROWS) yield [start, Math.min(rows, start + GROUP_ROWS)];
}
