// The local disk: its free space, and scratch files on it.

import { closeSync, mkdirSync, openSync, readSync, unlinkSync, writeSync } from "node:fs";
import { mkdir, statfs } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, messageOf, ServiceError } from "../core/errors.ts";

export async function freeGigabytes(path: string): Promise<number> {
  const { bavail, bsize } = await statfs(path);
  return (bavail * bsize) / 1e9;
}

/** Creates the folder if it is missing, and fails if its disk has too little free space. */
export async function requireFreeDisk(folder: string, gigabytes: number): Promise<void> {
  await mkdir(folder, { recursive: true }).catch((error) => {
    throw new ServiceError(`Cannot create ${folder}: ${messageOf(error)}. Set run.work_dir to a writable folder.`);
  });
  const free = await freeGigabytes(folder);
  if (free >= gigabytes) return;
  throw new ServiceError(
    `The disk of ${folder} has ${free.toFixed(1)} GB free, and run.min_free_disk_gb asks for ${gigabytes}. ` +
      "Free some space, or set run.work_dir to a larger disk.",
  );
}

/**
 * A temporary file that is created on first use and unlinked at once, so that even a killed run leaves nothing behind.
 */
export class ScratchFile implements Disposable {
  private descriptor: number | undefined;
  private size = 0;

  constructor(private readonly folder: string) {}

  /** Appends the bytes, and returns their position in the file. */
  append(view: NodeJS.ArrayBufferView): number {
    const position = this.size;
    this.write(position, view);
    return position;
  }

  write(position: number, view: NodeJS.ArrayBufferView): void {
    this.explained((descriptor) => {
      for (let done = 0; done < view.byteLength; ) {
        done += writeSync(descriptor, view, done, view.byteLength - done, position + done);
      }
    });
    this.size = Math.max(this.size, position + view.byteLength);
  }

  /** Fills `view` with the bytes at `position`. */
  read(position: number, view: NodeJS.ArrayBufferView): void {
    this.explained((descriptor) => {
      if (readSync(descriptor, view, 0, view.byteLength, position) < view.byteLength)
        throw new Error("it is cut short");
    });
  }

  [Symbol.dispose](): void {
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    this.descriptor = undefined;
  }

  private explained(work: (descriptor: number) => void): void {
    try {
      this.descriptor ??= this.create();
      work(this.descriptor);
    } catch (error) {
      const cause = codeOf(error) === "ENOSPC" ? "the disk is full" : messageOf(error);
      throw new ServiceError(
        `Cannot use a scratch file in ${this.folder}: ${cause}. Free some space, or set run.work_dir to another disk.`,
      );
    }
  }

  private create(): number {
    mkdirSync(this.folder, { recursive: true });
    const path = join(this.folder, `scratch-${crypto.randomUUID()}`);
    const descriptor = openSync(path, "wx+", 0o600);
    unlinkSync(path);
    return descriptor;
  }
}
