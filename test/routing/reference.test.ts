import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { endpointOf, exchange } from "../../src/routing/exchange.ts";
import { routeQuery, tableQuery } from "../../src/routing/queries.ts";
import { fakeOsrm, type Point } from "../support/fake-osrm.ts";
import { hasShared, SHARED } from "../support/needs.ts";
import { realOsrm } from "../support/osrm.ts";
import { pairsOf, readable, routerFor, surroundings, type Trip } from "./harness.ts";

const ISLAND: Point = [-51.162498, -30.001323];

/** Half are ordinary orders, half are hard. Their recorded answers are another release's, so the server is asked. */
function reference() {
  const lines = readFileSync(join(SHARED, "osrm/reference.csv"), "utf8").trim().split(/\r?\n/).slice(1);
  return lines.map((line): Trip => {
    const [x1, y1, x2, y2] = line.split(",").slice(2, 6).map(Number);
    return [
      [x1, y1],
      [x2, y2],
    ];
  });
}

async function answersTo(trips: Trip[], osrm = {}, output = {}) {
  const router = routerFor(await realOsrm(), { osrm, output });
  await router.ready();
  const { answers, traffic, unfinished } = await router.route(pairsOf(trips));
  expect(unfinished).toBeNull();
  return { got: readable(answers), traffic };
}

function expectOnlyTiesToDiffer(got, expected, ties = 20) {
  expect(got.map(({ status }) => status)).toEqual(expected.map(({ status }) => status));
  expect(got.filter(({ distance, duration }) => distance < 0 || duration < 0)).toEqual([]);
  const off = got.filter(({ distance }, row) => Math.abs(distance - expected[row].distance) > 1);
  expect(off.length).toBeLessThanOrEqual(ties);
}

describe.if(hasShared())("on real OSRM", () => {
  test("method: route gives exactly what /route answers", async () => {
    const trips = reference().filter((_, row) => row % 10 === 0);
    const expected = [];
    for (const [from, to] of trips) {
      const { routes } = await (await fetch(`${await realOsrm()}/route/v1/driving/${from};${to}`)).json();
      const { distance, duration } = routes?.[0] ?? {};
      expected.push(routes ? { status: "ok", distance, duration } : { status: "no_route" });
    }
    expect((await answersTo(trips, { method: "route" })).got).toEqual(expected);
  });

  test("method: table differs from /route only by ties", async () => {
    const trips = reference();
    const { got, traffic } = await answersTo(trips);
    expectOnlyTiesToDiffer(got, (await answersTo(trips, { method: "route" })).got);
    expect(traffic.requests).toBeLessThan(trips.length / 2);
  });

  test("short hops, from anywhere and from right on a road, agree with /route", async () => {
    const starts = reference()
      .slice(0, 150)
      .map(([, to]) => to);
    const nearest = async (point) =>
      (await (await fetch(`${await realOsrm()}/nearest/v1/driving/${point}`)).json()).waypoints[0].location;
    const hops = [...starts, ...(await Promise.all(starts.map(nearest)))].flatMap(([x, y], hub) =>
      Array.from(
        { length: 10 },
        (_, i): Trip => [
          [x, y],
          [x + Math.cos(hub + i) * i * 1e-5, y + Math.sin(hub + i) * i * 1e-5],
        ],
      ),
    );
    const [{ got }, exact] = await Promise.all([answersTo(hops), answersTo(hops, { method: "route" })]);
    expect(got.filter(({ duration }) => duration < 1).length).toBeGreaterThan(1000);
    expect(got.map(({ duration }) => duration)).toEqual(exact.got.map(({ duration }) => duration));
    expectOnlyTiesToDiffer(got, exact.got, 0);
  });

  test("tables without waypoints give the answers of tables with them", async () => {
    const homes = reference()
      .slice(0, 1000)
      .map(([, to]) => to);
    const trips = [homes[0], ISLAND].flatMap((hub) =>
      [...homes, [-51.162506, -30.001331], [-50, -31]].map((to): Trip => [hub, to]),
    );
    const [lean, full] = await Promise.all([answersTo(trips), answersTo(trips, {}, { quality_columns: true })]);
    expect(lean.got).toEqual(full.got);
    expect(lean.got.slice(-2)).toEqual([{ status: "ok", distance: 1.2, duration: 0.1 }, { status: "far_from_road" }]);
  });

  /** Pairs around these points, many of which lie on one segment, on one road island, or far from any road. */
  function around(centres: Point[], hubs: number, spokes: number): Trip[] {
    const near = ([x, y]: Point, turn: number, meters: number): Point => [
      x + Math.cos(turn) * meters * 1e-5,
      y + Math.sin(turn) * meters * 1e-5,
    ];
    return centres.flatMap((centre) =>
      Array.from({ length: hubs * spokes }, (_, i): Trip => {
        const hub = near(centre, i % hubs, ((i % hubs) ** 2 / hubs ** 2) * 400);
        return [hub, near(hub, i * 7, [0, 3, 20, 60, 300, 2000, 40_000][Math.floor(i / 3) % 7])];
      }),
    );
  }
  const centres = (): Point[] => [ISLAND, ...reference().flatMap(([, to], row) => (row % 1500 ? [] : [to]))];

  test("pairs without a shared end get exactly the answers of /route from their chains", async () => {
    const trips = around(centres(), 400, 1);
    const answers = async (method: string) => routerFor(await realOsrm(), { osrm: { method } }).route(pairsOf(trips));
    const [table, route] = [await answers("table"), await answers("route")];
    for (const column of ["verdicts", "distances", "durations", "originSnaps", "destinationSnaps"])
      expect([...table.answers[column]]).toEqual([...route.answers[column]]);
    expect(table.traffic.requests).toBeLessThan(trips.length / 2);
  });

  test("many small hubs, on road islands and off them, agree with /route", async () => {
    const trips = around(centres(), 40, 14);
    const { got } = await answersTo(trips);
    expectOnlyTiesToDiffer(got, (await answersTo(trips, { method: "route" })).got, 5);
  });

  test("tables towards a shared destination agree with /route as well", async () => {
    const trips = reference().map(([from, to]): Trip => [to, from]);
    const { got, traffic } = await answersTo(trips);
    expectOnlyTiesToDiffer(got, (await answersTo(trips, { method: "route" })).got);
    expect(traffic.requests).toBeLessThan(trips.length / 2);
  });
});

test.if(hasShared())("the recorded replies of OSRM v6.0.0 are read as they were meant", async () => {
  const fake = await fakeOsrm();
  const { settings } = surroundings(fake.url);
  const lines = readFileSync(join(SHARED, "osrm/replies.jsonl"), "utf8").trim().split("\n");
  for (const { path, status, body } of lines.map((line) => JSON.parse(line))) {
    fake.fault = () => Response.json(body, { status });
    const points = new Int32Array(2 * (body.destinations?.length ?? 2));
    const query = path.startsWith("/table") ? tableQuery(points, false, true) : routeQuery(points);
    const answer = body.routes ? { distance: body.routes[0].distance } : { distances: body.distances?.[0] };
    expect(await exchange(endpointOf(settings.osrm, {}), query)).toMatchObject(
      status === 200 ? { kind: "answer", answer } : { kind: "refusal", code: body.code },
    );
  }
});
