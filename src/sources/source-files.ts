// How every command lists the input and opens its files.
import type { Settings } from "../config/settings-schema.ts";
import type { ByteSource } from "../core/bytes.ts";
import { Failure, ignoreFileError, UsageError } from "../core/errors.ts";
import type { Log } from "../core/log.ts";
import { type Month, newestFirst } from "../core/months.ts";
import type { Snapshot } from "../state/snapshot.ts";
import { type Entry, refuseFaulty, type Store, sourceOf } from "../store/store.ts";
import type { Block, OrderFile, Tables } from "../tables/tables.ts";
import { folderColumns } from "./layout.ts";
import { Sorter, type SourceFile, type SourceMonth, type Sources } from "./sort-sources.ts";
import { findPlainTables, isInDeltaLog, openDeltaTables } from "./table-formats.ts";
import { describeUnread, unreadIn } from "./unread-files.ts";

export type { SourceFile, SourceMonth, Sources } from "./sort-sources.ts";
export { type UnreadFile, unreadIn } from "./unread-files.ts";

/** What listing the input needs. */
export interface Input {
  input: Store;
  settings: Settings;
  tables: Tables;
  log: Log;
}

const MOST_CAUSES = 10;
const HASHED_AT_ONCE_BYTES = 16 * 2 ** 20;

/** Warns of every file that nothing reads, and of tables that are read as plain files. */
export async function listSources(from: Input): Promise<Sources> {
  const { input, settings, log } = from;
  const { entries, sources } = await listUnder("", from);
  warnOfPlainTables(entries, sources, from);
  const unread = describeUnread(unreadIn(sources, null));
  if (sources.size === 0) {
    const advice = unread[0] ?? "Set input.url to the folder above the months.";
    const months = settings.input.layout.replace("{year}", "YYYY").replace("{month}", "MM").replace("{day}", "DD");
    throw new Failure(`${input.url} holds no ${months} folder with files. ${advice}`);
  }
  const untilThen =
    "Until then the months that it may belong to stay open. List in input.exclude what is meant to lie there.";
  for (const message of unread.slice(0, MOST_CAUSES)) log.warn(`${message} ${untilThen}`, "unread_file");
  if (unread.length > MOST_CAUSES) log.warn("Nothing reads some more files: plan --json lists all.", "unread_file");
  return sources;
}

/** Passes over a table that is excluded, or that has a Delta log too. */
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

/** The folder of the Delta table that `folder` is a partition of, or else itself. */
async function widenToTable(folder: string, input: Store): Promise<string> {
  for (const { index } of folder.matchAll(/[^/]*=[^/]*\//g)) {
    const root = folder.slice(0, index);
    if ((await input.list(`${root}_delta_log/`, () => false)).length > 0) return root;
  }
  return folder;
}

async function listUnder(folder: string, from: Input): Promise<{ entries: Entry[]; sources: Sources }> {
  const sorter = new Sorter(from.settings.input);
  const entries = await from.input.list(folder, (key) => sorter.isSource(key) || isInDeltaLog(key));
  const files = await openDeltaTables(entries, from);
  const refusal = files.find(({ key }) => key === "")?.fault;
  if (refusal) throw new Failure(`${from.input.url} ${refusal.cause}`);
  const sources = sorter.sort(files);
  // A Delta file in a folder with a random name has its month from the log, so the listing did not fetch its ETag.
  for (const file of [...sources.values()].flatMap((month) => month.files)) {
    if (!sorter.isSource(file.key)) file.etag = (await from.input.stat(file.key))?.etag ?? file.etag;
  }
  return { entries, sources };
}

/** `none` reads only keys and coordinates. `optional` gives nulls for a carried column that the file lacks. */
export type Carry = "none" | "required" | "optional";

export async function openOrders(file: SourceFile, bytes: ByteSource, from: Input, carry: Carry): Promise<OrderFile> {
  refuseFaulty(file);
  const constants = { ...folderColumns(file.key), ...folderColumns(file.partitionPath ?? "") };
  const carried = carry === "none" ? { carry: [] } : { optionalCarry: carry === "optional" };
  return from.tables.openOrders({ ...bytes, name: file.key }, { ...from.settings.input, constants, ...carried });
}

/** Reads a whole source file in the blocks that a run would. */
export async function* readSource(
  file: SourceFile,
  from: Input & { stop: AbortSignal },
  carry: Carry = "none",
): AsyncGenerator<Block> {
  const orders = await openOrders(file, sourceOf(from.input, file, from.stop), from, carry);
  for await (const block of orders.blocks(0, from.settings.run.block_rows)) {
    from.stop.throwIfAborted();
    yield block;
  }
}

/** Returns a file's size and SHA-256. */
export async function contentOf(file: Entry, input: Store): Promise<string> {
  const hasher = new Bun.CryptoHasher("sha256");
  for (let start = 0; start < file.size; start += HASHED_AT_ONCE_BYTES) {
    hasher.update(await input.read(file, start, Math.min(file.size, start + HASHED_AT_ONCE_BYTES)));
  }
  return `${file.size}-${hasher.digest("hex")}`;
}

/** Sets `knownAs` on the retracted files that were only touched or uploaded again. Only new content lifts a retraction. */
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
