import { expect, test } from "bun:test";
import { stringify } from "csv-stringify/sync";
import * as fc from "fast-check";
import { FileError } from "../../src/core/errors.ts";
import { failure, order, orders, toCsv, useTables } from "./orders.ts";

const { read } = useTables();
const carry = ["place"];
const rows = orders(5).map(({ order_number, ...rest }) => ({ order_number, place: "Três – Figueiras", ...rest }));
const plain = toCsv(rows);
const excel = toCsv(rows, ";", "\r\n").replaceAll(".", ",");
const windows1252 = (text) => Buffer.from(text.replaceAll("–", "\x96"), "latin1");
const quoted = (text) => text.replace(/[^,\n]+/g, '"$&"');
const backwards = (row) => Object.fromEntries(Object.entries(row).reverse());
const [firstHalf, secondHalf] = plain.split(/(?=K0002)/);

test.each([
  ["commas", plain],
  ["semicolons and decimal commas", excel],
  ["decimal commas in quotes", quoted(plain).replaceAll(".", ",")],
  ["tabs", toCsv(rows, "\t")],
  ["a sep= line", `sep=~\n${toCsv(rows, "~")}`],
  ["a byte order mark before a quote", `\ufeff${quoted(plain)}`],
  ["UTF-16", Buffer.from(`\ufeff${excel}`, "utf16le")],
  ["big-endian UTF-16 without a mark", Buffer.from(plain, "utf16le").swap16()],
  ["Windows-1252", windows1252(excel)],
  ["two encodings", Buffer.concat([Buffer.from(firstHalf), windows1252(secondHalf)])],
  ["a title", `"Orders; December, 2025",,,\n\norder_number,is the key\n${plain}`],
  ["empty rows", plain.replaceAll("\n", "\n,,,,,\n \n\n")],
  ["carriage returns alone", toCsv(rows, ",", "\r")],
  ["mixed line ends and no last one", quoted(plain).replace("\n", "\r\n").replace('\n"K0003', '\r"K0003').trim()],
  ["a separator after each row", plain.replace(/(\d)\n/g, "$1,\n")],
  ["spaces around quotes", quoted(plain).replaceAll(",", " , ")],
  ["shouted headers", plain.replace(/.*/, (header) => header.toUpperCase().replaceAll("_", " "))],
  ["two files joined", firstHalf + toCsv(rows.slice(2))],
  ["a second header in another order", firstHalf + toCsv(rows.slice(2).map(backwards))],
  ["such a header in quotes, after a mark", `${firstHalf}\ufeff${quoted(toCsv(rows.slice(2).map(backwards)))}`],
  ["gzip", Bun.gzipSync(windows1252(excel))],
])("CSV gives its orders, accents intact: %s", async (_, content) => {
  expect(await read("a.csv", content, { carry })).toEqual(rows);
});

test.each(["a.CSV", "a.tsv", "a.csv.gz", "a.txt", "0000_part_00"])("%s is taken for CSV", async (name) => {
  expect(await read(name, plain)).toEqual(orders(5));
});

test("gzip needs no name, and may come in several members", async () => {
  const members = Buffer.concat([firstHalf, secondHalf].map((half) => Bun.gzipSync(half)));
  expect(await read("0000_part_00", members)).toEqual(orders(5));
});

test.each([
  ["a quote that never closes", '"Glória', '"Glória'],
  ["an inch mark", '12" pizza', '12" pizza'],
  ["Spark's backslash", '"a \\"b\\", c"', 'a "b", c'],
  ["a path that ends in a backslash", "C:\\orders\\", "C:\\orders\\"],
  ["a line break in quotes", '"a\r\nb"', "a\r\nb"],
])("%s costs no row", async (_, typed, place) => {
  const text = toCsv(rows.with(1, { ...rows[1], place: typed }).with(3, { ...rows[3], place: '"x, y"' }));
  const expected = rows.with(1, { ...rows[1], place }).with(3, { ...rows[3], place: "x, y" });
  expect(await read("a.csv", text, { carry })).toEqual(expected);
});

test("a row whose cells have slipped gets no coordinates from the wrong columns", async () => {
  const found = await read("a.csv", `${toCsv(rows.with(1, { ...rows[1], place: "Rua A,12" }))}K9,short\n`);
  expect(found[1].poc_longitude).toBe("12 (the row has 7 cells, the header 6)");
  expect(found[5]).toMatchObject({ order_number: "K9", poc_longitude: Number.NaN });
  expect(found.slice(0, 5).with(1, order(1))).toEqual(orders(5));
});

