// A Delta table's rewrites carry the rows of a retracted file into new files. So `retract` keeps a hash of each such
// row's key and pair, and a run refuses a rewrite that would bring one back.
import { FileError, ignoreFileError } from "../../core/errors.ts";
import { isMissingKey, type Keys, keyAt, keyCount, takeKeys } from "../../core/keys.ts";
import { personal } from "../../core/personal.ts";
import { COORDINATES_PER_ROW, isKnownPair, type Pairs, rowsWhere, samePair, takePairs } from "../../core/rows.ts";
import { withoutVehicles } from "../../core/vehicles.ts";
import { type MonthKeys, placesOf } from "../../keys/month-keys.ts";
import { type FoundRows, scanRows } from "../../keys/scan-rows.ts";
import { Held } from "../../rules/decide.ts";
import type { Session } from "../../runs/session.ts";
import type { Input, SourceFile } from "../../sources/source-files.ts";
import { isResult, retractedFolder, retractedKey } from "../../state/names.ts";
import { pairFileOf, readPairs } from "../../state/pair-files.ts";
import { rowsFrom } from "../../tables/columns/arrays.ts";
import type { MonthView } from "../open-month.ts";
import { readRows } from "../read/change-log.ts";

/** A rewrite carries a retracted row. The file is not used until that row is deleted from the Delta table. */
export class RetractedRowError extends FileError {}

/** The placeholder for a routed pair that was never recorded. With it, any row of the key counts as retracted. */
const ANY_PAIR = new Int32Array(COORDINATES_PER_ROW).fill(-1);

/** Stores the hashes of the results that `cuts` removes and, if the source file is still `live`, of all its rows. */
export async function rememberRows(
  path: string,
  live: SourceFile | undefined,
  cuts: readonly FoundRows[],
  { name, files }: MonthView,
  session: Session & Input,
): Promise<void> {
  const { output } = session;
  const parts: (Uint8Array | BigUint64Array)[] = [
    (await output.get(retractedKey(name, path)))?.bytes ?? new Uint8Array(),
  ];
  for (const { file, found } of cuts.filter((cut) => isResult(cut.file))) {
    for await (const { cells, spans } of scanRows([file], session)) {
      const { firstRow } = spans[0]!;
      const pairs = await readPairs(output, pairFileOf(file, files.pairs), firstRow, keyCount(cells));
      const rows = rowsWhere(keyCount(cells), (row) => found.has(firstRow + row));
      const pairOf = (row: number): Pairs => (isKnownPair(pairs, row) ? pairAt(pairs, row) : ANY_PAIR);
      parts.push(BigUint64Array.from(rows, (row) => hashOf(cells, row, pairOf(row))));
    }
  }
  try {
    for await (const { keys, rows, coordinates } of live ? readRows(live, session) : []) {
      const all = rowsFrom(0, rows);
      const pairs = takePairs(coordinates, all);
      parts.push(BigUint64Array.from(all, (row) => hashOf(keys, row, pairAt(pairs, row))));
    }
  } catch (error) {
    ignoreFileError(error);
  }
  await output.put(retractedKey(name, path), new Uint8Array(Bun.concatArrayBuffers(parts)));
}

/**
 * Returns a check that throws if a rewrite carries a retracted row. A row passes if its key has a result with the same
 * pair, which another file must have supplied.
 */
export function retractionCheck(
  month: MonthView,
  published: MonthKeys,
  session: Session & Input,
): (file: SourceFile) => Promise<void> {
  let stored: Promise<Map<string, BigUint64Array>> | undefined;
  return async (file) => {
    stored ??= readHashes(month, session);
    const lists = await stored;
    requireRemembered(file, month, lists);
    for await (const block of lists.size > 0 ? readRows(file, session) : []) {
      const { held, places } = await published.lookUp(block);
      const rows = rowsWhere(block.rows, (row) => !isMissingKey(block.keys, row) && held[row] !== Held.forgotten);
      const [keys, own] = [takeKeys(block.keys, rows), takePairs(block.coordinates, rows)];
      const hasResult = (i: number): boolean => places[rows[i]!]! >= 0;
      const routed = await published.pairs.get(placesOf(rows, places).filter((place) => place >= 0));
      for (let i = 0, results = 0; i < rows.length; i++) {
        const pair = pairAt(own, i);
        if (hasResult(i) && samePair(pair, pairAt(routed, results++), 0)) continue;
        const hashes = [hashOf(keys, i, pair), ...(hasResult(i) ? [] : [hashOf(keys, i, ANY_PAIR)])];
        for (const [list, sorted] of lists) {
          if (!hashes.some((hash) => includes(sorted, hash))) continue;
          const path = Object.keys(month.state.files).find((key) => retractedKey(month.name, key) === list);
          throw new RetractedRowError(
            `${file.key} carries rows of ${path ?? "another month's file"}, which is retracted, first row ${block.firstRow + rows[i]!} ` +
              `("${personal(keyAt(keys, i))}"). Reading it would publish them again. Delete those rows in the table or, if ` +
              `they are right after all, delete ${list} from the output.`,
          );
        }
      }
    }
  };
}

/**
 * Reads the retracted rows' hashes. Under `input.month_column` it reads every month's, because a row can change month.
 */
async function readHashes({ name }: MonthView, { output, settings }: Session): Promise<Map<string, BigUint64Array>> {
  const lists = new Map<string, BigUint64Array>();
  for (const { key } of await output.list(retractedFolder(settings.input.month_column ? undefined : name))) {
    const bytes = new Uint8Array((await output.get(key))?.bytes ?? []);
    lists.set(key, new BigUint64Array(bytes.buffer, 0, bytes.length >>> 3).sort());
  }
  return lists;
}

/** Refuses a rewrite that may descend from a file which an earlier release retracted without storing its hashes. */
function requireRemembered(file: SourceFile, { name, state }: MonthView, lists: ReadonlyMap<string, unknown>): void {
  for (const [path, { state: status, table }] of Object.entries(state.files)) {
    if (status !== "retracted" || table || lists.has(retractedKey(name, path))) continue;
    if (file.table!.origins?.includes(path) === false) continue;
    throw new RetractedRowError(
      `${file.key} may carry rows of ${path}, which is retracted. Delete those rows in the table, and confirm that ` +
        `with: retract ${path}`,
    );
  }
}

function pairAt(pairs: Pairs, row: number): Pairs {
  return pairs.subarray(row * COORDINATES_PER_ROW, (row + 1) * COORDINATES_PER_ROW);
}

/** Hashes a key and its pair without the vehicle, so that changing the vehicle settings cannot undo a retraction. */
function hashOf({ bytes, offsets }: Keys, row: number, pair: Pairs): bigint {
  return Bun.hash.xxHash64(bytes.subarray(offsets[row], offsets[row + 1]), Bun.hash.xxHash64(withoutVehicles(pair)));
}

function includes(sorted: BigUint64Array, hash: bigint): boolean {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle]! < hash) low = middle + 1;
    else high = middle;
  }
  return sorted[low] === hash;
}
