// Lists the input and opens its files, for every command.

import { Failure, ignoreFileError, UsageError } from "../core/errors.ts";
import { type Month, newestFirst } from "../core/months.ts";
import { inParallel } from "../core/parallel.ts";
import type { Snapshot } from "../state/snapshot.ts";
import { type Entry, type Store, sourceOf } from "../store/store.ts";
import { type Dating, sortByDates } from "./dated-sources.ts";
import { withVectorInEtag } from "./delta-table.ts";
import { Layout } from "./layout.ts";
import { Sorter, type SourceMonth, type Sources } from "./sort-sources.ts";
import { findPlainTables, isInDeltaLog, openDeltaTables } from "./table-formats.ts";
import { describeUnread, unreadIn } from "./unread-files.ts";

export type { SourceFile, SourceMonth, Sources } from "./sort-sources.ts";
export { type Carry, openOrders, readSource } from "./source-rows.ts";
export { type UnreadFile, unreadIn } from "./unread-files.ts";

/** The services that are needed to list the input. */
export type Input = Dating;

const MOST_CAUSES = 10;
const HASHED_AT_ONCE_BYTES = 16 * 2 ** 20;

/**
 * Lists the input by month, and warns of unread files and of tables that are read as plain files. A run that holds the
 * lease passes `remember`, to store the months of new files.
 */
export async function listSources(from: Input, remember = false): Promise<Sources> {
  const { input, settings, log } = from;
  const { entries, sources } = await listUnder("", from, remember);
  warnOfPlainTables(entries, sources, from);
  const unread = describeUnread(unreadIn(sources, null));
  if (sources.size === 0 && settings.input.month_column) {
    throw new Failure(
      `${input.url} holds no rows. ${unread[0] ?? "Set input.url to the table, or to the folder of files."}`,
    );
  }
  if (sources.size === 0) {
    const advice = unread[0] ?? "Set input.url to the folder above the months.";
    const months = settings.input.layout.replace("{year}", "YYYY").replace("{month}", "MM").replace("{day}", "DD");
    const orColumn = advice.includes("input.month_column")
      ? ""
      : " Or set input.month_column, if a column has the date.";
    throw new Failure(`${input.url} holds no ${months} folder with files. ${advice}${orColumn}`);
  }
  const untilThen =
    "Until then the months that it may belong to stay open. List in input.exclude what is meant to lie there.";
  for (const message of unread.slice(0, MOST_CAUSES)) log.warn(`${message} ${untilThen}`, "unread_file");
  if (unread.length > MOST_CAUSES) log.warn("Nothing reads some more files: plan --json lists all.", "unread_file");
  return sources;
}

/** Warns of Iceberg and Hudi tables, except those that are excluded or have a Delta log too. */
function warnOfPlainTables(entries: readonly Entry[], sources: Sources, { input, log }: Input): void {
  const plain = [...sources.values()].flatMap(({ files }) => files.filter((file) => !file.partitionPath));
  for (const { format, root } of findPlainTables(entries)) {
    if (![...plain, ...unreadIn(sources, null)].some(({ key }) => key.startsWith(root))) continue;
    log.warn(
      `${input.url}/${root} is an Apache ${format} table, whose files are read as plain Parquet: deleted and ` +
        "outdated rows count too. Export it as plain Parquet or as a Delta table.",
      `${format.toLowerCase()}_table`,
    );
  }
}

/** Lists one month's folder again. The unread files outside that folder are taken from `earlier`. */
export async function listSourceMonth(
  month: Month,
  from: Input,
  earlier?: SourceMonth,
): Promise<SourceMonth | undefined> {
  const own = new Sorter(from.settings.input).layout.folderOf(month);
  const folder = await widenToTable(own, from.input);
  const source = (await listUnder(folder, from)).sources.get(month);
  const outside = earlier?.unread?.filter(({ key }) => !key.startsWith(folder)) ?? [];
  return source && { ...source, unread: [...outside, ...(source.unread ?? [])] };
}

/** Returns the months that a file has rows for, or may have by its path. */
export async function monthsOfFile(path: string, from: Input): Promise<Month[]> {
  const { layout, month_column } = from.settings.input;
  const placed = new Layout(layout, month_column).place(path);
  if (placed) return [placed.month];
  const files = [...(await listUnder("", from)).sources.values()].flatMap((month) => month.files);
  return files.filter(({ key, dated }) => key === path && dated?.rows !== 0).map(({ month }) => month);
}

/** Returns the root of the Delta table of which `folder` is a partition, or else `folder` itself. */
async function widenToTable(folder: string, input: Store): Promise<string> {
  for (const { index } of folder.matchAll(/[^/]*=[^/]*\//g)) {
    const root = folder.slice(0, index);
    if ((await input.list(`${root}_delta_log/`, () => false)).length > 0) return root;
  }
  return folder;
}

async function listUnder(
  folder: string,
  from: Input,
  remember = false,
): Promise<{ entries: Entry[]; sources: Sources }> {
  const { input, settings } = from;
  const sorter = new Sorter(settings.input);
  const entries = await input.list(folder, (key) => sorter.isSource(key) || isInDeltaLog(key));
  const listed = await openDeltaTables(entries, from);
  const refusal = listed.find(({ key }) => key === "")?.fault;
  if (refusal) throw new Failure(`${input.url} ${refusal.cause}`);
  // Fetch the ETags that the listing skipped: only the Delta log shows that a file in a folder like a7/ is a source.
  const unexpected = listed.filter(({ key, table }) => table && !sorter.isSource(key));
  await inParallel(unexpected, async (file) => {
    file.etag = (await input.stat(file.key))?.etag ?? file.etag;
  });
  const files = listed.map(withVectorInEtag);
  const sources = settings.input.month_column ? sortByDates(sorter.pick(files), from, remember) : sorter.sort(files);
  return { entries, sources: await sources };
}

/** Returns a file's size and SHA-256. */
export async function contentOf(file: Entry, input: Store): Promise<string> {
  const hasher = new Bun.CryptoHasher("sha256");
  for (let start = 0; start < file.size; start += HASHED_AT_ONCE_BYTES) {
    hasher.update(await sourceOf(input, file).read(start, Math.min(file.size, start + HASHED_AT_ONCE_BYTES)));
  }
  return `${file.size}-${hasher.digest("hex")}`;
}

/**
 * Sets `knownAs` on retracted files with a new ETag but the same content, because only new content ends a retraction.
 */
export async function recogniseRetracted(months: Iterable<SourceMonth>, state: Snapshot, input: Store): Promise<void> {
  for (const file of Array.from(months).flatMap(({ files }) => files)) {
    const record = state.ledgers.get(file.month)?.files[file.key];
    if (!record?.content?.startsWith(`${file.size}-`) || record.etag === file.etag) continue;
    if ((await contentOf(file, input).catch(ignoreFileError)) === record.content) file.knownAs = record.etag;
  }
}

export function requireMonth(sources: Sources, month: Month | null): void {
  if (month === null || sources.has(month)) return;
  const months = newestFirst(sources.keys());
  throw new UsageError(
    `The input has no folder ${month}. Its months are ${months.at(-1)} to ${months[0]}; check --month.`,
  );
}
