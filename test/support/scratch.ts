import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const root = mkdtempSync(join(tmpdir(), "osrm-distance-test-"));
const endings: (() => unknown)[] = [];

/** A new empty folder, removed when the file's tests end. */
export function scratch() {
  mkdirSync(root, { recursive: true });
  return mkdtempSync(join(root, "s-"));
}

/** Calls `ending` after the last test of the file that is running. */
export function whenTestsEnd(ending: () => unknown) {
  endings.push(ending);
}

export async function cleanUp() {
  for (const ending of endings.splice(0).reverse()) await ending();
  rmSync(root, { recursive: true, force: true });
}
