import { FileError } from "../core/errors.ts";
import type { Writer } from "../runs/session.ts";
import { toReadAgain, versionOf } from "../state/ledger-format.ts";
import { replacedKey } from "../state/names.ts";
import { ChangedError, type Entry, sourceOf } from "../store/store.ts";
import { keysOf } from "../tables/columns/key-column.ts";
import type { OpenMonth } from "./open-month.ts";

/** Nobody knows which keys such a part held, so every source file is read again, and what is missing lands. True if there was one. */
export async function setDamagedPartsAside(
  month: OpenMonth,
  { tables, output, settings, runId, log, stop }: Writer,
): Promise<boolean> {
  const damaged: Entry[] = [];
  for (const part of month.parts) {
    try {
      for await (const table of tables.readTable(sourceOf(output, part, stop))) keysOf(table, settings.input.key);
    } catch (error) {
      // A sound part without the key's column tells of a wrong input.key.
      if (!(error instanceof FileError) || error instanceof ChangedError || !error.message.startsWith(part.key))
        throw error;
      await output.copy(part.key, replacedKey(runId, part.key));
      damaged.push(part);
      const cause = error.message.replace(/\. [A-Z][^.]*\.$/, "");
      log.warn(
        `${cause}. It is set aside as ${replacedKey(runId, part.key)}, and its rows are routed again from the source files.`,
        "damaged_part",
      );
    }
  }
  if (damaged.length === 0) return false;
  await month.commit({
    moves: [],
    removes: damaged.map(versionOf),
    outcome: { files: toReadAgain(month.ledger.state), keys: 0, reopened: true },
  });
  await month.list();
  return true;
}

/** For `work` that reads a month's parts, which are then looked at only if it fails. */
export async function despiteDamagedParts<T>(month: OpenMonth, writer: Writer, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof FileError && (await setDamagedPartsAside(month, writer))) return work();
    throw error;
  }
}
