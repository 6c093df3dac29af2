import { uptime } from "node:os";
import { kill, pid } from "node:process";
import { codeOf } from "../core/errors.ts";

export const OWN_PID: number = pid;

/** Whether another process with this id, last seen alive at `seen` (milliseconds), may be running still. */
export function mayBeAlive(id: number, seen: number): boolean {
  // Ids repeat from one boot, or one container, to the next.
  if (id === OWN_PID || seen < Date.now() - uptime() * 1000) return false;
  try {
    return kill(id, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}
