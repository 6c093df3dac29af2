import { expect, test } from "bun:test";
import { join } from "node:path";
import { cli } from "../support/executable.ts";
import { scratch } from "../support/scratch.ts";
import { orders, toCsv } from "./orders.ts";

test.each([
  ["Some latitudes seem", 1, ["order_latitude"]],
  ["Some latitudes seem", 10, ["poc_latitude", "order_latitude"]],
  ["Some longitudes seem", 1, ["poc_longitude"]],
  ["Some longitudes and latitudes seem", 2, ["order_longitude", "order_latitude"]],
])("run and route say that %s to have lost their sign, in %d rows of 10", async (words, hit, columns) => {
  const [input, rows] = [scratch(), orders(10)];
  for (const row of rows.slice(-hit)) for (const column of columns) row[column] *= -1;
  const file = join(input, "2025-12/a.csv");
  await Bun.write(file, toCsv(rows));
  for (const args of [
    ["run", "--input", input, "--output", scratch()],
    ["route", file, "-o", join(scratch(), "out.csv")],
  ]) {
    const { json } = await cli([...args, "--osrm", "builtin", "--json"]);
    expect(json.rows.rejected).toBe(hit);
    expect(json.warnings.filter(({ message }) => message.includes(words))).toHaveLength(1);
  }
});
