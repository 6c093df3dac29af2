// Detects keys that a tool has damaged on their way into a source file. Result files are not checked here.
import { FileError } from "../../core/errors.ts";
import { isMissingKey, type Keys, keyAt, keyCount, keysFrom } from "../../core/keys.ts";
import type { Warning } from "../../core/log.ts";
import { personal } from "../../core/personal.ts";
import { COORDINATES_PER_ROW, rowsWhere } from "../../core/rows.ts";

/**
 * Matches a key in exponent form: `4,17002E+14` or `1E+11` (spreadsheets), `4.17002e+17` (pandas), `4.17002E14`
 * (Spark).
 */
const EXPONENT = /^\s*-?\d(?:[.,]\d+e\+?\d{1,3}|e\+\d{2,3})\s*$/i;
/** Matches the words that databases, Hive, pandas, R and Excel write for a missing value. */
const NULL_WORD =
  /^\s*(?:|\\N|\(?null\)?|none|nan|<?na>?|n\/a|#n\/[ad]|#(?:ref|value|valor|num|div\/0)!|#n[ao]me\?)\s*$/i;
const SPREADSHEET_DIGITS = 15;
const [PLUS, COMMA, MINUS, POINT, ZERO] = Buffer.from("+,-.0") as unknown as [number, number, number, number, number];

export function refuseRoundedKeys(keys: Keys, file: string): void {
  const { bytes, offsets } = keys;
  for (let row = 0, count = keyCount(keys); row < count; row++) {
    // Test the bytes first, so that almost no key has to be made into a string.
    const at = offsets[row]! + (bytes[offsets[row]!] === MINUS ? 2 : 1);
    if (bytes[at] !== POINT && bytes[at] !== COMMA && bytes[at + 1] !== PLUS) continue;
    if (EXPONENT.test(keyAt(keys, row))) throw rounded(file, keyAt(keys, row));
  }
}

/**
 * Refuses keys that a spreadsheet rounded to fifteen digits and padded with zeros. Valid keys such as times may end in
 * zeros too, so it throws only if all long keys do, and many of them are shared by different trips.
 */
export function refuseZeroedKeys(keys: Keys, degrees: Float64Array, file: string): void {
  const trips = new Map<string, string>();
  const shared: string[] = [];
  for (let row = 0, count = keyCount(keys); row < count; row++) {
    if (keys.offsets[row + 1]! - keys.offsets[row]! <= SPREADSHEET_DIGITS) continue;
    const key = keyAt(keys, row);
    if (!/^\d+$/.test(key) || Number(key.slice(SPREADSHEET_DIGITS)) !== 0) return;
    const trip = degrees.subarray(row * COORDINATES_PER_ROW, (row + 1) * COORDINATES_PER_ROW).join();
    if (!trips.has(key)) trips.set(key, trip);
    else if (trips.get(key) !== trip) shared.push(key);
  }
  if (shared.length >= Math.max(3, trips.size / 10)) throw rounded(file, shared[0]!);
}

function rounded(file: string, key: string): FileError {
  return new FileError(
    `${file} has the key "${personal(key)}": a spreadsheet rounded it, or another tool that took it for a number, ` +
      "so different orders may now share a key. Export the file again, with the key as text.",
  );
}

/** Turns a word such as NULL into an empty cell, because CSV has no null of its own. */
export function withoutNullWords(cell: string): string {
  return NULL_WORD.test(cell) ? "" : cell;
}

/** Whether any key is a whole number with a decimal point, as in `500.0`. */
export function hasFloatKeys(keys: Keys): boolean {
  for (let row = 0, count = keyCount(keys); row < count; row++) {
    if (keys.bytes[keys.offsets[row + 1]! - 2] === POINT && formOf(keys, row) === "float") return true;
  }
  return false;
}

/**
 * Checks for keys like `500.0`, which pandas writes for `500` once the column holds a null. Keys are never rewritten,
 * because `7` and `7.0` may be two orders. But if most keys are whole numbers, a new key is refused when its other
 * spelling is in the block or the month. `known` says which keys the month has. Call this only if either
 * `hasFloatKeys`.
 */
export async function checkFloatKeys(
  keys: Keys,
  file: string,
  known: (keys: Keys) => Promise<Uint8Array>,
): Promise<Warning | null> {
  const present = rowsWhere(keyCount(keys), (row) => !isMissingKey(keys, row));
  const numbers = present.filter((row) => formOf(keys, row) !== "other");
  if (numbers.length * 2 <= present.length) return null;
  const texts = Array.from(numbers, (row) => keyAt(keys, row));
  const twins = texts.map((text) => (text.endsWith(".0") ? text.slice(0, -2) : `${text}.0`));
  const floats = new Set(texts.filter((text) => text.endsWith(".0")));
  const [isKnown, twinIsKnown] = [await known(keysFrom(texts)), await known(keysFrom(twins))];
  const clash = twins.findIndex((twin, at) => !isKnown[at] && (twinIsKnown[at] || floats.has(twin)));
  const cause = "A tool such as pandas turned whole numbers into floats";
  if (clash >= 0) {
    throw new FileError(
      `${file} has the key "${personal(texts[clash]!)}", and its month also has "${personal(twins[clash]!)}". ${cause}, ` +
        "so this order would be published twice. Export the key as text, spelt as before; if it is the earlier file " +
        "that is wrong, correct that one and use --reprocess.",
    );
  }
  const [sample] = floats;
  if (floats.size * 2 <= texts.length) return null;
  const message = `${file} has keys such as "${personal(sample!)}", which are published as they are. ${cause}: export the key as text.`;
  return { code: "float_keys", message };
}

/** Classifies a key as an integer such as `500`, a float such as `500.0`, or other, such as `07`. */
function formOf({ bytes, offsets }: Keys, row: number): "integer" | "float" | "other" {
  const end = offsets[row + 1]!;
  const start = offsets[row]! + (bytes[offsets[row]!] === MINUS ? 1 : 0);
  let at = start;
  while (at < end && bytes[at]! >= ZERO && bytes[at]! <= ZERO + 9) at++;
  if (at === start || (bytes[start] === ZERO && at > start + 1)) return "other";
  if (at === end) return "integer";
  return at + 2 === end && bytes[at] === POINT && bytes[at + 1] === ZERO ? "float" : "other";
}
