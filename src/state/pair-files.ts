// Each result file has a pair file under control/pairs/, with the pair that each row was routed for: four little-endian
// 32-bit integers a row, in millionths of a degree. It holds no keys, and a night reads it only to compare repeated
// keys.
import { randomId } from "../core/digest.ts";
import type { Month } from "../core/months.ts";
import { COORDINATES_PER_ROW, type Pairs } from "../core/rows.ts";
import type { Entry, Store } from "../store/store.ts";
import { baseName, pairsFolder } from "./names.ts";

const ROW_BYTES = COORDINATES_PER_ROW * Int32Array.BYTES_PER_ELEMENT;

type ResultFile = Pick<Entry, "key" | "size">;

/**
 * A pair file's name includes its result file's size, so that it no longer matches if someone edits the result file.
 */
const stemOf = ({ key, size }: ResultFile): string => `${baseName(key)}.${size}`;
const ownerOf = ({ key }: Entry): string => baseName(key).replace(/\.\w+\.pairs$/, "");

export function newPairsKey(month: Month, result: ResultFile): string {
  return `${pairsFolder(month)}${stemOf(result)}.${randomId()}.pairs`;
}

export function pairFileOf(result: ResultFile, pairFiles: readonly Entry[]): Entry | undefined {
  return pairFiles.find((file) => ownerOf(file) === stemOf(result));
}

/** Returns the pair files that belong to none of these result files. */
export function sparePairFiles(pairFiles: readonly Entry[], results: readonly ResultFile[]): Entry[] {
  const stems = new Set(results.map(stemOf));
  return pairFiles.filter((file) => !stems.has(ownerOf(file)));
}

/** Reads some rows of a pair file. Without a file, as for the previous pipeline and format 1, it returns zeros. */
export async function readPairs(
  output: Store,
  file: Entry | undefined,
  firstRow: number,
  rows: number,
): Promise<Pairs> {
  const [start, end] = [firstRow * ROW_BYTES, (firstRow + rows) * ROW_BYTES];
  if (!file || file.size < end) return new Int32Array(rows * COORDINATES_PER_ROW);
  const bytes = await output.read(file, start, end);
  return new Int32Array(bytes.buffer, bytes.byteOffset, rows * COORDINATES_PER_ROW);
}

export function pairsAsBytes(pairs: Pairs): Uint8Array {
  return new Uint8Array(pairs.buffer, pairs.byteOffset, pairs.byteLength);
}
