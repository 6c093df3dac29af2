import { existsSync } from "node:fs";
import { cpus, loadavg, tmpdir, totalmem } from "node:os";
import { join, resolve } from "node:path";
import { InvalidArgumentError, Option, program } from "commander";
import { SHARED } from "../test/support/needs.ts";
import { osrmProgram } from "../test/support/osrm-map.ts";
import { cleanUp } from "../test/support/scratch.ts";
import { compareBackfill } from "./backfill.ts";
import { bindingsEnv } from "./contenders.ts";
import { compareDelta } from "./delta.ts";
import { compareFleet } from "./fleet.ts";
import { PYTHON } from "./inputs.ts";
import { compareLateMonth } from "./late-month.ts";
import type { Options } from "./options.ts";
import { judgeRange } from "./pins.ts";
import { runScenario } from "./scale.ts";
import { compareSpeed } from "./speed.ts";
import { SCENARIOS, WORKLOADS } from "./workloads.ts";

/** The benchmarks that have a method of their own. Each returns whether the answers were right. */
const COMPARISONS: Record<string, (options: Options) => Promise<boolean>> = {
  backfill: compareBackfill,
  delta: compareDelta,
  fleet: compareFleet,
  "late-month": compareLateMonth,
  pins: judgeRange,
};

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number above 0.");
  return Number(text);
}

function share(text: string): number {
  if (!(Number(text) > 0 && Number(text) <= 1))
    throw new InvalidArgumentError("It must be above 0 and at most 1, such as 0.1.");
  return Number(text);
}

const path = (text: string): string => resolve(text);

const options = program
  .name("bench/run")
  .description("Prints Markdown tables and checks the answers. Finds Python by PYTHON, the sample data by SHARED_DIR.")
  .addOption(
    new Option("--workloads <names...>", "what to run; docs/performance.md describes each")
      .choices([...Object.keys(WORKLOADS), ...Object.keys(SCENARIOS), ...Object.keys(COMPARISONS)])
      .default(["country", "strays", "city"]),
  )
  .addOption(
    new Option("--contenders <names...>", "who runs, in alternating order")
      .choices(["baseline", "route", "table", "ceiling", "peer"])
      .default(["baseline", "table", "ceiling", "peer"]),
  )
  .option("--against <executable>", "also run this executable, such as the last release, as the contender other", path)
  .option("--rounds <n>", "runs of each contender", count, 3)
  .option("--scale <share>", "shrink the rows, stores, files and blocks to this share", share, 1)
  .option("--sample <n>", "rows on which baseline and route are timed, and answers are checked", count, 40_000)
  .option("--range", "turn the range on in the workloads that contenders race on, such as repeats")
  .option("--extract <city.osm.pbf>", "another city for the workload pins", path)
  .option("--seed <n>", "the seed of the workload pins", count, 1)
  .option("--towns <n>", "the size of the country", count, 100)
  .option("--country-map <map.osrm>", "serve this prepared map of the country, rather than prepare one", path)
  .option("--prepare", "only make the maps and the inputs")
  .option("--scratch <folder>", "where the inputs are kept", path, join(tmpdir(), "osrm-distance-bench"))
  .parse()
  .opts<Options>();

async function whatIsMissing(): Promise<string | undefined> {
  if (process.platform !== "linux") return "Linux, to read CPU time from /proc";
  if (!existsSync(join(SHARED, "bench"))) return `the sample data in ${SHARED} (set SHARED_DIR)`;
  for (const file of [options.against, options.extract, options.countryMap && `${options.countryMap}.cells`]) {
    if (file && !existsSync(file)) return `the file ${file}`;
  }
  if (
    options.workloads.some((name) => name in SCENARIOS || ["delta", "late-month"].includes(name)) &&
    !Bun.which("minio")
  )
    return "minio on the PATH";
  if (options.workloads.some((name) => name === "pins" || WORKLOADS[name]?.map === "country") && !Bun.which("osmium")) {
    return "osmium on the PATH (Debian's osmium-tool), to make the country or the pins";
  }
  const modules = `aiohttp, numpy, pandas, pyarrow, scipy${options.workloads.includes("delta") ? ", deltalake" : ""}`;
  const python = await Bun.$`${PYTHON} -c ${`import ${modules}`}`.nothrow().quiet();
  if (python.exitCode !== 0) return `Python with ${modules} (set PYTHON)`;
  if (!(options.contenders.includes("peer") && options.workloads.some((name) => name in WORKLOADS))) return undefined;
  const bindings = await Bun.$`${PYTHON} -c "import osrm"`
    .env({ ...process.env, ...bindingsEnv() })
    .nothrow()
    .quiet();
  return bindings.exitCode === 0
    ? undefined
    : "Python 3.12 or later for the peer (set PYTHON, or leave it out of --contenders)";
}

function run(name: string): Promise<boolean> {
  const [workload, scenario] = [WORKLOADS[name], SCENARIOS[name]];
  if (workload) return compareSpeed(workload, options);
  return scenario ? runScenario(scenario, options) : COMPARISONS[name]!(options);
}

const missing = await whatIsMissing();
try {
  if (missing) program.error(`The benchmark needs ${missing}.`);
  const version = (await Bun.$`${osrmProgram("routed")} --version`.text()).trim();
  console.log(
    `${cpus().length} cores (${cpus()[0]?.model}) and ${Math.round(totalmem() / 2 ** 30)} GiB for client and server ` +
      `together, at a load of ${loadavg()[0]?.toFixed(1)} before the start. OSRM ${version}, MLD.\n`,
  );
  for (const name of options.workloads) if (!(await run(name))) process.exitCode = 1;
} finally {
  await cleanUp();
}
