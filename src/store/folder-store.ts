import { randomUUID } from "node:crypto";
import { constants } from "node:fs";
import * as fs from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { retry, systemClock } from "../core/clock.ts";
import { digest } from "../core/digest.ts";
import { codeOf, Failure, messageOf, ServiceError } from "../core/errors.ts";
import { listFolder } from "./folder-listing.ts";
import { DRAFT, describe, readRange, unlessMissing, withFile } from "./local-files.ts";
import { ChangedError, type Condition, ConflictError, type Entry, refuseFaulty, type Store } from "./store.ts";

const ABANDONED_DRAFT_MS = 24 * 3600 * 1000;

const REMEDIES: Record<string, string> = {
  ENOSPC: "the disk is full. Free some space and run again",
  EDQUOT: "the disk quota is used up. Free some space and run again",
  EACCES: "permission denied. Check the folder's owner and mode",
  EROFS: "the file system is read-only. Choose another folder",
  ENOTDIR: "a part of that path is a file, not a folder. Choose another folder",
};

export class FolderStore implements Store {
  readonly url: string;

  /**
   * With a `workDir`, hashes are cached there, so a listing reads only the files that have changed since the last one.
   */
  constructor(
    root: string,
    private readonly workDir?: string,
  ) {
    this.url = resolve(root);
  }

  list(folder: string, willRead?: (key: string) => boolean): Promise<Entry[]> {
    return this.explained("list", folder, () => listFolder(this.url, folder, willRead, this.workDir));
  }

  stat(key: string): Promise<Entry | null> {
    return this.reading(key, async (_file, entry) => entry);
  }

  get(key: string): Promise<{ bytes: Uint8Array; etag: string } | null> {
    return this.reading(key, async (file, { size, etag }) => ({ bytes: await readRange(file, 0, size), etag }));
  }

  async read(entry: Entry, start: number, end: number): Promise<Uint8Array> {
    refuseFaulty(entry);
    const bytes = await this.reading(entry.key, async (file, now) =>
      now.etag === entry.etag ? readRange(file, start, end) : null,
    );
    if (bytes?.length !== end - start) throw new ChangedError(join(this.url, entry.key));
    return bytes;
  }

  put(key: string, bytes: Uint8Array | string, condition?: Condition): Promise<string> {
    return this.write(key, (draft) => fs.writeFile(draft, bytes), condition);
  }

  async upload(key: string, path: string): Promise<void> {
    await this.write(key, (draft) => fs.copyFile(path, draft, constants.COPYFILE_FICLONE));
  }

  copy(from: string, to: string): Promise<boolean> {
    return this.explained("write", to, async (path) => {
      await fs.mkdir(dirname(path), { recursive: true });
      try {
        // A hard link is atomic, so a frozen process cannot later finish copying a file that was deleted meanwhile.
        await fs.link(join(this.url, from), path);
        await sync(dirname(path));
      } catch (error) {
        if (codeOf(error) === "ENOENT") return false;
        // Copy the bytes on file systems that have no hard links.
        if (codeOf(error) !== "EEXIST") await this.upload(to, join(this.url, from));
      }
      return true;
    });
  }

  async delete(keys: readonly string[]): Promise<void> {
    for (const key of keys) await this.explained("delete", key, (path) => unlessMissing(fs.unlink(path)));
  }

  /**
   * Writes a draft, syncs it and renames it. A conditional write takes no lock, which a frozen process could hold
   * forever. Instead it deletes other writers' drafts before it checks, so each has either renamed already or no longer
   * can.
   */
  private write(key: string, fill: (draft: string) => Promise<void>, condition?: Condition): Promise<string> {
    const policy = { attempts: 8, isTransient: (error: unknown) => codeOf(error) === "ENOENT", clock: systemClock };
    const family = `${DRAFT}${digest(key)}-`;
    return this.explained("write", key, (path) =>
      retry(policy, async () => {
        await fs.mkdir(dirname(path), { recursive: true });
        // Drafts are written in the root, so that readers of the folders below never see them.
        const draft = join(this.url, family + randomUUID());
        try {
          await fill(draft);
          const etag = await withFile(draft, async (file) => {
            await file.sync();
            return (await describe(file, key))!.etag;
          });
          if (condition) {
            await this.deleteDrafts(family, draft);
            const expected = "ifMatch" in condition ? condition.ifMatch : undefined;
            if ((await this.stat(key))?.etag !== expected) throw new ConflictError(path);
          }
          await fs.rename(draft, path);
          await sync(dirname(path));
          return etag;
        } finally {
          await unlessMissing(fs.unlink(draft));
        }
      }),
    );
  }

  /** Deletes other writers' drafts of the same file, and any draft that a killed process left over a day ago. */
  private async deleteDrafts(family: string, own: string): Promise<void> {
    for (const name of await fs.readdir(this.url)) {
      const path = join(this.url, name);
      if (!name.startsWith(DRAFT) || path === own) continue;
      const written = (await unlessMissing(fs.stat(path)))?.mtimeMs ?? 0;
      if (name.startsWith(family) || Date.now() - written > ABANDONED_DRAFT_MS) await unlessMissing(fs.unlink(path));
    }
  }

  private reading<T>(key: string, use: (file: fs.FileHandle, entry: Entry) => Promise<T>): Promise<T | null> {
    return this.explained("read", key, (path) =>
      unlessMissing(
        withFile(path, async (file) => {
          const entry = await describe(file, key);
          return entry && use(file, entry);
        }),
      ),
    );
  }

  private async explained<T>(verb: string, key: string, work: (path: string) => Promise<T>): Promise<T> {
    const path = join(this.url, key);
    try {
      return await work(path);
    } catch (error) {
      if (error instanceof Failure) throw error;
      const cause = REMEDIES[codeOf(error) ?? ""] ?? messageOf(error);
      const culprit = (verb === "list" && (error as NodeJS.ErrnoException).path) || path;
      throw new ServiceError(`Cannot ${verb} ${culprit}: ${cause}.`, { cause: error });
    }
  }
}

function sync(path: string): Promise<void> {
  return withFile(path, (file) => file.sync());
}
