// The range, on a fake OSRM: what it costs when it is off, and what faults do to it.
import { expect, test } from "bun:test";
import { Verdict } from "../../src/core/rows.ts";
import { FAR_FROM_ROAD, fakeOsrm, NO_ROUTE, type Point, refusal } from "../support/fake-osrm.ts";
import { ROOT } from "../support/needs.ts";
import { newJob, order } from "../support/orders.ts";
import { expectAllAnswered, pairsOf, readable, routerFor, type Trip } from "./harness.ts";

const STORE: Point = [-51.200_011, -30.100_022];
const customer = (i: number): Point => [-51.190_001 + i / 1000, -30.090_002];
const TRIPS: Trip[] = Array.from({ length: 20 }, (_, i) => [STORE, customer(i)]);

const withRange = (url: string, osrm = {}, run = {}) => routerFor(url, { osrm, run, output: { range_columns: true } });
const rangesOf = ({ answers }) => Array.from(answers.lows, (low, row) => [low, answers.highs[row]]);
const isDoorOf = (pin: Point) => (point: Point) =>
  `${point}` !== `${pin.map((degrees) => Number(degrees.toFixed(6)))}` &&
  Math.hypot(point[0] - pin[0], point[1] - pin[1]) < 0.0003;

test("without the range, a night sends exactly the requests that the last release sent", async () => {
  const job = await newJob();
  const busy = Array.from({ length: 600 }, (_, n) => order(n, {}, 1));
  const others = Array.from({ length: 30 }, (_, n) => order(601 + n, { poc_latitude: -30.0123 }, 12));
  const lost = [FAR_FROM_ROAD, NO_ROUTE].map(([x, y], n) => order(700 + n, { order_longitude: x, order_latitude: y }));
  await job.add("2025-12/a.parquet", [...busy, ...others, ...lost]);
  const sent: string[] = [];
  job.osrm.fault = ({ url }) => void sent.push(url);
  expect((await job.run()).code).toBe(0);
  const released = await Bun.file(`${ROOT}/test/fixtures/requests-format-2.txt`).text();
  expect(sent.sort()).toEqual(released.trim().split("\n"));
});

test("a range holds its distance, and depends on neither the method, the other rows nor the cache", async () => {
  const { url } = await fakeOsrm();
  const router = withRange(url);
  const all = await expectAllAnswered(router, [...TRIPS, TRIPS[0]]);
  const ranges = rangesOf(all).slice(0, -1);
  for (const [row, [low, high]] of rangesOf(all).entries()) {
    expect(all.answers.distances[row] - low).toBeWithin(25, 100);
    expect(high - all.answers.distances[row]).toBeWithin(25, 100);
  }
  const cached = await expectAllAnswered(router, TRIPS);
  expect([cached.traffic.requests, rangesOf(cached)]).toEqual([0, ranges]);
  expect(rangesOf(await expectAllAnswered(withRange(url, { method: "route" }), TRIPS))).toEqual(ranges);
  expect(rangesOf(await expectAllAnswered(withRange(url), TRIPS.slice(7, 8)))).toEqual(ranges.slice(7, 8));
});

test("many origins share the tables of one store", async () => {
  const { url } = await fakeOsrm();
  const inbound = Array.from({ length: 200 }, (_, i): Trip => [customer(i), STORE]);
  const routed = await expectAllAnswered(withRange(url), inbound);
  expect(rangesOf(routed).filter(([low, high]) => !(high - low > 50 && high - low < 200))).toEqual([]);
  expect(routed.traffic.requests).toBeLessThan(60);
});

test("with pin_meters 0, the range is the distance", async () => {
  const routed = await expectAllAnswered(withRange((await fakeOsrm()).url, { pin_meters: 0 }), TRIPS);
  expect(rangesOf(routed)).toEqual(
    Array.from(routed.answers.distances, (meters) => Array(2).fill(Math.fround(meters))),
  );
});

for (const [whose, pin, owed] of [
  ["a customer", customer(3), [3]],
  ["a store", STORE, [0, 1, 2, 3, 4]],
] as const) {
  test(`when OSRM always fails on a door of ${whose}, the rows are owed and get no narrower range`, async () => {
    const fake = await fakeOsrm();
    const trips = TRIPS.slice(0, 5);
    const sound = rangesOf(await expectAllAnswered(withRange(fake.url), trips));
    const isDoor = isDoorOf(pin);
    fake.fault = ({ points }) => (points.some(isDoor) ? new Response("", { status: 500 }) : undefined);
    const routed = await withRange(fake.url, { attempts: 1 }).route(pairsOf(trips));
    expect(routed.unfinished).toBeNull();
    for (const [row, { status }] of readable(routed.answers).entries()) {
      expect(status).toBe(owed.includes(row) ? "owed" : "ok");
      if (status === "ok") expect(rangesOf(routed)[row]).toEqual(sound[row]);
    }
  });
}

test("a door without a road or a route is left out", async () => {
  const fake = await fakeOsrm();
  for (const code of ["NoRoute", "NoSegment"]) {
    const isDoor = (point: Point) => isDoorOf(STORE)(point) || isDoorOf(customer(0))(point);
    fake.fault = ({ points }) => (points.some(isDoor) ? refusal(code) : undefined);
    const routed = await expectAllAnswered(withRange(fake.url), TRIPS.slice(0, 1));
    const [meters] = routed.answers.distances;
    expect(rangesOf(routed)).toEqual([[meters - 25, meters + 25].map(Math.fround)]);
  }
});

test("a stop leaves each row either pending or with its whole range", async () => {
  const fake = await fakeOsrm();
  const trips = Array.from({ length: 200 }, (_, i): Trip => [[STORE[0] - (i % 40) / 1000, STORE[1]], customer(i)]);
  const whole = await expectAllAnswered(withRange(fake.url), trips);
  const [stopper, last] = [new AbortController(), fake.requests * 1.6];
  fake.fault = ({ number }) => void (number > last && stopper.abort());
  const stopped = await withRange(fake.url).route(pairsOf(trips), { signal: stopper.signal });
  const done = [...trips.keys()].filter((row) => stopped.answers.verdicts[row] !== Verdict.pending);
  expect(done.length).toBeWithin(1, trips.length);
  expect(done.map((row) => rangesOf(stopped)[row])).toEqual(done.map((row) => rangesOf(whole)[row]));
});
