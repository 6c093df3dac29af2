import { expect, test } from "bun:test";
import { keysOf, newJob, orders, set } from "../support/orders.ts";
import { toCsv, toJsonLines } from "./orders.ts";
import { zipOf } from "./zip.ts";

const dated = (from, to) => orders(from, to, { day: "2025-12-09" });

test.each([
  ["in a month's folder", "2025-12/", {}],
  ["under input.month_column", "", { "input.month_column": "day" }],
])("text of every kind lands and verifies %s, and notes fail nothing", async (_, folder, settings) => {
  const job = await newJob();
  const files = {
    "orders.txt": toCsv(dated(0, 2), "|") + toCsv(dated(2, 4), "|"),
    "0000_part_00": `${toJsonLines(dated(4, 6))}{"cut`,
    "a.zip": zipOf({ "a.csv": toCsv(dated(6, 8)) }),
    "b.json.zst": Bun.zstdCompressSync(toJsonLines(dated(8, 10))),
    "c.json": "",
  };
  for (const [name, content] of Object.entries(files)) await job.add(folder + name, content);
  for (const name of ["README.txt", "export-notes.txt", "README.md", "README"])
    await job.add(name, "Ask the data team.");
  const { code, json } = await job.run(...set(settings));
  expect([code, json.rows]).toEqual([0, { read: 11, routed: 10, duplicates: 0, rejected: 1 }]);
  expect(json.warnings).toEqual([{ code: "unreadable_lines", message: expect.stringContaining("line 3") }]);
  expect(keysOf(await job.published()).toSorted()).toEqual(keysOf(orders(0, 10)).toSorted());
  expect((await job.cli("verify", ...set(settings))).code).toBe(0);
});

test("a carried field that no line of JSON Lines has is named once", async () => {
  const job = await newJob();
  await job.add("2025-12/a.jsonl", toJsonLines([...orders(0, 2), ...dated(2, 3)]));
  await job.add("2025-12/b.jsonl", toJsonLines(dated(3, 5)));
  const { code, json } = await job.run(...set({ "input.carry": ["day", "curier"] }));
  expect([code, json.rows.routed]).toEqual([0, 5]);
  expect(json.warnings).toEqual([
    { code: "absent_field", message: expect.stringContaining('2025-12/a.jsonl has "curier", which') },
  ]);
});
