import { expect, test } from "bun:test";
import { Binary, Decimal, Float32, Int16, Int32, Int64, makeData, makeVector, Table, Utf8 } from "apache-arrow";
import { deserializeTCompactProtocol } from "hyparquet/src/thrift.js";
import { ByteWriter } from "hyparquet-writer";
import { serializeTCompactProtocol } from "hyparquet-writer/src/thrift.js";
import { FileError } from "../../src/core/errors.ts";
import { keyAt } from "../../src/core/keys.ts";
import { MAGIC, parseFooter, writeFooter } from "../../src/tables/parquet/footer.ts";
import { bytesAsSource } from "../support/doubles.ts";
import { tableFromParquet, tableToParquet, toParquet } from "../support/parquet.ts";
import { COLUMNS, failure, fixture, order, orders, useTables } from "./orders.ts";

const { tables, read } = useTables();

/** As many orders as there are values, with these in one column. */
function withColumn(name, values, type?) {
  return toParquet(
    values.map((value, row) => ({ ...order(row), [name]: value })),
    { types: type && { [name]: type } },
  );
}

function withDecimals(name, unscaled, scale) {
  const words = BigInt64Array.from(unscaled.flatMap((value) => [value, value >> 64n]));
  const data = makeData({ type: new Decimal(scale, 38), length: unscaled.length, data: new Uint32Array(words.buffer) });
  const table = tableFromParquet(toParquet(orders(unscaled.length)));
  const others = table.schema.fields.map((field) => [field.name, table.getChild(field.name)]);
  return tableToParquet(new Table({ ...Object.fromEntries(others), [name]: makeVector(data) }));
}

const column = async (name, bytes) => (await read("a.parquet", bytes)).map((row) => row[name]);

function spiedOn(bytes) {
  const source = { ...bytesAsSource("a.parquet", bytes), reads: 0, fetched: 0 };
  const { read } = source;
  source.read = (start, end) => {
    source.reads++;
    source.fetched += end - start;
    return read(start, end);
  };
  return source;
}

test.each([
  ...["none", "gzip", "brotli", "lz4", "zstd"].map((codec) => `codec-${codec}`),
  ...["pages-v2", "checksums", "dictionary-then-plain", "delta-and-split", "required"],
  ...["decimal-int32", "decimal-int64", "decimal-38", "decimal-76", "large-text", "text-views", "categories"],
])("a file from pyarrow gives its orders, from any row on: %s", async (name) => {
  expect(await read("a.parquet", fixture(name))).toEqual(orders(40));
  expect(await read("a.parquet", fixture(name), { fromRow: 27, blockRows: 5 })).toEqual(orders(40).slice(27));
});

test.each(["spark", "every-type"])("other columns do not matter: %s", async (name) => {
  expect(await read("a.parquet", fixture(name))).toEqual(orders(2));
});

test("thousands of tiny row groups are read in a few requests", async () => {
  const bytes = toParquet(orders(4000), { rowGroupRows: 2 });
  expect(await read("a.parquet", bytes)).toEqual(orders(4000));
  const source = spiedOn(bytes);
  await Array.fromAsync(tables.readKeys(source, "order_number"));
  expect(source.reads).toBeLessThan(5);
});

test("a large row group arrives in blocks of the size asked, and only the last says so", async () => {
  const source = bytesAsSource("a.parquet", toParquet(orders(300_000)));
  const blocks = await Array.fromAsync((await tables.openOrders(source, COLUMNS)).blocks(60_000, 80_000));
  expect(blocks.map(({ firstRow, rows, last }) => [firstRow, rows, last])).toEqual([
    [60_000, 80_000, false],
    [140_000, 80_000, false],
    [220_000, 80_000, true],
  ]);
  for (const { firstRow, keys, coordinates } of blocks) {
    for (let row = 0; row < 80_000; row += 1999) {
      const found = [keyAt(keys, row), ...coordinates.degrees.subarray(row * 4, row * 4 + 4)];
      expect(found).toEqual(Object.values(order(firstRow + row)));
    }
  }
});

