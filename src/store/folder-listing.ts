import { isUtf8 } from "node:buffer";
import { type BigIntStats, constants } from "node:fs";
import * as fs from "node:fs/promises";
import { join } from "node:path";
import PQueue from "p-queue";
import { digest } from "../core/digest.ts";
import { codeOf } from "../core/errors.ts";
import { DRAFT, describe, isHashed, unhashedEntry, unlessMissing, withFile } from "./local-files.ts";
import { byKey, type Entry, type Fault } from "./store.ts";

interface Listing {
  root: string;
  hashes: KnownHashes;
  /** The `willRead` argument of `Store.list`. */
  willRead: ((key: string) => boolean) | undefined;
}

const doubtful = (cause: string): Fault => ({ cause, doubtful: true });
const DANGLING = doubtful("is a link that leads nowhere. Mend it or remove it.");
const NOT_PLAIN = doubtful("is a pipe, a socket or a device. Put a plain file in its place.");
const NOT_UTF8 = doubtful("has a name that is not UTF-8. Rename it.");
const DENIED: Fault = { cause: "cannot be read: permission denied. Check its owner and mode." };
/** These errors affect one entry alone. Any other error comes from the disk, and fails the listing. */
const FAULTS: Record<string, Fault> = {
  EACCES: DENIED,
  EPERM: DENIED,
  ELOOP: doubtful("is a link that leads back to itself. Mend it or remove it."),
};

const openFiles = new PQueue({ concurrency: 16 });

/** Does `Store.list` for the folder store at `root`. Hashes are remembered under `workDir`, if it is given. */
export async function listFolder(
  root: string,
  folder: string,
  willRead: Listing["willRead"],
  workDir?: string,
): Promise<Entry[]> {
  const stats = await unlessMissing(fs.stat(root, { bigint: true }));
  if (!stats) return [];
  const path = workDir && join(workDir, "hashes", `${digest(join(root, folder))}.json`);
  await using hashes = new KnownHashes(
    path,
    path
      ? await Bun.file(path)
          .json()
          .catch(() => null)
      : null,
  );
  const listing = { root, hashes, willRead };
  const entries = await (folder === ""
    ? contentsOf("", [stats], listing)
    : visit(folder.slice(0, -1), [stats], listing));
  const isListed = ({ key, fault }: Entry): boolean => key.startsWith(folder) && (!fault || !!willRead);
  return entries.filter(isListed).sort(byKey);
}

async function contentsOf(folder: string, above: readonly BigIntStats[], listing: Listing): Promise<Entry[]> {
  const names = (await unlessMissing(fs.readdir(join(listing.root, folder), { encoding: "buffer" }))) ?? [];
  const found = names.map((bytes) => {
    const name = Buffer.from(bytes).toString();
    if (name.startsWith(DRAFT)) return [];
    return isUtf8(bytes) ? visit(folder + name, above, listing) : [faulty(folder + name, NOT_UTF8)];
  });
  return (await Promise.all(found)).flat();
}

/** Returns the entry of a file, or the entries of everything in a folder. */
async function visit(key: string, above: readonly BigIntStats[], listing: Listing): Promise<Entry[]> {
  const path = join(listing.root, key);
  let stats: BigIntStats | null = null;
  try {
    stats = await unlessMissing(fs.stat(path, { bigint: true }));
    if (!stats) return (await unlessMissing(fs.lstat(path)))?.isSymbolicLink() ? [faulty(key, DANGLING)] : [];
    if (stats.isFile()) return await fileAt(key, stats, listing);
    if (!stats.isDirectory()) return [faulty(key, NOT_PLAIN)];
    // Skip a link to a parent folder, whose files are listed under their own names.
    if (above.some(({ dev, ino }) => dev === stats?.dev && ino === stats.ino)) return [];
    return await contentsOf(`${key}/`, [...above, stats], listing);
  } catch (error) {
    const fault = FAULTS[codeOf(error) ?? ""];
    if (!fault || !listing.willRead) throw error;
    return [faulty(stats?.isDirectory() ? `${key}/` : key, fault, stats)];
  }
}

async function fileAt(key: string, stats: BigIntStats, { root, hashes, willRead }: Listing): Promise<Entry[]> {
  const [path, entry] = [join(root, key), unhashedEntry(key, stats)];
  if (willRead && !willRead(key)) return [entry];
  if (!isHashed(entry)) return (await unlessMissing(fs.access(path, constants.R_OK).then(() => [entry]))) ?? [];
  const etag = hashes.recall(key, stats);
  if (etag) return [{ ...entry, etag }];
  const hashed = await openFiles.add(() => unlessMissing(withFile(path, (file) => describe(file, key))));
  if (hashed) hashes.learn(key, stats, hashed.etag);
  return hashed ? [hashed] : [];
}

function faulty(key: string, fault: Fault, stats?: BigIntStats | null): Entry {
  return { ...(stats ? unhashedEntry(key, stats) : { key, size: 0, etag: "none", modified: 0 }), fault };
}

/** The coarsest step of file timestamps, on file systems that keep fractions of a second and on those that do not. */
const FINE_TICK_MS = 50;
const COARSE_TICK_MS = 2000;

/** Caches the file hashes of a folder's last listing. A failure to read or write the cache only costs time. */
class KnownHashes implements AsyncDisposable {
  private readonly current: Record<string, string> = {};
  private readonly began = Date.now();
  private learnt = false;

  constructor(
    private readonly path: string | undefined,
    private readonly earlier: Record<string, string> | null,
  ) {}

  recall(key: string, stats: BigIntStats): string | undefined {
    const version = versionOf(key, stats);
    const hash = this.earlier?.[version];
    if (hash) this.current[version] = hash;
    return hash;
  }

  /** Remembers a hash. `stats` must have been taken before the file was hashed. */
  learn(key: string, stats: BigIntStats, hash: string): void {
    // Do not cache a file that changed within the last clock tick: it may change again and keep the same timestamps.
    const tick = stats.ctimeNs % 1_000_000_000n === 0n ? COARSE_TICK_MS : FINE_TICK_MS;
    if (Number(stats.ctimeMs) + tick >= this.began) return;
    this.current[versionOf(key, stats)] = hash;
    this.learnt = true;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.path && this.learnt) await Bun.write(this.path, JSON.stringify(this.current)).catch(() => {});
  }
}

/** The version includes ctime, because tools such as `cp -p` can restore mtime but not ctime. */
function versionOf(key: string, { ino, size, mtimeNs, ctimeNs }: BigIntStats): string {
  return `${ino} ${size} ${mtimeNs} ${ctimeNs} ${key}`;
}
