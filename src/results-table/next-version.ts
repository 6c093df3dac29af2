// Decides which published files the Delta table holds: those whose types are the table's, and that repeat no key.
import type { Field } from "apache-arrow";
import { FileError } from "../core/errors.ts";
import type { Log } from "../core/log.ts";
import type { Month } from "../core/months.ts";
import { ResultKeys } from "../keys/result-keys.ts";
import type { StoredFiles } from "../keys/scan-rows.ts";
import type { Settled } from "../state/commit.ts";
import { isSameFile, type TableContents, type TableFile } from "../state/delta-log.ts";
import { isPart, isPublished, monthOfKey } from "../state/names.ts";
import type { OutputMonth } from "../state/snapshot.ts";
import { type Entry, sourceOf } from "../store/store.ts";
import { fold } from "../tables/columns/column-names.ts";
import { type SparkType, sparkTypeOf } from "../tables/columns/engine-types.ts";

export interface Reader extends StoredFiles {
  workDir: string;
  log: Log;
}

/**
 * Columns that the Delta schema leaves out: `year` and `month` come from the folder names, and pandas may add an index.
 */
const NO_COLUMN = /^(year$|month$|__index_level_)/i;

export class NextVersion implements TableContents {
  readonly columns: Map<string, SparkType | null>;
  readonly files: Map<string, TableFile>;
  /** For each month with a file that the Delta table leaves out, the first cause and its remedy. */
  readonly obstacles = new Map<Month, string>();

  constructor(
    private readonly before: TableContents,
    private readonly reader: Reader,
  ) {
    this.columns = new Map(before.columns);
    this.files = new Map(before.files);
  }

  get differs(): boolean {
    return !Bun.deepEquals(this.files, this.before.files);
  }

  /**
   * Updates the table's files for a fenced month, without those of an open intent and those that await deletion.
   * `settled` is the commit that has just changed the month, if any.
   */
  async take({ month, published, ledger }: OutputMonth, settled: Settled | null): Promise<void> {
    const passing = new Set([
      ...(ledger?.intent?.moves.map(({ to }) => to) ?? []),
      ...(ledger?.garbage.map(({ key }) => key) ?? []),
    ]);
    const { kept = [], added = [] } = Object.groupBy(
      published.filter(({ key }) => !passing.has(key)),
      (file) => (isSameFile(file, this.before.files.get(file.key)) ? "kept" : "added"),
    );
    const staying = new Set(kept.map(({ key }) => key));
    for (const key of this.files.keys()) if (monthOfKey(key) === month && !staying.has(key)) this.files.delete(key);

    const own = this.vouchedFor(settled);
    const fields = new Map<Entry, Field[]>();
    // The commit's own files go first, so that a foreign file which repeats their keys is the one left out.
    for (const file of added.toSorted((a, b) => Number(own.has(b.key)) - Number(own.has(a.key)))) {
      const found = await this.unlessDamaged(month, () => this.fieldsOf(file));
      if (found) fields.set(file, found);
    }
    const filled = [...fields.keys()];
    const sound = filled.every(({ key }) => own.has(key))
      ? filled
      : await this.unlessDamaged(month, () => this.withoutRepeats(month, kept, filled));
    for (const file of sound ?? []) this.add(month, file, fields.get(file)!);
  }

  /**
   * Returns the commit's published files, which need no check for repeated keys. Returns none if the commit was voided,
   * or if it rewrote a file that the table had left out.
   */
  private vouchedFor(settled: Settled | null): Set<string> {
    if (!settled || settled.voided) return new Set();
    if (settled.intent.removes.some((file) => isPublished(file) && !this.before.files.has(file.key))) return new Set();
    return new Set(settled.placed.map(({ to }) => to).filter((key) => isPublished({ key })));
  }

  /** Returns a file's columns, or undefined if it has no rows. The table leaves an empty file out. */
  private async fieldsOf(file: Entry): Promise<Field[] | undefined> {
    const { tables, output, stop } = this.reader;
    for await (const table of tables.readTable(sourceOf(output, file, stop))) return table.schema.fields;
    return undefined;
  }

  private async withoutRepeats(month: Month, kept: Entry[], added: Entry[]): Promise<Entry[]> {
    using keys = new ResultKeys(this.reader);
    await keys.read([...kept, ...added]);
    const repeating = new Set(Array.from(keys.repeating, ({ key }) => key));
    for (const file of added.filter(({ key }) => repeating.has(key))) {
      const remedy = isPart(file) ? `dedupe --month ${month}` : `run --month ${month} --reprocess`;
      this.obstacles.getOrInsert(month, `${file.key} repeats keys of its month. Publish each key once with: ${remedy}`);
    }
    return added.filter(({ key }) => !repeating.has(key));
  }

  private add(month: Month, file: Entry, fields: Field[]): void {
    // A table that has no files left takes its columns from the next file that is added.
    if (this.files.size === 0) this.columns.clear();
    const own = fields.filter(({ name }) => !NO_COLUMN.test(name));
    const clash = own.map((field) => this.clashOf(field, month)).find(Boolean);
    if (clash) return void this.obstacles.getOrInsert(month, `${file.key} ${clash}`);
    for (const { name, type } of own) this.columns.getOrInsert(name, sparkTypeOf(type));
    this.files.set(file.key, { key: file.key, size: file.size, modified: file.modified });
  }

  private clashOf({ name, type }: Field, month: Month): string | undefined {
    const [spelling, wanted] = [...this.columns].find(([other]) => other.toLowerCase() === name.toLowerCase()) ?? [];
    if (!wanted) return undefined;
    const reprocess = `run --month ${month} --reprocess`;
    if (spelling !== name)
      return `has the column "${name}", which other files spell "${spelling}". Mend it with: ${reprocess}`;
    if (Bun.deepEquals(sparkTypeOf(type), wanted)) return undefined;
    const remedy =
      fold(name) === fold(this.reader.settings.input.key)
        ? "A month keeps the type of its keys: route all months into a new output, or query them through `schema`."
        : `Export it with one type, and then: ${reprocess}`;
    return `has ${type} in the column "${name}", where other files have ${JSON.stringify(wanted)}. ${remedy}`;
  }

  private async unlessDamaged<T>(month: Month, read: () => Promise<T>): Promise<T | undefined> {
    try {
      return await read();
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      return void this.obstacles.getOrInsert(month, error.message);
    }
  }
}
