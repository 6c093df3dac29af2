// What must hold of a month before rows are added to it.

import { Failure } from "../core/errors.ts";
import { counted, formatCount } from "../core/words.ts";
import type { Session } from "../runs/session.ts";
import { differingMeasure, type Measures, measuresOf } from "../state/measures.ts";
import { sourceOf } from "../store/store.ts";
import { coordinateNames, fold } from "../tables/columns/column-names.ts";
import type { OpenMonth } from "./open-month.ts";

/** Publishing keys again that someone has removed would load them twice. */
export function requireNothingRemoved({ name, keys: { index }, ledger }: OpenMonth): void {
  if (index.size >= ledger.state.keys) return;
  throw new Failure(
    `${name} holds ${counted(index.size, "key")}, fewer than the ${formatCount(ledger.state.keys)} that were landed: ` +
      "someone removed published rows. If that was an erasure, complete it with: forget KEY. Otherwise restore the " +
      `files, or land the missing keys again with: run --month ${name}`,
  );
}

export async function requireSameMeasures(month: OpenMonth, session: Session): Promise<void> {
  const [{ name, keys, ledger }, { settings }] = [month, session];
  const measures = ledger.state.measures ?? (await measuresInRejects(month, session));
  const setting = keys.index.size > 0 && differingMeasure(measures, settings);
  if (!setting) return;
  throw new Failure(
    `${name} was routed with ${setting} = ${measures![setting]}, and now it is ` +
      `${measuresOf(settings)[setting]}: one column would hold two kinds of distance. Set it back, with input.aliases ` +
      `if a column was only renamed, or route the whole month anew with: run --month ${name} --reprocess`,
  );
}

/** Format 1 recorded no definition, but a rejects file ends with the four columns that it was read from. */
async function measuresInRejects(
  { files }: OpenMonth,
  { tables, output, settings }: Session,
): Promise<Measures | null> {
  const newest = files.rejects.findLast(({ key }) => key.endsWith(".parquet"));
  if (!newest) return null;
  for await (const { schema } of tables.readTable(sourceOf(output, newest))) {
    const names = schema.fields.slice(-4).map(({ name }) => name);
    if (fold(names.join()) === fold(coordinateNames(settings.input).join())) break;
    return { "input.origin": names.slice(0, 2).join(", "), "input.destination": names.slice(2).join(", ") };
  }
  return null;
}
