import { afterAll, expect, test } from "bun:test";
import * as fc from "fast-check";
import { hashKeys, keyAt, keyCount, keysFrom } from "../../src/core/keys.ts";
import { KeyFileWriter } from "../../src/keys/key-file-writer.ts";
import { ResultKeys } from "../../src/keys/result-keys.ts";
import { Forgotten } from "../../src/state/forgotten.ts";
import { writeKeyFile } from "../../src/state/key-files.ts";
import { openTables } from "../../src/tables/open-tables.ts";
import { encode, jsonTables } from "../promises/harness/json-tables.ts";
import { MemoryStore } from "../promises/harness/memory-store.ts";
import { bytesAsSource, silentLog } from "../support/doubles.ts";
import { cli } from "../support/executable.ts";
import { keysOf, newJob, order, orders, set } from "../support/orders.ts";
import { toParquet } from "../support/parquet.ts";
import { s3Proxy } from "../support/s3-proxy.ts";
import { scratch } from "../support/scratch.ts";

const FOLDER = "osrm_landing/year=2025/month=12/";
const workDir = scratch();
const tables = openTables();
afterAll(() => tables.close());

function newMonth() {
  const output = new MemoryStore();
  const settings = { input: { key: "k" } };
  const stored = { output, tables: jsonTables, settings, stop: new AbortController().signal, log: silentLog, workDir };
  const nameOf = (slot) => `${FOLDER}dedupe_${slot}.parquet`;
  return {
    output,
    nameOf,
    publish: (slot, keys) => output.set(nameOf(slot), encode(keys.map((k) => ({ k })))),
    async open() {
      const [files, keys] = [await output.list(FOLDER), new ResultKeys(stored)];
      const writer = new KeyFileWriter(files, await Forgotten.read(output), stored);
      await keys.read(files, { keys: await output.list("control/keys/") }, writer);
      return keys;
    },
  };
}

