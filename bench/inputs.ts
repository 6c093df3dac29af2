// The benchmark's source files. Each is made once and kept in the scratch folder.
import { existsSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { SHARED } from "../test/support/needs.ts";

export const PYTHON = process.env.PYTHON ?? "python3";
export const PARQUET_TOOL = join(import.meta.dir, "parquet.py");

export class Inputs {
  private readonly folder: string;

  constructor(scratch: string) {
    this.folder = join(scratch, "inputs");
    mkdirSync(this.folder, { recursive: true });
  }

  /** `options` are those of make_orders.py. */
  orders(options: Record<string, number>): Promise<string> {
    const flags = Object.entries(options).map(([name, value]) => `--${name}=${value}`);
    const script = [join(SHARED, "bench/make_orders.py"), join(SHARED, "maps/porto-alegre-grid.csv"), ...flags];
    return this.cached(`orders${flags.join("").replace(/\W+/g, "-")}`, script);
  }

  /** Runs a command of parquet.py on other inputs. */
  reshape(command: string, ...args: (string | number)[]): Promise<string> {
    return this.cached(`${command}-${Bun.hash(args.join()).toString(36)}`, [PARQUET_TOOL, command, ...args]);
  }

  private async cached(name: string, script: (string | number)[]): Promise<string> {
    const file = join(this.folder, `${name}.parquet`);
    if (existsSync(file)) return file;
    console.error(`Making ${file}`);
    await Bun.$`${PYTHON} ${script} ${file}.partial`;
    renameSync(`${file}.partial`, file);
    return file;
  }
}
