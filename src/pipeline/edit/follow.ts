// `input.follow` keeps carried columns up to date. A result's values are compared with those of the source rows that
// have its routed pair. A result whose values differ is written again, and nothing is routed.
import type { Table } from "apache-arrow";
import { Bitset } from "../../core/bitset.ts";
import { rowsWhere } from "../../core/rows.ts";
import { FollowedValues } from "../../keys/followed-values.ts";
import { placesOf } from "../../keys/month-keys.ts";
import type { PlacedFile } from "../../keys/row-values.ts";
import type { Changes } from "../../rules/changed-keys.ts";
import { slicesOf, tableOf } from "../../tables/columns/arrays.ts";
import { findColumn } from "../../tables/columns/column-names.ts";
import { takeRows } from "../../tables/columns/take.ts";
import type { MonthColumns } from "../land/month-columns.ts";
import type { OpenMonth } from "../open-month.ts";
import type { Night } from "../read/block-router.ts";
import { readRows } from "../read/change-log.ts";
import { type DecidingFile, survey, whileReadable } from "../read/survey.ts";
import type { Publication } from "./publication.ts";

/** New values of the followed columns, in one slice, for the results at these ascending places. */
export interface Update {
  places: Int32Array;
  values: Table;
}

/** Returns new followed values from `files` for the results that pass `stays`. `changes` must be empty. */
export async function findUpdates(
  files: readonly DecidingFile[],
  changes: Changes,
  stays: (place: number) => boolean,
  { month, columns, night }: { month: OpenMonth; columns: MonthColumns; night: Night },
): Promise<Update[]> {
  using followed = new FollowedValues(month.keys, (file) => month.entryOf(file), night);
  const updated = new Bitset();
  const compare = (deciding: DecidingFile): Promise<unknown> =>
    whileReadable(deciding, async () => {
      for await (const block of readRows(deciding.file, night, deciding.carry))
        await followed.compare(deciding.file, block, columns.carried, changes);
    });
  const updates: Update[] = [];
  for await (const deciding of survey(files, changes, compare)) {
    const { file, carry } = deciding;
    await whileReadable(deciding, async () => {
      for await (const block of readRows(file, night, carry)) {
        const { rows, places } = await followed.rowsWithRoutedPair(block);
        const isNew = (place: number): boolean =>
          changes.isOutdated(place, file.key) && stays(place) && updated.add(place);
        const chosen = rowsWhere(rows.length, (i) => isNew(places[i]!));
        const values = followed.valuesIn(block, columns.carried);
        updates.push(
          ...bySlice(
            takeRows(
              values,
              chosen.map((i) => rows[i]!),
            ),
            placesOf(chosen, places),
          ),
        );
      }
    });
  }
  return updates;
}

function bySlice(table: Table, places: Int32Array): Update[] {
  let first = 0;
  return slicesOf(table).map((slice) => {
    const own = places.subarray(first, first + slice[0]!.length);
    const order = Uint32Array.from(own.keys()).sort((a, b) => own[a]! - own[b]!);
    first += own.length;
    return { places: placesOf(order, own), values: takeRows(tableOf(table.schema.fields, [slice]), order) };
  });
}

/** Gives `publication` the updated rows of one result file. */
export function addUpdated(file: PlacedFile, updates: readonly Update[], publication: Publication): Promise<void> {
  return publication.addEdited(file, function* (table, firstRow) {
    const first = file.firstPlace + firstRow;
    for (const { places, values } of updates) {
      const inTable = rowsWhere(places.length, (i) => places[i]! >= first && places[i]! < first + table.numRows);
      const rows = inTable.map((i) => places[i]! - first);
      if (rows.length > 0) yield { rows, table: withValues(takeRows(table, rows), takeRows(values, inTable)) };
    }
  });
}

/** Returns the results with the columns of `values`, which has one slice. A column that the results lack is added. */
function withValues(results: Table, values: Table): Table {
  const [fields, slices] = [[...results.schema.fields], slicesOf(results).map((slice) => [...slice])];
  for (const [column, field] of values.schema.fields.entries()) {
    const found = findColumn(
      fields.map(({ name }) => name),
      field.name,
    );
    const at = found < 0 ? fields.length : found;
    fields[at] = field;
    let first = 0;
    for (const slice of slices) {
      slice[at] = slicesOf(values)[0]![column]!.slice(first, slice[0]!.length);
      first += slice[0]!.length;
    }
  }
  return tableOf(fields, slices);
}
