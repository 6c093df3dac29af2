// Whole nights from MinIO: does memory follow the block, and time the rows that are new?
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import PQueue from "p-queue";
import { formatCount } from "../src/core/words.ts";
import { EXECUTABLE } from "../test/support/executable.ts";
import { s3Proxy } from "../test/support/s3-proxy.ts";
import { checkAnswers } from "./check.ts";
import { baseline, emptyFolder, MONTH, runNight } from "./contenders.ts";
import { figuresOf, Inputs } from "./inputs.ts";
import { costCells, printTable, stageCells } from "./markdown.ts";
import { blockFlags, type Options } from "./options.ts";
import { startInstantRouter, startMinio, startOsrm } from "./servers.ts";
import type { Scenario } from "./workloads.ts";

/** Prints the scenario's tables, and returns whether the answers were right. */
export async function runScenario(scenario: Scenario, options: Options): Promise<boolean> {
  const inputs = new Inputs(options);
  const nights = await scenario.nights(inputs);
  const [osrm, standIn] = await Promise.all([startOsrm("city", options), startInstantRouter()]);
  if (options.prepare) return true;

  const site = emptyFolder(join(options.scratch, "sites", scenario.title.replace(/\W+/g, "-")));
  mkdirSync(join(site, "minio/bench"), { recursive: true });
  const { env, bucket } = await startMinio(join(site, "minio"));
  const proxy = scenario.storeDelayMs ? await s3Proxy(env.AWS_ENDPOINT_URL!) : null;
  if (proxy) proxy.fault = () => Bun.sleep(scenario.storeDelayMs!).then(() => undefined);

  console.log(`### ${scenario.title}\n\nFrom MinIO, one run each.\n`);
  const costs: Record<string, string>[] = [];
  const stages: Record<string, string>[] = [];
  let [right, job] = [true, 0];
  for (const [number, { title, files, text, check, follows, replaces }] of nights.entries()) {
    if (!follows) job = number;
    await new PQueue({ concurrency: 8 }).addAll(
      files.map((file, i) => async () => {
        const key = `in-${job}/${MONTH}/export-${number}-${i}.${text ? `${text}.gz` : "parquet"}`;
        await bucket.write(key, Bun.file(text ? await inputs.reshape(text, file) : file));
      }),
    );
    const rows = (await figuresOf("rows", ...files)).rows!;
    const orders = check && (await inputs.sample(check));
    const truth = orders && { orders, answers: (await baseline({ file: orders, rows, osrm, options })).answers[0]! };

    for (const [who, executable] of Object.entries({ table: EXECUTABLE, other: !replaces && options.against })) {
      if (!executable) continue;
      const output = `${who}-${job}`;
      const before = await published(bucket, output);
      const flags = ["--input", `s3://bench/in-${job}`, "--output", `s3://bench/${output}`, ...blockFlags(options)];
      if (replaces) flags.push("--set", "input.on_change=replace");
      const environment = { ...env, XDG_STATE_HOME: join(site, who), ...(proxy && { AWS_ENDPOINT_URL: proxy.url }) };
      const result = await runNight(
        [...flags, ...(scenario.flags ?? [])],
        rows,
        check ? osrm : standIn,
        environment,
        executable,
      );
      console.error(`${title}, ${who}: ${result.seconds.toFixed(1)} s`);

      const calls = proxy?.calls.splice(0);
      const sent = calls?.reduce((sum, { headers }) => sum + Number(headers["content-length"] ?? 0), 0);
      const label = { work: title, run: who };
      costs.push({
        ...label,
        router: check ? "OSRM" : "stand-in",
        files: formatCount(files.length),
        routed: formatCount(result.summary!.rows.routed),
        ...(replaces && {
          changed: formatCount(result.summary!.changed),
          "files replaced": formatCount(result.summary!.months[0]?.replaced?.length ?? 0),
        }),
        ...costCells([result]),
        ...(calls && {
          "store requests a file": (calls.length / files.length).toFixed(1),
          "MB sent": (sent! / 1e6).toFixed(1),
        }),
      });
      stages.push({ ...label, ...stageCells([result]) });
      if (!truth) continue;
      const folder = emptyFolder(join(site, "answers"));
      const added = (await published(bucket, output)).filter((key) => !before.includes(key));
      const copies = added.map((_, i) => join(folder, `${i}.parquet`));
      for (const [i, key] of added.entries()) await Bun.write(copies[i]!, bucket.file(key));
      if (!(await checkAnswers(`${title}, ${who}`, truth, copies))) right = false;
    }
  }
  printTable(costs);
  printTable(stages);
  return right;
}

async function published(bucket: Bun.S3Client, output: string): Promise<string[]> {
  const keys: string[] = [];
  for (let more = true; more; ) {
    const page = await bucket.list({ prefix: `${output}/osrm_landing/`, startAfter: keys.at(-1) });
    keys.push(...(page.contents ?? []).map(({ key }) => key));
    more = page.isTruncated ?? false;
  }
  return keys.filter((key) => key.endsWith(".parquet"));
}
