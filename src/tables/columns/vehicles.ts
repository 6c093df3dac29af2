// Reads the column of `input.vehicle`.
import type { Data, Field } from "apache-arrow";
import type { Warning } from "../../core/log.ts";
import { personal } from "../../core/personal.ts";
import type { RowVehicles } from "../../core/vehicles.ts";
import { cellsOf } from "./cells.ts";
import { fold } from "./column-names.ts";

const MOST_REMEMBERED = 1000;
const MOST_NAMED = 5;

/** Reads a column of vehicle labels into `into`, from `firstRow` on. */
export type ReadVehicles = (column: Data, into: RowVehicles, firstRow: number) => void;

/** Returns a reader for the vehicle column. `labels` comes from `labelsOf`. A null cell is treated as empty text. */
export function vehiclesReader(field: Field, labels: ReadonlyMap<string, number>): ReadVehicles {
  const seen = new Map<string, number>();
  const codeOf = (text: string): number => labels.get(fold(text)) ?? 0;
  return (column, { codes, unknown }, firstRow) => {
    const cell = cellsOf(column, field);
    for (let row = 0; row < column.length; row++) {
      const text = cell(row) ?? "";
      if (seen.size > MOST_REMEMBERED) seen.clear();
      codes[firstRow + row] = seen.getOrInsertComputed(text, codeOf);
      // Keep only the start of the cell's first line, because after a stray quote the cell may hold other orders'
      // lines.
      if (!codes[firstRow + row]) unknown.set(firstRow + row, /^.{0,60}/u.exec(text)![0].toWellFormed());
    }
  };
}

/** Returns a warning that names the labels of the rows that are rejected as `unknown_vehicle`. */
export function unknownVehicleWarning(
  file: string,
  vehicles: RowVehicles | undefined,
  rows: Uint32Array,
): Warning | null {
  if (rows.length === 0) return null;
  const labels = [...new Set(Array.from(rows, (row) => vehicles!.unknown.get(row)!))];
  // Mark a cell with a long number as personal data, because it may be a key or a coordinate rather than a label.
  const named = labels.slice(0, MOST_NAMED).map((label) => `"${/\d{3}/.test(label) ? personal(label) : label}"`);
  return {
    code: "unknown_vehicle",
    message:
      `${file} has ${named.join(", ")}${labels.length > MOST_NAMED ? " and others" : ""} in input.vehicle, and no vehicle ` +
      "has such a name or label. Those rows are rejected as unknown_vehicle. Add each label to its vehicle in osrm.vehicles.",
  };
}
