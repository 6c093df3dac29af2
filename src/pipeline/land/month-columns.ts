// Query engines read an output's files as one table, so its columns keep the names and types that they began with.
import { DataType, type Field } from "apache-arrow";
import { FileError, ignoreFileError } from "../../core/errors.ts";
import { type KeyType, keyAt } from "../../core/keys.ts";
import { newestFirst } from "../../core/months.ts";
import { personal } from "../../core/personal.ts";
import { newestFields } from "../../keys/scan-rows.ts";
import type { Session } from "../../runs/session.ts";
import { type Input, openOrders, type SourceFile } from "../../sources/source-files.ts";
import type { LedgerState } from "../../state/ledger.ts";
import { readSnapshot } from "../../state/snapshot.ts";
import { type Entry, sourceOf } from "../../store/store.ts";
import { fold } from "../../tables/columns/column-names.ts";
import { portableKeyType, portableType } from "../../tables/columns/engine-types.ts";
import { type ColumnTypes, fitTable } from "../../tables/columns/fit.ts";
import { firstMisfit, keyTypeOf } from "../../tables/columns/key-column.ts";
import { resultColumns } from "../../tables/output-columns.ts";
import type { Block } from "../../tables/tables.ts";
import type { OpenMonth } from "../open-month.ts";
import type { Reading } from "../read/reading.ts";

const READ_THE_MIX = "Read the mix by column name, as the definitions that `schema` prints do";

export class MonthColumns {
  readonly keyName: string;
  /** The month's key type, or null until the month has a row. */
  keyType: KeyType | null;
  carried: ColumnTypes;
  /** The key type of the output's newest file. A month without rows takes it, if its keys fit. */
  private readonly usualKeyType: KeyType | null;
  private settled: boolean;
  private newestTypes: Promise<ColumnTypes | undefined> | undefined;

  private constructor(
    private readonly month: OpenMonth,
    private readonly usual: Model,
    afresh: boolean,
    private readonly sources: readonly SourceFile[],
    private readonly session: Session & Input,
  ) {
    const { input } = session.settings;
    const named = (name: string): Field | undefined => usual.fields.find((field) => fold(field.name) === fold(name));
    const key = named(input.key);
    this.keyName = key?.name ?? input.key;
    this.usualKeyType = key ? keyTypeOf(key, "A result file") : null;
    this.keyType = month.state.key_type ?? month.keys.keyType;
    this.settled = !afresh && this.keyType !== null;
    const recorded = Object.entries(usual.ledger?.carried ?? {}).filter(([, type]) => type !== "Null");
    const found = input.carry.flatMap((name) => named(name) ?? []).map(({ name, type }) => [name, `${type}`]);
    this.carried = Object.fromEntries([...found, ...recorded]);
  }

  /**
   * With `afresh`, carried columns take their types from other months or the source, not from this month's old rows.
   */
  static async of(
    month: OpenMonth,
    sources: readonly SourceFile[],
    session: Session & Input,
    afresh = false,
  ): Promise<MonthColumns> {
    const own = { fields: await newestFields(month.published, session), ledger: month.state };
    const other = own.fields.length > 0 && !afresh ? null : await otherMonth(month, session);
    const usual = other ?? (month.published.length > 0 ? own : { fields: [] });
    const columns = new MonthColumns(month, usual, afresh, sources, session);
    if (afresh) columns.keyType ??= new MonthColumns(month, own, false, sources, session).usualKeyType;
    if (afresh && !other) columns.carried = {};
    return columns;
  }

  /** Returns a block's carried columns and key type as the results will have them. */
  async fit(
    { file, carry }: Reading,
    block: Block,
    ownKeyType: KeyType,
  ): Promise<Pick<Block, "carried"> & { keyType: KeyType }> {
    if (carry === "optional") await this.typeLackingColumns(block.carried?.schema.fields ?? []);
    const { delta_log } = this.session.settings.output;
    // A Delta source may widen its integer key, which the output's Delta table cannot do. So the output starts with
    // int64.
    const mayWiden = file.table !== undefined && ownKeyType.startsWith("int");
    const firstKeyType = mayWiden && delta_log ? "int64" : portableKeyType(ownKeyType, delta_log);
    const wanted = this.keyType ?? this.usualKeyType ?? firstKeyType;
    const misfit = wanted === ownKeyType ? -1 : firstMisfit(block.keys, wanted);
    if (misfit >= 0 && mayWiden && this.keyType?.startsWith("int")) {
      this.warn(
        `${this.month.name} now stores its keys as ${firstKeyType}, since its table has widened them from ${wanted}`,
      );
      this.keyType = firstKeyType;
    } else if (misfit >= 0 && this.keyType) {
      throw new FileError(
        `${file.key} has the key "${personal(keyAt(block.keys, misfit))}" in row ${block.firstRow + misfit}, but this ` +
          `month's results store keys as ${wanted}. Correct the file, skip it with input.exclude, or route the ` +
          "month into a new output.",
      );
    }
    return {
      keyType: misfit < 0 ? wanted : firstKeyType,
      carried: block.carried && this.fitCarried(file, block.carried),
    };
  }

