// FUZZ_CASES=2000 runs the long version, and FUZZ_SEED another one.
import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { constants, crc32, deflateRawSync, zstdCompressSync } from "node:zlib";
import * as fc from "fast-check";
import { FileError } from "../../src/core/errors.ts";
import { routeLayout } from "../../src/tables/output-columns.ts";
import { start } from "../support/executable.ts";
import { fakeOsrm } from "../support/fake-osrm.ts";
import { toParquet } from "../support/parquet.ts";
import { peakBytesOf } from "../support/proc.ts";
import { scratch } from "../support/scratch.ts";
import { fixture, fixturePath, orders, toCsv, toJsonLines, useTables } from "./orders.ts";
import { workbookOf, zipOf } from "./zip.ts";

const CASES = Number(process.env.FUZZ_CASES ?? 100);
const SEED = Number(process.env.FUZZ_SEED ?? 1);
const FILES_PER_RUN = 50;
const MOST_SECONDS = 60;
const MOST_BYTES = 2 ** 30;
const TIMEOUT = { timeout: 120_000 + CASES * 1000 };

const { read, copy } = useTables();
const csv = toCsv(orders(40));
const samples = {
  ...Object.fromEntries(
    readdirSync(dirname(fixturePath("spark")))
      .filter((name) => name.endsWith(".parquet"))
      .sort()
      .map((name) => [name, fixture(name.replace(".parquet", ""))]),
  ),
  "groups.parquet": toParquet(orders(40), { rowGroupRows: 7 }),
  "plain.csv": Buffer.from(csv),
  "quoted.csv": Buffer.from(csv.replace(/[^,\n]+/g, '"$&"')),
  "excel.csv": Buffer.from(`sep=;\r\n${toCsv(orders(40), ";", "\r\n").replaceAll(".", ",")}`),
  "utf16.csv": Buffer.from(`\ufeff${csv}`, "utf16le"),
  "zipped.csv.gz": Bun.gzipSync(csv),
  "checked.csv.zst": zstdCompressSync(csv, { params: { [constants.ZSTD_c_checksumFlag]: 1 } }),
  "orders.zip": zipOf({ "orders.csv": csv }),
  "lines.jsonl": Buffer.from(toJsonLines(orders(40))),
  "book.xlsx": workbookOf([Object.keys(orders(1)[0]), ...orders(40).map(Object.values)]),
};

/** Cut short, with a stretch cut out, or with a few bits flipped. */
async function damagedFiles(names, count) {
  const damage = fc.record({
    name: fc.constantFrom(...names),
    kind: fc.constantFrom("cut", "hole", "flip", "flip", "flip", "flip"),
    places: fc.array(fc.nat(), { minLength: 1, maxLength: 3 }),
  });
  const damages = await fc.sample(fc.noBias(damage), { numRuns: count, seed: SEED });
  return damages.map(({ name, kind, places }) => {
    const bytes = Buffer.from(samples[name]);
    const at = places[0] % bytes.length;
    if (kind === "cut") return { name, bytes: bytes.subarray(0, at) };
    if (kind === "hole") return { name, bytes: Buffer.concat([bytes.subarray(0, at), bytes.subarray(at + 50)]) };
    for (const bit of places) bytes[(bit >> 3) % bytes.length] ^= 1 << (bit & 7);
    return { name, bytes };
  });
}

test("a damaged file is read, or refused by name: it never looks like a failure of the machine", TIMEOUT, async () => {
  const added = routeLayout({ input: { vehicle: null }, output: { quality_columns: true } });
  const outcomes = { read: 0, refused: 0, other: [] };
  for (const [number, { name, bytes }] of (await damagedFiles(Object.keys(samples), CASES)).entries()) {
    const output = ["parquet", { delimiter: "," }, "xlsx"][number % 3];
    for (const work of [() => read(name, bytes), () => copy(name, bytes, { output, added })]) {
      const error = await work().then(
        () => null,
        (error) => error,
      );
      if (!error) outcomes.read++;
      else if (error instanceof FileError && error.message.startsWith(name)) outcomes.refused++;
      else outcomes.other.push(`case ${number}, ${name}: ${error}`);
    }
  }
  expect(outcomes.other).toEqual([]);
  expect(Math.min(outcomes.read, outcomes.refused)).toBeGreaterThan(CASES / 10);
});

test("with checksums, damage never changes a coordinate or a key unnoticed", TIMEOUT, async () => {
  const checked = ["checksums.parquet", "zipped.csv.gz", "checked.csv.zst", "orders.zip"];
  const files = await damagedFiles(checked, CASES / 2);
  let refused = 0;
  for (const { name, bytes } of files) {
    const outcome = await read(name, bytes).catch((error) => error);
    if (outcome instanceof FileError && outcome.message.startsWith(name)) refused++;
    else expect(outcome).toEqual(orders(40));
  }
  // Only damage to what is never read, such as statistics, goes unnoticed.
  expect(refused).toBeGreaterThan(files.length / 2);
  for (const name of checked) expect(await read(name, samples[name])).toEqual(orders(40));
});

/** Runs the night on these files, and kills it at the cap on time. On Linux it also checks the cap on memory. */
async function runCapped(files, osrm, mostBytes) {
  const [input, output] = [scratch(), scratch()];
  for (const [name, bytes] of files) await Bun.write(join(input, "2025-12", name), bytes);
  const { child, ended } = start(["run", "--input", input, "--output", output, "--osrm", osrm.url, "--json"]);
  const timer = setTimeout(() => child.kill("SIGKILL"), MOST_SECONDS * 1000);
  let peak = 0;
  const sampler = setInterval(() => (peak = Math.max(peak, peakBytesOf(child.pid))), 10);
  const result = await ended.finally(() => [timer, sampler].forEach(clearTimeout));
  if (process.platform === "linux") expect(peak).toBeWithin(1, mostBytes);
  return result;
}

test("the executable gets through folders of damaged files, within a cap on memory and time", TIMEOUT, async () => {
  const osrm = await fakeOsrm();
  const files = (await damagedFiles(Object.keys(samples), CASES)).map(({ name, bytes }, at) => [
    `${at}-${name}`,
    bytes,
  ]);
  for (let first = 0; first < files.length; first += FILES_PER_RUN) {
    const { code, json } = await runCapped(files.slice(first, first + FILES_PER_RUN), osrm, MOST_BYTES);
    expect(code).toBe(1);
    expect(json.errors.filter((error) => !error.startsWith("2025-12/"))).toEqual([]);
    expect(json.rows.routed).toBeGreaterThan(0);
  }
});

test("a small zip or zstd file that unpacks to one line of 3 GB is refused, in little memory", TIMEOUT, async () => {
  const [part, parts] = [Buffer.alloc(2 ** 24, "x"), 192];
  const repeated = (bytes) => Array(parts).fill(bytes);
  const flushed = deflateRawSync(part, { finishFlush: constants.Z_FULL_FLUSH });
  const member = {
    deflated: Buffer.concat([...repeated(flushed), deflateRawSync("")]),
    size: part.length * parts,
    checksum: repeated(part).reduce((sum, bytes) => crc32(bytes, sum), 0),
  };
  const files = [
    ["a.zip", zipOf({ "a.csv": member })],
    ["b.csv.zst", Buffer.concat(repeated(zstdCompressSync(part)))],
    ["c.csv", csv],
  ];
  const { code, json } = await runCapped(files, await fakeOsrm(), MOST_BYTES / 2);
  expect([code, json.rows.routed]).toEqual([1, 40]);
  expect(json.errors).toEqual(Array(2).fill(expect.stringContaining("has a line over the limit of 4 MB")));
});
