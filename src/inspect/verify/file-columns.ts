import { DataType } from "apache-arrow";
import type { Settings } from "../../config/settings-schema.ts";
import { ignoreFileError } from "../../core/errors.ts";
import type { Warning } from "../../core/log.ts";
import type { Month } from "../../core/months.ts";
import { inParallel } from "../../core/parallel.ts";
import { counted } from "../../core/words.ts";
import { differingMeasure, isBuiltinStamp } from "../../state/measures.ts";
import { type Entry, sourceOf } from "../../store/store.ts";
import { coordinateNames, findColumn, fold } from "../../tables/columns/column-names.ts";
import { openParquet } from "../../tables/parquet/read-parquet.ts";
import type { Inspection, MonthFiles } from "../inspection.ts";

/** What the footer of a result or rejects file says. */
export interface FileColumns {
  key: string;
  month: Month;
  types: Map<string, DataType>;
  builtin: boolean;
}

/** Reads the files' footers. A damaged file is skipped, because the scan of its keys reports it. */
export async function readColumns(
  files: readonly Entry[],
  month: Month,
  { output, stop }: Inspection,
): Promise<FileColumns[]> {
  const read = async (file: Entry): Promise<FileColumns> => {
    const { names, fields, footer } = await openParquet(sourceOf(output, file, stop));
    const types = new Map(fields([...names.keys()]).map(({ name, type }) => [name, type]));
    return { key: file.key, month, types, builtin: isBuiltinStamp(footer.metadata) };
  };
  return (await inParallel(files, (file) => read(file).catch(ignoreFileError))).flatMap((each) => each ?? []);
}

// These checks find out whether query engines can read the result files as one table.

/** Warns of columns that differ between files. `files` are oldest first, so a warning names the original form first. */
export function checkOneTable(files: readonly FileColumns[], keyName: string): Warning[] {
  const keyOf = ({ types }: FileColumns): string | undefined => {
    const names = [...types.keys()];
    return names[findColumn(names, keyName)];
  };
  const othersOf = (file: FileColumns): string[] =>
    // Ignore the index column that pandas may add.
    [...file.types.keys()].filter((name) => name !== keyOf(file) && !name.startsWith("__index_level_"));
  const typeOf = ({ types }: FileColumns, name = ""): string | undefined => {
    const type = types.get(name);
    return type && !DataType.isNull(type) ? `${type}` : undefined;
  };
  const columns = [...new Set(files.flatMap(othersOf))];
  // Ignore files with only key, distance and duration: the previous pipeline wrote them, and they are expected.
  const setOf = (file: FileColumns): string | undefined => {
    const more = othersOf(file).filter((name) => name !== "distance" && name !== "duration");
    return more.length > 0 ? `(${more.sort().join(", ")})` : undefined;
  };

  return [
    ...differences(
      files,
      keyOf,
      "key_name",
      "The key column is spelt",
      "A reader that minds the spelling sees null keys. Replace each month that has the later one, with run --month and --reprocess.",
    ),
    ...differences(
      files,
      (file) => typeOf(file, keyOf(file)),
      "key_type",
      "The key has the type",
      "A scan of all months may fail: read the months apart and cast the key to text.",
    ),
    ...columns.flatMap((name) => nullColumn(files, name)),
    ...columns.flatMap((name) =>
      differences(
        files,
        (file) => typeOf(file, name),
        "column_type",
        `The column "${name}" has the type`,
        "A query engine may refuse the mix: export it with one type, then --reprocess those months.",
      ),
    ),
    ...differences(
      files,
      setOf,
      "column_set",
      "Beside key, distance and duration, the results have the columns",
      "A reader that goes by one file misses some: define the table with the schema command, which matches by name.",
    ),
  ];
}

function nullColumn(files: readonly FileColumns[], name: string): Warning[] {
  const untyped = files.filter(({ types }) => DataType.isNull(types.get(name)));
  if (untyped.length === 0) return [];
  const message =
    `The column "${name}" has the null type in ${where(untyped)}, which DuckDB and pyarrow cannot read together ` +
    `with values. Replace each such month, as in: run --month ${untyped[0]!.month} --reprocess`;
  return [{ code: "null_column", message }];
}

/** Warns when `trait` is not the same for all the files that have one. */
function differences(
  files: readonly FileColumns[],
  trait: (file: FileColumns) => string | undefined,
  code: string,
  subject: string,
  advice: string,
): Warning[] {
  const groups = Map.groupBy(files, trait);
  groups.delete(undefined);
  if (groups.size < 2) return [];
  const found = Array.from(groups, ([value, some]) => `${value} in ${where(some)}`);
  return [{ code, message: `${subject} ${found.join(", but ")}. ${advice}` }];
}

function where(files: readonly FileColumns[]): string {
  const months = [...new Set(files.map(({ month }) => month))].sort();
  const span = months.length > 2 ? `${months[0]} to ${months.at(-1)}` : months.join(" and ");
  return files.length === 1 ? files[0]!.key : `${counted(files.length, "file")} of ${span}`;
}

// These checks find out whether a month's distances all measure the same thing.

const CODE = "mixed_measures";

/**
 * Warns if a month mixes routers or settings. Format 1 recorded no settings, so the rejects' columns are checked too.
 */
export function checkOneMeasure(
  { month, ledger }: MonthFiles,
  results: readonly FileColumns[],
  rejects: readonly FileColumns[],
  settings: Settings,
): Warning[] {
  const remedy = `route the whole month anew with run --month ${month} --reprocess`;
  const routers = differences(
    results,
    ({ builtin }) => (builtin ? "the built-in router" : "OSRM"),
    CODE,
    "The distances are from",
    `To mend it, ${remedy}`,
  );
  const differing = ledger && differingMeasure(ledger, settings);
  if (differing) {
    const message =
      `${month} was routed with ${differing.setting} = ${differing.was}, and now it is ` +
      `${differing.now}. Verify it with its own settings, or ${remedy}`;
    return [...routers, { code: "other_measure", message }];
  }
  const set = coordinateNames(settings.input).join(", ");
  const read = rejects.map(({ types }) => [...types.keys()].slice(-4).join(", "));
  const other = read.find((names) => fold(names) !== fold(set));
  if (other === undefined) return routers;
  const message =
    `The rejects of ${month} were read from (${other}), but input.origin and input.destination are (${set}). ` +
    `Unless columns were only renamed, its distances do not all measure what the settings say: ${remedy}`;
  return [...routers, { code: CODE, message }];
}
