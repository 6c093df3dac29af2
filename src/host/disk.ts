import { mkdir, statfs } from "node:fs/promises";
import { messageOf, ServiceError } from "../core/errors.ts";

export async function freeGigabytes(path: string): Promise<number> {
  const { bavail, bsize } = await statfs(path);
  return (bavail * bsize) / 1e9;
}

/** Creates the folder if need be. */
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
