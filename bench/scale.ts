// Whole nights from MinIO: does memory follow the block, and time the rows that are new?
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { formatCount } from "../src/core/words.ts";
import { MONTH, type Result, runNight } from "./contenders.ts";
import { Inputs } from "./inputs.ts";
import { costCells, printTable, stageCells } from "./markdown.ts";
import { type Server, startMinio } from "./servers.ts";

const NIGHT_ROWS = 6_180_000;
const NEW_ROWS = NIGHT_ROWS * 0.03;
const FILE_ROWS = 6_000_000;

interface Night {
  title: string;
  rows: number;
  files: string[];
  /** Finds the input and the results of the night before. */
  follows?: boolean;
}

/** Each gives its nights; the first is the one that the others are compared with. */
export const SCENARIOS: Record<string, (inputs: Inputs) => Promise<Night[]>> = {
  async night(inputs) {
    const first = await inputs.orders({ rows: NIGHT_ROWS });
    const added = await inputs.orders({ rows: NEW_ROWS, "first-key": NIGHT_ROWS });
    const again = await inputs.reshape("widen", await inputs.reshape("join", first, added));
    return [
      { title: "a night, 25 more columns", rows: NIGHT_ROWS, files: [await inputs.reshape("widen", first)] },
      { title: "exported again, 3 % new", rows: NIGHT_ROWS + NEW_ROWS, files: [again], follows: true },
    ];
  },
  async month(inputs) {
    const files: string[] = [];
    for (let i = 0; i < 10; i++)
      files.push(await inputs.orders({ rows: FILE_ROWS, "first-key": i * FILE_ROWS, seed: i + 1 }));
    return [
      { title: "a night", rows: FILE_ROWS, files: files.slice(0, 1) },
      { title: "a month in one file", rows: 10 * FILE_ROWS, files: [await inputs.reshape("join", ...files)] },
      { title: "a month in ten files", rows: 10 * FILE_ROWS, files },
    ];
  },
};

export interface ScaleOptions {
  scratch: string;
  prepare?: boolean;
}

export async function runScenario(
  name: string,
  options: ScaleOptions,
  router: Server,
  routerName: string,
): Promise<void> {
  const nights = await SCENARIOS[name]!(new Inputs(options.scratch));
  const data = join(options.scratch, "minio", name);
  rmSync(join(data, "results"), { recursive: true, force: true });
  for (const bucket of ["orders", "results"]) mkdirSync(join(data, bucket), { recursive: true });
  const env = { ...(await startMinio(data)), XDG_STATE_HOME: join(options.scratch, "state") };

  const results: Result[] = [];
  for (const [number, night] of nights.entries()) {
    await upload(night.files, `${number}/${MONTH}/export-${number}`, env);
    if (options.prepare) continue;
    const flags = [
      "--input",
      `s3://orders/${number}`,
      "--output",
      `s3://results/${night.follows ? number - 1 : number}`,
    ];
    results.push(await runNight(flags, night.rows, router, env));
    console.error(`${night.title}: ${results.at(-1)!.seconds.toFixed(1)} s`);
  }
  if (options.prepare) return;

  console.log(`### From MinIO, on ${routerName}, one run each\n`);
  const first = results[0]!;
  printTable(
    results.map((result, number) => ({
      work: nights[number]!.title,
      routed: formatCount(result.summary!.rows.routed),
      ...costCells([result]),
      "× time per row": ((result.seconds / result.rows) * (first.rows / first.seconds)).toFixed(2),
      "× memory": (result.peakBytes / first.peakBytes).toFixed(2),
    })),
  );
  printTable(results.map((result, number) => ({ work: nights[number]!.title, ...stageCells([result]) })));
}

async function upload(files: string[], prefix: string, env: Record<string, string>): Promise<void> {
  const bucket = new Bun.S3Client({
    bucket: "orders",
    endpoint: env.AWS_ENDPOINT_URL,
    accessKeyId: env.AWS_ACCESS_KEY_ID,
    secretAccessKey: env.AWS_SECRET_ACCESS_KEY,
  });
  for (const [number, file] of files.entries()) {
    const target = bucket.file(`${prefix}-${number}.parquet`, { partSize: 64 << 20 });
    if (!(await target.exists())) await target.write(Bun.file(file));
  }
}
