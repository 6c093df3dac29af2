// The benchmark's maps and source files. Each is made once and kept in the scratch folder.
import { existsSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { SHARED } from "../test/support/needs.ts";
import { type Options, scaled } from "./options.ts";

export const PYTHON = process.env.PYTHON ?? "python3";
const PARQUET_TOOL = join(import.meta.dir, "parquet.py");
const CITY = { extract: join(SHARED, "maps/porto-alegre.osm.pbf"), grid: join(SHARED, "maps/porto-alegre-grid.csv") };
/** For the commands of parquet.py that write no Parquet file. */
const EXTENSIONS: Record<string, string> = { split: "", csv: ".csv.gz", jsonl: ".jsonl.gz" };

export type MapName = "city" | "country" | "pins";

/** Runs a command of parquet.py that prints figures. */
export function figuresOf(command: string, ...files: string[]): Promise<Record<string, number>> {
  return Bun.$`${PYTHON} ${PARQUET_TOOL} ${command} ${files}`.json();
}

export class Inputs {
  private readonly folder: string;

  constructor(private readonly options: Options) {
    this.folder = join(options.scratch, "inputs");
    mkdirSync(this.folder, { recursive: true });
  }

  async map(name: MapName): Promise<typeof CITY> {
    if (name === "city") return CITY;
    if (name === "pins") return { ...CITY, extract: this.options.extract ?? CITY.extract };
    const { towns } = this.options;
    const folder = await this.cached(`country-${towns}`, (partial) => {
      mkdirSync(partial, { recursive: true });
      const script = join(SHARED, "bench/make_country.py");
      return [script, CITY.extract, CITY.grid, join(partial, "country"), `--towns=${towns}`];
    });
    return { extract: join(folder, "country.osm.pbf"), grid: join(folder, "country-grid.csv") };
  }

  /** `shape` holds the options of make_orders.py at full scale. Where it names stores, a smaller run keeps some of them. */
  async orders(shape: Record<string, number>, map: MapName = "city"): Promise<string> {
    const { options } = this;
    const flags = Object.entries(shape).map(([name, value]) => {
      const shrinks = !shape.stores && (name === "rows" || name === "first-key") && value > 0;
      return `--${name}=${shrinks ? scaled(value, options) : value}`;
    });
    const script = [join(SHARED, "bench/make_orders.py"), (await this.map(map)).grid, ...flags];
    const name = `${map === "city" ? map : `country-${options.towns}`}${flags.join("").replace(/\W+/g, "-")}`;
    const file = await this.cached(`${name}.parquet`, (partial) => [...script, partial]);
    return shape.stores && options.scale < 1 ? this.reshape("stores", scaled(shape.stores, options), file) : file;
  }

  /** The default orders of make_pins.py, whatever the scale. */
  async pins(): Promise<string> {
    const [{ extract }, { seed }] = [await this.map("pins"), this.options];
    const name = `pins-${Bun.hash(extract).toString(36)}-${seed}.parquet`;
    return this.cached(name, (partial) => [join(SHARED, "bench/make_pins.py"), extract, partial, `--seed=${seed}`]);
  }

  /** Runs a command of parquet.py on other inputs. */
  reshape(command: string, ...args: (string | number)[]): Promise<string> {
    const name = `${command}-${Bun.hash(args.join()).toString(36)}${EXTENSIONS[command] ?? ".parquet"}`;
    return this.cached(name, (partial) => [PARQUET_TOOL, command, ...args, partial]);
  }

  async split(file: string, rows: number): Promise<string[]> {
    const folder = await this.reshape("split", rows, file);
    return readdirSync(folder)
      .sort()
      .map((name) => join(folder, name));
  }

  /** Rows from all over the file. */
  sample(file: string): Promise<string> {
    return this.reshape("sample", this.options.sample, file);
  }

  private async cached(name: string, script: (partial: string) => (string | number)[]): Promise<string> {
    const path = join(this.folder, name);
    if (existsSync(path)) return path;
    console.error(`Making ${path}`);
    await Bun.$`${PYTHON} ${script(`${path}.partial`)}`;
    renameSync(`${path}.partial`, path);
    return path;
  }
}
