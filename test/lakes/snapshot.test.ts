// What a Delta table's rewrites must not do, with tables that the real `deltalake` writes.
import { afterAll, describe, expect, test } from "bun:test";
import { hasDeltalake, startDeltalake } from "../support/deltalake.ts";
import { keysOf, newJob, order, orders, set } from "../support/orders.ts";
import { distances } from "./delta-tables.ts";

const FLAGS = set({ "input.on_change": "replace", "input.on_delete": "remove" });
const moved = (n: number) => order(n, { order_latitude: -30.1 });

describe.skipIf(!hasDeltalake())("a Delta table", () => {
  let python: ReturnType<typeof startDeltalake>;
  afterAll(() => python?.[Symbol.dispose]());

  async function newTable(rows: object[]) {
    python ??= startDeltalake();
    const job = await newJob();
    const url = `${job.input.url}/2025-12`;
    const table = {
      ...job,
      append: (more) =>
        python.run('write_deltalake(url, pa.Table.from_pylist(rows), mode="append")', { url, rows: more }),
      change: (call: string) => python.run(`DeltaTable(url).${call}`, { url }),
      night: async (...flags: string[]) => (await job.run(...FLAGS, ...flags)).json,
      distances: async () => distances(await job.published()),
    };
    await table.append(rows);
    await table.night();
    return table;
  }

  test("keeps a correction through an update of another order, a compaction and a reprocess, until a restore", async () => {
    const table = await newTable([...orders(0, 3), order(9, { order_latitude: null })]);
    await table.append([moved(0)]);
    await table.change(`update({"order_latitude": "-30.1"}, predicate="order_number = 'K1'")`);
    const corrected = distances([moved(0), moved(1), order(2)]);
    expect([(await table.night()).changed, await table.distances()]).toEqual([2, corrected]);

    await table.change("optimize.compact()");
    expect(await table.night()).toMatchObject({ changed: 1, warnings: [{ code: "two_live_rows" }] });
    await table.night("--month", "2025-12", "--reprocess");
    expect([await table.distances(), keysOf(await table.rejects())]).toEqual([corrected, ["K9"]]);
    const { json } = await table.cli("verify", ...FLAGS, "--list", "changed");
    expect(json).toMatchObject({ status: "success", undecided: 1, keys: ["K0"] });

    await table.change("restore(0)");
    await table.night();
    expect([await table.distances(), keysOf(await table.rejects())]).toEqual([distances(orders(0, 3)), ["K9"]]);
  });

  test("does not revive a withdrawn order by an update of another one", async () => {
    const table = await newTable(orders(0, 2));
    await table.append([order(0, { order_latitude: null }), order(2)]);
    await table.change(`update({"order_latitude": "-30.1"}, predicate="order_number = 'K1'")`);
    await table.night();
    expect([await table.distances(), keysOf(await table.rejects())]).toEqual([distances([moved(1), order(2)]), ["K0"]]);
    expect((await table.cli("verify", ...FLAGS)).json).toMatchObject({ status: "success", missing: 0 });
  });

  test.each(["before", "after"])("that is compacted %s a retract fails until the rows are deleted", async (when) => {
    const table = await newTable(orders(0, 3));
    await table.append(orders(50, 52));
    await table.night();
    const { source_file } = (await table.published()).find((row) => row.order_number === "K50");
    if (when === "before") await table.change("optimize.compact()").then(() => table.night());
    expect((await table.cli("retract", source_file, ...FLAGS)).json.results_removed).toBe(2);
    if (when === "after") await table.change("optimize.compact()");
    expect((await table.night()).errors).toEqual([expect.stringContaining("Delete those rows in the table")]);
    expect(await table.distances()).toEqual(distances(orders(0, 3)));

    await table.change(`delete("order_number in ('K0', 'K50', 'K51')")`);
    expect(await table.night()).toMatchObject({ status: "success", removed: 1 });
    expect(await table.distances()).toEqual(distances(orders(1, 3)));
  });

  test("does not revive a retracted order whose date moves to another month", async () => {
    python ??= startDeltalake();
    const job = await newJob();
    const [url, flags] = [job.input.url, [...FLAGS, ...set({ "input.month_column": "day" })]];
    await python.run("write_deltalake(url, pa.Table.from_pylist(rows))", {
      url,
      rows: orders(0, 2, { day: "2025-12-03" }),
    });
    await job.run(...flags);
    await job.cli("retract", (await job.published())[0].source_file, ...flags);
    await python.run(`DeltaTable(url).update(new_values={"day": "2025-11-03"})`, { url });
    expect((await job.run(...flags)).json.errors).toEqual([expect.stringContaining("Delete those rows in the table")]);
    expect(await job.published("2025-11")).toEqual([]);
  });

  test("that holds a change log fails once a compaction has lost the order of a key's rows", async () => {
    const log = set({ "input.operation_column": "Op" });
    const table = await newTable(orders(0, 2, { Op: "I" }));
    await table.append([order(0, { Op: "D" }), ...orders(2, 6, { Op: "I" })]);
    await table.night(...log);
    await table.change("optimize.compact()");
    expect((await table.night(...log)).errors).toEqual([expect.stringContaining("keeps no order of rows")]);
    expect(await table.distances()).toEqual(distances(orders(1, 6)));
  });

  test("loses no result while one of its files is excluded", async () => {
    const table = await newTable(orders(0, 3));
    await table.append(orders(3, 6));
    await table.night();
    const { source_file } = (await table.published()).find((row) => row.order_number === "K3");
    await table.change(`delete("order_number = 'K0'")`);
    const waiting = await table.night(...set({ "input.exclude": [source_file] }));
    expect(waiting).toMatchObject({ removed: 0, warnings: [{ code: "deletes_waiting" }] });
    expect([(await table.night()).removed, await table.distances()]).toEqual([1, distances(orders(1, 6))]);
  });
});
