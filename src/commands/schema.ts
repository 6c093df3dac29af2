import { messageOf, UsageError } from "../core/errors.ts";
import { DIALECTS } from "../inspect/schema/dialects.ts";
import { storedTypes } from "../inspect/schema/stored-types.ts";
import { columnsLeftOut, type Output, viewsSql } from "../inspect/schema/views.ts";
import type { Call, Command } from "./command.ts";
import { configuredStore, openReader } from "./stores.ts";

export const schema: Command = {
  usage: "schema <engine>",
  summary: "print the SQL that defines the tables distances and unrouted, for athena, spark or duckdb",
  examples: ["schema athena --config config/production.yaml", "schema duckdb --output results/ > views.sql"],
  async run(call) {
    const { args, settings, today, log } = call;
    const [engine = ""] = args;
    if (!Object.hasOwn(DIALECTS, engine))
      throw new UsageError(`There is no schema for "${engine}". Name athena, spark or duckdb.`);
    const dialect = DIALECTS[engine]!;
    const { url } = configuredStore(settings, "output");
    if (engine === "athena" && !url.startsWith("s3://"))
      log.warn(`Athena reads only from S3, not ${url}.`, "not_on_s3");
    const stored = dialect.typeOf ? await tryTypes(call) : new Map();
    for (const name of columnsLeftOut(dialect, stored)) {
      log.warn(`The column "${name}" is left out: ${engine} has no type for it.`, "column_left_out");
    }
    const sql = viewsSql(dialect, { url, settings, stored, today });
    return { status: "success", json: { sql, warnings: log.warnings }, text: sql };
  },
};

/** Reads the stored column types. A failure only warns, because whoever defines the tables may lack bucket access. */
async function tryTypes(call: Call): Promise<Output["stored"]> {
  const { settings, log, stop } = call;
  const output = configuredStore({ ...settings, store: { ...settings.store, attempts: 2 } }, "output", stop);
  const guess = "The key and the carried columns are declared as text: correct those that are not.";
  try {
    await using reader = openReader(call);
    const stored = await storedTypes([settings.input.key, ...settings.input.carry], output, reader.tables);
    if (stored.size === 0) log.warn(`${output.url} has no results yet. ${guess}`, "types_unknown");
    return stored;
  } catch (error) {
    stop.throwIfAborted();
    log.warn(`${messageOf(error)} ${guess}`, "types_unknown");
    return new Map();
  }
}
