// Recognizes the header of a table that was appended to another, in CSV or in a workbook.
import { FileError } from "../../core/errors.ts";
import { fold, matches, type Wanted } from "../columns/column-names.ts";
import { countFound } from "./header.ts";

const COORDINATE = /\d[.,]\d|\d[°º]|\d{6}/;
const NUMBER = /^\W*\d|\d{3}/;
const AXES = [/(^|[\W_])lat(itude)?($|[\W_\d])/i, /(^|[\W_])(lng|lon|long|longitude)($|[\W_\d])/i];

/** Whether a cell looks like a coordinate. Its row is then data, so almost no row needs the slower `laterHeader`. */
export function holdsCoordinate(cell: string): boolean {
  return COORDINATE.test(cell);
}

/**
 * Checks whether a row is a repeated header. Returns the position of each of `names` in it, or null for a row of data.
 * Throws if it is a header with other columns; `place` then gives its position for the message.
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
  // Require strong evidence, because a row of data may hold a word or two, such as "store", that are also column names.
  const namesEnds = found === 2 || AXES.every((axis) => row.some((cell) => axis.test(cell)));
  if (found < 3 && (!namesEnds || row.some((cell) => NUMBER.test(cell)))) return null;
  throw new FileError(
    `${file} has a second header in ${place()}, with other columns than the first. Split it there into two files.`,
  );
}

/** Folds a header's names and replaces each alias with its column's own name, so that two headers can be compared. */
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
