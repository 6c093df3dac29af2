import { totalmem } from "node:os";
import { ServiceError } from "../core/errors.ts";

/** Throws on a machine that is too small for its maps, where OSRM would read the disk for every request. */
export function requireMemory(gigabytes: number): string {
  const total = totalmem() / 1e9;
  const found = `This machine has ${total.toFixed(1)} GB of memory`;
  if (total >= gigabytes) return `${found}.`;
  throw new ServiceError(
    `${found}, and run.min_memory_gb asks for ${gigabytes} to hold the maps. Take a larger instance type, or serve fewer vehicles.`,
  );
}
