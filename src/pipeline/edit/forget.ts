// `forget` erases keys from everything in the output, and keeps later runs from publishing them again.
import { DataType } from "apache-arrow";
import { type Keys, keyAt, keysFrom } from "../../core/keys.ts";
import { newestFirst } from "../../core/months.ts";
import { KeyFilter } from "../../keys/key-filter.ts";
import { type Batch, type FoundRows, findRows } from "../../keys/scan-rows.ts";
import type { Session } from "../../runs/session.ts";
import { Forgotten, swallowedCells } from "../../state/forgotten.ts";
import type { LedgerState } from "../../state/ledger.ts";
import {
  isAnswers,
  isPublished,
  isRejects,
  isReplacedPart,
  isResult,
  JOBS,
  REJECTS,
  REPLACED,
} from "../../state/names.ts";
import { listByMonth } from "../../state/snapshot.ts";
import { sourceOf } from "../../store/store.ts";
import { keysOf } from "../../tables/columns/key-column.ts";
import { rowsIn } from "../../tables/parquet/footer.ts";
import type { MonthView } from "../open-month.ts";
import { withoutDamagedParts } from "./damaged-parts.ts";
import type { MonthEdit } from "./month-edit.ts";
import { encodeWithout } from "./publication.ts";
import { type Removal, readOutput, search, writerOf } from "./removal.ts";

/** Erases these keys, and all that were forgotten before, which the previous pipeline may have published again. */
export async function forgetKeys(keys: readonly string[], removal: Removal, session: Session): Promise<void> {
  const writer = writerOf(session);
  const { output, stop, tally } = session;
  const forgotten = await Forgotten.read(output);
  forgotten.add(keys);
  removal.notFound = new Set(keys);
  await removal.record(session);
  // The list of forgotten keys is saved first, so that no later run lands them even if this command dies.
  await writer?.lease.confirm().then(() => forgotten.save(output, true));

  const state = await readOutput(session);
  // Every month is fenced, even one without the keys, because a run that lost its lease has not seen the new list.
  for (const name of newestFirst([...state.months, ...(await listByMonth(output, REJECTS)).keys()])) {
    stop.throwIfAborted();
    const plan = (month: MonthView): Promise<MonthEdit> => planForget(keys, month, forgotten, removal, session);
    await tally.attempt(() => removal.edit(state.month(name), session, plan));
  }

  // Set-aside parts and a backfill's answers are deleted whole: the parts are damaged, and the answers hold no keys.
  const copies = await output.list(REPLACED);
  const sound = copies.filter((file) => !isReplacedPart(file));
  const cuts = (await findRows(sound, picker(forgotten, removal), session)).filter(({ found }) => found.size > 0);
  const drop = [...copies.filter(isReplacedPart), ...(await output.list(JOBS)).filter(isAnswers)];
  if (writer) {
    for (const cut of cuts)
      await output.put(cut.file.key, await encodeWithout(cut, writer), { ifMatch: cut.file.etag });
    await output.delete(drop.map(({ key }) => key));
  }
  removal.add({ cuts, drop });
  if (tally.status === "success") await writer?.lease.confirm().then(() => forgotten.save(output, false));
  await removal.record(session, tally.status === "success");
}

async function planForget(
  keys: readonly string[],
  { state, files }: MonthView,
  forgotten: Forgotten,
  removal: Removal,
  session: Session,
): Promise<MonthEdit> {
  const published = files.landing.filter(isPublished);
  using filter = new KeyFilter(session);
  // Key files are searched only for this command's keys, so they are used only if every earlier `forget` finished.
  if (!forgotten.unfinished) await filter.fetch(published, files.keys);
  const candidates = filter.candidates(keysFrom(keys));
  const clear = new Map([...filter.files].filter(([file, { suspect }]) => !suspect && !candidates.has(file)));
  const stored = [
    ...files.landing.filter((file) => isResult(file) && !clear.has(file)),
    ...files.rejects.filter(isRejects),
  ];
  const { scanned, damaged } = await search(stored, picker(forgotten, removal), session);
  for (const rejects of scanned.filter(({ file }) => isRejects(file)))
    await findSwallowed(rejects, forgotten, removal, session);
  // Excuse up to one missing result per key, as someone may have erased it by hand. The next run reports a greater
  // loss.
  const lacking = state.keys - rowsIn([...clear.values(), ...scanned.filter(({ file }) => isResult(file))]);
  const edit: MonthEdit = {
    kind: "rewrite",
    cuts: scanned.filter(({ found }) => found.size > 0),
    distinct: published.every((file) => filter.files.get(file)?.repeats === 0),
    sources: withoutErrorsAbout(keys, state),
    excusedKeys: lacking > 0 && lacking <= keys.length ? lacking : 0,
  };
  return { ...withoutDamagedParts(edit, damaged, state), setAside: [] };
}

function picker(forgotten: Forgotten, removal: Removal): (batch: Batch) => number[] {
  return ({ cells }) => noteFound(cells, forgotten.rowsIn(cells), removal);
}

/** Adds to `found` each reject with a text cell that contains the whole CSV line of a forgotten key. */
async function findSwallowed(
  { file, found }: FoundRows,
  forgotten: Forgotten,
  removal: Removal,
  { tables, output, stop }: Session,
): Promise<void> {
  let first = 0;
  for await (const table of tables.readTable(sourceOf(output, file, stop))) {
    for (const { name } of table.schema.fields.filter(({ type }) => DataType.isUtf8(type))) {
      const { keys: cells } = keysOf(table, name);
      for (const row of noteFound(cells, forgotten.rowsSwallowing(cells), removal)) found.add(first + row);
    }
    first += table.numRows;
  }
}

function noteFound(cells: Keys, rows: number[], { notFound }: Removal): number[] {
  for (const text of rows.map((row) => keyAt(cells, row))) {
    for (const key of [text, ...swallowedCells(text)]) notFound.delete(key);
  }
  return rows;
}

/** Returns ledger records without the error messages that quote one of the keys, as those of format 1 could. */
function withoutErrorsAbout(keys: readonly string[], { files }: LedgerState): LedgerState["files"] {
  const quoting = Object.entries(files).filter(
    ([, { error }]) => error && keys.some((key) => error.includes(`"${key}"`)),
  );
  return Object.fromEntries(quoting.map(([path, record]) => [path, { ...record, error: undefined }]));
}
