import { beforeAll, describe, expect, test } from "bun:test";
import { loadSettings } from "../../src/config/load.ts";
import { compareOutputs } from "../../src/inspect/compare/compare-outputs.ts";
import { parseTolerance } from "../../src/inspect/compare/differences.ts";
import { FolderStore } from "../../src/store/folder-store.ts";
import { openTables } from "../../src/tables/open-tables.ts";
import { silentLog } from "../support/doubles.ts";
import { cli } from "../support/executable.ts";
import { hasMinio } from "../support/minio.ts";
import { scratch } from "../support/scratch.ts";
import { newSite } from "../support/stores.ts";
import { plant, result } from "./harness.ts";

describe("a shadow run against the previous pipeline", () => {
  let compare: (...flags: string[]) => ReturnType<typeof cli>;
  beforeAll(async () => {
    const { output: a, env } = await newSite(hasMinio() ? "s3" : "folder");
    const b = new FolderStore(scratch());
    await plant(a, "2025-11", "part-aaaaaaaa-000-00000", [result(1n, 1000), result(2n, 10.2), result(1n, 5)]);
    await plant(b, "2025-11", "dedupe_bbbbbbbb_000", [result("1", 1010), result("2", 10.3)]);
    await plant(a, "2025-12", "consolidated-2025-12", [result("same"), result("slow"), result("old"), result("null")]);
    await plant(b, "2025-12", "dedupe_cccccccc_000", [
      ...[result("same"), result("slow", 100, 70), result("new"), result("null", null)],
    ]);
    compare = (...flags) => cli(["compare", a.url, b.url, ...flags], { env });
  });

  test("every key is equal, different or in one output only", async () => {
    const { code, json } = await compare("--json");
    expect(code).toBe(1);
    expect(json).toMatchObject({
      keys: 7,
      equal: 1,
      beyond_tolerance: 4,
      only_in_a: 1,
      only_in_b: 1,
      repeated_in_a: 1,
    });
    expect(json.distance.bands.map(({ keys }) => keys)).toEqual([2, 1, 1, 0, 0, 1]);
    expect(json.distance.worst.map(({ key }) => key)).toEqual(["null", "1", "2"]);
    expect(json.duration.worst).toEqual([{ month: "2025-12", key: "slow", a: 10, b: 70 }]);
    expect(json.samples).toMatchObject({ only_in_a: [{ key: "old" }], only_in_b: [{ key: "new" }] });
  });

  test.each([
    [["--tolerance", "1%"], 0],
    [["--tolerance", "0.99%"], 1],
    [["--tolerance", "10m,0s"], 0],
    [["--tolerance", "10s"], 1],
    [["--tolerance", "0.1m", "--allow", "50%"], 0],
    [["--tolerance", "0.1m", "--allow", "49%"], 1],
    [["--tolerance", "near"], 2],
    [["--allow", "5"], 2],
  ])("%p sets the exit code to %d", async (flags, code) => {
    expect((await compare("--month", "2025-11", ...flags)).code).toBe(code);
  });
});

test("a mistyped output is an error, not an agreement", async () => {
  const { code, stderr } = await cli(["compare", scratch(), scratch()]);
  expect(code).toBe(2);
  expect(stderr).toContain("holds no results");
});

test("the counts do not depend on how many buckets the join takes", async () => {
  const [a, b] = [new FolderStore(scratch()), new FolderStore(scratch())];
  const rows = (from, to, shift) =>
    Array.from({ length: to - from }, (_, i) => result(`é${from + i}`, shift(from + i)));
  await plant(a, "2025-12", "dedupe_a_000", rows(0, 3000, Number));
  await plant(a, "2025-12", "dedupe_a_001", rows(2900, 5000, Number));
  await plant(b, "2025-12", "dedupe_b_000", rows(400, 5200, (n) => (n % 100 ? n : n * 2)).reverse());
  const tables = openTables();
  const settings = await loadSettings(undefined, {}, []);
  const reader = { settings, tables, log: silentLog, stop: new AbortController().signal, workDir: scratch() };
  for (const bucketBytes of [1e9, 2000]) {
    const found = await compareOutputs([a, b], null, parseTolerance(), reader, bucketBytes);
    expect(found).toMatchObject({
      equal: 4554,
      beyond_tolerance: 46,
      only_in_a: 400,
      only_in_b: 200,
      repeated_in_a: 100,
    });
    expect(found.distance.worst.map(({ a }) => a)).toEqual(Array.from({ length: 10 }, (_, i) => 4900 - i * 100));
  }
  await tables.close();
});
