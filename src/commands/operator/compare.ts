import { location } from "../../config/settings-schema.ts";
import { UsageError } from "../../core/errors.ts";
import { counted, formatCount, formatShare } from "../../core/words.ts";
import { type Comparison, compareOutputs } from "../../inspect/compare/compare-outputs.ts";
import { parseTolerance } from "../../inspect/compare/differences.ts";
import type { Store } from "../../store/store.ts";
import type { Command } from "../command.ts";
import { openReader, openStore } from "../stores.ts";
import { layOut, type Section, table } from "../terminal.ts";
import { monthFlag } from "../wiring.ts";

export const compare: Command<{ month?: string; tolerance?: string; allow?: string }> = {
  usage: "compare <a> <b>",
  summary: "compare two outputs: the keys that only one has, and how far distances and durations differ",
  flags: {
    "--month <YYYY-MM>": "compare only that month",
    "--tolerance <limits>": "the differences to accept, as in 10m,5s or 1%; none unless given",
    "--allow <share>": "the share of keys that may exceed --tolerance or be in one output only, as in 0.5%",
  },
  examples: ["compare s3://results/osrm_distance s3://results/shadow --month 2025-12 --tolerance 1% --allow 0.5%"],
  async run(call) {
    const { args, flags, settings, stop } = call;
    const tolerance = parseTolerance(flags.tolerance, flags.allow);
    const open = (url: string): Store => {
      if (location.safeParse(url).success) return openStore(url, settings, "output", stop);
      throw new UsageError(`"${url}" is no output. Give s3://bucket/prefix or a folder.`);
    };
    await using reader = openReader(call);
    const found = await compareOutputs([open(args[0]!), open(args[1]!)], monthFlag(flags.month), tolerance, reader);
    return { status: found.passed ? "success" : "pipeline_failed", json: found, text: describe(found) };
  },
};

function describe(found: Comparison): string {
  const head = ["month", "equal", "within tolerance", "beyond", "only in A", "only in B"];
  const months = found.months.map((each) => [
    each.month,
    ...[each.equal, each.within_tolerance, each.beyond_tolerance, each.only_in_a, each.only_in_b].map(formatCount),
  ]);
  const repeats = Object.entries({ A: found.repeated_in_a, B: found.repeated_in_b })
    .filter(([, rows]) => rows > 0)
    .map(([side, rows]) => `${counted(rows, "row")} in ${side}`);
  const listed = (samples: { month: string; key: string }[]): string[] =>
    samples.map(({ month, key }) => `${month}  ${key}`);
  return layOut([
    ["Outputs", [`A  ${found.a}`, `B  ${found.b}`]],
    ["Keys by month", table(head, months, [1, 2, 3, 4, 5])],
    ["Rows that repeat a key, and are not compared", repeats],
    spread(found),
    worst("distance", found.distance, "m"),
    worst("duration", found.duration, "s"),
    ["Some keys only in A", listed(found.samples.only_in_a)],
    ["Some keys only in B", listed(found.samples.only_in_b)],
    verdict(found),
  ]);
}

function spread({ distance, duration, within_tolerance, beyond_tolerance, equal }: Comparison): Section {
  const both = equal + within_tolerance + beyond_tolerance;
  const rows = distance.bands.map(({ up_to }, band) => [
    up_to === 0 ? "none" : Number.isFinite(up_to) ? `up to ${formatCount(up_to)}` : "more",
    ...[distance, duration].flatMap(({ bands }) => [
      formatCount(bands[band]!.keys),
      formatShare(bands[band]!.keys, both),
    ]),
  ]);
  const lines = table(["difference", "in metres", "", "in seconds", ""], rows, [1, 2, 3, 4]);
  const mean = `On average B differs from A by ${signed(distance.mean)} m and ${signed(duration.mean)} s.`;
  return ["Keys in both, by how far they differ", both > equal ? [...lines, mean] : []];
}

function worst(measure: string, { worst }: Comparison["distance"], unit: string): Section {
  const value = (number: number): string => (Number.isNaN(number) ? "null" : `${Number(number.toFixed(3))}`);
  const rows = worst.map(({ month, key, a, b }) => [month, key, value(a), value(b), signed(b - a)]);
  return [`The largest differences in ${measure}`, table(["month", "key", "A", "B", unit], rows, [2, 3, 4])];
}

function signed(difference: number): string {
  return Number.isNaN(difference) ? "" : `${difference > 0 ? "+" : ""}${Number(difference.toFixed(3))}`;
}

function verdict({ passed, keys, equal, within_tolerance, tolerance }: Comparison): string {
  if (equal === keys) return `The outputs agree on all ${counted(keys, "key")}.`;
  const offending = keys - equal - within_tolerance;
  const share = `${formatCount(offending)} of ${counted(keys, "key")} (${formatShare(offending, keys)})`;
  const limits = `${tolerance.meters} m, ${tolerance.seconds} s or ${tolerance.percent}%`;
  return `${passed ? "Passed" : "Failed"}: ${share} differ by more than ${limits}, or are in one output only; ${tolerance.allowed_percent}% may.`;
}
