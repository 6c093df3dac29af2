// `retract` takes back what one source file published and rejected.
import { Failure, FileError, ignoreFileError, UsageError } from "../../core/errors.ts";
import { isMissingKey, keyAt, keyCount, sameKey } from "../../core/keys.ts";
import { newestFirst } from "../../core/months.ts";
import { nearest } from "../../core/words.ts";
import type { Batch } from "../../keys/scan-rows.ts";
import { statusOf, toReadAgain } from "../../rules/source-status.ts";
import type { Session } from "../../runs/session.ts";
import { Layout } from "../../sources/layout.ts";
import {
  contentOf,
  type Input,
  listSourceMonth,
  monthsOfFile,
  recogniseRetracted,
} from "../../sources/source-files.ts";
import { EVERY_FILE, type LedgerState } from "../../state/ledger.ts";
import { isPart, isResult, rejectsFrom } from "../../state/names.ts";
import type { Snapshot } from "../../state/snapshot.ts";
import type { MonthView } from "../open-month.ts";
import { withoutDamagedParts } from "./damaged-parts.ts";
import { deletesFrom } from "./deletes.ts";
import { keysAfter, type MonthEdit } from "./month-edit.ts";
import { type Removal, readOutput, search, writerOf } from "./removal.ts";
import { rememberRows } from "./retracted-rows.ts";

export async function retractFile(path: string, removal: Removal, session: Session & Input): Promise<void> {
  const { settings, log } = session;
  const state = await readOutput(session);
  // Under `input.month_column` a file may have rows in several months.
  const recorded = state.months.filter((each) => state.ledgers.get(each)?.files[path]);
  const isSettled = recorded.length > 0 && !settings.input.month_column;
  const names = isSettled ? recorded : newestFirst([...recorded, ...(await monthsOfFile(path, session))]);
  if (names.length === 0) {
    throw new UsageError(
      `${path} lies in no month. Name the file by its path under input.url, as in 2025-12/orders.parquet.`,
    );
  }
  let isNeeded = false;
  for (const name of names) {
    if (state.month(name).published.some(isPart)) {
      const news = `${name} still lies in the previous pipeline's parts. Once a file is retracted, the next run publishes`;
      log.warn(`${news} them as dedupe_* files, so loaders get the whole month.`, "month_delivered");
    }
    await removal.edit(state.month(name), session, async (month) => {
      const edit = await planRetract(path, month, state, session);
      isNeeded ||= edit !== null;
      if (edit) await removal.record(session);
      return edit;
    });
  }
  if (isNeeded) await removal.record(session, true);
  else log.info(`${path} is retracted already.`);
}

async function planRetract(
  path: string,
  month: MonthView,
  state: Snapshot,
  session: Session & Input,
): Promise<MonthEdit | null> {
  const { input, log } = session;
  const { name, state: ledger } = month;
  const source = (await listSourceMonth(name, session)) ?? { files: [], excluded: [] };
  await recogniseRetracted([source], state, input);
  const present = [...source.files, ...source.excluded].find(({ key }) => key === path);
  const { scanned, damaged } = await findRowsFrom(path, month, session);
  const cuts = scanned.filter(({ found }) => found.size > 0);

  // Retract the version of the file that was read last or, if none was read, the version that is in the input.
  const recorded = ledger.files[path];
  const etag = recorded?.etag ?? present?.etag ?? (cuts.length > 0 ? "" : null);
  if (etag === null) {
    const meant = nearest(path, [...Object.keys(ledger.files), ...source.files.map(({ key }) => key)]);
    throw new UsageError(
      `${path} is no source file of ${name}, and never was.${meant ? ` Did you mean ${meant}?` : ""}`,
    );
  }
  if (
    recorded &&
    source.files.some((file) => file === present && !statusOf(file, { ...state.month(name), ledger }).record)
  ) {
    log.warn(
      `${path} has changed since it was read. The retraction covers the version that was read, and the next run will ` +
        "read the new one. To keep that out too, delete the file or list it in input.exclude.",
      "file_changed",
    );
  }
  const table = recorded?.table ?? (source.files.some((file) => file.table) || undefined);
  if (cuts.length + damaged.length === 0 && recorded?.state === "retracted" && recorded.table === table) return null;
  if (table) {
    if (writerOf(session))
      await rememberRows(
        path,
        source.files.find((file) => file === present),
        cuts,
        month,
        session,
      );
    log.warn(
      `${path} belongs to a Delta table, whose rewrites carry its rows into other files. Delete those rows in the ` +
        "table too: a run fails on any such file that would publish them again.",
      "retracted_in_table",
    );
  }

  // A month that the previous pipeline closed has no ledger records, so add records that get its other files read.
  const unrecorded = Object.keys(ledger.files).length === 0 ? source.files : [];
  const blank = { next_row: 0, rejected: 0 };
  const content = present?.etag === etag ? await contentOf(present, input).catch(ignoreFileError) : recorded?.content;
  const sources: LedgerState["files"] = {
    ...Object.fromEntries(unrecorded.map((file) => [file.key, { ...blank, etag: file.etag, state: "again" }])),
    ...toReadAgain(ledger.files),
    [path]: { ...blank, etag, state: "retracted", content, table },
  };
  const edit: MonthEdit = { kind: "rewrite", cuts, sources };
  // A month that is empty again forgets its column types, which came from the retracted export.
  edit.facts = { reopened: true, ...(keysAfter(edit, ledger) === 0 && { key_type: null, carried: {} }) };
  if (table)
    Object.assign(edit.facts, { changes_from: EVERY_FILE, deletes: deletesFrom(EVERY_FILE, ledger, session.settings) });
  return withoutDamagedParts(edit, damaged, ledger);
}

function findRowsFrom(path: string, { name, files }: MonthView, session: Session & Input): ReturnType<typeof search> {
  const [source, layout] = [
    { key: path, month: name },
    new Layout(session.settings.input.layout, session.settings.input.month_column),
  ];
  const unattributed = (file: string): Failure =>
    new Failure(
      `${file} does not record its rows' source files, so those of ${path} cannot be told from the others. ` +
        "List their keys in a file, and use: forget --keys FILE",
    );
  function* pick({ cells, locate }: Batch): Generator<number> {
    for (let row = 0, named = false; row < keyCount(cells); row++) {
      if (isMissingKey(cells, row)) throw unattributed(locate(row).file.key);
      if (row === 0 || !sameKey(cells, row - 1, cells, row)) named = layout.names(keyAt(cells, row), source);
      if (named) yield row;
    }
  }
  const stored = [...files.landing.filter(isResult), ...rejectsFrom(source, files.rejects)];
  return search(stored, pick, session, "source_file").catch((error) => {
    const lacking = error instanceof FileError && /^(.*) has no column "source_file"/.exec(error.message);
    throw lacking ? unattributed(lacking[1]!) : error;
  });
}
