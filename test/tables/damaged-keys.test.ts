import { expect, test } from "bun:test";
import { keyAt, keyCount, keysFrom } from "../../src/core/keys.ts";
import { shown, withheld } from "../../src/core/personal.ts";
import { checkFloatKeys, hasFloatKeys } from "../../src/tables/columns/damaged-keys.ts";
import { toParquet } from "../support/parquet.ts";
import { failure, order, toCsv, useTables } from "./orders.ts";

const { read } = useTables();
const rowsWith = (keys) => keys.map((order_number, row) => ({ ...order(row), order_number }));
const inCsv = async (keys) => (await read("a.csv", toCsv(rowsWith(keys), ";"))).map((row) => row.order_number);
const inParquet = async (keys) => (await read("a.parquet", toParquet(rowsWith(keys)))).map((row) => row.order_number);

test.each(["4,17002E+14", "4.17002E+14", "1E+11", "4.17002e+17", "4.17002123E8"])("%s is refused", async (key) => {
  for (const keysIn of [inCsv, inParquet]) {
    const { message } = await failure(keysIn(["K1", key]));
    expect(shown(message)).toContain(`has the key "${key}": a spreadsheet`);
    expect(withheld(message)).not.toContain(key);
  }
});

test("long keys that were rounded to zeros are refused once orders share them", async () => {
  const zeroed = (row) => `41700212345678${row}000`;
  expect((await failure(inCsv([0, 0, 0, 1, 1].map(zeroed)))).message).toContain("a spreadsheet rounded it");
  for (const keys of [[0, 1, 2, 3, 3].map(zeroed), [...[0, 0, 0, 0].map(zeroed), "417002123456789012"]]) {
    expect(await inCsv(keys)).toEqual(keys);
  }
});

test("keys that only resemble damage stay as they are", async () => {
  const keys = ["1E5", "4e17002", "1.2.3", "1.5", "A.1E+14", "NULL1", "nana", " 7", "7.0"];
  expect(await inCsv(keys)).toEqual(keys);
});

test("a null word is a missing key in CSV, and a key like any other in Parquet", async () => {
  const words = ["\\N", "NULL", "null", "(null)", "None", "NaN", "NA", "<NA>", "N/A", "#N/A", "#N/D", "#REF!", " "];
  expect(await inCsv(words)).toEqual(words.map(() => ""));
  expect(await inParquet(words)).toEqual(words);
});

function check(block, month = []) {
  const known = (keys) => Uint8Array.from({ length: keyCount(keys) }, (_, row) => +month.includes(keyAt(keys, row)));
  return checkFloatKeys(keysFrom(block), "a.csv", known);
}

test.each([
  [["500.0", "501.0", ""], ["500"]],
  [["500", "501", "TOTAL"], ["500.0"]],
  [["500", "501", "500.0"], []],
])("the keys %j are refused in a month that has %j", async (block, month) => {
  expect(hasFloatKeys(keysFrom([...block, ...month]))).toBe(true);
  await expect(check(block, month)).rejects.toThrow(/500\.0.* pandas /);
});

test("a month goes on in the spelling that it has, and keys that are no numbers may look alike", async () => {
  expect((await check(["500.0", "501.0"], ["500.0"])).code).toBe("float_keys");
  expect(await check(["500", "501"], ["500", "500.0"])).toBeNull();
  expect(await check(["7", "07", "007", "7.0", "a7", "A7"])).toBeNull();
  expect(hasFloatKeys(keysFrom(["7", "07.0", "1.5", "v1.0", ""]))).toBe(false);
});
