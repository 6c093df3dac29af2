import { expect, test } from "bun:test";
import { FAR_FROM_ROAD, fakeOsrm, fakeSnap, NO_ROUTE, refusal } from "../support/fake-osrm.ts";
import { expectAllAnswered, orders, pairsOf, readable, routerFor, type Trip } from "./harness.ts";

const [[store, home]] = orders(1);

/** A table for `store` that says the same about every spoke. */
function table(points: unknown[], { distance = 100, duration = 10, snap = fakeSnap(store), spokeSnap = 5 }) {
  const waypoints = points.map((_, i) => ({ distance: i ? spokeSnap : snap }));
  const [distances, durations] = [distance, duration].map((cell) => [points.map(() => cell)]);
  return Response.json({ code: "Ok", distances, durations, sources: [waypoints[0]], destinations: waypoints });
}

test.each(["table", "route"])("method: %s answers every row in its place", async (method) => {
  const fake = await fakeOsrm();
  const odd: Trip[] = [
    [store, FAR_FROM_ROAD],
    [store, NO_ROUTE],
    [store, store],
    [NO_ROUTE, FAR_FROM_ROAD],
    [home, store],
  ];
  await expectAllAnswered(routerFor(fake.url, { osrm: { method } }), [...orders(900), ...odd, ...orders(50)]);
});

test("no pairs need no request", async () => {
  const fake = await fakeOsrm();
  await expectAllAnswered(routerFor(fake.url), []);
  expect(fake.requests).toBe(0);
});

test.each([
  ["origins", (trip) => trip],
  ["destinations", (trip) => trip.toReversed()],
])("pairs that share %s are asked once each, in full tables", async (_, turn) => {
  const fake = await fakeOsrm();
  const trips = orders(4000, 2).map(turn);
  const { traffic } = await expectAllAnswered(routerFor(fake.url), [...trips, ...trips]);
  expect(fake.pairs).toBe(4000);
  expect(traffic).toEqual({ requests: 2 * (2 + 8), retries: 0, statuses: { 200: 20 } });
});

test("a pair or a hub of an earlier call is not asked again, and a pair that differs in one digit is", async () => {
  const fake = await fakeOsrm();
  const router = routerFor(fake.url);
  const trips: Trip[] = [...orders(500), [store, NO_ROUTE], [store, FAR_FROM_ROAD]];
  await expectAllAnswered(router, trips);
  expect((await expectAllAnswered(router, trips.toReversed())).traffic.requests).toBe(0);
  expect((await expectAllAnswered(router, orders(600))).traffic.requests).toBe(5);

  const nudged = [0, 1, 2, 3].map((at) => [...store, ...home].map((degrees, i) => degrees + (i === at ? -1e-6 : 0)));
  const before = fake.pairs;
  await expectAllAnswered(router, [[home, store], ...nudged.map((p): Trip => [p.slice(0, 2), p.slice(2)])]);
  expect(fake.pairs - before).toBe(5);
});

test("a cache that overflows forgets, and gives no pair another's answer", async () => {
  const fake = await fakeOsrm();
  const router = routerFor(fake.url, { run: { block_rows: 50 } });
  for (const count of [70, 130, 40, 350, 350]) await expectAllAnswered(router, orders(count));
  expect(fake.pairs).toBeGreaterThanOrEqual(350 + 250);
});

const strays = [-40, -45, -55].map((longitude): Trip => [store, [longitude, -20]]);

test.each([
  ["far points get a table of their own", [...strays, ...orders(30, 1)], {}, [3, 30]],
  ["a hub may have far points only", strays, {}, [3]],
  ["even one far point goes by table", [strays[0], ...orders(30, 1)], {}, [1, 30]],
  ["a hub with few spokes has smaller tables", orders(240, 1), {}, [80, 80, 80]],
  ["a small table stays whole", orders(70, 1), {}, [70]],
  ["under a cap on requests, tables are full", orders(240, 1), { max_requests_per_second: 1000 }, [240]],
])("%s", async (_, trips, osrm, expected) => {
  const fake = await fakeOsrm();
  const sizes: number[] = [];
  fake.fault = ({ service, points }) => void (service === "table" && sizes.push(points.length - 1));
  await expectAllAnswered(routerFor(fake.url, { osrm }), trips);
  expect(sizes.toSorted()).toEqual(expected);
});

test("several workers and overlapping calls keep their answers apart", async () => {
  const fake = await fakeOsrm();
  const router = routerFor(fake.url, { run: { workers: 3, concurrency: 2 } });
  await Promise.all([expectAllAnswered(router, orders(20_000)), expectAllAnswered(router, orders(9000, 70))]);
  expect(fake.mostInFlight).toBeLessThanOrEqual(6);
});

test("progress rises to the number of pairs", async () => {
  const seen: number[] = [];
  const trips = [...orders(20_000), ...orders(100)];
  await routerFor((await fakeOsrm()).url).route(pairsOf(trips), { onProgress: (pairs) => seen.push(pairs) });
  expect(seen.length).toBeGreaterThan(1);
  expect(seen).toEqual(seen.toSorted((a, b) => a - b));
  expect(seen.at(-1)).toBe(trips.length);
});

