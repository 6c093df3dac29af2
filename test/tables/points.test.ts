import { expect, test } from "bun:test";
import { Binary, Field, Float64, Struct } from "apache-arrow";
import { shown, withheld } from "../../src/core/personal.ts";
import { parseCoordinate, parsePoint, unreadableWarning } from "../../src/tables/columns/degrees.ts";
import { bytesAsSource } from "../support/doubles.ts";
import { toParquet } from "../support/parquet.ts";
import { COLUMNS, failure, order, toCsv, useTables } from "./orders.ts";

const { tables, read } = useTables();

test.each([
  ...[`51°15'00"W`, "51° 15′ 00,0″ O", "51º15’W", "51°15'0''w", "W 51 15", "51:15:00W", "W51.25", "51,25° W"],
  ...["-51.25 W", "-51°15'", "−51° 15.0'", `51°14'60"W`],
])("%s is 51.25 degrees west", (cell) => {
  expect(parseCoordinate(cell, 0)).toBeCloseTo(-51.25, 9);
});

test("the sign holds below one degree, and east and north are positive", () => {
  expect(["-0°30'", "0°30'S", "0°30'N"].map((cell) => parseCoordinate(cell, 1))).toEqual([-0.5, -0.5, 0.5]);
  expect(["2.5E", "2,5 L"].map((cell) => parseCoordinate(cell, 0))).toEqual([2.5, 2.5]);
});

test.each(["51°15'S", "-51.25E", "+51.25W", "51°60'W", "51.5°15'W", "51.15.00W", "-51 15", "12:30", "W", "W51W"])(
  "%s is no longitude",
  (cell) => expect(parseCoordinate(cell, 0)).toBe(Infinity),
);

const WKB = "01010000000000000000a049c00000000000803ec0";

test.each([
  ...["-30.5, -51.25", "-30.5,-51.25", " ( -30.5, -51.25 ) ", "-30.5 -51.25", "-30.5\t-51.25", "-30,5; -51,25"],
  ...["-30,5, -51,25", "-30,5 -51,25", "-30,5,-51,25", `30°30'00.0"S 51°15'00.0"W`, "30° 30' S, 51° 15' O"],
  ...["51.25° W 30.5° S", "S 30.5 W 51.25", "30,5S51,25W", "POINT (-51.25 -30.5)", "point z(-51.25 -30.5 10)"],
  ...["SRID=4326;POINT(-51.25 -30.5)", WKB, `0x${WKB}`, WKB.replace("01000000", "01000020E6100000")],
])("%j is the point", (cell) => {
  expect(parsePoint(cell)).toEqual([-51.25, -30.5]);
});

test.each([
  ...["-30,5", "-30.5", "[-51.25, -30.5]", "-30,5,-51", "-30.5, -51.25, 10", "30.5S 51.25S", "Rua A, 12"],
  ...["LINESTRING (0 1, 2 3)", "POINT (-51,25 -30,5)", "-30.014.409, -51.205.310", WKB.replace("0101", "0102")],
])("%j is no point", (cell) => {
  expect(parsePoint(cell)).toEqual([Infinity, Infinity]);
});

test("a point that is empty is missing", () => {
  for (const cell of ["", " ", "NaN", "nan, nan", "POINT EMPTY"])
    expect(parsePoint(cell)).toEqual([Number.NaN, Number.NaN]);
});

const structOf = (...names) => new Struct(names.map((name) => new Field(name, new Float64(), true)));

test.each([
  ["text", "-30.5, -51.25", undefined],
  ["WKB", Uint8Array.fromHex(WKB), new Binary()],
  [
    "big-endian WKB with a height",
    Uint8Array.fromHex("00000003e9c049a00000000000c03e8000000000000000000000000000"),
    new Binary(),
  ],
  ["a struct of x and y", { x: -51.25, y: -30.5 }, structOf("x", "y")],
  ["a struct of latitude and longitude", { Lat: -30.5, Lng: -51.25 }, structOf("Lat", "Lng")],
])("one column holds the origin as %s", async (_, store, type) => {
  const rows = [null, store, null, store].map((store, row) => ({ ...order(row), store }));
  const bytes = toParquet(rows, { types: type && { store: type } });
  expect(await read("a.parquet", bytes, { origin: "store", fromRow: 1, blockRows: 2 })).toEqual([
    { ...order(1), poc_longitude: -51.25, poc_latitude: -30.5 },
    { ...order(2), poc_longitude: Number.NaN, poc_latitude: Number.NaN },
    { ...order(3), poc_longitude: -51.25, poc_latitude: -30.5 },
  ]);
});

test("a column of numbers is refused as a point, with the way out", async () => {
  const { message } = await failure(read("a.parquet", toParquet([order(0)]), { origin: "poc_latitude" }));
  expect(message).toMatch(/has Float64 in "poc_latitude", but a point is .* name both/);
});

async function warningFor(cells) {
  const csv = toCsv(
    cells.map((poc_longitude) => ({ ...order(0), poc_longitude })),
    ";",
  );
  const file = await tables.openOrders(bytesAsSource("a.csv", Buffer.from(csv)), COLUMNS);
  const [{ coordinates }] = await Array.fromAsync(file.blocks(0, 10));
  return unreadableWarning("a.csv", coordinates, [...COLUMNS.origin, ...COLUMNS.destination]);
}

test.each([
  ["-51.205.310", "thousands separator"],
  ["-51,205,310", "thousands separator"],
  ["-51205310", "microdegrees"],
  ["480195.25", "projected"],
  ["30.5S", "other axis"],
])("the cell %s is shown, with its cause", async (cell, cause) => {
  const { code, message } = await warningFor([-51.2, "n/a", -51.2, cell, -51.2]);
  expect(code).toBe("unreadable_coordinates");
  expect(shown(message)).toMatch(new RegExp(`^a.csv has "${cell}" for poc_longitude: .*${cause}`));
  expect(withheld(message)).not.toContain(cell);
});

test("other text is worth a warning only in most rows", async () => {
  expect(await warningFor([-51.2, "n/a", ""])).toBeNull();
  expect((await warningFor([-51.2, "n/a", "n/a"])).message).toContain("no coordinate in degrees");
  expect((await warningFor(["Rua A;12"])).message).toContain("holds the delimiter");
});
