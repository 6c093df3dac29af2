import { linkSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Summary } from "../src/runs/summary.ts";
import { EXECUTABLE } from "../test/support/executable.ts";
import { parseOsrmUrl } from "../test/support/fake-answers.ts";
import { SHARED } from "../test/support/needs.ts";
import { osrmBin } from "../test/support/osrm-map.ts";
import { PYTHON } from "./inputs.ts";
import { type Measure, measure } from "./measure.ts";
import { blockFlags, type Options } from "./options.ts";
import type { Server } from "./servers.ts";

export const MONTH = "2025-12";

export interface Heat {
  file: string;
  rows: number;
  osrm: Server;
  options: Options;
}

export interface Result extends Measure {
  rows: number;
  /** Null when the contender does not tell. */
  requests: number | null;
  summary?: Summary;
  /** The Parquet files that hold the answers. */
  answers: string[];
}

/** One whole run of the compiled executable, which must account for `rows` rows, if that is given. */
export async function runNight(
  flags: string[],
  rows: number | null,
  router: Server,
  env: object,
  executable = EXECUTABLE,
): Promise<Result> {
  const command = [executable, "run", "--json", "--now", `${MONTH}-15T04:00:00Z`, "--osrm", router.url, ...flags];
  const measured = await measure(command, router.pid, env);
  const summary: Summary = JSON.parse(measured.stdout);
  const { read, routed, duplicates, rejected } = summary.rows;
  if (read !== (rows ?? read) || routed + duplicates + rejected !== read) {
    throw new Error(`The run does not account for its ${rows} rows: ${JSON.stringify(summary.rows)}`);
  }
  return { ...measured, rows: read, requests: summary.traffic.requests, summary, answers: [] };
}

export function emptyFolder(path: string): string {
  rmSync(path, { recursive: true, force: true });
  mkdirSync(path, { recursive: true });
  return path;
}

/** `name` is that of the folder in which its results stay. */
export async function product(heat: Heat, name: string, method = "table", executable = EXECUTABLE): Promise<Result> {
  const site = emptyFolder(join(heat.options.scratch, name));
  linkSync(heat.file, join(emptyFolder(join(site, "in", MONTH)), "orders.parquet"));
  const flags = ["--input", join(site, "in"), "--output", join(site, "out"), "--set", `osrm.method=${method}`];
  flags.push(...blockFlags(heat.options));
  if (heat.options.range && executable === EXECUTABLE) flags.push("--set", "output.range_columns=true");
  const result = await runNight(flags, heat.rows, heat.osrm, { XDG_STATE_HOME: site }, executable);
  return { ...result, answers: publishedIn(join(site, "out")) };
}

export function publishedIn(output: string): string[] {
  return [...new Bun.Glob("osrm_landing/**/*.parquet").scanSync({ cwd: output, absolute: true })];
}

/** Timed by its own clock, which leaves out the start of Python. */
export async function baseline({ file, rows, osrm, options }: Heat): Promise<Result> {
  const target = join(emptyFolder(join(options.scratch, "baseline")), "result.parquet");
  const measured = await measure([PYTHON, join(SHARED, "bench/per_row_baseline.py"), file, target, osrm.url], osrm.pid);
  return { ...measured, seconds: JSON.parse(measured.stdout).seconds, rows, requests: null, answers: [target] };
}

/** Holds the module `osrm` of the wheel that also has OSRM's programs. */
export const bindingsEnv = (): object => ({ PYTHONPATH: join(osrmBin(), "../.."), PYTHONDONTWRITEBYTECODE: "1" });

/** Routes in its own processes, so all its CPU time counts as the client's. It too is timed by its own clock. */
export async function peer({ file, rows, osrm, options }: Heat, map: string): Promise<Result> {
  const target = join(emptyFolder(join(options.scratch, "peer")), "result.parquet");
  const command = [PYTHON, join(SHARED, "bench/in_process_peer.py"), file, target, map];
  const measured = await measure(command, osrm.pid, bindingsEnv());
  return { ...measured, seconds: rows / JSON.parse(measured.stdout).rows_per_s, rows, requests: 0, answers: [target] };
}

export async function ceiling({ osrm, rows }: Heat, tables: string): Promise<Result> {
  const measured = await measure([process.execPath, join(import.meta.dir, "replay.ts"), osrm.url, tables], osrm.pid);
  return { ...measured, ...JSON.parse(measured.stdout), rows, answers: [] };
}

/** A run that is not timed. It gives a file of its tables and chains, without probes and lone routes, and how many pairs it asked for. */
export async function recordRequests(heat: Heat): Promise<{ tables: string; pairs: number }> {
  const paths: string[] = [];
  await using recorder = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 60,
    async fetch({ url }) {
      const path = url.slice(url.indexOf("/", "http://".length));
      const headers = { "accept-encoding": "identity" };
      const reply = await fetch(heat.osrm.url + path, { headers, proxy: false as never }).catch(() => null);
      if (!reply) return new Response(null, { status: 502 });
      paths.push(path);
      return new Response(await reply.bytes(), { status: reply.status });
    },
  });
  await product({ ...heat, osrm: { ...heat.osrm, url: recorder.url.origin } }, "recorded");

  let pairs = 0;
  const tables = paths.filter((path) => {
    const { service, points = [], options } = parseOsrmUrl(path) ?? {};
    const isTable = options?.has("annotations");
    if (isTable) pairs += points.length - 1;
    else if (service === "route" && `${points[0]}` !== `${points[1]}`) pairs += points.length / 2;
    return isTable || options?.has("continue_straight");
  });
  const file = join(heat.options.scratch, "tables.txt");
  await Bun.write(file, tables.join("\n"));
  return { tables: file, pairs };
}