  /** Fixes the month's key type before rows land, and warns if their columns differ from those of earlier results. */
  adopt(keyType: KeyType): void {
    const { usual, usualKeyType, month, session } = this;
    if (!this.keyType && usualKeyType && keyType !== usualKeyType) {
      this.warn(
        `${month.name} stores its keys as ${keyType}, since they do not fit the ${usualKeyType} of earlier results`,
      );
    }
    [this.keyType, this.settled] = [this.keyType ?? keyType, true];
    const [before, now] = [usual.fields.map(({ name }) => name), resultColumns(session.settings)];
    const lacking = (some: string[], others: string[]): string[] =>
      some.filter((name) => !others.map(fold).includes(fold(name)));
    const changes = [
      ...lacking(now, before).map((name) => `+${name}`),
      ...lacking(before, now).map((name) => `-${name}`),
    ];
    if (before.length === 0 || changes.length === 0) return;
    this.warn(`The new results of ${month.name} have other columns than earlier ones (${changes.join(", ")})`);
  }

  /** The types of the key and the carried columns, for `fitTable` on whole result tables. */
  get types(): ColumnTypes {
    const type = this.keyType === "text" ? "Utf8" : this.keyType?.replace(/^./, (first) => first.toUpperCase());
    return { ...this.carried, ...(type && { [this.keyName]: type }) };
  }

  /**
   * Gives a carried column that an older file lacks the type that it has in the month's newest file, instead of text.
   */
  private async typeLackingColumns(fields: readonly Field[]): Promise<void> {
    for (const { name, type } of fields) {
      if (!DataType.isNull(type) || Object.keys(this.carried).map(fold).includes(fold(name))) continue;
      // If the newest file is bad, ignore that here: it fails when it is read for routing.
      this.newestTypes ??= carriedTypesOf(this.sources.at(-1)!, this.session).catch(ignoreFileError);
      const known = (await this.newestTypes)?.[name] ?? this.month.state.carried[name];
      if (known) this.carried = { ...this.carried, [name]: this.firstType(known) };
    }
  }

  /**
   * Casts carried columns to the month's types. A column whose values do not fit keeps its own type, with a warning.
   */
  private fitCarried(file: Entry, carried: NonNullable<Block["carried"]>): Block["carried"] {
    const { table, types, misfits } = fitTable(carried, this.carried, (has) => this.firstType(has));
    this.carried = types;
    for (const { name, has, wanted } of misfits) {
      if (!this.settled) this.carried = { ...this.carried, [name]: has };
      this.session.log.warn(
        `${file.key} has ${has} in the carried column "${name}", where ${this.settled ? this.month.name : "the output"} began with ${wanted}. ` +
          `${READ_THE_MIX}, or export it with one type and use --reprocess.`,
        "column_types",
      );
    }
    return table;
  }

  /** Returns the type to store a new column with. A type that the output already uses is kept, even in a reprocess. */
  private firstType(has: string): string {
    return this.usual.fields.some(({ type }) => `${type}` === has)
      ? has
      : portableType(has, this.session.settings.output.delta_log);
  }

  private warn(change: string): void {
    this.session.log.warn(`${change}. ${READ_THE_MIX}.`, "columns_changed");
  }
}

async function carriedTypesOf(file: SourceFile, session: Session & Input): Promise<ColumnTypes> {
  const orders = await openOrders(file, sourceOf(session.input, file, session.stop), session, "optional");
  for await (const { carried } of orders.blocks(0, 1)) {
    const typed = carried!.schema.fields.filter(({ type }) => !DataType.isNull(type));
    return Object.fromEntries(typed.map(({ name, type }) => [name, `${type}`]));
  }
  return {};
}

/** The columns of a month's newest result file. */
interface Model {
  fields: Field[];
  ledger?: LedgerState;
}

async function otherMonth({ name }: OpenMonth, session: Session): Promise<Model | null> {
  const state = await readSnapshot(session.output, session.today);
  const other = newestFirst(state.landed)
    .map(state.month)
    .find(({ month, published }) => month !== name && published.length > 0);
  return other ? { fields: await newestFields(other.published, session), ledger: other.ledger } : null;
}
