// Reads the month of each row from a column of dates, timestamps or text.
import { type Data, DataType, DateUnit, type Field } from "apache-arrow";
import { FileError } from "../../core/errors.ts";
import { cellsOf } from "./cells.ts";

/** Puts each row's month into `into`, as the number 202603. A row without a date keeps its 0. */
export type ReadMonths = (data: Data, into: Int32Array) => void;

const DAY_MS = 86_400_000;
/** Every zone's offset is a multiple of 15 minutes, so all times in such an interval have the same month. */
const STRETCH_MS = 900_000;
/** A date outside this range counts as missing, because systems write 0001-01-01 or 9999-12-31 when they have none. */
const [EARLIEST, LATEST] = [Date.UTC(1971, 0), Date.UTC(2200, 0)];
const ISO_DATE = /^\s*(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::\d\d(?:\.\d+)?)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?\s*$/;

/**
 * Returns a reader of months. An instant is converted to `zone`. A date or a time without a zone is taken as written.
 */
export function monthsReader(field: Field, zone: string, file: string): ReadMonths {
  const { name, type } = field;
  const [asShown, inZone] = [monthFinder("UTC"), monthFinder(zone)];
  if (DataType.isUtf8(type) || DataType.isNull(type)) {
    const monthIn = (text: string | null): number => {
      const [, day, time = "00:00", offset] = ISO_DATE.exec(text ?? "") ?? [];
      const shown = Date.parse(`${day}T${time}Z`);
      // Check that the day exists, because Date.parse turns 30 February into a day in March.
      if (asShown(shown) !== Number(day?.slice(0, 7).replace("-", ""))) return 0;
      return offset ? inZone(shown - offsetOf(offset)) : asShown(shown);
    };
    return (data, into) => {
      const textAt = cellsOf(data, field);
      for (let row = 0; row < data.length; row++) into[row] = monthIn(textAt(row));
    };
  }
  if (!DataType.isDate(type) && !DataType.isTimestamp(type)) {
    throw new FileError(
      `${file} has ${type} in "${name}", but a month comes from a date, a timestamp or text such as 2026-03-02. ` +
        "Set input.month_column.",
    );
  }
  const monthAt = DataType.isTimestamp(type) && type.timezone ? inZone : asShown;
  const perSecond = DataType.isTimestamp(type) ? 1000n ** BigInt(type.unit) : 1000n;
  const inDays = DataType.isDate(type) && type.unit === DateUnit.DAY;
  return (data, into) => {
    for (let row = 0; row < data.length; row++) {
      const value = data.values[row];
      if (data.getValid(row)) into[row] = monthAt(inDays ? value * DAY_MS : Number(value / perSecond) * 1000);
    }
  };
}

function monthFinder(timeZone: string): (milliseconds: number) => number {
  const format = new Intl.DateTimeFormat("en", { timeZone, year: "numeric", month: "numeric" });
  const known = new Map<number, number>();
  const find = (stretch: number): number => {
    const parts = Object.fromEntries(format.formatToParts(stretch * STRETCH_MS).map((part) => [part.type, part.value]));
    return Number(parts.year) * 100 + Number(parts.month);
  };
  return (time) =>
    time >= EARLIEST && time < LATEST ? known.getOrInsertComputed(Math.floor(time / STRETCH_MS), find) : 0;
}

function offsetOf(text: string): number {
  const [, sign = "+", hours = 0, minutes = 0] = /([+-])(\d\d):?(\d\d)?/.exec(text) ?? [];
  return Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}
