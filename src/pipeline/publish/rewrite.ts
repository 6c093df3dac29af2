// Rewrites a month's files without some of their rows, in one commit. `replace`, `retract` and `forget` all end here.

import type { Table } from "apache-arrow";
import { rowsWhere } from "../../core/rows.ts";
import { counted, formatCount } from "../../core/words.ts";
import type { Bitset } from "../../keys/bitset.ts";
import type { Session, Writer } from "../../runs/session.ts";
import { movesOf, type StagedResults, stage } from "../../state/commit.ts";
import type { Move } from "../../state/ledger-format.ts";
import { isPart, isPublished, partKey, REJECTS, renumberedKey } from "../../state/names.ts";
import { ourStamp } from "../../state/stamp.ts";
import { type Entry, sourceOf } from "../../store/store.ts";
import { takeRows } from "../../tables/columns/take.ts";
import type { OpenMonth } from "../open-month.ts";
import { inPlace, Publication } from "./publication.ts";
import { type Swap, swapAllOrNothing } from "./swap-files.ts";

/** A result or rejects file of so many `rows`, and those that it loses. */
export interface Cut {
  file: Entry;
  rows: number;
  dropped: Bitset;
}

/** `more` goes in and out with the same commit. */
export async function rewriteMonth(month: OpenMonth, cuts: readonly Cut[], more: Swap, writer: Writer): Promise<void> {
  const adds = [...more.adds];
  let fresh = month.fresh;
  for (const cut of cuts) {
    const { file, rows, dropped } = cut;
    writer.log.info(`Rewriting ${file.key} without ${formatCount(dropped.size)} of its ${counted(rows, "row")}.`);
    if (file.key.startsWith(REJECTS)) adds.push(...(await cutRejects(cut, month, writer)));
    else {
      const staged = await cutResults(cut, month, writer);
      adds.push(...movesOf(staged));
      fresh = fresh.flatMap((part) => (part.to === file.key ? staged.map(inPlace) : part));
    }
  }
  const removes = [...more.removes, ...cuts.map(({ file }) => file)];
  await swapAllOrNothing(month, { ...more, adds, removes }, writer);
  month.fresh = fresh;
  await month.list();
}

/** A part stays a part. A published file always has a successor, if only an empty one, to tell loaders that it is gone. */
async function cutResults({ file, dropped }: Cut, month: OpenMonth, writer: Writer): Promise<StagedResults[]> {
  const number = month.takeFileNumber();
  const publication = new Publication(
    month,
    writer,
    isPart(file) ? (index) => partKey(month.name, file, number, index) : undefined,
  );
  await publication.addWithout(file, dropped, isPublished(file));
  return (await publication.finish()).map((staged) => (isPart(file) ? staged : { ...staged, replaces: file.key }));
}

async function cutRejects(cut: Cut, month: OpenMonth, writer: Writer): Promise<Move[]> {
  const rows = cut.rows - cut.dropped.size;
  if (rows === 0) return [];
  const key = renumberedKey(cut.file, month.takeFileNumber());
  return [await stage(writer.output, month.name, key, rows, await encodeWithout(cut, writer))];
}

/** For a file that fits in memory. */
export async function encodeWithout({ file, dropped }: Cut, { tables, output }: Session): Promise<Uint8Array> {
  const bytes = sourceOf(output, file);
  const kept: Table[] = [];
  let first = 0;
  for await (const table of tables.readTable(bytes)) {
    kept.push(
      takeRows(
        table,
        rowsWhere(table.numRows, (row) => !dropped.has(first + row)),
      ),
    );
    first += table.numRows;
  }
  return tables.encodeTables(kept, ourStamp(await tables.readStamp(bytes)));
}
