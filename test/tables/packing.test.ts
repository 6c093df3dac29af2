import { expect, test } from "bun:test";
import { FileError } from "../../src/core/errors.ts";
import { toParquet } from "../support/parquet.ts";
import { COLUMNS, failure, order, orders, toCsv, toJsonLines, useTables } from "./orders.ts";
import { workbookOf, zipOf } from "./zip.ts";

const { tables, read, copy } = useTables();
const csv = toCsv(orders(5));
const hex = (text) => Buffer.from(text, "hex");
const frames = csv.split(/(?=K0002)/).map((half) => Bun.zstdCompressSync(half));

test.each([
  ["zstd", Bun.zstdCompressSync(csv)],
  ["zstd in frames, as pzstd writes it", Buffer.concat([hex("502a4d180400000000000000"), ...frames])],
  ["a zip archive", zipOf({ "a.csv": csv })],
  ["a folder zipped by macOS", zipOf({ "a/": "", "a/.DS_Store": "x", "a/b.csv": csv, "__MACOSX/a/._b.csv": "x" })],
  ["JSON Lines in zstd", Bun.zstdCompressSync(toJsonLines(orders(5)))],
  ["JSON Lines in a zip archive", zipOf({ "a.json": toJsonLines(orders(5)) })],
])("%s needs no name, in run or route", async (_, content) => {
  expect(await read("part", content)).toEqual(orders(5));
  expect((await copy("part", content)).text).toBe(csv);
});

test("zstd frames and a zip member may span many reads", async () => {
  const rows = orders(30_000).map((row, at) => ({ ...row, noise: Bun.SHA512.hash(`${at}`, "hex") }));
  const text = toCsv(rows);
  const many = Buffer.concat(text.match(/.{1,100000}/gs).map((part) => Bun.zstdCompressSync(part)));
  for (const content of [many, zipOf({ "a.csv": text })])
    expect(await read("part", content, { fromRow: 29_999 })).toEqual([order(29_999)]);
});

test("a store that fails inside an archive is not taken for damage", async () => {
  const bytes = zipOf({ "a.csv": csv });
  const outage = new Error("The store is down.");
  const read = async (start, end) => (start > 0 ? Promise.reject(outage) : new Uint8Array(bytes.subarray(0, end)));
  expect(await failure(tables.openOrders({ name: "a.zip", size: 2 ** 21, read }, COLUMNS))).toBe(outage);
});

test("a header that begins like ORC's signature is text", async () => {
  expect(await read("a", toCsv(orders(5).map((row) => ({ ORCAMENTO: 1, ...row }))))).toEqual(orders(5));
});

test.each([
  ["Avro", "Obj\x01\x04\x14avro.codec", /is Avro.* Export it as Parquet/],
  ["ORC", "ORC\n\x06\x12\x04\x08", /is ORC.* Export it as Parquet/],
  ["bzip2", "BZh91AY&SY", /bzip2.* gzip or zstd/],
  [".xls, or an encrypted workbook", hex("d0cf11e0a1b11ae1"), /encrypted or in the old .xls format.* Save it as CSV/],
  [".ods", zipOf({ mimetype: "", "META-INF/manifest.xml": "" }), /OpenDocument.* Save it as CSV/],
  ["a workbook", workbookOf([["x"]]), /only "route" reads. Save it as CSV/],
  ["Parquet in gzip", Bun.gzipSync(toParquet(orders(1))), /holds Parquet.* a file of its own/],
  ["a zip of two files", zipOf({ "a.csv": csv, "b.csv": csv }), /zip archive of 2 files.* Unpack it/],
  ["an encrypted zip", zipOf({ "a.csv": csv }, { flags: 1 }), /encrypted.* no password/],
  ["a zip in Deflate64", zipOf({ "a.csv": csv }, { method: 9 }), /another method than Deflate/],
  ["a zip cut short", zipOf({ "a.csv": csv }).subarray(0, 100), /cut short or damaged/],
  ["zstd cut short", frames[0].subarray(0, 50), /cut short or damaged/],
  ["zstd with a damaged second frame", Buffer.concat([frames[0], frames[1].subarray(1)]), /cut short or damaged/],
  ["zstd that swells", Bun.zstdCompressSync(csv + `${" ".repeat(2 ** 16)}\n`.repeat(1100)), /200 times its size/],
  ["a note", "# Orders\nAsk the data team, who export these.\n", /none of the columns.* If it is a note/],
])("%s is refused, with the cause and the way out", async (_, content, message) => {
  const error = await failure(read("part", content));
  expect(error).toBeInstanceOf(FileError);
  expect(error.message).toMatch(message);
});
