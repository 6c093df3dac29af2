import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { settingsSchema } from "../../src/config/settings-schema.ts";
import { parallelismOf } from "../../src/routing/osrm-router.ts";
import { batchesOf, planPairs } from "../../src/routing/pair-order.ts";

test("a plan holds each distinct pair once, with the pairs of a hub together", () => {
  const longitude = fc.constantFrom(-180e6, -1, 0, 1, 600, 180e6);
  const latitude = fc.constantFrom(-90e6, 0, 1, 90e6);
  const pairs = fc.array(fc.tuple(longitude, latitude, longitude, latitude), { maxLength: 300, size: "max" });
  const property = fc.property(pairs, (rows) => {
    const { firsts, order, inbound } = planPairs(Int32Array.from(rows.flat()));
    const texts = rows.map(String);
    expect([...firsts]).toEqual(texts.map((text) => texts.indexOf(text)));
    expect([...order.toSorted()]).toEqual([...new Set(firsts)]);
    const hubs = Array.from(order, (row) => String(inbound ? rows[row].slice(2) : rows[row].slice(0, 2)));
    expect(hubs.filter((hub, i) => hub !== hubs[i - 1])).toEqual([...new Set(hubs)]);
  });
  fc.assert(property, { seed: 1 });
});

test("batches hold the whole order, and part a hub only when it is very large", () => {
  const spokes = [5000, 5000, 100, 40_000, 7000];
  const pairs = Int32Array.from(spokes.flatMap((n, hub) => Array.from({ length: n }, (_, i) => [hub, 0, i, 1]).flat()));
  const plan = planPairs(pairs);
  const batches = batchesOf(pairs, plan);
  expect(batches.flatMap((rows) => [...rows])).toEqual([...plan.order]);
  expect(batches.map((rows) => rows.length)).toEqual([10_000, 16_000, 16_000, 8100, 7000]);
});

test("the spokes of a hub follow a curve without jumps", () => {
  const [side, step] = [64, 1024];
  const cells = Array.from({ length: side * side }, (_, i) => (i * 1021) % (side * side));
  const pairs = Int32Array.from(
    cells.flatMap((cell) => [
      1,
      1,
      -180e6 + 2 ** 27 + (cell % side) * step,
      -90e6 + 2 ** 26 + Math.floor(cell / side) * step,
    ]),
  );
  const { order } = planPairs(pairs);
  const gap = (i: number, axis: number) => Math.abs(pairs[order[i] * 4 + axis] - pairs[order[i + 1] * 4 + axis]);
  expect(new Set(cells.slice(1).map((_, i) => gap(i, 2) + gap(i, 3)))).toEqual(new Set([step]));
});

test("auto leaves a local OSRM most cores, stays within what fetch can send, and is gentle with a remote one", () => {
  const auto = settingsSchema.parse({});
  expect(parallelismOf(auto, 2, true)).toEqual({ workers: 1, concurrency: 32 });
  expect(parallelismOf(auto, 64, true)).toEqual({ workers: 8, concurrency: 32 });
  expect(parallelismOf(auto, 64, false)).toEqual({ workers: 1, concurrency: 32 });
});
