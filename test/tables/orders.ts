import { afterAll } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { keyAt } from "../../src/core/keys.ts";
import { emptyAnswers, Verdict } from "../../src/core/rows.ts";
import { openTables } from "../../src/tables/open-tables.ts";
import { bytesAsSource } from "../support/doubles.ts";
import { ROOT } from "../support/needs.ts";

export const COLUMNS = {
  key: "order_number",
  origin: ["poc_longitude", "poc_latitude"],
  destination: ["order_longitude", "order_latitude"],
  carry: [],
  aliases: {},
};

/** The same orders as in test/fixtures/make.py. */
export function order(row: number) {
  return {
    order_number: `K${String(row).padStart(4, "0")}`,
    poc_longitude: (-51_200_000 - (row % 3) * 1000) / 1e6,
    poc_latitude: -30.05,
    order_longitude: (-51_180_000 + row * 7) / 1e6,
    order_latitude: (-30_020_000 - row * 11) / 1e6,
  };
}

export const orders = (count: number) => Array.from({ length: count }, (_, row) => order(row));

export const fixturePath = (name: string) => join(ROOT, "test/fixtures", `${name}.parquet`);
export const fixture = (name: string) => readFileSync(fixturePath(name));

/** A header and a line per row, with no quoting. */
export function toCsv(rows: object[], delimiter = ",", lineEnd = "\n") {
  return [Object.keys(rows[0]), ...rows.map(Object.values)].map((cells) => cells.join(delimiter) + lineEnd).join("");
}

export const toJsonLines = (rows: object[]) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

/** Workers for one test file, and a way to read a whole source file back as objects like `order`'s. */
export function useTables() {
  const tables = openTables();
  afterAll(() => tables.close());

  async function read(name: string, content: Uint8Array | string, { fromRow = 0, blockRows = 1000, ...columns } = {}) {
    const file = await tables.openOrders(bytesAsSource(name, Buffer.from(content)), { ...COLUMNS, ...columns });
    const rows = [];
    for await (const { keys, coordinates, carried, rows: count } of file.blocks(fromRow, blockRows)) {
      for (let row = 0; row < count; row++) {
        const cells = [...COLUMNS.origin, ...COLUMNS.destination].map((column, axis) => [
          column,
          coordinates.unreadable.get(row * 4 + axis) ?? coordinates.degrees[row * 4 + axis],
        ]);
        rows.push({ order_number: keyAt(keys, row), ...Object.fromEntries(cells), ...carried?.get(row)?.toJSON() });
      }
    }
    return rows;
  }

  /** What `route` makes of a file when every row routes. A `pipe` can be read only once. */
  async function copy(
    name: string,
    content: Uint8Array | string,
    { pipe = false, output = { delimiter: "," }, ...columns } = {},
  ) {
    const warnings = [];
    const judge = async ({ degrees }) => {
      const answers = emptyAnswers(degrees.length / 4);
      return { ...answers, verdicts: answers.verdicts.fill(Verdict.routed), degrees, map: { version: null } };
    };
    const bytes = Buffer.from(content);
    const read = async (start, end) => new Uint8Array(bytes.subarray(start, end));
    const warn = async (warning) => void warnings.push(warning);
    const file = { name, size: pipe ? Infinity : bytes.length, read, judge, warn };
    const annotation = { ...COLUMNS, added: [], blockRows: 1000, output, stamp: {}, ...columns };
    return { text: Buffer.concat(await Array.fromAsync(tables.annotate(file, annotation))).toString(), warnings };
  }
  return { tables, read, copy };
}

/** The error that `work` ends with. */
export function failure(work: Promise<unknown>): Promise<Error> {
  return work.then(
    () => Promise.reject(new Error("It did not fail.")),
    (error) => error,
  );
}
