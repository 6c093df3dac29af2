import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { claimOf } from "../../src/pipeline/plan-night.ts";
import { Sorter } from "../../src/sources/sort-sources.ts";
import { EMPTY_LEDGER } from "../../src/state/ledger.ts";
import { standingOf } from "../../src/state/snapshot.ts";

const sortSources = (entries, exclude) => new Sorter({ layout: "{year}-{month}", exclude }).sort(entries);
const CHECKPOINT = "2025-12-01T04:15:30+00:00";
const entry = (key: string, modified = 0) => ({ key, size: 1, etag: "e", modified });

test.each([
  ["2026-01", false, false, "incremental"],
  ["2026-01", true, false, "incremental"],
  ["2026-05", true, false, "incremental"],
  ["2025-12", false, false, "incremental"],
  ["2025-12", true, true, "incremental"],
  ["2025-12", true, false, "closed"],
  ["2025-11", false, true, "historical"],
  ["2025-11", true, true, "closed"],
])("on New Year's Day in UTC, %s (completed: %p, checkpoint: %p) is %s", (month, completed, checkpoint, standing) => {
  const bookmark = {
    completed_partitions: completed ? [month] : [],
    delta_timestamps: checkpoint ? { [month]: CHECKPOINT } : {},
  };
  expect(standingOf(month, bookmark, new Date("2025-12-31T21:00:00-03:00"))).toBe(standing);
});

test("source files are taken by time, then name, without what engines leave beside them", () => {
  const skipped = ["_SUCCESS", "_temporary/0/a.parquet", "day=1/.a.parquet.crc", "day=1_$folder$"].map(
    (name) => `2025-12/${name}`,
  );
  const entries = [...skipped, "2025-13/a.parquet", "old/2025-12/a.parquet", "2025-12/bad [1].parquet"].map((key) =>
    entry(key),
  );
  entries.push(entry("2025-12/a.parquet", 2), entry("2025-12/day=1/c.parquet", 1), entry("2025-12/b.parquet", 1));
  const sources = sortSources(entries, ["2025-12/bad [1].parquet"]);
  expect([...sources.keys()]).toEqual(["2025-12"]);
  expect(sources.get("2025-12").files.map(({ key }) => key.slice(8))).toEqual([
    "b.parquet",
    "day=1/c.parquet",
    "a.parquet",
  ]);
});

test("a checkpoint lies strictly below every unfinished file, and as high as that allows", () => {
  const someFiles = fc.array(fc.record({ modified: fc.nat(5), done: fc.boolean() }), { minLength: 1 });
  const property = fc.property(someFiles, (drawn) => {
    const entries = drawn.map(({ modified }, i) => entry(`2025-12/${i}`, modified));
    const files = Object.fromEntries(
      entries.filter((_, i) => drawn[i].done).map(({ key }) => [key, { etag: "e", state: "done" }]),
    );
    const allowed = drawn.filter((file) => drawn.every((other) => other.done || other.modified > file.modified));
    expect(claimOf("incremental", sortSources(entries, []).get("2025-12"), { ...EMPTY_LEDGER, files })).toBe(
      allowed.length > 0 ? Math.max(...allowed.map(({ modified }) => modified)) : null,
    );
  });
  fc.assert(property, { seed: 1 });
});
