// Recognizes the header of a table that was appended to another, in CSV or in a workbook.
import { FileError } from "../../core/errors.ts";
import { fold, matches, type Wanted } from "../columns/column-names.ts";
import { countFound } from "./header.ts";

const COORDINATE = /\d[.,]\d|\d[°º]|\d{6}/;
const NUMBER = /^\W*\d|\d{3}/;
const AXES = [/(^|[\W_])lat(itude)?($|[\W_\d])/i, /(^|[\W_])(lng|lon|long|longitude)($|[\W_\d])/i];

/** A row with such a cell in a coordinate's column is no header, so nearly all rows are spared `laterHeader`. */
export function holdsCoordinate(cell: string): boolean {
  return COORDINATE.test(cell);
}

/**
 * Returns where the row has each column of `names`, or null if it is a row of data. Throws if it is a header of other
 * columns; `place` then says where it stands.
 */
export function laterHeader(
  file: string,
  row: readonly string[],
  names: readonly string[],
  wanted: readonly Wanted[],
  place: () => string,
): number[] | null {
  const found = countFound({ names: row }, wanted);
  const order = found > 0 && orderIn(foldedNames(row, wanted), foldedNames(names, wanted));
  if (order) return order;
  // A row of data may hold a word or two, such as "store" and "customer", that are also columns' names.
  const namesEnds = found === 2 || AXES.every((axis) => row.some((cell) => axis.test(cell)));
  if (found < 3 && (!namesEnds || row.some((cell) => NUMBER.test(cell)))) return null;
  throw new FileError(
    `${file} has a second header in ${place()}, with other columns than the first. Split it there into two files.`,
  );
}

/** Calls each wanted column by its own name, since one of two headers may use an alias. */
function foldedNames(header: readonly string[], wanted: readonly Wanted[]): string[] {
  const found = matches(header, wanted);
  return header.map((name, at) => fold(wanted[found.findIndex((each) => each.includes(at))]?.name ?? name));
}

/** Returns the position of each name in the row, or null unless the two have the same names. */
function orderIn(row: readonly string[], names: readonly string[]): number[] | null {
  const left: (string | null)[] = [...row];
  const order: number[] = [];
  for (const name of names) {
    const at = left.indexOf(name);
    if (at < 0 || at >= names.length) return null;
    left[at] = null;
    order.push(at);
  }
  return left.some(Boolean) ? null : order;
}
