import { formatShare } from "../../core/figures.ts";
import type { Warning } from "../../core/log.ts";
import type { Month } from "../../core/months.ts";
import { counted } from "../../core/words.ts";
import { isMostlyRejected } from "../../pipeline/land/reject-guard.ts";

/** The orders of a source file that no earlier one had, and how many of them have a reject and still no result. */
export interface NewOrders {
  file: string;
  count: number;
  rejected: number;
}

/** Judges small files that follow one another together, and the month as a whole. */
export function checkRejects(month: Month, files: readonly NewOrders[], mostShare: number): Warning[] {
  const streaks: NewOrders[][] = [[]];
  for (const file of files.filter(({ count }) => count > 0)) {
    if (isMostlyRejected(file.rejected, file.count, mostShare, 1)) streaks.at(-1)!.push(file);
    else streaks.push([]);
  }
  const judge = (some: readonly NewOrders[], name: string): Warning[] => {
    const count = some.reduce((sum, file) => sum + file.count, 0);
    const rejected = some.reduce((sum, file) => sum + file.rejected, 0);
    if (!isMostlyRejected(rejected, count, mostShare)) return [];
    const message =
      `${formatShare(rejected, count)} of the ${counted(count, "new order")} in ${name} were rejected, which is more ` +
      `than run.max_reject_share allows. See the rejects, correct the export, the settings or the map, then: run --month ${month}`;
    return [{ code: "mostly_rejected", message }];
  };
  const found = streaks.flatMap((streak) =>
    judge(
      streak,
      `${streak[0]?.file}${streak.length > 1 ? ` and the next ${counted(streak.length - 1, "file")}` : ""}`,
    ),
  );
  return found.length > 0 ? found : judge(files, month);
}
