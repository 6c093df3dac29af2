import { expect, test } from "bun:test";
import { unreadableWarning } from "../../src/tables/columns/degrees.ts";
import { failure, order, orders, toCsv, toJsonLines, useTables } from "./orders.ts";

const { read, copy } = useTables();
const plain = toJsonLines(orders(5));
const backwards = (row) => Object.fromEntries(Object.entries(row).reverse());

test.each([
  ["plain", plain],
  ["gzip", Bun.gzipSync(plain)],
  ["keys in any order", toJsonLines(orders(5).map((row, at) => (at % 2 ? backwards(row) : row)))],
  ["coordinates as strings", plain.replace(/-[\d.]+/g, '"$&"')],
  ["a mark, CRLF, blank lines and no last line end", `\ufeff${plain.replaceAll("\n", "\r\n\r\n").trim()}`],
  [
    "no line ends, as Firehose writes by default",
    toJsonLines(orders(5).map((row) => ({ ...row, a: "}{" }))).replaceAll("\n", ""),
  ],
  ["Python's NaN and Infinity", plain.replaceAll("}", ', "tip": NaN, "fee": -Infinity}')],
  ["commas to spare", plain.replaceAll("}", ", },")],
])("JSON Lines gives its orders: %s", async (_, content) => {
  expect(await read("part", content)).toEqual(orders(5));
  expect(await read("part", content, { fromRow: 3 })).toEqual(orders(5).slice(3));
});

test("a number keeps its digits, as a key, copied or nested", async () => {
  const rest = JSON.stringify(order(0)).replace(/.*?,/, "");
  const text = `{"order_number":"a",${rest}\n{"order_number":9007199254740993,"fee":1.50,"ids":[9007199254740995],${rest}\n`;
  const [, row] = await read("a.jsonl", text, { carry: ["fee", "ids"] });
  expect(row).toEqual({ ...order(0), order_number: "9007199254740993", fee: "1.50", ids: "[9007199254740995]" });
  expect((await copy("a.jsonl", text)).text).toMatch(/\n9007199254740993,.*,1\.50,\[9007199254740995\]\n$/);
});

test("a field that the first lines omit is found, however late, and a carried one that all omit is null", async () => {
  const last = { ...order(1), city: "Canoas" };
  const text = '{"order_number":"x"}\n'.repeat(30_000) + toJsonLines([last]);
  const [first, second] = await read("a.json", text, { carry: ["city", "tip"], fromRow: 29_999 });
  expect(first).toMatchObject({ order_number: "x", poc_longitude: Number.NaN, city: null, tip: null });
  expect(second).toEqual({ ...last, tip: null });
  for (const pipe of [false, true]) {
    const lines = (await copy("a.json", text, { pipe })).text.split("\n");
    expect(`${lines[0]}\n${lines.at(-2)}\n`).toBe(toCsv([last]));
  }
});

test("a field that a pipe brings too late for the header is never dropped", async () => {
  const text = toJsonLines([{ ...order(0), note: "x".repeat(2 ** 20) }]).repeat(18) + toJsonLines([{ late: 1 }]);
  expect((await failure(copy("-", text, { pipe: true }))).message).toContain('lack the field "late"');
});

test.each([
  [0, "oops"],
  [2, '{"order_number":"K9","poc_longitude":-51.2'],
  [2, "[1]"],
  [5, '{"order_number":"K9"},7'],
])("a bad line at %d, %s, costs no other, and is named", async (at, line) => {
  const rows = await read("part", plain.split("\n").toSpliced(at, 0, line).join("\n"));
  expect(rows.toSpliced(at, 1)).toEqual(orders(5));
  expect(rows[at].order_number).toBe("");
  const coordinates = { degrees: [Infinity], unreadable: new Map([[0, rows[at].poc_longitude]]) };
  expect(unreadableWarning("a", coordinates, []).message).toContain(`line ${at + 1} is no JSON object`);
});

test("an empty part has no rows in a night, but route refuses it as its only file", async () => {
  expect((await failure(copy("a.jsonl", ""))).message).toContain("is empty");
  expect(await read("000000000000.json.gz", Bun.gzipSync(""))).toEqual([]);
  expect(await read("a.jsonl", "")).toEqual([]);
});

test.each([
  ["an array", JSON.stringify(orders(2)), "not JSON Lines"],
  ["an array with a row on each line", `[\n${plain.trim().replaceAll("\n", ",\n")}\n]`, "not JSON Lines"],
  ["an indented object", JSON.stringify(order(0), null, 2), "not JSON Lines"],
  ["another name", plain.replaceAll("poc_latitude", "poc_lat"), 'no column "poc_latitude" (it has "poc_lat"'],
  ["Debezium's envelope", toJsonLines([{ before: null, after: order(0), op: "c" }]), "ExtractNewRecordState"],
  ["Kafka Connect's envelope", toJsonLines([{ schema: {}, payload: order(0) }]), "schemas.enable=false"],
])("%s is refused with the way out", async (_, content, message) => {
  expect((await failure(read("a.json", content))).message).toContain(message);
});
