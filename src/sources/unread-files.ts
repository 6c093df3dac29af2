import { DEFAULT_LAYOUT } from "../config/settings-schema.ts";
import type { Month } from "../core/months.ts";
import { counted, formatCount } from "../core/words.ts";
import { proposeLayout } from "./layout.ts";

/** A file that may hold orders and is not excluded, but that no month reads. */
export interface UnreadFile {
  key: string;
  /** The prefix of the months that the file may belong to: `2026-03`, `2026`, or empty for any month. */
  period: string;
  /** Why the file is unread and how to mend that, worded to follow the file's path in a sentence. */
  cause: string;
}

const MOST_NAMED = 20;

/** Returns the unread files that may belong to `month`, or all of them if `month` is null. */
export function unreadIn({ unread = [] }: { unread?: UnreadFile[] }, month: Month | null): UnreadFile[] {
  return unread.filter(({ period }) => month?.startsWith(period) ?? true);
}

export function misplaced(path: string, layout: string): string {
  const proposal = proposeLayout(path);
  const misfit = `does not fit input.layout "${layout}".`;
  if (proposal) return `${misfit} Move it, or set input.layout to "${proposal}".`;
  return `${misfit} Move it into its month's folder${layout === DEFAULT_LAYOUT ? ", named as in 2026-03" : ""}.`;
}

/** The advice for a Delta table that does not fit the layout. It never suggests moving files, which would break it. */
export function unpartitioned(partitionPath: string): string {
  const proposal = proposeLayout(partitionPath.slice(0, partitionPath.lastIndexOf("/") + 1));
  return (
    "lies in a Delta table whose partitions do not fit input.layout. Set input.month_column to the column of the " +
    `orders' dates${proposal ? `, or input.layout to "${proposal}"` : ""}.`
  );
}

/** Returns one message for each cause of unread files, the commonest first. */
export function describeUnread(files: readonly UnreadFile[]): string[] {
  const groups = [...Map.groupBy(files, ({ cause }) => cause)].sort(([, a], [, b]) => b.length - a.length);
  return groups.map(([cause, group]) => {
    const [first, ...others] = group.map(({ key }) => key).sort();
    const more = others.length > MOST_NAMED ? `, and ${formatCount(others.length - MOST_NAMED)} more` : "";
    const alike = ` The same goes for ${counted(others.length, "other file")}: ${others.slice(0, MOST_NAMED).join(", ")}${more}.`;
    return `Nothing reads ${first}, which ${cause}${others.length > 0 ? alike : ""}`;
  });
}
