// How well the range holds the door-to-door distance, on orders whose doors are known, and what it costs.
import { counted } from "../src/core/words.ts";
import { type Heat, product, type Result } from "./contenders.ts";
import { figuresOf, Inputs } from "./inputs.ts";
import { costCells, median, printTable } from "./markdown.ts";
import type { Options } from "./options.ts";
import { startOsrm } from "./servers.ts";

/** Prints the tables, and returns whether the range met its goals and left the distances alone. */
export async function judgeRange(options: Options): Promise<boolean> {
  const inputs = new Inputs(options);
  const [osrm, file] = [await startOsrm("pins", options), await inputs.pins()];
  const doors = await inputs.reshape("doors", file);
  if (options.prepare) return true;

  const rows = (await figuresOf("rows", file)).rows!;
  const heat = (range: boolean): Heat => ({ file, rows, osrm, options: { ...options, range } });
  const truth = await product({ ...heat(false), file: doors }, "doors");
  const [plain, ranged]: [Result[], Result[]] = [[], []];
  for (let round = 0; round < options.rounds; round++) {
    for (const range of round % 2 ? [true, false] : [false, true]) {
      (range ? ranged : plain).push(await product(heat(range), range ? "ranged" : "plain"));
    }
  }
  const found = await figuresOf(
    "ranges",
    ...[truth, plain.at(-1)!, ranged.at(-1)!].map(({ answers }) => answers.join()),
  );
  const percent = (name: string): string => `${(100 * found[name]!).toFixed(2)} %`;
  const times = (figure: (result: Result) => number): string =>
    median(ranged.map((result, round) => figure(result) / figure(plain[round]!))).toFixed(1);

  console.log(`### Pins whose doors are known, seed ${options.seed}\n`);
  printTable([
    { "the limit": "`distance`", "honest claims suspect": percent("plainHonest") },
    {
      "the limit": `\`distance\` plus a flat ${Math.round(found.flatMargin!)} m`,
      "honest claims suspect": percent("flatHonest"),
      "padded claims suspect": percent("flatPadded"),
    },
    {
      "the limit": "`distance_high`",
      "honest claims suspect": percent("honest"),
      "padded claims suspect": percent("padded"),
      "truth within 50 m of the range": percent("covered"),
    },
  ]);
  console.log(`The median range is ${Math.round(found.medianWidth!)} m wide. It changed ${found.changed} results.\n`);
  console.log(`Medians of ${counted(options.rounds, "alternating round")}.\n`);
  printTable([
    { run: "without the range", ...costCells(plain) },
    {
      run: "with the range",
      ...costCells(ranged),
      "× time": times(({ seconds }) => seconds),
      "× CPU": times((result) => result.clientCpuSeconds + result.serverCpuSeconds),
    },
  ]);
  return found.changed === 0 && found.covered! >= 0.98 && found.honest! <= 0.005 && found.padded! >= 0.65;
}
