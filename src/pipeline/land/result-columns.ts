// Copies rows out of a judged block, as the results or the rejects to write. `output-columns.ts` defines the columns.
import type { Settings } from "../../config/settings-schema.ts";
import { UsageError } from "../../core/errors.ts";
import { takeKeys } from "../../core/keys.ts";
import { type Answers, reasonOf } from "../../core/rows.ts";
import { detailOf } from "../../routing/diagnose.ts";
import { coordinateNames } from "../../tables/columns/column-names.ts";
import { takeRows } from "../../tables/columns/take.ts";
import { type Landing, resultLayout, resultValues } from "../../tables/output-columns.ts";
import type { Block, Rejects, Results } from "../../tables/tables.ts";

export type Provenance = Pick<Landing, "files" | "time" | "mapVersion"> & Pick<Results, "keyName" | "keyType">;

/** Lists the names of a result file's columns: the product's own, then the key and the carried columns. */
export function resultColumns(settings: Settings): string[] {
  const own = resultLayout(settings).filter(({ type }) => type !== null);
  return [...own.map(({ name }) => name), settings.input.key, ...settings.input.carry];
}

/** Refuses settings that would give the results two columns of one name. Query engines ignore the case of a name. */
export function requireDistinctColumns(settings: Settings): void {
  const taken = new Map<string, string>();
  // Query engines make the first two columns from the folders' names.
  for (const name of ["year", "month", ...resultColumns(settings)]) {
    const first = taken.get(name.toLowerCase());
    if (first !== undefined) {
      const spelling = first === name ? "" : `, since query engines take "${name}" for the same name`;
      throw new UsageError(
        `The results would have two columns "${first}"${spelling}. Check input.carry and input.key.`,
      );
    }
    taken.set(name.toLowerCase(), name);
  }
}

export function resultsOf(
  block: Block,
  answers: Answers,
  rows: Uint32Array,
  provenance: Provenance,
  settings: Settings,
): Results {
  return {
    keyName: provenance.keyName,
    keyType: provenance.keyType,
    keys: takeKeys(block.keys, rows),
    carried: block.carried && takeRows(block.carried, rows),
    ...resultValues({ ...answers, ...provenance, degrees: block.coordinates.degrees }, rows, settings),
  };
}

/** `rows` must come from one source file. `firstRow` is the number that the block's row 0 would have in that file. */
export function rejectsOf(
  block: Block,
  answers: Answers,
  rows: Uint32Array,
  { path, firstRow, keyName }: { path: string; firstRow: number; keyName: string },
  { input }: Settings,
): Rejects {
  const names = coordinateNames(input);
  const degrees = new Float64Array(rows.length * 4);
  const unreadable = new Map<number, string>();
  for (let cell = 0; cell < degrees.length; cell++) {
    const from = rows[cell >> 2]! * 4 + (cell & 3);
    degrees[cell] = block.coordinates.degrees[from]!;
    const text = block.coordinates.unreadable.get(from);
    if (text !== undefined) unreadable.set(cell, text);
  }
  return {
    keyName,
    keys: takeKeys(block.keys, rows),
    reasons: Array.from(rows, (row) => reasonOf(answers.verdicts[row]!)!),
    details: Array.from(rows, (row) => detailOf(row, answers, block.coordinates, names)),
    sourceFile: path,
    sourceRows: Float64Array.from(rows, (row) => firstRow + row),
    coordinateNames: names,
    coordinates: { degrees, unreadable },
  };
}
