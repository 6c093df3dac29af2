// Reads and writes osrm_landing/_delta_log/, as PROTOCOL.md in github.com/delta-io/delta defines it. The table requires
// a writer feature that no other program knows. So others can read it but not write it, and it holds only our few
// actions.
import { Field, makeBuilder } from "apache-arrow";
import { z } from "zod";
import { Failure, FileError } from "../core/errors.ts";
import { inParallel } from "../core/parallel.ts";
import { type Entry, type Store, sourceOf } from "../store/store.ts";
import { tableOf } from "../tables/columns/arrays.ts";
import { cellsOf } from "../tables/columns/cells.ts";
import { type SparkType, structOf } from "../tables/columns/engine-types.ts";
import { typeNamed } from "../tables/columns/fit.ts";
import type { Tables } from "../tables/tables.ts";
import { DELTA_LOG, LANDING, monthOfKey } from "./names.ts";

export type TableFile = Pick<Entry, "key" | "size" | "modified">;

export interface TableContents {
  /** The columns, without `year` and `month`. A column with a null type is in the files, but left out of the table. */
  columns: ReadonlyMap<string, SparkType | null>;
  files: ReadonlyMap<string, TableFile>;
}

export interface TableVersion extends TableContents {
  id: string;
  /** The newest version and the newest checkpoint. Each is -1 if there is none. */
  version: number;
  checkpoint: number;
  /** Whether readers must support `timestamp_ntz`. Once set it stays set, because a protocol never drops a feature. */
  zoneless: boolean;
}

/** The output's Delta log is damaged, or another program wrote it. */
export class UnreadableLog extends Failure {}

interface LogFiles {
  output: Store;
  tables: Tables;
}

const OUR_FEATURE = "writtenByOsrmDistance";
const ZONELESS = "timestampNtz";
const LEFT_OUT = "osrm-distance.columnsLeftOut";
const VERSIONS_PER_CHECKPOINT = 10;

const TEXTS = "Map<{key:Utf8, value:Utf8}>";
const CHECKPOINT_COLUMNS = {
  protocol: "minReaderVersion:Int32, minWriterVersion:Int32, readerFeatures:List<Utf8>, writerFeatures:List<Utf8>",
  metaData: `id:Utf8, format:Struct<{provider:Utf8, options:${TEXTS}}>, schemaString:Utf8, partitionColumns:List<Utf8>, configuration:${TEXTS}`,
  add: `path:Utf8, partitionValues:${TEXTS}, size:Int64, modificationTime:Int64, dataChange:Bool`,
};

const action = z.object({
  protocol: z.object({ writerFeatures: z.array(z.string()).refine((all) => all.includes(OUR_FEATURE)) }).optional(),
  metaData: z
    .object({ id: z.string(), schemaString: z.string(), configuration: z.object({ [LEFT_OUT]: z.string() }) })
    .optional(),
  add: z.object({ path: z.string(), size: z.number(), modificationTime: z.number() }).optional(),
  remove: z.object({ path: z.string() }).optional(),
});

