import { Chance } from "./chance.ts";

const SEED = Number(process.env.SEED ?? 1);

/**
 * Returns every `stride`th step, so that each stretch of a run is tried, and at least one. The seed and the test's `name`
 * choose the first. With EVERY_STEP, returns them all.
 */
export function sampleOf<Step>(steps: Step[], stride: number, name: string): Step[] {
  if (process.env.EVERY_STEP) return steps;
  const first = new Chance(Bun.hash.xxHash32(name, SEED)).below(Math.min(stride, steps.length));
  return steps.filter((_, at) => at % stride === first);
}
