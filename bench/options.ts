export interface Options {
  workloads: string[];
  contenders: string[];
  rounds: number;
  /** Multiplies the rows, the stores, the files and the block. */
  scale: number;
  sample: number;
  /** Another executable, to run side by side. */
  against?: string;
  /** Runs the product with `output.range_columns`. */
  range?: boolean;
  /** The map and the seed of the workload `pins`. */
  extract?: string;
  seed: number;
  towns: number;
  countryMap?: string;
  scratch: string;
  prepare?: boolean;
}

const BLOCK_ROWS = 1_500_000;

export const scaled = (count: number, { scale }: Options): number => Math.max(1, Math.round(count * scale));

/** A smaller run keeps the number of its blocks. */
export const blockFlags = (options: Options): string[] =>
  options.scale < 1 ? ["--set", `run.block_rows=${scaled(BLOCK_ROWS, options)}`] : [];