test("a coordinate in which the file breaks off is not taken for a shorter number", async () => {
  const text = toCsv(orders(2).map((row) => ({ ...row, city: "x" })));
  const cut = { ...order(1), order_latitude: "-30.02 (the file ends here, in mid-row)" };
  expect(await read("a.csv", text.slice(0, text.indexOf("0011,x")))).toEqual([order(0), cut]);
});

test("cells of any text survive wherever the file's pieces break, from any row on", async () => {
  const unit = fc.constantFrom("a", "é", "🚚", '"', ",", ";", "\n", "\r\n", " ");
  const places = await fc.sample(fc.string({ unit, minLength: 1, maxLength: 60, size: "max" }), {
    numRuns: 12_000,
    seed: 1,
  });
  const many = places.map((place, row) => ({ ...order(row), place }));
  const text = stringify(many, { header: true });
  expect(await read("a.csv", text, { carry, blockRows: 5000 })).toEqual(many);
  expect(await read("a.csv", Buffer.from(text, "utf16le"), { carry, fromRow: 7001 })).toEqual(many.slice(7001));
});

test("a second header may use an alias, and counts as no row", async () => {
  const text = firstHalf + toCsv(rows.slice(2).map(backwards)).replace("poc_latitude", "Lat");
  expect(await read("a.csv", text, { aliases: { poc_latitude: ["lat"] }, fromRow: 3 })).toEqual(orders(5).slice(3));
});

test("a row without coordinates is no header, though its words are columns' names", async () => {
  const found = await read("a.csv", "order_number,from,to,store,customer\nK0001,store,customer,,\n", {
    origin: "store",
    destination: "customer",
  });
  expect(found).toMatchObject([{ order_number: "K0001" }]);
});

test("a header alone is a file without rows", async () => {
  expect(await read("a.csv", plain.split("\n")[0])).toEqual([]);
});

test.each([
  ["empty", "\n\n", "is empty"],
  [
    "joined to one of other names",
    `${plain}id,bairro,lon_cliente,lat_cliente,lon_loja,lat_loja\n`,
    "second header in line 7",
  ],
  ["joined to one of other columns", plain + plain.replace("poc_latitude", "lat"), "second header in line 7"],
  [
    "joined below quotes, blank lines and many pieces",
    `${plain}K9,"a\r\nb",1,2,3,4\r\n\r\nK8,12" x,1,2,3,4\r\n${"K7,x,1.5,2,3,4\r\n".repeat(40_000)}${toCsv(orders(1))}`,
    "second header in line 40011",
  ],
  [
    "escaped at a delimiter",
    toCsv(rows, "|").replace("Três", "a\\|b"),
    "at line 2, as Redshift's UNLOAD writes with ESCAPE",
  ],
  ["escaped at a line break", toCsv(rows, "|").replace("Três", "a\\\nb"), "ESCAPE"],
  ["escaped at both", toCsv(rows, "|").replace("Três", "a\\|b\\\nc\\\nd"), "ESCAPE"],
  ["escaped in its last column", toCsv([{ ...order(0), note: "a\\\nb" }], "|"), "ESCAPE"],
  ["short of a column", excel.replace("poc_latitude", "poc_lat"), 'no column "poc_latitude" (it has "poc_lat", '],
  ["of other columns", "Trips\nfrom;to\n1;2\n", '(it has "from", "to")'],
  ["without a header", toCsv(orders(3), "|").replace(/.*\n/, ""), "seems to have no header"],
  ["a title and no header", excel.replace(/.*/, "Pedidos"), "seems to have no header"],
  ["ambiguous", plain.replace("place", "POC_LATITUDE"), "more than one column"],
  ["one long line", plain + "x".repeat(5 * 2 ** 20), "has a line over the limit of 4 MB"],
  ["too wide", plain.replace("place", "x,".repeat(10_000)), "over the limit of 10,000"],
  ["gzip cut short", Bun.gzipSync(plain).subarray(0, 100), "is cut short or damaged"],
  ["gzip that swells", Bun.gzipSync(plain + `${" ".repeat(2 ** 16)}\n`.repeat(1100)), "200 times its size"],
])("a file that is %s is refused by name, with the cause", async (_, content, cause) => {
  const error = await failure(read("a.csv", content));
  expect(error).toBeInstanceOf(FileError);
  expect(error.message).toStartWith("a.csv ");
  expect(error.message).toContain(cause);
});