test("neither other columns nor the row groups before the first row are fetched", async () => {
  const rows = orders(4000).map((row) => ({ ...row, note: row.order_number.repeat(400) }));
  const bytes = toParquet(rows, { rowGroupRows: 1000, compression: "UNCOMPRESSED" });
  const fetched = async (carry, fromRow) => {
    const source = spiedOn(bytes);
    await Array.fromAsync((await tables.openOrders(source, { ...COLUMNS, carry })).blocks(fromRow, 1000));
    return source.fetched / bytes.length;
  };
  expect(await fetched([], 0)).toBeLessThan(0.1);
  expect(await fetched(["note"], 3000)).toBeLessThan(0.35);
});

test.each([0, 5])("a file of %d rows, read from its end, gives one empty last block", async (rows) => {
  const file = await tables.openOrders(bytesAsSource("a.parquet", toParquet(orders(rows))), COLUMNS);
  expect(await Array.fromAsync(file.blocks(rows, 10))).toMatchObject([{ firstRow: rows, rows: 0, last: true }]);
});

test.each([
  ["text", ["7", "07", "7.0", " 7", "é", null], new Utf8(), ["7", "07", "7.0", " 7", "é", ""]],
  ["int64", [2n ** 53n + 1n, -(2n ** 63n), 0n, null], new Int64(), ["9007199254740993", `${-(2n ** 63n)}`, "0", ""]],
  ["int16", [-32768, 5], new Int16(), ["-32768", "5"]],
  ["binary", [Buffer.from("a7"), Uint8Array.of(0xc3), Uint8Array.of(0xa9)], new Binary(), ["a7", "0xc3", "0xa9"]],
  ["whole floats", [12, Number.NaN, null], undefined, ["12", "", ""]],
])("keys stay exact: %s", async (_, values, type, expected) => {
  expect(await column("order_number", withColumn("order_number", values, type))).toEqual(expected);
});

test("decimal keys stay exact past 64 bits, and UUIDs are spelt as usual", async () => {
  const keys = [10n ** 30n + 1n, -(2n ** 64n), 5n];
  expect(await column("order_number", withDecimals("order_number", keys, 0))).toEqual(keys.map(String));
  expect(await column("order_number", withDecimals("order_number", [-5n, 1200n], 2))).toEqual(["-0.05", "12.00"]);
  const [first] = await read("a.parquet", fixture("every-type"), { key: "id" });
  expect(first.order_number).toBe("80000000-0000-0000-0000-00000000000a");
});

const SPELLINGS = ["-30,5", " -3.05E+1 ", "−30.5°", "(30,5)", "30.5-", "-30.500000000000000001"];
const NO_NUMBERS = ["-30.014.409", "1,234.5", "0x1f", "-", "n/a"];

test.each([
  ["float", [-30.05], new Float32(), [Math.fround(-30.05)]],
  ["integer", [-30, null], new Int32(), [-30, Number.NaN]],
  ["double", [Number.NaN, null, -Infinity], undefined, [Number.NaN, Number.NaN, "-Infinity"]],
  ["text", SPELLINGS, undefined, SPELLINGS.map(() => -30.5)],
  ["empty text", ["", " ", "NaN", null], undefined, Array(4).fill(Number.NaN)],
  ["other text", NO_NUMBERS, undefined, NO_NUMBERS],
])("coordinates are read as %s", async (_, values, type, expected) => {
  expect(await column("poc_latitude", withColumn("poc_latitude", values, type))).toEqual(expected);
});

test("a wide decimal on half a millionth of a degree becomes the double that its text would", async () => {
  const texts = Array.from({ length: 200 }, (_, i) => `-30.0${12345 + i}5`);
  const unscaled = texts.map((text) => BigInt(text.replace(".", "")) * 10n ** 23n);
  expect(await column("poc_latitude", withDecimals("poc_latitude", unscaled, 30))).toEqual(texts.map(Number));
});