test("whatever becomes of the files and their key files, a key is found at its first row and counted once", async () => {
  const key = fc.integer({ min: 0, max: 150 }).map((n) => (n === 0 ? "" : `k${n}`));
  const step = fc.record({
    slot: fc.nat(4),
    change: fc.constantFrom("publish", "publish", "publish", "delete", "damage", "nothing"),
    keys: fc.array(key, { minLength: 1, maxLength: 12 }),
    blocks: fc.array(fc.array(key, { maxLength: 30, size: "max" }), { maxLength: 4 }),
  });
  const property = fc.asyncProperty(fc.array(step, { maxLength: 20, size: "max" }), async (steps) => {
    const [month, files] = [newMonth(), []];
    for (const { slot, change, keys, blocks } of steps) {
      const keyFile = month.output.under("control/keys/").at(slot);
      if (change === "publish") {
        files[slot] = keys;
        month.publish(slot, keys);
      }
      if (change === "delete" && delete files[slot]) await month.output.delete([month.nameOf(slot)]);
      if (change === "damage" && keyFile) month.output.set(keyFile.key, keyFile.bytes.slice(0, -8 * keys.length));
      const rows = files.flatMap((each, at) => each.map((k, row) => ({ k, where: [month.nameOf(at), row] })));
      using held = await month.open();
      for (const block of blocks) {
        const { known, places } = await held.sift(keysFrom(block));
        const whereIs = (place) => [held.fileAt(place).key, place - held.fileAt(place).firstPlace];
        expect(block.map((_, row) => (known[row] ? whereIs(places[row]) : undefined))).toEqual(
          block.map((wanted) => rows.find(({ k }) => k && k === wanted)?.where),
        );
      }
      expect([held.size, held.places]).toEqual([new Set(rows.map(({ k }) => k).filter(Boolean)).size, rows.length]);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test("a key whose hash is in a key file is no duplicate, unless the result file has that very key", async () => {
  const month = newMonth();
  const file = month.publish(0, ["a", "b"]);
  const facts = { type: "text", repeats: 0, floats: false, suspect: false };
  await writeKeyFile(month.output, file, [file], facts, [hashKeys(keysFrom(["twin of a", "b"]))]);
  using held = await month.open();
  expect(held.index.size).toBe(0);
  expect([...(await held.sift(keysFrom(["twin of a", "b"]))).known]).toEqual([0, 1]);
});

test("the hashes that key files store never change", () => {
  expect([...hashKeys(keysFrom(["417002", "pedido-ação"]))]).toMatchInlineSnapshot(`
    [
      312560810,
      1190240991,
      -1550190217,
      -545102925,
    ]
  `);
});

test("single keys are read from the row groups that hold them", async () => {
  const rows = Array.from({ length: 300_000 }, (_, n) => ({ k: `${n}` }));
  const source = bytesAsSource("a.parquet", toParquet(rows, { rowGroupRows: 70_000 }));
  for (const wanted of [[0], [299_999], [5, 6, 69_999, 70_000, 290_000], [100_000, 200_000]]) {
    const chunks = await Array.fromAsync(tables.readKeys(source, "k", Uint32Array.from(wanted)));
    const found = chunks.flatMap(({ keys }) => Array.from({ length: keyCount(keys) }, (_, row) => keyAt(keys, row)));
    expect(found).toEqual(wanted.map(String));
  }
});

test("many keys that are read singly from a large file get their own places", async () => {
  const [output, names] = [new MemoryStore(), Array.from({ length: 100_000 }, (_, n) => `${n}`)];
  const file = output.set(`${FOLDER}dedupe_0.parquet`, toParquet(names.map((k) => ({ k }))));
  const facts = { type: "text", repeats: 0, floats: false, suspect: false };
  await writeKeyFile(output, file, [file], facts, [hashKeys(keysFrom(names))]);
  const stop = new AbortController().signal;
  using held = new ResultKeys({ output, tables, settings: { input: { key: "k" } }, stop, workDir });
  await held.read([file], { keys: await output.list("control/keys/") });
  const { places } = await held.sift(keysFrom(names.slice(70_000)));
  expect([...places]).toEqual(names.slice(70_000).map(Number));
  expect([held.index.size, held.size]).toEqual([30_000, 100_000]);
});

test("a night, explain and forget read only the published files that hold their keys", async () => {
  const job = await newJob("s3");
  const proxy = await s3Proxy(job.env.AWS_ENDPOINT_URL);
  const env = { ...job.env, AWS_ENDPOINT_URL: proxy.url };
  const common = [
    ...job.flags,
    "--osrm",
    job.osrm.url,
    "--now",
    "2025-12-10T07:00:00Z",
    ...set({ "output.file_rows": 10 }),
  ];
  /** Runs a command, and returns how many of the files that were published before it were read. */
  const filesReadBy = async (...args) => {
    const before = await job.list(FOLDER);
    expect((await cli([...args, ...common], { env })).code).toBe(0);
    const reads = proxy.calls.splice(0).filter(({ method }) => method === "GET");
    return before.filter((key) => reads.some(({ path }) => path.includes(key))).length;
  };
  await job.add("2025-12/a.parquet", orders(0, 50));
  await filesReadBy("run");
  // One file is read for its columns.
  await job.add("2025-12/b.parquet", orders(50, 60));
  expect(await filesReadBy("run")).toBeLessThanOrEqual(1);
  await job.add("2025-12/c.parquet", [order(3), order(60)]);
  expect(await filesReadBy("run")).toBeLessThanOrEqual(2);
  expect(await filesReadBy("explain", "K23")).toBe(1);
  expect(await filesReadBy("forget", "K23")).toBe(1);

  const keyFiles = await job.list("control/keys/");
  const hash = Buffer.from(hashKeys(keysFrom(["K23"])).buffer);
  for (const key of keyFiles) expect(Buffer.from((await job.output.get(key)).bytes).includes(hash)).toBe(false);
  await job.output.delete(keyFiles.slice(1));
  await job.output.put(keyFiles[0], "damaged");
  await job.add("2025-12/d.parquet", orders(61, 62));
  expect(await filesReadBy("run")).toBe(7);
  await job.add("2025-12/e.parquet", orders(62, 63));
  expect(await filesReadBy("run")).toBeLessThanOrEqual(1);
  await job.add("2025-12/f.parquet", orders(0, 63));
  await filesReadBy("run");
  expect(keysOf(await job.published())).toEqual(keysOf(orders(0, 63)).filter((key) => key !== "K23"));
});
