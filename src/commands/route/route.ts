import type { Assignment } from "../../config/load.ts";
import { routerKind } from "../../config/osrm.ts";
import { labelsOf } from "../../config/vehicles.ts";
import { rowsPerDoubt } from "../../core/doubts.ts";
import { UsageError } from "../../core/errors.ts";
import { isPlace } from "../../core/rows.ts";
import { counted, formatCount, formatSeconds } from "../../core/words.ts";
import { stampFor } from "../../state/measures.ts";
import { columnsOf } from "../../tables/columns/column-names.ts";
import { parseDecimal } from "../../tables/columns/degrees.ts";
import { routeLayout } from "../../tables/output-columns.ts";
import type { Annotation, End } from "../../tables/tables.ts";
import type { Call, Command, Outcome } from "../command.ts";
import { type Output, openInput, openOutput, PIPE } from "./in-and-out.ts";
import { routeFile } from "./route-file.ts";

type Side = "origin" | "destination";
type Flags = Partial<Record<"out" | "output" | "vehicle" | Side | `${Side}Point`, string>> & {
  spreadsheet?: boolean;
  quality?: boolean;
  range?: boolean;
};

export const route: Command<Flags> = {
  usage: "route <in>",
  summary: "add distance, duration and status to one CSV, Excel or Parquet file",
  flags: {
    "-o, --out <file>": "a .csv, .csv.gz, .tsv, .xlsx or .parquet file, local or in S3; - writes CSV to stdout",
    "--origin <columns>": "the origin's two columns, as in lon,lat, or its one column of points",
    "--destination <columns>": "the destination's two columns, or its one column of points",
    "--origin-point <lon,lat>": "one origin for every row, in degrees",
    "--destination-point <lon,lat>": "one destination for every row",
    "--vehicle <column>": "the column that names each row's vehicle, among osrm.vehicles",
    "--quality": "add how far each point lies from its road, the straight line and the map's version",
    "--range": "add each distance's range from door to door, and its doubts",
    "--spreadsheet": "CSV for Excel: add a byte order mark, and keep text from running as a formula",
  },
  examples: [
    "route orders.csv -o distances.csv --osrm http://127.0.0.1:5000",
    "route trips.csv -o trips.parquet --origin from_lon,from_lat --destination to_lon,to_lat --map city.osm.pbf --engine osrm",
    "route customers.xlsx -o distances.xlsx --origin-point -51.2279,-30.0275 --destination location --quality",
    "route s3://bucket/orders.parquet -o - | grep -v ',ok$'",
  ],
  assignments: (flags) => [
    ...columnsFor("origin", flags.origin),
    ...columnsFor("destination", flags.destination),
    ...(flags.vehicle === undefined ? [] : [{ path: "input.vehicle", value: flags.vehicle, origin: "--vehicle" }]),
    ...(flags.quality ? [{ path: "output.quality_columns", value: true, origin: "--quality" }] : []),
    // Only --range turns the range on for `route`, so that a config file meant for `run` causes no extra requests.
    { path: "output.range_columns", value: flags.range ?? false, origin: "--range" },
  ],
  run: runRoute,
};

function columnsFor(side: Side, text: string | undefined): Assignment[] {
  if (text === undefined) return [];
  const names = text.split(",").map((name) => name.trim());
  if (names.length <= 2 && names.every((name) => name !== "" && !/^-?\d+\.\d+$/.test(name))) {
    return [{ path: `input.${side}`, value: names.length === 2 ? names : names[0], origin: `--${side}` }];
  }
  throw new UsageError(
    `--${side} takes the names of two columns, longitude first, as in --${side} lon,lat, or of one that holds points. ` +
      `For one point in every row, use --${side}-point.`,
  );
}

function endFor(side: Side, { flags, settings }: Call<Flags>): End {
  const text = flags[`${side}Point`];
  if (text === undefined) return settings.input[side];
  if (flags[side] !== undefined) throw new UsageError(`--${side} and --${side}-point both name the ${side}. Give one.`);
  const [longitude = Number.NaN, latitude = Number.NaN, ...rest] = text.split(",").map(parseDecimal);
  if (rest.length === 0 && isPlace(longitude, latitude)) return { point: [longitude, latitude] };
  throw new UsageError(`--${side}-point takes degrees, longitude first, as in --${side}-point -51.2279,-30.0275.`);
}

async function runRoute(call: Call<Flags>): Promise<Outcome> {
  const { flags, log, clock } = call;
  const started = clock.elapsed();
  const [input, url] = [call.args[0]!, flags.out ?? flags.output];
  if (!url) throw new UsageError("route needs -o OUT: a .csv, .xlsx or .parquet file, or - for stdout.");
  if (url === PIPE && flags.json) throw new UsageError("-o - and --json would share stdout. Give -o a file.");
  await using output = await openOutput(url, input, flags.spreadsheet ?? false, call);
  const annotation = annotationFor(output, call);
  const source = await openInput(input, call);
  const { read, routed, rejects, doubts, diagnosis } = await routeFile(source, annotation, output, call);
  await output.finish();

  const seconds = (clock.elapsed() - started) / 1000;
  const counts = Object.entries({ ok: routed, ...rejects }).map(([status, rows]) => `${formatCount(rows)} ${status}`);
  const place = url === PIPE ? "standard output" : url;
  log.info(`Wrote ${counted(read, "row")} to ${place} in ${formatSeconds(seconds)}: ${counts.join(", ")}`);
  const json = {
    output: url,
    router: routerKind(call.settings.osrm),
    rows: { read, routed, rejected: read - routed },
    rejects,
    doubts: rowsPerDoubt(doubts),
    diagnosis,
    warnings: log.warnings,
    seconds: Number(seconds.toFixed(1)),
  };
  return { status: "success", json };
}

function annotationFor({ format }: Output, call: Call<Flags>): Annotation {
  const { settings } = call;
  const [origin, destination] = [endFor("origin", call), endFor("destination", call)];
  if (!columnsOf(origin).length && !columnsOf(destination).length) {
    throw new UsageError("With both points fixed, every row would get one distance. Name columns for one of them.");
  }
  // Only --quality adds the quality columns for `route`, not a config file that is meant for `run`.
  const output = { ...settings.output, quality_columns: call.flags.quality ?? false };
  return {
    origin,
    destination,
    aliases: settings.input.aliases,
    vehicle: settings.input.vehicle,
    labels: labelsOf(settings),
    added: routeLayout({ ...settings, output }),
    stamp: stampFor(settings),
    blockRows: settings.run.block_rows,
    output: format,
  };
}
