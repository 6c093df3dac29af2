// Two stray quotes in a CSV pair up into one cell, which swallows the next line. `forget` must reach that line too.
import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { FolderStore } from "../../src/store/folder-store.ts";
import { keysOf, newJob, fixtureOrder as order } from "../support/orders.ts";
import { fromParquet } from "../support/parquet.ts";

const CELLS = [0, 1, 2, 3, 4];

/** A quote opens before one cell of a line, and closes after one cell of the next line, which is `swallowed`. */
function strayQuotes(opens: number, closes: number, key = `A${opens}${closes}`) {
  const id = `${opens}${closes}${key ? 1 : 2}`;
  const swallowed = [`GONE${id}`, `-51.13${id}1`, `-30.08${id}2`, `-51.14${id}3`, `-30.09${id}4`];
  const first = [key, "-51.2", "-30.04", "-51.21", "-30.03"];
  const lines = [first.with(opens, `"${first[opens]}`), swallowed.with(closes, `${swallowed[closes]}"`)];
  return { swallowed, lines };
}

// From key cell to key cell, the two lines make a row that routes: a long key with the second line's coordinates.
const [INTO_A_RESULT, ...INTO_REJECTS] = [
  ...CELLS.flatMap((opens) => CELLS.map((closes) => strayQuotes(opens, closes))),
  strayQuotes(4, 4, ""),
];

const SOUND = Array.from({ length: 100 }, (_, n) => order(n));
const CSV = [
  Object.keys(order(0)),
  ...[INTO_A_RESULT, ...INTO_REJECTS].flatMap(({ lines }) => lines),
  ...[...SOUND, order(900, { order_latitude: null })].map(Object.values),
].join("\n");

async function landedNow() {
  const job = await newJob();
  await job.add("2025-12/a.csv", `${CSV}\n`, "2025-12-01");
  expect((await job.run()).code).toBe(0);
  return job;
}

/** The fixture is what commit 4f94cfd made of this same CSV, without its logs and its lease. */
async function landedInFormat2() {
  const job = await newJob();
  await job.add("2025-12/a.csv", `${CSV}\n`, "2025-12-01");
  const fixture = new FolderStore(join(import.meta.dir, "../fixtures/stray-quotes-format-2"));
  for (const { key } of await fixture.list("")) await job.output.put(key, (await fixture.get(key)).bytes);
  expect((await job.cli("plan")).json.months).toEqual([]);
  return job;
}

/** Which of these cells each object under the output holds. A pair file stores millionths of a degree. */
async function tracesOf(job, cells: string[]) {
  const traces = {};
  for (const key of await job.list("")) {
    const bytes = Buffer.from((await job.output.get(key)).bytes);
    const text = key.endsWith(".parquet") ? fromParquet(bytes).flatMap(Object.values).join() : "";
    const stored = (cell: string) =>
      key.endsWith(".pairs") && Number(cell) ? Buffer.from(Int32Array.of(Math.round(Number(cell) * 1e6)).buffer) : cell;
    const found = cells.filter((cell) => text.includes(cell) || bytes.includes(stored(cell)));
    if (found.length > 0) traces[key] = found.join(" ");
  }
  return traces;
}

describe.each([
  ["a new output", landedNow],
  ["an output of format 2", landedInFormat2],
])("in %s", (_, landed) => {
  test.each([
    ["a reject, wherever the quotes stand", INTO_REJECTS],
    ["the key of a row that routes", [INTO_A_RESULT]],
  ])("forget erases for good a line that was swallowed into %s", async (_, quotes) => {
    const job = await landed();
    const lines = quotes.map(({ swallowed }) => swallowed);
    const month = ["run", "--month", "2025-12"];
    for (const [command, ...args] of [["forget", ...lines.map(([key]) => key)], month, [...month, "--reprocess"]]) {
      expect((await job.cli(command, ...args)).json).toMatchObject({ errors: [], status: "success" });
      expect(await tracesOf(job, lines.flat())).toEqual({});
      expect(await job.cli("verify")).toMatchObject({ code: 0, json: { missing: 0 } });
      expect(keysOf(await job.published())).toEqual(expect.arrayContaining(keysOf(SOUND)));
      expect(keysOf(await job.rejects())).toContain("K900");
    }
  });
});
