import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { SHARED } from "../support/needs.ts";
import { hasOsrm, realOsrm } from "../support/osrm.ts";
import { pairsOf, readable, routerFor, type Trip } from "./harness.ts";

function reference() {
  const lines = readFileSync(join(SHARED, "osrm/reference.csv"), "utf8").trim().split(/\r?\n/).slice(1);
  const rows = lines.map((line) => line.split(","));
  return {
    trips: rows.map(
      ([, , x1, y1, x2, y2]): Trip => [
        [+x1, +y1],
        [+x2, +y2],
      ],
    ),
    expected: rows.map(([, , , , , , distance, duration, status]) =>
      status === "ok" ? { status, distance: +distance, duration: +duration } : { status },
    ),
  };
}

async function answersTo(trips: Trip[], osrm = {}) {
  const router = routerFor(await realOsrm(), { osrm });
  await router.ready();
  const { answers, traffic, unfinished } = await router.route(pairsOf(trips));
  expect(unfinished).toBeNull();
  return { got: readable(answers), traffic };
}

function expectOnlyTiesToDiffer(got, expected) {
  expect(got.map(({ status }) => status)).toEqual(expected.map(({ status }) => status));
  expect(got.filter(({ distance, duration }) => distance < 0 || duration < 0)).toEqual([]);
  const off = got.filter(({ distance }, row) => Math.abs(distance - expected[row].distance) > 1);
  expect(off.length).toBeLessThanOrEqual(20);
}

describe.if(hasOsrm())("on real OSRM", () => {
  test("method: route gives every reference answer exactly", async () => {
    const { trips, expected } = reference();
    expect((await answersTo(trips, { method: "route" })).got).toEqual(expected);
  });

  test("method: table differs from the reference only by ties", async () => {
    const { trips, expected } = reference();
    const { got, traffic } = await answersTo(trips);
    expectOnlyTiesToDiffer(got, expected);
    expect(traffic.requests).toBeLessThan(trips.length / 2);
  });

  test("tables towards a shared destination agree with /route as well", async () => {
    const trips = reference().trips.map(([from, to]): Trip => [to, from]);
    const { got, traffic } = await answersTo(trips);
    expectOnlyTiesToDiffer(got, (await answersTo(trips, { method: "route" })).got);
    expect(traffic.requests).toBeLessThan(trips.length / 2);
  });
});
