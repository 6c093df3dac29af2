// What Linux tells about a running process.
import { readFileSync } from "node:fs";

/** So far. The exit status has a peak too, but it starts from that of the process that spawned it. */
export function peakBytesOf(pid: number): number {
  return bytesIn(`${pid}/status`, "VmHWM");
}

export function bytesIn(path: string, field: string): number {
  return Number(new RegExp(`^${field}:\\s+(\\d+) kB`, "m").exec(readProc(path))?.[1] ?? 0) * 1024;
}

/** Empty for a process that has just ended. */
export function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}
