import { existsSync } from "node:fs";
import { cpus, tmpdir, totalmem } from "node:os";
import { join, resolve } from "node:path";
import { InvalidArgumentError, Option, program } from "commander";
import { SHARED } from "../test/support/needs.ts";
import { osrmProgram } from "../test/support/osrm-map.ts";
import { cleanUp } from "../test/support/scratch.ts";
import { compareBackfill } from "./backfill.ts";
import { CONTENDERS } from "./contenders.ts";
import { PYTHON } from "./inputs.ts";
import { runScenario, SCENARIOS, type ScaleOptions } from "./scale.ts";
import { startInstantRouter, startOsrm } from "./servers.ts";
import { compareSpeed, type SpeedOptions, WORKLOADS } from "./speed.ts";

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number above 0.");
  return Number(text);
}

const options = program
  .name("bench/run")
  .description("Prints Markdown tables. Finds OSRM by OSRM_BIN, Python by PYTHON and the sample data by SHARED_DIR.")
  .addOption(
    new Option("--workloads <names...>", "what to run; night and month are whole nights from MinIO")
      .choices([...Object.keys(WORKLOADS), ...Object.keys(SCENARIOS), "backfill"])
      .default(["stores", "repeats", "many-stores", "no-stores"]),
  )
  .addOption(
    new Option("--contenders <names...>", "who runs, in alternating order")
      .choices(Object.keys(CONTENDERS))
      .default(Object.keys(CONTENDERS)),
  )
  .option("--rounds <n>", "runs of each contender", count, 3)
  .option("--rows <n>", "orders per workload; no-stores has a fifth", count, 1_000_000)
  .option("--sample <n>", "time baseline and route on the first n rows only", count)
  .option("--instant", "run night on the stand-in router, as month always does")
  .option("--prepare", "only make the inputs and record the ceiling's requests")
  .option(
    "--scratch <folder>",
    "where those are kept",
    (folder) => resolve(folder),
    join(tmpdir(), "osrm-distance-bench"),
  )
  .parse()
  .opts<SpeedOptions & ScaleOptions & { workloads: string[]; instant?: boolean }>();

async function whatIsMissing(): Promise<string | undefined> {
  if (process.platform !== "linux") return "Linux, to read CPU time from /proc";
  if (!existsSync(join(SHARED, "bench"))) return `the sample data in ${SHARED} (set SHARED_DIR)`;
  if (!osrmProgram("routed")) return "OSRM (set OSRM_BIN to the folder of osrm-routed)";
  if (options.workloads.some((name) => name in SCENARIOS) && !Bun.which("minio")) return "minio on the PATH";
  const python = await Bun.$`${PYTHON} -c "import aiohttp, numpy, pandas, pyarrow, scipy"`.nothrow().quiet();
  return python.exitCode === 0 ? undefined : "Python with aiohttp, numpy, pandas, pyarrow and scipy (set PYTHON)";
}

async function benchmark(): Promise<void> {
  const osrm = await startOsrm(options.scratch);
  const version = (await Bun.$`${osrmProgram("routed")} --version`.text()).trim();
  console.log(
    `${cpus().length} cores (${cpus()[0]?.model}) and ${Math.round(totalmem() / 2 ** 30)} GiB for client and server ` +
      `together. OSRM ${version}, MLD, Porto Alegre.\n`,
  );
  for (const name of options.workloads) {
    const workload = WORKLOADS[name];
    if (workload) {
      if (!(await compareSpeed(workload, options, osrm))) process.exitCode = 1;
    } else if (name === "backfill") await compareBackfill(options, osrm);
    else if (name === "night" && !options.instant) await runScenario(name, options, osrm, "real OSRM");
    else await runScenario(name, options, await startInstantRouter(), "a stand-in router that answers at once");
  }
}

try {
  const missing = await whatIsMissing();
  if (missing) console.error(`Skipping the benchmark, which needs ${missing}.`);
  else await benchmark();
} finally {
  await cleanUp();
}
