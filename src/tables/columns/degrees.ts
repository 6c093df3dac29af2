// Parses coordinates as people write them. Text that could be read in two ways is treated as unreadable.
import type { Warning } from "../../core/log.ts";
import { personal } from "../../core/personal.ts";
import { COORDINATES_PER_ROW, type Coordinates } from "../../core/rows.ts";

/** Longitude, latitude. */
export type Point = readonly [number, number];
/** An index into a point: 0 for the longitude, 1 for the latitude. */
export type Axis = 0 | 1;

export const MISSING: Point = [Number.NaN, Number.NaN];
const UNREADABLE: Point = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY];

const NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
/** Matches a hemisphere's letter before or after a coordinate. `O` and `L` are the Portuguese oeste and leste. */
const HEMISPHERE = /^([NSEWOL])(.*[^A-Z])$|^([^A-Z].*)([NSEWOL])$/;
const SEXAGESIMAL = /^([+-]?)([\d.]+)(?:[°: ] ?([\d.]+)(?:[': ] ?([\d.]+)"?|')?|°)?$/;
const WKT = /^(?:SRID=\d+;)?POINT ?(?:Z?M? ?\( ?(\S+) ([^\s)]+)(?: [^\s)]+){0,2} ?\)|(EMPTY))$/i;
/** Matches WKB in hex, as PostGIS exports it and as `route` writes binary cells. */
const HEX_WKB = /^(?:0x|\\x)?(0[01](?:[\da-f]{2}){20,})$/i;
const WKB_HAS_SRID = 0x20000000;
/** The separators between two coordinates, with the least ambiguous first. */
const SEPARATORS = [
  /;/,
  /, /,
  // These two split after a hemisphere's letter, or before one.
  /(?<=^[^A-Z]+[NSEWOL]),? ?(?=[^A-Z]+[NSEWOL]$)/i,
  /(?<=^[NSEWOL][^A-Z]*[\d°'"]),? ?(?=[NSEWOL])/i,
  / /,
  /,/,
  // This one matches the middle comma of a pair with decimal commas, as in `-30,01,-51,2`.
  /(?<=^[^,]+,\d+),(?=[^,]+,\d+$)/,
];
const LONGEST_POINT = 200;

/** Parses a decimal number. Returns NaN for a cell that is empty or says NaN, and Infinity for any other non-number. */
export function parseDecimal(cell: string): number {
  const text = withDecimalPoint(cell);
  if (text === "" || /^[+-]?nan$/i.test(text)) return Number.NaN;
  return NUMBER.test(text) && Number.isFinite(Number(text)) ? Number(text) : Number.POSITIVE_INFINITY;
}

/** Turns a decimal comma into a point, and undoes spreadsheet formats: `(51,2)`, `51,2-`, `−51,2°` and wide digits. */
export function withDecimalPoint(cell: string): string {
  if (NUMBER.test(cell)) return cell;
  const text = cell.normalize("NFKC").trim().replace(",", ".").replace("\u2212", "-").replace(/°$/, "");
  return text.replace(/^\(([\d.]+)\)$|^([\d.]+)-$/, "-$1$2");
}

/** Parses like `parseDecimal`, but also accepts minutes and seconds, and a hemisphere's letter that fits the axis. */
export function parseCoordinate(cell: string, axis: Axis): number {
  const decimal = parseDecimal(cell);
  if (decimal !== Number.POSITIVE_INFINITY) return decimal;
  const angle = parseAngle(cell);
  return angle && (angle.axis ?? axis) === axis ? angle.degrees : Number.POSITIVE_INFINITY;
}

/**
 * Parses an angle such as `51°12'19.1"W`, `S 30 00.86`, `51,2 O` or `-51°12'`. A hemisphere's letter gives the axis.
 */
function parseAngle(cell: string): { degrees: number; axis?: Axis } | null {
  const text = plain(cell).toUpperCase().replaceAll(",", ".");
  const [, before, afterLetter, beforeLetter, after] = HEMISPHERE.exec(text) ?? [];
  const letter = before ?? after;
  const [, sign, ...parts] = SEXAGESIMAL.exec((afterLetter ?? beforeLetter ?? text).trim()) ?? [];
  const numbers = parts.filter((part) => part !== undefined).map(Number);
  const [whole = Number.NaN, minutes = 0, seconds = 0] = numbers;
  const size = whole + minutes / 60 + seconds / 3600;
  // Require a letter or a degree sign: without one, `-51 205` may be a number with a space, and `12:30` a time.
  if (Number.isNaN(size) || (!letter && !text.includes("°"))) return null;
  if (minutes >= 60 || seconds > 60 || !numbers.slice(0, -1).every(Number.isInteger)) return null;
  if (!letter) return { degrees: sign === "-" ? -size : size };
  const negative = "SWO".includes(letter);
  if (sign === (negative ? "+" : "-")) return null;
  return { degrees: negative ? -size : size, axis: "NS".includes(letter) ? 1 : 0 };
}

/**
 * Parses a point. WKT is longitude first. Two plain coordinates are latitude first, unless their letters say otherwise.
 */
export function parsePoint(cell: string): Point {
  if (cell.length > LONGEST_POINT) return UNREADABLE;
  const text = plain(cell);
  const [, x, y, empty] = WKT.exec(text) ?? [];
  if (empty || Number.isNaN(parseDecimal(text))) return MISSING;
  if (x && y) return NUMBER.test(x) && NUMBER.test(y) ? [Number(x), Number(y)] : UNREADABLE;
  const hex = HEX_WKB.exec(text)?.[1];
  if (hex) return parseWkb(Uint8Array.fromHex(hex));
  // Refuse a cell such as `-30,5`, which may be one number with a decimal comma.
  if (Number.isFinite(parseDecimal(text))) return UNREADABLE;
  const pair = text.replace(/^\((.*)\)$/, "$1").trim();
  for (const separator of SEPARATORS) {
    const halves = pair.split(separator);
    if (halves.length !== 2) continue;
    const [latitude, longitude] = parseAngle(halves[0]!)?.axis === 0 ? halves.toReversed() : halves;
    const point: Point = [parseCoordinate(longitude!, 0), parseCoordinate(latitude!, 1)];
    if (!point.includes(Number.POSITIVE_INFINITY)) return point;
  }
  return UNREADABLE;
}

/** Parses a point in plain, ISO or PostGIS's extended WKB. A height is ignored. */
export function parseWkb(bytes: Uint8Array): Point {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const littleEndian = bytes[0] === 1;
  const kind = bytes.length > 5 ? view.getUint32(1, littleEndian) : 0;
  const at = kind & WKB_HAS_SRID ? 9 : 5;
  if ((kind & 0xffff) % 1000 !== 1 || bytes.length < at + 16) return UNREADABLE;
  return [view.getFloat64(at, littleEndian), view.getFloat64(at + 8, littleEndian)];
}

/** Normalizes the marks that keyboards and word processors use for degrees, minutes and seconds. */
function plain(cell: string): string {
  const marked = cell
    .replace(/[º˚]/g, "°")
    .replace(/[′’‘´`]/g, "'")
    .replace(/[″”“]|''/g, '"');
  return marked.normalize("NFKC").replaceAll("\u2212", "-").replace(/\s+/g, " ").trim();
}

/** Known causes of an unreadable coordinate, each with a test for the cell and advice for correcting the file. */
const CAUSES: [test: (cell: string, axis: number) => boolean, cause: string][] = [
  [
    (cell) => /^\s*[-−]?\d{1,3}([.,\s'’]\d{3}){2,}([.,]0+)?\s*$/.test(cell),
    "a spreadsheet dropped the decimal point and put in a thousands separator, so where the point stood is lost. " +
      "Export the file again, and import these columns as text",
  ],
  [
    (cell) => /^-?\d{7,10}$/.test(cell),
    "it has no decimal point, and may be in microdegrees. Export degrees, as in -51.20531",
  ],
  [(cell) => /^-?\d{5,8}\.\d+$/.test(cell), "it looks like metres of a projected map. Export degrees of WGS 84"],
  [
    (cell, axis) => parseAngle(cell)?.axis === 1 - axis,
    "its letter belongs to the other axis. Name the longitude column first",
  ],
];
const SLIPPED = /\(the row has \d+ cells/;
const BAD_LINE = /^line \d+ is no JSON object$/;

function badLineWarning(file: string, cell: string): Warning {
  const message = `In ${file}, ${cell}. Each such line is rejected, and the others are read. Correct it, or export the file again.`;
  return { code: "unreadable_lines", message };
}

/**
 * Returns a warning for the first unreadable coordinate with a known cause. Other text is reported only if most rows
 * have some, because an occasional `n/a` is normal. `names` are the `coordinateNames`.
 */
export function unreadableWarning(file: string, coordinates: Coordinates, names: readonly string[]): Warning | null {
  const { degrees, unreadable } = coordinates;
  const cellAt = (at: number): string => unreadable.get(at) ?? `${degrees[at]}`;
  const warning = (at: number, cause: string): Warning => ({
    code: "unreadable_coordinates",
    message: `${file} has "${personal(cellAt(at))}" for ${names[at % COORDINATES_PER_ROW]}: ${cause}. Such rows are rejected as invalid_coordinate.`,
  });
  // This closure is defined outside the loop, where it would cost an allocation for every cell.
  const causeAt = (at: number): string | undefined => CAUSES.find(([test]) => test(cellAt(at), at % 2))?.[1];
  let [first, badRows, lastRow] = [-1, 0, -1];
  for (let at = 0; at < degrees.length; at++) {
    if (!(Math.abs(degrees[at]!) > 180)) continue;
    if (BAD_LINE.test(cellAt(at))) return badLineWarning(file, cellAt(at));
    const cause = causeAt(at);
    if (cause) return warning(at, cause);
    const row = Math.floor(at / COORDINATES_PER_ROW);
    if (first < 0) first = at;
    if (row > lastRow) badRows++;
    lastRow = row;
  }
  if (badRows * 2 <= degrees.length / COORDINATES_PER_ROW) return null;
  return SLIPPED.test(cellAt(first))
    ? warning(first, "some cell holds the delimiter. Put such cells in quotes")
    : warning(
        first,
        "that is no coordinate in degrees. Check which columns are named for the origin and the destination",
      );
}