test("headers match in any case, spacing and accents, or by an alias; carried columns take the configured name", async () => {
  const { order_number, poc_latitude, ...rest } = order(0);
  const bytes = toParquet([{ " Order Number": order_number, STORE_LAT: poc_latitude, ...rest, Região: "Sul" }]);
  const columns = { aliases: { poc_latitude: ["store_lat"] }, carry: ["regiao", "poc_longitude"] };
  expect(await read("a.parquet", bytes, columns)).toEqual([{ ...order(0), regiao: "Sul" }]);
});

test("Parquet is known without an extension, and in upper case", async () => {
  for (const name of ["20251201_0001_abcde", "A.SNAPPY.PARQUET"]) {
    expect(await read(name, toParquet(orders(1)))).toEqual(orders(1));
  }
});

function flipped(bytes, at) {
  return Buffer.from(bytes).fill(bytes[at] ^ 1, at, at + 1);
}

function withPageOf(decodedBytes) {
  const bytes = new Uint8Array(fixture("codec-zstd"));
  const header = deserializeTCompactProtocol({ view: new DataView(bytes.buffer), offset: 4 });
  const writer = new ByteWriter();
  serializeTCompactProtocol(writer, { ...header, field_2: decodedBytes });
  bytes.set(writer.getBytes(), 4);
  return bytes;
}

function withColumnCount(count) {
  const footer = parseFooter(toParquet([]));
  return Buffer.concat([MAGIC, writeFooter({ ...footer, groups: [], columns: Array(count).fill(footer.columns[0]) })]);
}

const { poc_latitude: poc_lat, ...withoutLatitude } = order(0);

test.each([
  ["cut short", toParquet(orders(5)).subarray(0, 900), "is cut short or not Parquet"],
  ["empty", new Uint8Array(0), "is cut short or not Parquet"],
  ["encrypted", Buffer.from("PARE....\x04\0\0\0PARE"), "is encrypted"],
  ["failing a checksum", flipped(fixture("checksums"), 60), "a page fails its checksum"],
  ["short of a column", toParquet([{ ...withoutLatitude, poc_lat }]), 'no column "poc_latitude" (it has "poc_lat", '],
  ["ambiguous", toParquet([{ ...order(0), "POC Latitude": 1 }]), '"poc_latitude" and "POC Latitude"'],
  ["of the wrong type", withColumn("poc_latitude", [true]), 'has Bool in "poc_latitude"'],
  ["short of its keys' digits", withColumn("order_number", [2 ** 53]), "may have lost digits"],
  ["one vast page", withPageOf(2 ** 30), "over the limit of 512 MB"],
  ["too wide", withColumnCount(10_001), "over the limit of 10,000"],
])("a file that is %s is refused by name, with the cause", async (_, bytes, cause) => {
  const error = await failure(read("2025-12/a.parquet", bytes));
  expect(error).toBeInstanceOf(FileError);
  expect(error.message).toStartWith("2025-12/a.parquet ");
  expect(error.message).toContain(cause);
});

test("a vast footer is refused before it is fetched", async () => {
  const trailer = Buffer.concat([new Uint8Array(Uint32Array.of(2 ** 30).buffer), MAGIC]);
  const read = async (start, end) => Buffer.concat([new Uint8Array(end - start - 8), trailer]);
  const error = await failure(tables.openOrders({ name: "a.parquet", size: 2 ** 31, read }, COLUMNS));
  expect(error.message).toContain("has a footer of 1,024 MB, over the limit of 64 MB");
});

test("a file of another kind is reported, with the way out", async () => {
  expect((await failure(read("notes", "Ask Ana"))).message).toMatch(/notes is text with none .* input.exclude/);
});
