// One month at one moment: what its source files hold, what the output holds, and what the manual says should follow.
import { rowsIn } from "../json-tables.ts";
import { inOrder, type Order, type SourceFile, verdictOf } from "../orders.ts";
import { standingOf } from "../outcome.ts";
import type { World } from "../world.ts";

export type SourceRow = Order & { file: SourceFile; row: number };

export const routes = (order: Order) => verdictOf(order) === "routed";

export const rowsOf = (files: SourceFile[]): SourceRow[] =>
  files.flatMap((file) => file.orders.map((order, row) => ({ ...order, file, row })));

const byKey = (rows) => new Map(rows.map((row) => [row.order_number, row]));

export class MonthView {
  readonly replacing: boolean;
  readonly closed: boolean;
  /** The source files that count, in order: those that are present and not retracted. */
  readonly files: SourceFile[];
  /** Those of `files` that no run is known to have read to their end. */
  readonly unread: SourceFile[];
  /** `unread`, and the files that a retract or a damaged part has left to be read again. */
  readonly pending: SourceFile[];
  /** Those of `files` that no run has opened. */
  readonly untouched: SourceFile[];
  /** The keys that `files` hold, forgotten ones aside. */
  readonly keys: string[];
  /** Result rows by key. A distance is the id of the order that was routed, so it stands for the routed pair. */
  readonly published: Map<string, object>;
  /** The same, with the rows that lie in parts. */
  readonly landed: Map<string, object>;
  readonly rejects: object[];
  private readonly rows: Map<string, SourceRow[]>;

  constructor(
    world: World,
    readonly name: string,
  ) {
    const { retracted, forgotten, read } = world.model;
    this.replacing = world.settings.input.on_change === "replace";
    this.closed = standingOf(name, world.bookmark, world.time) === "closed";
    this.files = world
      .filesOf(name)
      .filter((file) => !retracted.has(file))
      .sort(inOrder);
    this.unread = this.files.filter((file) => !read.has(file));
    const records = world.ledgerOf(name)?.files ?? {};
    this.pending = this.files.filter((file) => !read.has(file) || records[file.key]?.state !== "done");
    this.untouched = this.unread.filter((file) => !world.runs.some((run) => run.opened.has(file)));
    this.rows = Map.groupBy(rowsOf(this.files), ({ key }) => key);
    this.keys = [...this.rows.keys()].filter((key) => key !== "" && !forgotten.has(key));
    this.published = byKey(rowsIn(world.published(name)));
    this.landed = byKey(rowsIn([...world.parts(name), ...world.published(name)]));
    this.rejects = world.rejects(name);
  }

  rowsOf(key: string) {
    return this.rows.get(key) ?? [];
  }

  /** The key's rows in the last file that holds it. */
  lastRowsOf(key: string) {
    return this.rowsOf(key).filter(({ file }, _, rows) => file === rows.at(-1).file);
  }

  /** The rows that compete for the key. The first of them that routes wins. */
  candidatesOf(key: string) {
    return this.replacing ? this.lastRowsOf(key) : this.rowsOf(key);
  }

  winnerOf(key: string) {
    return this.candidatesOf(key).find(routes);
  }

  /** A key has changed when its last file has no row with the pair that was routed. */
  get changedKeys() {
    const differs = (key: string) => this.lastRowsOf(key).every(({ id }) => id !== this.published.get(key).distance);
    return this.keys.filter((key) => this.published.has(key) && differs(key));
  }

  isRejected({ id, file, row }: SourceRow) {
    return this.rejects.some((each) => each.id === id && each.source_file === file.key && each.source_row === row);
  }

  /** Whether a later file than the row's has a reject of its key. */
  isOverruled({ key, file }: SourceRow) {
    return this.rowsOf(key).some(
      (other) => inOrder(file, other.file) < 0 && other.file !== file && this.isRejected(other),
    );
  }

  isIn(files: SourceFile[], key: string) {
    return this.rowsOf(key).some(({ file }) => files.includes(file));
  }
}
