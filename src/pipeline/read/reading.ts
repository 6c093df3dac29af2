import { Bitset } from "../../core/bitset.ts";
import { noDoubts } from "../../core/doubts.ts";
import type { Log, Progress, Warning } from "../../core/log.ts";
import type { Ranked } from "../../keys/month-keys.ts";
import { countVerdicts } from "../../runs/tally.ts";
import type { Carry, SourceFile } from "../../sources/source-files.ts";

/** One pass over one source file. */
export class Reading {
  fromRow = 0;
  totalRows: number | null = null;
  bar?: Progress;
  /** The rows that an earlier reading of this file version rejected. */
  rejectedBefore = new Bitset();
  /** The rows that this reading has decided, by verdict. */
  readonly counts = countVerdicts();
  /** The doubt counts of the results that `replace` has routed from this reading. */
  readonly doubts = noDoubts();
  /** The number of parts that this reading has named so far. */
  parts = 0;
  private readonly warned = new Set<string>();

  constructor(
    readonly file: SourceFile,
    /** The file's position among its month's files. */
    readonly rank: number,
    readonly carry: Carry = "none",
    /** A number in the names of this reading's parts and rejects files, which keeps those names unique. */
    readonly number = 0,
  ) {}

  /** A hook that is called just before the source file is opened. */
  async begin(): Promise<void> {}

  warnOnce(warning: Warning | null, log: Log): void {
    if (!warning || this.warned.has(warning.code)) return;
    this.warned.add(warning.code);
    log.warn(warning.message, warning.code);
  }
}

/** The rows of a block that come from one file. They begin at `start` in the block, and at `firstRow` in the file. */
export interface Piece<R extends Reading = Reading> extends Ranked {
  reading: R;
  firstRow: number;
  /** The file ends with this piece. */
  last: boolean;
}