test("progress is told while a slow OSRM is still at its first few pairs", async () => {
  const fake = await fakeOsrm();
  const stop = new AbortController();
  fake.fault = ({ number }) => (number > 5 ? "hang" : undefined);
  const router = routerFor(fake.url, { osrm: { method: "route", timeout_seconds: 1000 } });
  const { unfinished } = await router.route(pairsOf(orders(20)), {
    signal: stop.signal,
    onProgress: (pairs) => pairs === 5 && stop.abort(pairs),
  });
  expect(unfinished).toBe(5);
});

test.each([
  ["a null cell", { distance: null, duration: null }],
  ["a negative cell", { distance: -0.5, duration: 0 }],
  ["a zero cell", { distance: 0, duration: 0 }],
  ["a short cell that ends right on a road", { distance: 3.6, duration: 0.2, spokeSnap: 0 }],
  ["an origin that was moved off its island", { snap: 40 }],
])("/route overrules %s", async (_, cells) => {
  const fake = await fakeOsrm();
  fake.fault = ({ service, points }) => (service === "table" ? table(points, cells) : undefined);
  await expectAllAnswered(routerFor(fake.url), orders(20, 1));
});

test("a busy origin on an island gets no table at all", async () => {
  const fake = await fakeOsrm();
  const tables: boolean[] = [];
  fake.fault = ({ service, points, probe }) => {
    if (service !== "table") return undefined;
    tables.push(probe);
    return table(points, { snap: 40 });
  };
  await expectAllAnswered(routerFor(fake.url), orders(500, 1));
  expect(tables).toEqual([true]);
});

test("a table goes without waypoints only when no point of it can be far from a road", async () => {
  const fake = await fakeOsrm();
  const lean: boolean[] = [];
  fake.fault = ({ service, probe, url }) =>
    void (service === "table" && !probe && lean.push(url.includes("skip_waypoints")));
  // The fake's roads end at latitude -60.
  const trips = Array.from(
    { length: 1000 },
    (_, i): Trip => [
      [-51, -59.9],
      [-51, -59.901 - (i < 990 ? i / 1e6 : i / 1e3)],
    ],
  );
  const { answers } = await expectAllAnswered(routerFor(fake.url), trips);
  expect(lean.toSorted()).toEqual([false, ...Array(6).fill(true)]);
  expect(answers.destinationSnaps[999]).toBe(50_000);

  const all = await expectAllAnswered(routerFor(fake.url, { output: { quality_columns: true } }), trips);
  expect([...all.answers.originSnaps]).toEqual(trips.map(([from]) => fakeSnap(from)));
  expect([...all.answers.destinationSnaps]).toEqual(trips.map(([, to]) => fakeSnap(to)));
});

test("max_snap_meters: null accepts any distance from a road", async () => {
  const router = routerFor((await fakeOsrm()).url, { osrm: { max_snap_meters: null } });
  const { answers } = await router.route(pairsOf([...orders(10, 1), [store, FAR_FROM_ROAD]]));
  expect(readable(answers).at(-1).status).toBe("ok");
});

test.each([
  ["InvalidValue", "invalid_coordinate"],
  ["NoSegment", "far_from_road"],
])("a point that OSRM refuses as %s costs only its own row", async (code, status) => {
  const fake = await fakeOsrm();
  const trips = orders(400, 1);
  fake.fault = ({ points }) => (points.some((point) => `${point}` === `${home}`) ? refusal(code) : undefined);
  const got = readable((await routerFor(fake.url).route(pairsOf(trips))).answers);
  expect(got.map((answer) => answer.status)).toEqual([status, ...Array(399).fill("ok")]);
  expect(fake.requests).toBeLessThan(30);
});

test("no table is sent whose URL OSRM would hang up on", async () => {
  const fake = await fakeOsrm();
  fake.fault = ({ url }) => (url.length > 25_000 ? "reset" : undefined);
  const trips = Array.from({ length: 5000 }, (_, i): Trip => [store, [-51 + (i % 71) / 200, -30 + (i % 73) / 200]]);
  const { traffic } = await expectAllAnswered(routerFor(fake.url, { osrm: { table_size: 5000 } }), trips);
  expect(Object.keys(traffic.statuses)).toEqual(["200"]);
  expect(traffic.requests).toBeLessThan(10);
});

test("points on the equator, the meridian and the edges of the globe are written as OSRM reads them", async () => {
  const fake = await fakeOsrm();
  const urls: string[] = [];
  fake.fault = ({ url }) => void urls.push(url);
  const points = [
    [-51.07, 1e-6],
    [-1e-6, 5],
    [180, 59],
    [-180, -59],
    [0, -1e-6],
  ];
  await expectAllAnswered(
    routerFor(fake.url),
    points.flatMap((from) => points.map((to) => [from, to])),
  );
  expect(urls.filter((url) => /\de-\d/.test(url))).toEqual([]);
});
