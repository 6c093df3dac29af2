import { listSourceMonth } from "../sources/source-files.ts";
import { writeClaim } from "../state/bookmark.ts";
import { readLedger } from "../state/ledger.ts";
import type { LedgerState } from "../state/ledger-format.ts";
import { isPart, landingFolder } from "../state/names.ts";
import type { Night } from "./night-context.ts";
import { awaitsReplacing, claimOf, type MonthPlan } from "./plan-night.ts";

/** Moves the bookmark as far as a published month has earned. Returns the ledger that it went by. */
export function moveBookmark(
  { month, standing, input: earlier }: Pick<MonthPlan, "month" | "standing" | "input">,
  night: Night,
): Promise<LedgerState | undefined> {
  const { output, lease, log, tally } = night;
  return tally.timed("bookmark", { month }, async () => {
    // Listed afresh: a file that arrived while we worked is unfinished too.
    const source = await listSourceMonth(month, night, earlier);
    const ledger = await readLedger(output, month);
    // Looked for after the ledger was read: an overtaken run may have landed parts since the plan.
    const unpublished = (await output.list(landingFolder(month))).some(isPart);
    await lease.confirm();
    // A month that closed would keep its outdated distances for good.
    const open = awaitsReplacing(ledger, night.settings) && standing === "historical";
    const claim = source && !unpublished ? claimOf(open ? "incremental" : standing, source, ledger) : null;
    if (claim !== null && (await writeClaim(night, month, claim))) {
      const news = claim === "closed" ? "is closed" : `is done up to ${new Date(claim).toISOString()}`;
      if (claim === "closed") tally.closedMonths.push(month);
      log.info(`Bookmark: ${month} ${news}.`);
    }
    return ledger;
  });
}
