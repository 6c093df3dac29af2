import { expect, test } from "bun:test";
import { Table, vectorFromArray } from "apache-arrow";
import { cellsOf } from "../../src/tables/columns/cells.ts";
import { fitTable, typeNamed } from "../../src/tables/columns/fit.ts";
import { keysOf } from "../../src/tables/columns/key-column.ts";
import { bytesAsSource } from "../support/doubles.ts";
import { fixture, useTables } from "./orders.ts";

const { tables } = useTables();
const chunkOf = async (bytes, names?) => (await Array.fromAsync(tables.readTable(bytesAsSource("a", bytes), names)))[0];
const written = async (table) => chunkOf(await tables.encodeTables([table], {}));
const typesOf = (table) => Object.fromEntries(table.schema.fields.map(({ name, type }) => [name, `${type}`]));
const column = (values, type) => new Table({ c: vectorFromArray(values, typeNamed(type)) });
const textsOf = (table, at = 0) =>
  table
    .getChildAt(at)
    .data.flatMap((data) => [...Array(data.length).keys()].map(cellsOf(data, table.schema.fields[at])));

const NOON = Date.UTC(2025, 11, 1, 12);

test.each([
  ["Int64", [-128n, 127n], "Int8", ["-128", "127"]],
  ["Int8", [-5], "Int64", ["-5"]],
  ["Int64", [2n ** 63n - 1n], "Uint64", [`${2n ** 63n - 1n}`]],
  ["Int64", [2n ** 53n + 1n], "Utf8", ["9007199254740993"]],
  ["Int32", [-7], "Float64", ["-7"]],
  ["Int32", [-7], "Decimal[5e+2]", ["-7.00"]],
  ["Float64", [500, Number.NaN], "Int32", ["500", null]],
  ["Float64", [-19.9], "Decimal[40e+3]", ["-19.900"]],
  ["Float64", [0.5], "Float32", ["0.5"]],
  ["Float32", [2 ** 30], "Int64", [`${2 ** 30}`]],
  ["Utf8", ["12", "-3.0", "100"], "Int16", ["12", "-3", "100"]],
  ["Utf8", ["1.50"], "Float64", ["1.5"]],
  ["Utf8", ["True", "false"], "Bool", ["true", "false"]],
  ["Utf8", ["1969-12-31"], "Date32<DAY>", ["1969-12-31"]],
  ["Utf8", ["2025-12-01 09:00:00.25-03:00"], "Timestamp<MICROSECOND, UTC>", ["2025-12-01T12:00:00.25Z"]],
  ["Timestamp<NANOSECOND>", [NOON], "Timestamp<MILLISECOND>", ["2025-12-01T12:00:00"]],
  ["Timestamp<MILLISECOND, UTC>", [NOON], "Timestamp<MICROSECOND, America/Sao_Paulo>", ["2025-12-01T12:00:00Z"]],
  ["Date32<DAY>", [new Date("2025-12-01")], "Timestamp<MICROSECOND>", ["2025-12-01T00:00:00"]],
  ["List<Int32>", [[1, 2], []], "List<Int64>", ["[1,2]", "[]"]],
  ["List<Null>", [[]], "List<Utf8>", ["[]"]],
  ["Struct<{a:Int32}>", [{ a: 1 }], "Struct<{a:Utf8}>", ['{"a":"1"}']],
  ["Float64", [], "List<Utf8>", []],
])("%s %p fits %s", async (from, values, to, expected) => {
  const { table, misfits } = fitTable(column([null, null, ...values], from).slice(1), { c: to });
  const file = await written(table);
  expect([misfits, typesOf(file), textsOf(file)]).toEqual([[], { c: to }, [null, ...expected]]);
});

test.each([
  ["Int64", 128n, "Int8"],
  ["Int8", -1, "Uint64"],
  ["Int64", 2n ** 53n + 1n, "Float64"],
  ["Int32", 1000, "Decimal[5e+2]"],
  ["Float64", 0.5, "Int64"],
  ["Float64", 2 ** 60, "Int64"],
  ["Float64", 0.1, "Float32"],
  ["Utf8", "007", "Int64"],
  ["Utf8", "", "Float64"],
  ["Utf8", "NaN", "Float64"],
  ["Utf8", "2025-02-30", "Date32<DAY>"],
  ["Bool", true, "Int8"],
  ["Timestamp<MILLISECOND>", NOON + 1, "Timestamp<SECOND>"],
  ["Timestamp<MILLISECOND>", NOON, "Timestamp<MILLISECOND, UTC>"],
  ["Timestamp<MILLISECOND>", NOON, "Date32<DAY>"],
  ["Timestamp<MILLISECOND>", Date.UTC(9999, 0), "Timestamp<NANOSECOND>"],
  ["Struct<{a:Int32}>", { a: 1 }, "Struct<{b:Int32}>"],
  ["Int32", 1, "Unheard<of>"],
])("%s %p does not fit %s, and stays as it is", (has, value, wanted) => {
  const before = column([value], has);
  const { table, types, misfits } = fitTable(before, { c: wanted });
  expect([misfits, types]).toEqual([[{ name: "c", has, wanted }], { c: wanted }]);
  expect([typesOf(table), textsOf(table)]).toEqual([{ c: has }, textsOf(before)]);
});

test.each(["spark", "every-type"])("nulls fit every type, and every type fits text: %s", async (name) => {
  const { table, types } = fitTable(await chunkOf(fixture(name)), {});
  const names = Object.keys(types);
  const nulls = new Table(Object.fromEntries(names.map((name) => [name, column([null], "Null").getChildAt(0)])));
  expect(typesOf(await written(fitTable(nulls, types).table))).toEqual(types);
  const texts = await written(fitTable(table, Object.fromEntries(names.map((name) => [name, "Utf8"]))).table);
  expect(new Set(Object.values(typesOf(texts)))).toEqual(new Set(["Utf8"]));
  for (const at of names.keys()) expect(textsOf(texts, at)).toEqual(textsOf(table, at));
});

test("the null type is never written, and in an older ledger it gives way to the first real type", () => {
  const begun = fitTable(column([null], "Null"), {});
  expect([begun.types, typesOf(begun.table)]).toEqual([{ c: "Utf8" }, { c: "Utf8" }]);
  expect(fitTable(column([1], "Int8"), { c: "Null" })).toMatchObject({ types: { c: "Int8" }, misfits: [] });
});

test("a column keeps its first spelling, and the key is found under any", async () => {
  const { table, types } = fitTable(column([5], "Int8"), { C: "Int8", gone: "Bool" });
  expect([typesOf(table), types]).toEqual([{ C: "Int8" }, { C: "Int8", gone: "Bool" }]);
  expect(keysOf(await chunkOf(await tables.encodeTables([table], {}), ["c"]), "c").type).toBe("int8");
});
