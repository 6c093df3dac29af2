import { existsSync } from "node:fs";
import { join } from "node:path";

const announced = new Set<string>();

/** Whether tests that need `what` can run; says once why not. Under CI, an `essential` part must be there. */
export function available(what: string, present: boolean, { essential = false } = {}) {
  if (present) return true;
  if (essential && process.env.CI) throw new Error(`CI needs ${what}.`);
  if (!announced.has(what)) console.warn(`Skipping the tests that need ${what}.`);
  announced.add(what);
  return false;
}

export const ROOT = join(import.meta.dir, "../..");

/** Maps, reference answers and sample inputs, which are not part of this repository. */
export const SHARED = process.env.SHARED_DIR ?? join(ROOT, "../shared");

export const hasShared = () => available("the sample data in ../shared", existsSync(join(SHARED, "maps")));
