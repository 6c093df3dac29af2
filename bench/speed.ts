// The contenders side by side, on real OSRM and the same orders.
import { counted, formatCount } from "../src/core/words.ts";
import { CONTENDERS, type Contender, type Result, recordRequests } from "./contenders.ts";
import { Inputs, PARQUET_TOOL, PYTHON } from "./inputs.ts";
import { costCells, median, printTable, rate, stageCells } from "./markdown.ts";
import type { Server } from "./servers.ts";

/** Paths of equal weight and different length. More rows than this off by over a metre is a defect. */
const MOST_TIES = 0.005;

interface Workload {
  title: string;
  /** The share of `--rows` that it has. */
  share: number;
  make(inputs: Inputs, rows: number): Promise<string>;
}

export const WORKLOADS: Record<string, Workload> = {
  stores: { title: "150 stores, no repeats", share: 1, make: (inputs, rows) => inputs.orders({ rows }) },
  repeats: {
    title: "150 stores, 60 % repeats",
    share: 1,
    make: (inputs, rows) => inputs.orders({ rows, repeat: 0.6 }),
  },
  "many-stores": { title: "20,000 stores", share: 1, make: (inputs, rows) => inputs.orders({ rows, stores: 20_000 }) },
  "no-stores": {
    title: "Every origin different",
    share: 0.2,
    make: async (inputs, rows) => inputs.reshape("scatter", await inputs.orders({ rows })),
  },
  "to-stores": {
    title: "150 stores as destinations",
    share: 1,
    make: async (inputs, rows) => inputs.reshape("reverse", await inputs.orders({ rows })),
  },
};

export interface SpeedOptions {
  contenders: Contender[];
  rounds: number;
  rows: number;
  sample?: number;
  scratch: string;
  prepare?: boolean;
}

/** Prints the workload's tables, and returns whether the answers were right. */
export async function compareSpeed(workload: Workload, options: SpeedOptions, osrm: Server): Promise<boolean> {
  const { scratch, contenders } = options;
  const inputs = new Inputs(scratch);
  const rows = Math.round(options.rows * workload.share);
  const whole = { file: await workload.make(inputs, rows), rows, osrm, scratch };
  const few = Math.min(rows, options.sample ?? rows);
  const sample = few < rows ? { ...whole, rows: few, file: await inputs.reshape("head", few, whole.file) } : whole;
  if (contenders.includes("ceiling")) await recordRequests(whole);
  if (options.prepare) return true;

  const results = new Map(contenders.map((name) => [name, [] as Result[]]));
  for (let round = 1; round <= options.rounds; round++) {
    for (const name of round % 2 ? contenders : contenders.toReversed()) {
      const result = await CONTENDERS[name](name === "baseline" || name === "route" ? sample : whole);
      results.get(name)!.push(result);
      console.error(`${workload.title}, round ${round}, ${name}: ${formatCount(rate([result]))} rows/s`);
    }
  }

  console.log(`### ${workload.title}\n`);
  console.log(`Medians of ${counted(options.rounds, "alternating round")}.`);
  if (results.has("ceiling")) console.log("The ceiling replays all of table's requests, probes and /route included.");
  if (few < rows) console.log(`The per-row contenders, baseline and route, ran on the first ${formatCount(few)} rows.`);
  console.log();
  printTable(
    [...results].map(([name, runs]) => ({ contender: name, ...costCells(runs), ...ratioCells(runs, results) })),
  );
  printTable(
    [...results].filter(([, runs]) => runs[0]!.summary).map(([name, runs]) => ({ method: name, ...stageCells(runs) })),
  );
  return checkAnswers(results);
}

/** Ratios are taken within each round, because a shared machine drifts between rounds. */
function ratioCells(runs: Result[], results: Map<Contender, Result[]>): Record<string, string> {
  const against = (others: Result[]): number => median(runs.map((run, round) => rate([run]) / rate([others[round]!])));
  const [baseline, ceiling] = [results.get("baseline"), results.get("ceiling")];
  return {
    ...(baseline && { "× baseline": against(baseline).toFixed(1) }),
    ...(ceiling && { "% of ceiling": (100 * against(ceiling)).toFixed(0) }),
  };
}

async function checkAnswers(results: Map<Contender, Result[]>): Promise<boolean> {
  const [truth, ...others] = (["baseline", "route", "table"] as const).filter((name) => results.has(name));
  if (others.length === 0) console.log("Answers were not checked: that takes two of baseline, route and table.\n");
  let right = true;
  for (const name of others) {
    const files = [truth!, name].flatMap((contender) => results.get(contender)!.at(-1)!.answers);
    const { compared, missing, duplicated, negative, inexact, offByMetres } =
      await Bun.$`${PYTHON} ${PARQUET_TOOL} compare ${files}`.json();
    const agrees = name === "route" ? inexact === 0 : offByMetres <= compared * MOST_TIES;
    const passes = agrees && missing + duplicated + negative === 0;
    right &&= passes;
    console.log(
      `${passes ? "" : "WRONG: "}${name} against ${formatCount(compared)} answers of ${truth}: ${missing} missing, ` +
        `${duplicated} duplicated, ${negative} negative, ${formatCount(inexact)} not identical, ` +
        `${formatCount(offByMetres)} more than 1 m off.\n`,
    );
  }
  return right;
}
