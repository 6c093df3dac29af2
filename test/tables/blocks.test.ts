import { expect, spyOn, test } from "bun:test";
import { vectorFromArray } from "apache-arrow";
import * as fc from "fast-check";
import { parquetMetadata } from "hyparquet";
import { Batches } from "../../src/tables/columns/arrays.ts";
import { fitTable, typeNamed } from "../../src/tables/columns/fit.ts";
import { takeRows } from "../../src/tables/columns/take.ts";
import { openTables } from "../../src/tables/open-tables.ts";
import { TablePool } from "../../src/tables/workers/table-pool.ts";
import { bytesAsSource } from "../support/doubles.ts";
import { toParquet } from "../support/parquet.ts";
import { COLUMNS, failure, order, orders, toCsv, useTables } from "./orders.ts";

const { tables, read } = useTables();

test("where a batch ends depends on the rows, not on where their slices break", async () => {
  const type = typeNamed("Struct<{id:Int64, notes:List<Utf8>}>");
  const endsOf = (pieces) => {
    const batches = new Batches(7, 100);
    const cuts = pieces.flatMap((piece) => [...batches.cut([piece])]);
    const rowsUpTo = (at) => cuts.slice(0, at + 1).reduce((sum, { piece }) => sum + piece[0].length, 0);
    return cuts.flatMap(({ endsBatch }, at) => (endsBatch ? [rowsUpTo(at)] : []));
  };
  const property = fc.property(
    fc.array(fc.array(fc.string()), { minLength: 30, maxLength: 30 }),
    fc.nat(30),
    (lists, at) => {
      const [data] = vectorFromArray(
        lists.map((notes) => ({ id: 1n, notes })),
        type,
      ).data;
      expect(endsOf([data.slice(0, at), data.slice(at, 30 - at)])).toEqual(endsOf([data]));
      expect(endsOf([data]).length).toBeGreaterThanOrEqual(4);
    },
  );
  await fc.assert(property, { numRuns: 50, seed: 1 });
});

test("wide rows end a block and a row group early, at the same row when the file is resumed", async () => {
  const note = "x".repeat(2 ** 20);
  const bytes = toParquet(
    orders(130).map((row) => ({ ...row, note })),
    { rowGroupRows: 50 },
  );
  const file = await tables.openOrders(bytesAsSource("a.parquet", bytes), { ...COLUMNS, carry: ["note"] });
  const blocks = await Array.fromAsync(file.blocks(0, 1000));
  const spans = (all) => all.map(({ firstRow, rows, last }) => [firstRow, rows, last]);
  expect(spans(blocks)).toEqual([
    [0, 64, false],
    [64, 64, false],
    [128, 2, true],
  ]);
  expect(spans(await Array.fromAsync(file.blocks(64, 1000)))).toEqual(spans(blocks.slice(1)));
  const { row_groups } = parquetMetadata(await tables.encodeTables([blocks[0].carried], {}));
  expect(row_groups.map(({ num_rows }) => num_rows)).toEqual([32n, 32n]);
});

test.each([
  ["a.parquet", toParquet(orders(200))],
  ["athena", toParquet(orders(200))],
  ["a.csv", Buffer.from(toCsv(orders(200)))],
  ["firehose", Bun.gzipSync(toCsv(orders(200)))],
])("a small file costs one read and one job: %s", async (name, bytes) => {
  const pool = new TablePool();
  const source = bytesAsSource(name, bytes);
  const [reads, jobs] = [spyOn(source, "read"), spyOn(pool, "stream")];
  const file = await openTables(pool).openOrders(source, COLUMNS);
  expect(await Array.fromAsync(file.blocks(0, 200))).toMatchObject([{ rows: 200, last: true }]);
  expect([reads.mock.calls.length, jobs.mock.calls.length]).toEqual([1, 1]);
  expect(await Array.fromAsync(file.blocks(0, 150))).toMatchObject([{ rows: 150 }, { rows: 50, last: true }]);
  expect(reads).toHaveBeenCalledTimes(1);
  pool.close();
});

test("a constant serves a carried column that the file lacks, and no other", async () => {
  const constants = { City: "Santos", state: null, shift: "night", poc_latitude: "-30" };
  const rows = orders(3).map((row) => ({ ...row, shift: "day" }));
  expect(
    await read("a.parquet", toParquet(rows), { carry: ["city", "shift", "state"], constants, blockRows: 2 }),
  ).toEqual(rows.map((row) => ({ ...row, city: "Santos", state: null })));
  const { poc_latitude: _, ...short } = order(0);
  expect((await failure(read("a.csv", toCsv([short]), { constants }))).message).toContain('no column "poc_latitude"');
});

test.each([
  ["a.parquet", toParquet],
  ["a.csv", toCsv],
])("with optionalCarry, a carried column that %s lacks is null, and fits any type", async (name, write) => {
  const rows = orders(3).map((row) => ({ ...row, shift: "day" }));
  const columns = { carry: ["tip", "shift", "city"], constants: { city: "Santos" } };
  expect((await failure(read(name, write(rows), columns))).message).toContain('no column "tip"');

  const optional = { ...columns, optionalCarry: true };
  expect(await read(name, write(rows), { ...optional, blockRows: 2 })).toEqual(
    rows.map((row) => ({ ...row, tip: null, city: "Santos" })),
  );
  const file = await tables.openOrders(bytesAsSource(name, Buffer.from(write(rows))), { ...COLUMNS, ...optional });
  const [{ carried }] = await Array.fromAsync(file.blocks(0, 10));
  expect(carried.schema.fields.map(String)).toEqual(["tip: Null", "shift: Utf8", "city: Utf8"]);
  const { table, misfits } = fitTable(takeRows(carried, Uint32Array.of(0, 2)), { tip: "Int32" });
  expect([misfits, `${table.schema.fields[0]}`, [...table.getChild("tip")]]).toEqual([[], "tip: Int32", [null, null]]);
});

test("optionalCarry does not excuse a missing coordinate that is also carried", async () => {
  const { poc_latitude: _, ...short } = order(0);
  const error = await failure(read("a.csv", toCsv([short]), { carry: ["poc_latitude"], optionalCarry: true }));
  expect(error.message).toContain('no column "poc_latitude"');
});
