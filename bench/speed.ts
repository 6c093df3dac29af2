// The contenders side by side, on real OSRM and the same orders.
import { counted, formatCount } from "../src/core/words.ts";
import { checkAnswers, wrongShare } from "./check.ts";
import { baseline, ceiling, type Heat, peer, product, type Result, recordRequests } from "./contenders.ts";
import { figuresOf, Inputs } from "./inputs.ts";
import { costCells, median, printTable, rate, stageCells } from "./markdown.ts";
import type { Options } from "./options.ts";
import { mapFile, startOsrm } from "./servers.ts";
import type { Workload } from "./workloads.ts";

const PLAIN = "table, plain orders";
/** The contenders whose wrong answers fail the benchmark. */
const CHECKED = ["route", "table", "other"];

/** Prints the workload's tables, and returns whether the answers were right. */
export async function compareSpeed(workload: Workload, options: Options): Promise<boolean> {
  const inputs = new Inputs(options);
  const osrm = await startOsrm(workload.map, options);
  const heatOn = async (file: string): Promise<Heat> => ({
    file,
    osrm,
    options,
    rows: (await figuresOf("rows", file)).rows!,
  });
  const whole = await heatOn(await workload.make(inputs));
  const sample = await heatOn(await inputs.sample(whole.file));
  const plain = workload.plain && (await heatOn(await workload.plain(inputs)));
  if (options.prepare) return true;

  const recording = options.contenders.includes("ceiling") ? await recordRequests(whole) : null;
  const known: Record<string, () => Promise<Result>> = {
    baseline: () => baseline(sample),
    route: () => product(sample, "route", "route"),
    table: () => product(whole, "table"),
    peer: async () => peer(whole, await mapFile(workload.map, options)),
    ceiling: () => ceiling(whole, recording!.tables),
  };
  const contenders = options.contenders.map((name) => [name, known[name]!] as const);
  if (plain) contenders.push([PLAIN, () => product(plain, "plain")]);
  if (options.against) contenders.push(["other", () => product(whole, "other", "table", options.against)]);

  const results = new Map(contenders.map(([name]) => [name, [] as Result[]]));
  for (let round = 1; round <= options.rounds; round++) {
    for (const [name, run] of round % 2 ? contenders : contenders.toReversed()) {
      const result = await run();
      results.get(name)!.push(result);
      console.error(`${workload.title}, round ${round}, ${name}: ${formatCount(rate([result]))} rows/s`);
    }
  }

  const truth = {
    orders: sample.file,
    answers: (results.get("baseline")?.[0] ?? (await baseline(sample))).answers[0]!,
  };
  const rows: Record<string, string>[] = [];
  for (const [name, runs] of results) {
    const wrong = [...CHECKED, "peer"].includes(name) && 100 * (await wrongShare(truth, runs.at(-1)!.answers));
    const wrongCell = wrong === false ? "" : wrong.toFixed(3);
    rows.push({ contender: name, ...costCells(runs), ...ratioCells(runs, results), "% wrong": wrongCell });
  }
  console.log(`### ${workload.title}\n\nMedians of ${counted(options.rounds, "alternating round")}.\n`);
  printTable(rows);
  printTable(
    [...results].filter(([, runs]) => runs[0]!.summary).map(([name, runs]) => ({ run: name, ...stageCells(runs) })),
  );
  if (recording) {
    const { distinct } = await figuresOf("pairs", whole.file);
    console.log(`table asks for ${formatCount(recording.pairs)} pairs, where ${formatCount(distinct!)} differ.\n`);
  }

  let right = true;
  for (const name of CHECKED.filter((name) => results.has(name))) {
    if (!(await checkAnswers(name, truth, results.get(name)!.at(-1)!.answers, name === "route"))) right = false;
  }
  return right;
}

/** Ratios are taken within each round, because a shared machine drifts between rounds. */
function ratioCells(runs: Result[], results: Map<string, Result[]>): Record<string, string> {
  const times = (others: Result[]): number => median(runs.map((run, round) => rate([run]) / rate([others[round]!])));
  const [baseline, ceiling, peer, plain] = ["baseline", "ceiling", "peer", PLAIN].map((name) => results.get(name));
  return {
    ...(baseline && { "× baseline": times(baseline).toFixed(1) }),
    ...(ceiling && { "% of ceiling": (100 * times(ceiling)).toFixed(0) }),
    ...(peer && { "× peer": times(peer).toFixed(2) }),
    ...(plain && { "× time of plain": (1 / times(plain)).toFixed(2) }),
  };
}
