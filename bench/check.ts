import { formatCount } from "../src/core/words.ts";
import { figuresOf } from "./inputs.ts";

/** Paths of equal weight and different length. More rows than this off by over a metre, one aside, is a defect. */
export const MOST_TIES = 0.005;

export interface Truth {
  /** A sample of the orders. */
  orders: string;
  /** The baseline's answers to it, from one /route each. It leaves out a row without a route. */
  answers: string;
}

/** The share of the truth's orders that `files` lack, or give a distance that is more than a metre off or has no route. */
export async function wrongShare(truth: Truth, files: string[]): Promise<number> {
  const figures = await figuresOf("compare", truth.orders, truth.answers, ...files);
  return (figures.missing! + figures["without a route"]! + figures.offByMetres!) / figures.compared!;
}

/** Prints how the published `files` compare with the truth, and returns whether they are right. */
export async function checkAnswers(who: string, truth: Truth, files: string[], exact = false): Promise<boolean> {
  const { compared, inexact, offByMetres, ...faults } = await figuresOf(
    "compare",
    truth.orders,
    truth.answers,
    ...files,
  );
  const agrees = exact ? inexact === 0 : offByMetres! <= 1 + compared! * MOST_TIES;
  const right = compared! > 0 && agrees && Object.values(faults).every((count) => count === 0);
  const counts = Object.entries({ ...faults, "not identical": inexact!, "more than 1 m off": offByMetres! });
  console.log(
    `${right ? "" : "WRONG: "}${who}, against ${formatCount(compared!)} answers of /route: ` +
      `${counts.map(([fault, count]) => `${formatCount(count)} ${fault}`).join(", ")}.\n`,
  );
  return right;
}
