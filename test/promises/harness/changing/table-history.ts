// A Delta table, whose log is written here as the protocol says. test/lakes has the same on real writers.
import { type Order, verdictOf } from "../orders.ts";
import { ChangingHistory, KEYS, MONTH } from "./history.ts";

/** A live file's name and its rows. */
type Snapshot = Map<string, Order[]>;

export class TableHistory extends ChangingHistory {
  private live: Snapshot = new Map();
  private readonly versions: Snapshot[] = [];
  private readonly appended = new Set<string>();
  /** The ids of the orders that are retracted. */
  private readonly retracted = new Set<number>();
  /** For each key, the order that was published at the last check as the newest of its live rows. */
  private readonly newest = new Map<string, number>();

  protected arrive() {
    const { chance } = this;
    const key = chance.pick(KEYS);
    const fresh = () => Array.from({ length: 1 + chance.below(4) }, () => this.newOrder());
    const update = (changed: Order) => this.rewrite("UPDATE", (row) => (row.key === key ? [changed] : [row]));
    const changes = [
      () => this.commit("WRITE", [], [fresh()]),
      () => this.commit("WRITE", [], [fresh()]),
      () => update(this.newOrder(key)),
      () => update(this.claimedAnew(this.candidatesOf(key).at(-1) ?? this.newOrder(key))),
      () => this.rewrite("DELETE", (row) => (row.key === key ? [] : [row])),
      () => this.compact([...this.live.keys()].filter(() => !chance.oneIn(3))),
      () => this.restore(chance.pick(this.versions)),
    ];
    (this.versions.length > 0 ? chance.pick(changes) : changes[0])();
  }

  protected candidatesOf(key: string) {
    return [...this.live.values()].flat().filter((row) => row.key === key && !this.retracted.has(row.id));
  }

  /** A file that has left the table is retracted as far as it has published. */
  protected async retract() {
    await this.check();
    const name = this.chance.pick([...this.appended]);
    const published = this.results.filter((row) => row.source_file === `${MONTH}/${name}`);
    const ids = this.live.get(name)?.map(({ id }) => id) ?? published.map(({ distance }) => distance);
    if (!this.live.has(name)) this.versions.fill(this.live);
    await this.calmRun({ retract: `${MONTH}/${name}` });
    for (const id of ids) this.retracted.add(id);
    this.newest.clear();
  }

  /** If a rewrite would undo a retraction, the night must fail, until those rows are deleted in the table. */
  protected async night() {
    const errors = await super.night();
    if (!errors.some((error) => error.includes("which is retracted"))) return errors;
    this.count("nights that a retraction failed");
    const revived = this.results.filter(({ distance }) => this.retracted.has(distance));
    this.world.requireSame(revived, [], "The retracted rows that are published");
    this.rewrite("DELETE", (row) => (this.retracted.has(row.id) ? [] : [row]));
    return super.night();
  }

  protected async check() {
    await super.check();
    const { world, newest } = this;
    for (const key of KEYS) {
      const id = this.results.find((row) => row.order_number === key)?.distance;
      const last = Math.max(...this.candidatesOf(key).map((row) => row.id));
      if (newest.get(key) === last && !this.forgotten.has(key)) world.requireSame(id, last, `The order of ${key}`);
      newest.set(key, id === last ? id : 0);
    }
    const rejects = world.rejects(MONTH);
    const places = rejects.map(({ source_file, source_row }) => `${source_file} ${source_row}`);
    world.requireSame(places, [...new Set(places)], "The rows that are rejected");
    for (const { id, source_file, source_row } of rejects) {
      const row = this.live.get(source_file.slice(MONTH.length + 1))?.[source_row];
      world.require(row?.id === id && verdictOf(row) !== "routed", `Order ${id} has a reject of ${source_file}`);
    }
  }

  /** Writes each file again in which `edit` changes a row. */
  private rewrite(operation: string, edit: (row: Order) => Order[]) {
    const touched = [...this.live].filter(([, rows]) => rows.some((row) => edit(row)[0] !== row));
    const names = touched.map(([name]) => name);
    const edited = touched.map(([, rows]) => rows.flatMap(edit));
    this.commit(operation, names, this.chance.oneIn(2) ? edited : [edited.flat()]);
  }

  private compact(names: string[]) {
    this.commit("OPTIMIZE", names, [names.flatMap((name) => this.live.get(name))]);
  }

  private restore(snapshot: Snapshot) {
    const lacking = (a: Snapshot, b: Snapshot) => [...a.keys()].filter((name) => !b.has(name));
    this.log("RESTORE", lacking(this.live, snapshot), lacking(snapshot, this.live), snapshot);
    this.newest.clear();
  }

  private commit(operation: string, removed: string[], files: Order[][]) {
    const { world } = this;
    const next = new Map([...this.live].filter(([name]) => !removed.includes(name)));
    const added = files
      .filter((rows) => rows.length > 0)
      .map((rows) => {
        const name = `part-${world.versions.length}.parquet`;
        world.arrive(`${MONTH}/${name}`, rows);
        world.trace.push(`  with ${rows.map(({ cells }) => cells.claimed).join(", ")}`);
        next.set(name, rows);
        if (operation === "WRITE") this.appended.add(name);
        return name;
      });
    this.log(operation, removed, added, next);
  }

  private log(operation: string, removed: string[], added: string[], next: Snapshot) {
    const { world, versions } = this;
    const dataChange = operation !== "OPTIMIZE";
    const actions = [
      { commitInfo: { operation } },
      ...(versions.length === 0
        ? [{ protocol: { minReaderVersion: 1 } }, { metaData: { schemaString: '{"type":"struct","fields":[]}' } }]
        : []),
      ...removed.map((path) => ({ remove: { path } })),
      ...added.map((path) => ({ add: { path, modificationTime: world.time, dataChange } })),
    ];
    const text = actions.map((action) => JSON.stringify(action)).join("\n");
    world.input.set(
      `${MONTH}/_delta_log/${`${versions.length}`.padStart(20, "0")}.json`,
      Buffer.from(text),
      world.time,
    );
    world.trace.push(`${operation} removes [${removed}] and adds [${added}]`);
    this.count(operation);
    this.live = next;
    versions.push(next);
    world.time += 2000;
  }
}
