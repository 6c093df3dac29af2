import { FileError } from "../../core/errors.ts";
import { matches, type Wanted } from "../columns/column-names.ts";
import { checkColumnCount, LIMITS } from "../limits.ts";
import { isBlank, parseRecords } from "./records.ts";

const DELIMITERS = [",", ";", "\t", "|"];
/** Matches a line such as `sep=;`, with which Excel names a CSV file's delimiter. */
const SEP_LINE = /^"?sep=([^"\r\n])"?[^\r\n]*/i;
export const HEADER_WITHIN_LINES = 50;
const FIRST_LINES = new RegExp(`^(?:[^\\r\\n]*(?:\\r\\n|\\n|\\r|$)){0,${HEADER_WITHIN_LINES}}`);

const DEGREES = /\d[.,]\d{2,}|\d\.\d|\d°/g;

type Names = { names: readonly string[] };

export interface Header extends Names {
  delimiter: string;
  /** The number of non-blank records to skip before the data, including the header itself. */
  records: number;
}

/** Finds the likeliest header row and its delimiter. Returns null if the text is blank. */
export function findHeader(text: string, wanted: readonly Wanted[]): Header | null {
  const declared = SEP_LINE.exec(text)?.[1];
  const head = FIRST_LINES.exec(text)![0];
  function* candidates(): Generator<Header> {
    for (const delimiter of new Set(declared ? [declared, ...DELIMITERS] : DELIMITERS)) {
      const records = parseRecords(head, { delimiter }, false).records.filter((record) => !isBlank(record));
      yield* records.map((names, at) => ({ delimiter, names, records: at + 1 }));
    }
  }
  return likeliestHeader(candidates(), wanted);
}

/** Returns the first row that names the most wanted columns or, if no row names any, the row with the most words. */
export function likeliestHeader<Row extends Names>(rows: Iterable<Row>, wanted: readonly Wanted[]): Row | null {
  let best: { row: Row; score: number } | null = null;
  for (const row of rows) {
    const found = countFound(row, wanted);
    if (found === wanted.length) return row;
    const score = found > 0 ? found : -1 / row.names.filter((name) => /\p{L}/u.test(name)).length;
    if (!best || score > best.score) best = { row, score };
  }
  return best?.row ?? null;
}

export function checkHeader<Row extends Names>(file: string, header: Row | null, wanted: readonly Wanted[]): Row {
  if (!header) throw new FileError(`${file} is empty: it has not even a header. Export it again.`);
  const { names } = header;
  if (names.some((name) => name.includes("\0"))) {
    throw new FileError(`${file} is not text. Export it as Parquet, CSV or JSON Lines.`);
  }
  checkColumnCount(file, names.length);
  if (countFound(header, wanted) > 0 || (names.join(",").match(DEGREES) ?? []).length < 2) return header;
  throw new FileError(
    `${file} seems to have no header: it begins with coordinates. Put a row of column names first, ` +
      `with ${wanted.map(({ name }) => name).join(", ")}. Redshift's UNLOAD takes HEADER for that.`,
  );
}

export function countFound({ names }: Names, wanted: readonly Wanted[]): number {
  return matches(names.slice(0, LIMITS.columns), wanted).filter((positions) => positions.length > 0).length;
}
