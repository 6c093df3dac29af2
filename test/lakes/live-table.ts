// A Delta table that real deltalake changes at random, as a shop's jobs would.
import type { Chance } from "../promises/harness/chance.ts";
import { storageOptions } from "../support/deltalake.ts";
import { NO_ROUTE } from "../support/fake-osrm.ts";
import { order } from "../support/orders.ts";

/** The first night closes this month. Its rows are only ever carried along. */
export const CLOSED = "2025-09";
const OPEN = ["2025-11", "2025-12"];

const PRELUDE = `
schema = pa.schema([("order_number", pa.string()), ("day", pa.string()), ("year", pa.int32()), ("month", pa.int32()),
    *((name, pa.float64()) for name in ("poc_longitude", "poc_latitude", "order_longitude", "order_latitude", "claimed_meters"))])
data = pa.Table.from_pylist(rows, schema)
data = data.set_column(1, "day", data["day"].cast(pa.date32()))
table = DeltaTable(url, storage_options=options) if version >= 0 else url
`;

export class LiveTable {
  version = -1;
  /** A RESTORE cannot go further back than this. */
  floor = 0;
  private nextKey = 0;

  constructor(
    private readonly deltalake,
    private readonly job,
    private readonly chance: Chance,
    private readonly partitions: string[] | null,
  ) {}

  rows() {
    return this.deltalake.rows(this.job.input.url, this.job);
  }

  create() {
    return this.write([...this.newRows(6, [CLOSED]), ...this.newRows(12)]);
  }

  /** Returns the new files' paths. */
  async append() {
    const before = await this.files();
    await this.write(this.newRows(2 + this.chance.below(5)));
    return (await this.files()).filter((path) => !before.includes(path));
  }

  async update() {
    const change = this.chance.pick([
      { order_latitude: "order_latitude - 0.001" },
      { claimed_meters: `${this.chance.below(9000)}.0` },
      { order_latitude: `${NO_ROUTE[1]}.0` },
    ]);
    await this.python("table.update(change, predicate=where)", { change, where: whereKeys(await this.some(3)) });
  }

  /** Any column of the matched orders may change, the date too. */
  async merge() {
    const changed = (await this.some(4)).map(({ order_number }) => ({ ...this.newRows(1)[0], order_number }));
    const merge = 'table.merge(data, "t.order_number = s.order_number", "s", "t")';
    await this.python(`${merge}.when_matched_update_all().when_not_matched_insert_all().execute()`, {
      rows: [...changed, ...this.newRows(2)],
    });
  }

  async delete(rows?: object[]) {
    await this.python("table.delete(where)", { where: whereKeys(rows ?? (await this.some(2))) });
  }

  optimize() {
    return this.python(this.chance.pick(["table.optimize.compact()", 'table.optimize.z_order(["order_latitude"])']));
  }

  async restore() {
    if (this.version === this.floor) await this.merge();
    await this.python("table.restore(to)", { to: this.floor + this.chance.below(this.version - this.floor) });
  }

  async vacuum() {
    await this.python("table.vacuum(0, dry_run=False, enforce_retention_duration=False)");
    this.floor = this.version;
  }

  /** Half the time the commits before it expire. */
  async checkpoint() {
    await this.python("table.create_checkpoint()");
    if (this.chance.oneIn(2)) return;
    const isOlder = (key: string) => Number(/(\d{20})\./.exec(key)?.[1]) < this.version;
    await this.job.input.delete((await this.job.input.list("_delta_log/")).map(({ key }) => key).filter(isOlder));
    this.floor = this.version;
  }

  /** The rows in one of the table's files. */
  rowsIn(path: string) {
    return this.python(
      "result = [row for part in table.to_pyarrow_dataset().get_fragments() if part.path == path for row in part.to_table().to_pylist()]",
      { path },
    );
  }

  private files() {
    return this.python("result = [part.path for part in table.to_pyarrow_dataset().get_fragments()]");
  }

  private write(rows: object[]) {
    const code = 'write_deltalake(url, data, mode="append", partition_by=partitions, storage_options=options)';
    return this.python(code, { rows, partitions: this.partitions });
  }

  private newRows(count: number, months = OPEN) {
    const { chance } = this;
    return Array.from({ length: count }, () => {
      const [year, month] = chance.pick(months).split("-");
      const flaw = chance.oneIn(6) && chance.pick([{ order_latitude: null }, { order_latitude: NO_ROUTE[1] }]);
      const claimed_meters = chance.oneIn(2) ? null : chance.below(9000);
      const date = { day: `${year}-${month}-0${1 + chance.below(9)}`, year: Number(year), month: Number(month) };
      return order(this.nextKey++, { ...date, claimed_meters, ...flaw });
    });
  }

  /** Picks by key, because the order of a table's rows is not the same in every run of a seed. */
  private async some(count: number) {
    const open = (await this.rows()).filter(({ day }) => !day.startsWith(CLOSED));
    open.sort((a, b) => a.order_number.localeCompare(b.order_number));
    return [...new Set(Array.from({ length: count }, () => this.chance.pick(open)))];
  }

  private async python(code: string, values = {}) {
    const { job, version } = this;
    const [latest, result] = await this.deltalake.run(
      `${PRELUDE}\n${code}\nresult = [DeltaTable(url, storage_options=options).version(), result]`,
      { url: job.input.url, options: storageOptions(job) ?? null, version, rows: [], ...values },
    );
    this.version = latest;
    return result;
  }
}

const whereKeys = (rows) => `order_number IN (${rows.map(({ order_number }) => `'${order_number}'`)})`;