const nameOf = (version: number, ending: string): string => `${DELTA_LOG}${`${version}`.padStart(20, "0")}.${ending}`;
const pathOf = (key: string): string => encodeURI(key.slice(LANDING.length)).replace(/[#?]/g, encodeURIComponent);
const asNumber = (_: string, value: unknown): unknown => (typeof value === "bigint" ? Number(value) : value);
const keyOf = (path: string): string => LANDING + decodeURIComponent(path);

/** Returns the table's newest version. Throws `UnreadableLog` if the log is damaged or foreign. */
export async function readTableVersion(log: LogFiles): Promise<TableVersion> {
  const listed = await log.output.list(DELTA_LOG);
  const newest = (pattern: RegExp): number =>
    Number.parseInt(listed.findLast(({ key }) => pattern.test(key))?.key.slice(DELTA_LOG.length) ?? "-1", 10);
  const [version, checkpoint] = [newest(/\/\d{20}\./), newest(/\/\d{20}\.checkpoint\.parquet$/)];
  const names = Array.from({ length: version - checkpoint }, (_, at) => nameOf(checkpoint + 1 + at, "json"));
  if (checkpoint >= 0) names.unshift(nameOf(checkpoint, "checkpoint.parquet"));

  const files = new Map<string, TableFile>();
  const table: TableVersion = { id: "", version, checkpoint, zoneless: false, columns: new Map(), files };
  try {
    const entries = names.map((name) => listed.find(({ key }) => key === name) ?? missing(name));
    for (const each of (await inParallel(entries, (entry) => readActions(entry, log))).flat()) {
      const { protocol, metaData, add, remove } = action.parse(each);
      if (protocol) table.zoneless = protocol.writerFeatures.includes(ZONELESS);
      if (metaData) Object.assign(table, { id: metaData.id, columns: columnsOf(metaData) });
      if (remove) files.delete(keyOf(remove.path));
      if (add) files.set(keyOf(add.path), { key: keyOf(add.path), size: add.size, modified: add.modificationTime });
    }
  } catch (error) {
    if (![FileError, SyntaxError, z.ZodError].some((kind) => error instanceof kind)) throw error;
    throw new UnreadableLog(
      `${log.output.url}/${DELTA_LOG} is damaged, or another program wrote it, so it is not kept up to date. ` +
        "Delete that folder: a run with output.delta_log writes it anew from the published files.",
    );
  }
  return table;
}

function missing(name: string): never {
  throw new FileError(`${name} is missing.`);
}

async function readActions(file: Entry, { output, tables }: LogFiles): Promise<unknown[]> {
  if (file.key.endsWith(".json")) {
    const lines = new TextDecoder().decode(await output.read(file, 0, file.size)).trim();
    return lines.split("\n").map((line) => JSON.parse(line));
  }
  const actions: unknown[] = [];
  for await (const table of tables.readTable(sourceOf(output, file))) {
    for (const [at, field] of table.schema.fields.entries()) {
      for (const data of table.getChildAt(at)!.data) {
        const json = cellsOf(data, field);
        for (let row = 0; row < data.length; row++)
          if (data.getValid(row)) actions.push({ [field.name]: JSON.parse(json(row)!) });
      }
    }
  }
  return actions;
}

function columnsOf(metaData: NonNullable<z.output<typeof action>["metaData"]>): TableContents["columns"] {
  const fields: { name: string; type: SparkType }[] = JSON.parse(metaData.schemaString).fields;
  const leftOut: string[] = JSON.parse(metaData.configuration[LEFT_OUT]);
  const all = [...fields.slice(0, -2), ...leftOut.map((name) => ({ name, type: null }))];
  return new Map(all.map(({ name, type }) => [name, type]));
}

export function isSameFile(a: TableFile, b: TableFile | undefined): boolean {
  return a.size === b?.size && a.modified === b.modified;
}

/** Writes the version after `before`. Throws `ConflictError` if someone else has written it. */
export async function writeTableVersion(
  before: TableVersion,
  { columns, files }: TableContents,
  time: Date,
  log: LogFiles,
): Promise<TableVersion> {
  const zoneless = before.zoneless || JSON.stringify([...columns.values()]).includes('"timestamp_ntz"');
  const id = before.id || crypto.randomUUID();
  const after = { ...before, id, version: before.version + 1, zoneless, columns, files };
  const [known, timestamp] = [headOf(before), time.getTime()];
  const actions = [
    { commitInfo: { timestamp, operation: "WRITE", operationParameters: {}, engineInfo: "osrm-distance" } },
    ...headOf(after).filter((each, at) => before.version < 0 || !Bun.deepEquals(each, known[at])),
    ...[...before.files.keys()]
      .filter((key) => !files.has(key))
      .map((key) => ({ remove: { path: pathOf(key), deletionTimestamp: timestamp, dataChange: true } })),
    ...[...files.values()].filter((file) => !isSameFile(file, before.files.get(file.key))).map(addOf),
  ];
  const lines = actions.map((each) => `${JSON.stringify(each, asNumber)}\n`);
  await log.output.put(nameOf(after.version, "json"), lines.join(""), { ifAbsent: true });
  if (after.version - Math.max(0, after.checkpoint) < VERSIONS_PER_CHECKPOINT) return after;
  await writeCheckpoint(after, log);
  return { ...after, checkpoint: after.version };
}

/** Returns the `protocol` and `metaData` actions. */
function headOf({ id, zoneless, columns }: TableVersion): object[] {
  const typed = [...columns].filter((column): column is [string, SparkType] => column[1] !== null);
  const leftOut = [...columns.keys()].filter((name) => columns.get(name) === null);
  const protocol = zoneless
    ? { minReaderVersion: 3, minWriterVersion: 7, readerFeatures: [ZONELESS], writerFeatures: [ZONELESS, OUR_FEATURE] }
    : { minReaderVersion: 1, minWriterVersion: 7, writerFeatures: [OUR_FEATURE] };
  const metaData = {
    id,
    format: { provider: "parquet", options: {} },
    schemaString: JSON.stringify(structOf([...typed, ["year", "integer"], ["month", "integer"]])),
    partitionColumns: ["year", "month"],
    // A file that leaves the Delta table is deleted at once, so the log's checkpoints need no record of it.
    configuration: { "delta.deletedFileRetentionDuration": "interval 0 hours", [LEFT_OUT]: JSON.stringify(leftOut) },
  };
  return [{ protocol }, { metaData }];
}

function addOf({ key, size, modified }: TableFile): object {
  const [year, month] = monthOfKey(key)!.split("-");
  const partitionValues = { year, month: `${Number(month)}` };
  const add = { path: pathOf(key), partitionValues, size: BigInt(size), modificationTime: BigInt(modified) };
  return { add: { ...add, dataChange: true } };
}

/** Writes a checkpoint. Old commits are kept, because an overtaken run must find its version's name taken. */
async function writeCheckpoint(table: TableVersion, { output, tables }: LogFiles): Promise<void> {
  const actions = [...headOf(table), ...Array.from(table.files.values(), addOf)] as Record<string, unknown>[];
  const fields = Object.entries(CHECKPOINT_COLUMNS).map(
    ([name, members]) => new Field(name, typeNamed(`Struct<{${members}}>`)!, true),
  );
  const arrays = fields.map(({ name, type }) => {
    const builder = makeBuilder({ type, nullValues: [null, undefined] });
    for (const each of actions) builder.append(each[name]);
    return builder.finish().flush();
  });
  const bytes = await tables.encodeTables([tableOf(fields, [arrays])], {});
  await output.put(nameOf(table.version, "checkpoint.parquet"), bytes);
  await output.put(`${DELTA_LOG}_last_checkpoint`, JSON.stringify({ version: table.version, size: actions.length }));
}
