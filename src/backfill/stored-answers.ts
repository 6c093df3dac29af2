import { makeTable } from "apache-arrow";
import { randomId } from "../core/digest.ts";
import { FileError, ServiceError } from "../core/errors.ts";
import { type Answers, copyAnswer, emptyAnswers, Verdict } from "../core/rows.ts";
import type { Session } from "../runs/session.ts";
import { stampFor } from "../state/measures.ts";
import { type Entry, sourceOf } from "../store/store.ts";
import type { Block } from "../tables/tables.ts";
import type { Job } from "./job.ts";

/** The name of an answers file gives the range of source rows that it covers, and the shard that wrote it. */
const NAME = /\/(\d+)-(\d+)-(\d+)-\w+\.parquet$/;

/** A backfill's answers from one map, by source file and row. */
export class StoredAnswers {
  private listed: { folder: string; entries: Entry[] } | undefined;

  /** If `shard` is given, only the answers of that shard are read. */
  constructor(
    private readonly job: Job,
    private readonly mapVersion: string | null,
    private readonly session: Session,
    private readonly shard?: number,
  ) {}

  /** Stores the answers for some `rows` of a block. `answers` has one entry for each of those rows. */
  async put(file: Entry, block: Block, rows: Uint32Array, answers: Answers): Promise<void> {
    const { tables, output, settings } = this.session;
    const name = `${block.firstRow}-${block.firstRow + block.rows}-${this.shard}-${randomId()}.parquet`;
    const bytes = await tables.encodeTables([makeTable({ rows, ...answers })], stampFor(settings));
    await output.put(this.job.answersFolder(this.mapVersion, file) + name, bytes, { ifAbsent: true });
  }

  async fill(file: Entry, firstRow: number, answers: Answers): Promise<void> {
    for (const entry of await this.list(file)) {
      const [start = 0, end = 0, shard] = NAME.exec(entry.key)?.slice(1).map(Number) ?? [];
      const overlaps = start < firstRow + answers.verdicts.length && end > firstRow;
      if (!overlaps || (this.shard !== undefined && shard !== this.shard)) continue;
      await this.copy(entry, start - firstRow, answers).catch((error) => {
        // A bad answers file becomes a ServiceError, because a FileError would fail the source file.
        if (!(error instanceof FileError)) throw error;
        throw new ServiceError(
          `A shard's answers cannot be read: ${error.message} Delete them, and they are routed anew.`,
        );
      });
    }
  }

  private async copy(entry: Entry, shift: number, answers: Answers): Promise<void> {
    for await (const table of this.session.tables.readTable(sourceOf(this.session.output, entry))) {
      const columns = table.schema.fields.map(({ name }) => [name, table.getChild(name)!.toArray()]);
      // Answers files of format 2 have no range columns, so those stay empty.
      const stored: Answers & { rows: Uint32Array } = {
        ...emptyAnswers(table.numRows),
        ...Object.fromEntries(columns),
      };
      for (let i = 0; i < table.numRows; i++) {
        const row = stored.rows[i]! + shift;
        // A pair that OSRM failed on in the shard stays pending, so that it is routed again.
        if (answers.verdicts[row] === Verdict.pending && stored.verdicts[i] !== Verdict.owed)
          copyAnswer(stored, i, answers, row);
      }
    }
  }

  private async list(file: Entry): Promise<Entry[]> {
    const folder = this.job.answersFolder(this.mapVersion, file);
    if (this.listed?.folder !== folder) this.listed = { folder, entries: await this.session.output.list(folder) };
    return this.listed.entries;
  }
}
