// The work of the `route` command: routes the rows of one file, and keeps no state.

import type { ByteSource } from "../../core/bytes.ts";
import { unlessAborted } from "../../core/clock.ts";
import { countDoubts, type DoubtCounts, doubtsWarning, noDoubts } from "../../core/doubts.ts";
import { ServiceError } from "../../core/errors.ts";
import type { Progress, Warning } from "../../core/log.ts";
import {
  COORDINATES_PER_ROW,
  type Coordinates,
  checkRow,
  copyAnswer,
  emptyAnswers,
  type MapInfo,
  type Reason,
  reasonOf,
  rowsWhere,
  takePairs,
  Verdict,
} from "../../core/rows.ts";
import { counted, formatCount } from "../../core/words.ts";
import { diagnose } from "../../routing/diagnose.ts";
import { addCounts } from "../../runs/tally.ts";
import { coordinateNames } from "../../tables/columns/column-names.ts";
import { unreadableWarning } from "../../tables/columns/degrees.ts";
import { unknownVehicleWarning } from "../../tables/columns/vehicles.ts";
import { openTables } from "../../tables/open-tables.ts";
import type { Annotation, Annotator, Outcomes } from "../../tables/tables.ts";
import type { Call } from "../command.ts";
import { openRouter } from "../open-router.ts";
import type { Output } from "./in-and-out.ts";

export interface FileCounts {
  read: number;
  routed: number;
  rejects: Partial<Record<Reason, number>>;
  doubts: DoubtCounts;
  /** The likely cause, when most rows lie off the map. */
  diagnosis: string | null;
}

export async function routeFile(
  source: ByteSource,
  annotation: Annotation,
  output: Output,
  call: Call<unknown>,
): Promise<FileCounts> {
  const { log, stop: signal } = call;
  const router = await openRouter(call);
  const tables = openTables();
  const tally: FileCounts = { read: 0, routed: 0, rejects: {}, doubts: noDoubts(), diagnosis: null };
  let progress: Progress | undefined;
  let map: MapInfo | undefined;
  let unreadable: Warning | null = null;
  let unknown: Warning | null = null;
  let hasUnsavedFormulas = false;

  async function judge(coordinates: Coordinates, total: number | null): Promise<Outcomes> {
    // Wait for OSRM only once rows have been read, so that a file with the wrong columns is refused at once.
    map ??= await router.ready(signal);
    progress ??= log.progress(source.name, total);
    unreadable ??= unreadableWarning(source.name, coordinates, coordinateNames(annotation));
    const { degrees, vehicles } = coordinates;
    const rows = degrees.length / COORDINATES_PER_ROW;
    const answers = emptyAnswers(rows);
    for (let row = 0; row < rows; row++) answers.verdicts[row] = checkRow(coordinates, row);
    unknown ??= unknownVehicleWarning(source.name, vehicles, Uint32Array.from(vehicles?.unknown.keys() ?? []));
    const valid = rowsWhere(rows, (row) => answers.verdicts[row] === Verdict.pending);
    const onProgress = (pairs: number): void => progress?.update(tally.read + pairs);
    const routed = await router.route(takePairs(coordinates, valid), { signal, onProgress });
    if (routed.unfinished) throw routed.unfinished;
    map = routed.map ?? map;
    for (let i = 0; i < valid.length; i++) copyAnswer(routed.answers, i, answers, valid[i]!);
    const owed = answers.verdicts.indexOf(Verdict.owed);
    if (owed >= 0) throw stuckRow(source.name, tally.read + owed);
    tally.diagnosis ??= await diagnose(coordinates, answers, router, signal);
    count(tally, answers.verdicts);
    const withDistance = valid.filter((row) => answers.verdicts[row] === Verdict.routed);
    addCounts(tally.doubts, countDoubts(answers, degrees, withDistance));
    return { ...answers, degrees, vehicles, map };
  }

  const warn = ({ code, message }: Warning): void => log.warn(message, code);
  let turn: Promise<unknown> = Promise.resolve();
  const annotator: Annotator = {
    ...source,
    judge(coordinates, total) {
      const outcomes = turn.then(() => judge(coordinates, total));
      turn = outcomes;
      return outcomes;
    },
    async warn(warning) {
      hasUnsavedFormulas ||= warning.code === "formulas_without_values";
      warn(warning);
    },
  };
  async function copy(): Promise<void> {
    for await (const bytes of tables.annotate(annotator, annotation)) {
      signal.throwIfAborted();
      await output.write(bytes);
    }
  }
  try {
    await unlessAborted(copy(), signal);
  } finally {
    progress?.end();
    await Promise.all([tables.close(), router.close()]);
  }
  const few = fewRouted(source.name, tally, hasUnsavedFormulas || (unreadable ?? unknown) !== null);
  for (const warning of [unreadable, unknown, few, doubtsWarning(tally.doubts)]) if (warning) warn(warning);
  return tally;
}

function stuckRow(file: string, row: number): ServiceError {
  return new ServiceError(
    `OSRM fails each time on row ${formatCount(row + 1)} of ${file}, counted from 1 below the header, though it ` +
      "answers others. That is no fault of the row, so it can be given no status. See OSRM's log, or remove the row.",
  );
}

/** Warns if most rows got no distance or lie off the map. `blamesCells` is true if another warning names bad cells. */
function fewRouted(
  file: string,
  { read, routed, rejects, diagnosis }: FileCounts,
  blamesCells: boolean,
): Warning | null {
  if (routed * 2 >= read) return diagnosis === null ? null : { code: "off_the_map", message: diagnosis };
  const [reason] = Object.entries(rejects).reduce((a, b) => (b[1] > a[1] ? b : a));
  const share = routed === 0 ? "None" : `Only ${formatCount(routed)}`;
  const check = "Check the map, and which columns are named for the origin and the destination.";
  const advice = diagnosis ?? (blamesCells ? "See the warning about its cells." : check);
  return {
    code: "few_routed",
    message: `${share} of the ${counted(read, "row")} of ${file} got a distance; the commonest status is ${reason}. ${advice}`,
  };
}

function count(tally: FileCounts, verdicts: Uint8Array): void {
  tally.read += verdicts.length;
  for (const verdict of verdicts) {
    const reason = reasonOf(verdict);
    if (reason) tally.rejects[reason] = (tally.rejects[reason] ?? 0) + 1;
    if (verdict === Verdict.routed) tally.routed++;
  }
}
