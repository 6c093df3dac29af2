// How each query engine is told to read a folder of the output as a table.
import type { DataType } from "apache-arrow";
import { LANDING, type REJECTS } from "../../state/names.ts";
import { athenaType, backticked, type SqlType, sparkType } from "./sql-types.ts";

export interface Column extends Omit<SqlType, "type"> {
  name: string;
  /** The column's type in Hive's spelling, or null if the engine should take it from the files. */
  type: string | null;
}

export interface FileTable {
  name: string;
  /** The output's URL, and the folder in it. */
  url: string;
  folder: typeof LANDING | typeof REJECTS;
  columns: Column[];
  years: [first: number, last: number];
}

export interface Dialect {
  /** Returns the engine's name for a stored type, or null if it has none. Absent for an engine that infers types. */
  typeOf?(type: DataType): SqlType | null;
  text: string;
  createView: string;
  /** An SQL condition on the results' `FileTable` that is true for the rows of a part. */
  inPart: string;
  quote(name: string): string;
  /** Statements that define the table, with `year` and `month`. A column that a file lacks is null. */
  define(table: FileTable): string[];
}

const PARTS = "'%/month=__/part-%'";

const quoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;
const literal = (text: string): string => `'${text.replaceAll("'", "''")}'`;
const escaped = (text: string): string => `'${text.replace(/['\\]/g, "\\$&")}'`;
const typed = (columns: Column[]): string =>
  columns.map(({ name, type }) => `  ${backticked(name)} ${type}`).join(",\n");

const athena: Dialect = {
  typeOf: athenaType,
  text: "varchar",
  createView: "CREATE OR REPLACE VIEW",
  inPart: `"$path" LIKE ${PARTS}`,
  quote: quoted,
  define: ({ name, url, folder, columns, years }) => [
    `DROP TABLE IF EXISTS ${name}`,
    `CREATE EXTERNAL TABLE ${name} (
${typed(columns)}
)
PARTITIONED BY (\`year\` int, \`month\` int)
STORED AS PARQUET
LOCATION ${escaped(`${url}/${folder}`)}
TBLPROPERTIES (
  'projection.enabled' = 'true',
  'projection.year.type' = 'integer',
  'projection.year.range' = '${years}',
  'projection.month.type' = 'integer',
  'projection.month.range' = '1,12',
  'projection.month.digits' = '2',
  'storage.location.template' = ${escaped(`${url}/${folder}year=\${year}/month=\${month}/`)}
)`,
  ],
};

// Spark and DuckDB refuse a path without files, and there may be no rejects yet. So their rejects table scans both the
// results and the rejects folder.

const spark: Dialect = {
  typeOf: sparkType,
  text: "string",
  createView: "CREATE OR REPLACE TEMPORARY VIEW",
  inPart: "osrm_in_part",
  quote: backticked,
  define({ name, url, folder, columns }: FileTable): string[] {
    const root = url.replace(/[*?[\]{}\\]/g, "\\$&");
    const files = (view: string, options: string): string =>
      `${spark.createView} ${view} (\n${typed(columns)}\n) USING parquet OPTIONS (${options})`;
    if (folder === LANDING) {
      // Use two views, as asking for a row's file name makes Spark read every month. Parts come first, so none is
      // missed.
      const path = `path ${escaped(`${root}/${LANDING}`)}`;
      return [
        files(`${name}_parts`, `${path}, pathGlobFilter 'part-*.parquet'`),
        files(`${name}_published`, `${path}, pathGlobFilter '{dedupe_,consolidated-}*.parquet'`),
        `${spark.createView} ${name} AS
SELECT *, true AS ${spark.inPart} FROM ${name}_parts UNION ALL SELECT *, false FROM ${name}_published`,
      ];
    }
    const both = escaped(`${root}/osrm_{landing,rejects}`);
    const number = (part: string): string =>
      `CAST(regexp_extract(input_file_name(), '.*/${part}=([0-9]+)/') AS int) AS ${part}`;
    return [
      files(`${name}_flat`, `path ${both}, recursiveFileLookup 'true', pathGlobFilter 'rejects-*.parquet'`),
      `${spark.createView} ${name} AS\nSELECT *,\n  ${number("year")},\n  ${number("month")}\nFROM ${name}_flat`,
    ];
  },
};

const duckdb: Dialect = {
  text: "varchar",
  createView: "CREATE OR REPLACE VIEW",
  inPart: `osrm_path LIKE ${PARTS}`,
  quote: quoted,
  define({ name, url, folder, columns }: FileTable): string[] {
    const files = `${url.replace(/[*?[]/g, "[$&]")}/${folder === LANDING ? folder : "osrm_[lr]*/"}year=*/month=*/*.parquet`;
    const nulls = columns.map(({ name, type }) => `  NULL${type ? `::${type}` : ""} AS ${quoted(name)}`);
    return [
      `${duckdb.createView} ${name} AS
SELECT * FROM read_parquet(${literal(files)},
  union_by_name = true, filename = 'osrm_path', hive_types = {'year': 'int', 'month': 'int'})
WHERE contains(osrm_path, '/${folder}year=')
UNION ALL BY NAME SELECT
${nulls.join(",\n")}
WHERE false`,
    ];
  },
};

export const DIALECTS: Record<string, Dialect> = { athena, spark, duckdb };
