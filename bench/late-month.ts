// The same nights on an empty month and on one of 29 nights: does a night cost only what its own rows cost?
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import PQueue from "p-queue";
import { formatCount } from "../src/core/words.ts";
import { emptyFolder, MONTH, type Result, runNight } from "./contenders.ts";
import { figuresOf, Inputs, PYTHON } from "./inputs.ts";
import { costCells, median, printTable } from "./markdown.ts";
import { blockFlags, type Options, scaled } from "./options.ts";
import { startMinio, startOsrm } from "./servers.ts";

const [FILES, FILE_ROWS] = [174, 1_000_000];
const [SMALL_NIGHT, WHOLE_NIGHT] = [200_000, 6_000_000];
const LANDING = `late/osrm_landing/year=${MONTH.replace("-", "/month=")}`;

/** Prints the table, and returns whether the late month took exactly the new keys for new. */
export async function compareLateMonth(options: Options): Promise<boolean> {
  const inputs = new Inputs(options);
  const [small, whole] = [await inputs.orders({ rows: SMALL_NIGHT }), await inputs.orders({ rows: WHOLE_NIGHT })];
  const osrm = await startOsrm("city", options);
  if (options.prepare) return true;

  const site = emptyFolder(join(options.scratch, "sites", "late-month"));
  mkdirSync(join(site, "minio/bench"), { recursive: true });
  const { env, bucket } = await startMinio(join(site, "minio"));
  /** Files that are written with the same seed begin with the same keys. */
  async function upload(command: string, argument: string | number, seed: number, keys: string[]): Promise<void> {
    const file = Bun.file(join(site, `${seed}.parquet`));
    await Bun.$`${PYTHON} ${join(import.meta.dir, "late_month.py")} ${command} ${argument} ${seed} ${file.name}`;
    for (const key of keys) await bucket.write(key, file);
    await file.delete();
  }
  console.error(`Writing a month of ${FILES} files`);
  await new PQueue({ concurrency: 2 }).addAll(
    Array.from({ length: FILES }, (_, seed) => () => {
      return upload("results", scaled(FILE_ROWS, options), seed, [`${LANDING}/dedupe_${seed}_0.parquet`]);
    }),
  );

  async function night(orders: string, seed: number, outputs: string[]): Promise<Result[]> {
    const sources = outputs.map((output) => `in-${output}/${MONTH}/${seed}.parquet`);
    await upload("orders", orders, seed, sources);
    const { rows } = await figuresOf("rows", orders);
    const results: Result[] = [];
    for (const output of outputs) {
      const flags = ["--input", `s3://bench/in-${output}`, "--output", `s3://bench/${output}`, ...blockFlags(options)];
      results.push(await runNight(flags, rows!, osrm, { ...env, XDG_STATE_HOME: site }));
      console.error(`${formatCount(rows!)} orders, ${output}: ${results.at(-1)!.seconds.toFixed(1)} s`);
    }
    return results;
  }

  const first = await night(small, FILES, ["late"]);
  const costs = [{ month: "late, without key files", ...costCells(first) }];
  const findings: string[] = [];
  let [seed, right] = [FILES, true];
  for (const [orders, rounds] of new Map([[small, options.rounds]]).set(whole, 1)) {
    const [empty, late]: [Result[], Result[]] = [[], []];
    for (let round = 0; round < rounds; round++) {
      const [alone, after] = await night(orders, ++seed, [`empty-${seed}`, "late"]);
      right &&= Bun.deepEquals(alone!.summary!.rows, after!.summary!.rows);
      empty.push(alone!);
      late.push(after!);
    }
    costs.push({ month: "empty", ...costCells(empty) }, { month: "late", ...costCells(late) });
    const [longer, times] = [
      median(late.map(({ seconds }, round) => seconds - empty[round]!.seconds)),
      median(late.map(({ seconds }, round) => seconds / empty[round]!.seconds)),
    ];
    const rows = formatCount(late[0]!.rows);
    findings.push(`${rows} orders took ${longer.toFixed(1)} s longer, or ${times.toFixed(2)} times as long.`);
  }
  const known = await night(small, FILES >> 1, ["late"]);
  costs.push({ month: "late, with all keys known", ...costCells(known) });
  right &&= known[0]!.summary!.rows.duplicates === known[0]!.rows;

  console.log(`### A month of ${formatCount(FILES * scaled(FILE_ROWS, options))} random keys\n\nFrom MinIO.\n`);
  printTable(costs);
  console.log(`${right ? "" : "WRONG: "}${findings.join(" ")}\n`);
  return right;
}
