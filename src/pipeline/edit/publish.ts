// Turns a month's parts into published files.
import { counted } from "../../core/words.ts";
import { MonthKeys } from "../../keys/month-keys.ts";
import type { Entry } from "../../store/store.ts";
import { rowsIn } from "../../tables/parquet/footer.ts";
import { OpenMonth, withPublishStatus } from "../open-month.ts";
import { setDamagedPartsAside } from "./damaged-parts.ts";
import { applyEdit } from "./month-edit.ts";
import { Publication } from "./publication.ts";

/** Publishes the parts that this run has landed. */
export async function publishFreshParts(month: OpenMonth): Promise<void> {
  await withPublishStatus(month.name, async () => {
    if (month.mustReopen) {
      // Only a lost lease aborts this step, because a run that was asked to stop must still publish.
      using reopened = await OpenMonth.open(month.summary, { ...month.writer, stop: month.writer.lease.lost });
      await publishLeftParts(reopened);
    } else if (month.fresh.length > 0) {
      const fresh = new Set(month.fresh.map(({ to }) => to));
      await month.listLanded();
      const parts = month.parts.filter(({ key }) => fresh.has(key));
      await publish(month, parts);
    }
  });
}

/** Publishes the parts of earlier runs, and of the previous pipeline, without the keys that are published already. */
export async function publishLeftParts(month: OpenMonth): Promise<void> {
  const { name, writer } = month;
  if (month.parts.length === 0) return;
  writer.log.info(`${name}: publishing ${counted(month.parts.length, "part")} left by an earlier run.`);
  await withPublishStatus(name, async () => {
    await setDamagedPartsAside(month);
    using keys = new MonthKeys(month.forgotten, writer);
    await month.readKeys(keys);
    await publish(month, month.parts, keys);
  });
}

/**
 * Publishes parts, without the rows whose keys are among the published `keys`. This run's own parts need no such check.
 */
function publish(month: OpenMonth, parts: readonly Entry[], keys?: MonthKeys): Promise<void> {
  return month.writer.tally.timed("publish", { month: month.name, parts: parts.length }, async ({ extras }) => {
    const publication = new Publication(month);
    await (keys ? publication.addUnknown(parts, keys) : publication.addFresh(month.fresh));
    const countedKeys = keys?.size;
    const results = await publication.finish();
    Object.assign(extras, { files: results.length, rows: rowsIn(results) });
    await applyEdit(month, { kind: "publish", results, drop: [...parts, ...month.emptied], countedKeys });
  });
}
