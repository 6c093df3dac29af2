// Coordinates as people write them. What could be read in two ways is not read.

/** Longitude, latitude. */
export type Point = readonly [number, number];
/** The position in a point. */
export type Axis = 0 | 1;

export const MISSING: Point = [Number.NaN, Number.NaN];
const UNREADABLE: Point = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY];

const NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
/** `O` and `L` are the Portuguese oeste and leste. */
const HEMISPHERE = /^([NSEWOL])(.*[^A-Z])$|^([^A-Z].*)([NSEWOL])$/;
const SEXAGESIMAL = /^([+-]?)([\d.]+)(?:[°: ] ?([\d.]+)(?:[': ] ?([\d.]+)"?|')?|°)?$/;
const WKT = /^(?:SRID=\d+;)?POINT ?(?:Z?M? ?\( ?(\S+) ([^\s)]+)(?: [^\s)]+){0,2} ?\)|(EMPTY))$/i;
/** As PostGIS exports it, and as `route` writes bytes. */
const HEX_WKB = /^(?:0x|\\x)?(0[01](?:[\da-f]{2}){20,})$/i;
const WKB_HAS_SRID = 0x20000000;
/** What may part two coordinates, the surest first. */
const SEPARATORS = [
  /;/,
  /, /,
  // After a hemisphere's letter, or before one.
  /(?<=^[^A-Z]+[NSEWOL]),? ?(?=[^A-Z]+[NSEWOL]$)/i,
  /(?<=^[NSEWOL][^A-Z]*[\d°'"]),? ?(?=[NSEWOL])/i,
  / /,
  /,/,
  // The middle comma of `-30,01,-51,2`.
  /(?<=^[^,]+,\d+),(?=[^,]+,\d+$)/,
];
const LONGEST_POINT = 200;

/** NaN for a cell that is empty or says NaN, and Infinity for any other that is no number. */
export function parseDecimal(cell: string): number {
  const text = withDecimalPoint(cell);
  if (text === "" || /^[+-]?nan$/i.test(text)) return Number.NaN;
  return NUMBER.test(text) && Number.isFinite(Number(text)) ? Number(text) : Number.POSITIVE_INFINITY;
}

/** Also undoes a spreadsheet's number formats: `(51,2)`, `51,2-`, `−51,2°` and wide digits. */
export function withDecimalPoint(cell: string): string {
  if (NUMBER.test(cell)) return cell;
  const text = cell.normalize("NFKC").trim().replace(",", ".").replace("\u2212", "-").replace(/°$/, "");
  return text.replace(/^\(([\d.]+)\)$|^([\d.]+)-$/, "-$1$2");
}

/** As `parseDecimal`, and also with minutes and seconds, or with the letter of a hemisphere on this axis. */
export function parseCoordinate(cell: string, axis: Axis): number {
  const decimal = parseDecimal(cell);
  if (decimal !== Number.POSITIVE_INFINITY) return decimal;
  const angle = parseAngle(cell);
  return angle && (angle.axis ?? axis) === axis ? angle.degrees : Number.POSITIVE_INFINITY;
}

/** `51°12'19.1"W`, `S 30 00.86`, `51,2 O`, `-51°12'`. A letter tells the axis. */
export function parseAngle(cell: string): { degrees: number; axis?: Axis } | null {
  const text = plain(cell).toUpperCase().replaceAll(",", ".");
  const [, before, afterLetter, beforeLetter, after] = HEMISPHERE.exec(text) ?? [];
  const letter = before ?? after;
  const [, sign, ...parts] = SEXAGESIMAL.exec((afterLetter ?? beforeLetter ?? text).trim()) ?? [];
  const numbers = parts.filter((part) => part !== undefined).map(Number);
  const [whole = Number.NaN, minutes = 0, seconds = 0] = numbers;
  const size = whole + minutes / 60 + seconds / 3600;
  // Without a letter or a degree sign, `-51 205` may have a space for thousands, and `12:30` be a time.
  if (Number.isNaN(size) || (!letter && !text.includes("°"))) return null;
  if (minutes >= 60 || seconds > 60 || !numbers.slice(0, -1).every(Number.isInteger)) return null;
  if (!letter) return { degrees: sign === "-" ? -size : size };
  const negative = "SWO".includes(letter);
  if (sign === (negative ? "+" : "-")) return null;
  return { degrees: negative ? -size : size, axis: "NS".includes(letter) ? 1 : 0 };
}

/** Two coordinates are latitude first, as maps copy them, unless their letters say otherwise. WKT is longitude first. */
export function parsePoint(cell: string): Point {
  if (cell.length > LONGEST_POINT) return UNREADABLE;
  const text = plain(cell);
  const [, x, y, empty] = WKT.exec(text) ?? [];
  if (empty || Number.isNaN(parseDecimal(text))) return MISSING;
  if (x && y) return NUMBER.test(x) && NUMBER.test(y) ? [Number(x), Number(y)] : UNREADABLE;
  const hex = HEX_WKB.exec(text)?.[1];
  if (hex) return parseWkb(Uint8Array.fromHex(hex));
  // `-30,5` may be one number with a decimal comma.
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

/** Plain, ISO or PostGIS's extended WKB. A height is passed over. */
export function parseWkb(bytes: Uint8Array): Point {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const littleEndian = bytes[0] === 1;
  const kind = bytes.length > 5 ? view.getUint32(1, littleEndian) : 0;
  const at = kind & WKB_HAS_SRID ? 9 : 5;
  if ((kind & 0xffff) % 1000 !== 1 || bytes.length < at + 16) return UNREADABLE;
  return [view.getFloat64(at, littleEndian), view.getFloat64(at + 8, littleEndian)];
}

/** With the marks that keyboards and word processors put for degrees, minutes and seconds made alike. */
function plain(cell: string): string {
  const marked = cell
    .replace(/[º˚]/g, "°")
    .replace(/[′’‘´`]/g, "'")
    .replace(/[″”“]|''/g, '"');
  return marked.normalize("NFKC").replaceAll("\u2212", "-").replace(/\s+/g, " ").trim();
}
