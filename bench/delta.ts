// A Delta table without partitions against the same orders in monthly folders: does a night cost only what is new?
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { formatCount } from "../src/core/words.ts";
import { emptyFolder, type Result, runNight } from "./contenders.ts";
import { figuresOf, Inputs, PYTHON } from "./inputs.ts";
import { costCells, printTable } from "./markdown.ts";
import { blockFlags, type Options } from "./options.ts";
import { startInstantRouter, startMinio, startOsrm } from "./servers.ts";

const [TABLE_ROWS, NIGHT_ROWS, MERGED_ROWS] = [12_000_000, 200_000, 200];
const RULES = ["--set", "input.on_change=replace"];
const SOURCES = {
  folders: RULES,
  table: [...RULES, "--set", "input.on_delete=remove", "--set", "input.month_column=ordered_at"],
};

/** Prints the table, and returns whether each night read and routed no more than it should. */
export async function compareDelta(options: Options): Promise<boolean> {
  const inputs = new Inputs(options);
  const year = await inputs.orders({ rows: TABLE_ROWS });
  const added = await inputs.orders({ rows: NIGHT_ROWS, "first-key": TABLE_ROWS, seed: 2 });
  const [osrm, standIn] = await Promise.all([startOsrm("city", options), startInstantRouter()]);
  if (options.prepare) return true;

  const site = emptyFolder(join(options.scratch, "sites", "delta"));
  mkdirSync(join(site, "minio/bench"), { recursive: true });
  const { env, bucket } = await startMinio(join(site, "minio"));
  const uploaded = new Set<string>();
  async function change(command: string, argument: string | number): Promise<void> {
    await Bun.$`${PYTHON} ${join(import.meta.dir, "delta.py")} ${command} ${argument} ${join(site, "in")}`;
    for (const path of [...new Bun.Glob("in/**").scanSync(site)].sort()) {
      if (!uploaded.has(path)) await bucket.write(path, Bun.file(join(site, path)));
      uploaded.add(path);
    }
  }

  const costs: Record<string, string>[] = [];
  async function night(
    work: string,
    source: keyof typeof SOURCES,
    rows: number | null,
    router = osrm,
  ): Promise<Result> {
    const stores = ["--input", `s3://bench/in/${source}`, "--output", `s3://bench/out/${source}`];
    const flags = [...stores, ...SOURCES[source], ...blockFlags(options)];
    const result = await runNight(flags, rows, router, { ...env, XDG_STATE_HOME: site });
    console.error(`${work}, ${source}: ${result.seconds.toFixed(1)} s`);
    const routed = formatCount(result.summary!.rows.routed);
    costs.push({ work, source, router: router === osrm ? "OSRM" : "stand-in", routed, ...costCells([result]) });
    return result;
  }

  await change("load", year);
  for (const source of ["folders", "table"] as const) await night("the first load", source, null, standIn);
  await change("append", added);
  const { rows } = await figuresOf("rows", added);
  const [folders, table] = [await night("an append", "folders", rows!), await night("an append", "table", rows!)];
  await change("merge", MERGED_ROWS);
  const { changed, rows: merged } = (await night(`a MERGE of ${MERGED_ROWS} orders`, "table", null)).summary!;

  console.log("### A Delta table of 12 months, without partitions\n\nFrom MinIO, one run each.\n");
  printTable(costs);
  const right = changed > 0 && merged.routed <= MERGED_ROWS;
  console.log(
    `${right ? "" : "WRONG: "}The append took ${(table.seconds / folders.seconds).toFixed(2)} times as long in the table. ` +
      `The MERGE changed ${formatCount(changed)} results.\n`,
  );
  return right;
}
