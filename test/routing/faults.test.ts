import { describe, expect, test } from "bun:test";
import { ServiceError } from "../../src/core/errors.ts";
import { RetryBudget } from "../../src/routing/client.ts";
import { type Fault, fakeOsrm, NO_ROUTE, refusal } from "../support/fake-osrm.ts";
import { expectAllAnswered, expectAnswersSoFarRight, orders, pairsOf, routerFor } from "./harness.ts";

const page = (status: number, headers = {}) => new Response("<html><h1>Sorry</h1></html>", { status, headers });

const FAULTS: Record<string, () => Fault> = {
  "resets connections": () => "reset",
  hangs: () => "hang",
  "cuts its JSON short": () => "cut",
  "answers 429": () => page(429),
  "answers 500": () => page(500),
  "answers 502": () => page(502),
  "answers a page with status 200": () => page(200),
  "answers a page with status 400": () => page(400),
  "answers Ok and nothing else": () => Response.json({ code: "Ok" }),
  "answers null": () => Response.json(null),
  "answers a table of another size": () =>
    Response.json({ code: "Ok", distances: [[1]], durations: [[1]], destinations: [{ distance: 1 }] }),
};

async function expectFailure(router, trips, message: RegExp) {
  const routed = await router.route(pairsOf(trips));
  expect(routed.unfinished).toBeInstanceOf(ServiceError);
  expect(routed.unfinished.message).toMatch(message);
  return expectAnswersSoFarRight(routed, trips);
}

describe.concurrent("an OSRM that", () => {
  test.each(Object.keys(FAULTS))("%s now and then costs retries, never a row", async (name) => {
    const fake = await fakeOsrm();
    const seen = new Set<string>();
    fake.fault = ({ url, number }) => (seen.size < seen.add(url).size && number % 3 === 0 ? FAULTS[name]() : undefined);
    const router = routerFor(fake.url, { osrm: { timeout_seconds: name === "hangs" ? 1 : 30, attempts: 20 } });
    const { traffic } = await expectAllAnswered(router, [...orders(1000), ...orders(20, 20)]);
    expect(traffic.retries).toBeGreaterThan(0);
  });

  test.each(Object.keys(FAULTS))("%s for good fails the call, and rejects nothing", async (name) => {
    const fake = await fakeOsrm();
    fake.fault = FAULTS[name];
    const router = routerFor(fake.url, { osrm: { timeout_seconds: 0.3, ready_seconds: 0.3 } });
    expect(await expectFailure(router, orders(1000), /^Routing broke off. OSRM at http:.* was not ready/)).toBe(0);
  });

  test.each<[string, () => Fault]>([
    ["TooBig", () => refusal("TooBig")],
    ["414", () => page(414)],
    ["a dropped connection", () => "reset"],
  ])("meets long requests with %s gets tables that fit", async (_, fault) => {
    const fake = await fakeOsrm();
    let tooLong = 0;
    fake.fault = ({ points }) => (points.length > 40 && ++tooLong ? fault() : undefined);
    const router = routerFor(fake.url, { osrm: { attempts: 2 } });
    await expectAllAnswered(router, orders(2000));
    const whileLearning = tooLong;
    const { traffic } = await expectAllAnswered(router, orders(5000).slice(2000));
    expect(tooLong).toBe(whileLearning);
    expect(traffic.requests).toBeLessThan(3000 / 15);
  });

  test("has no /table is asked by /route", async () => {
    const fake = await fakeOsrm();
    fake.fault = ({ service }) => (service === "table" ? page(404) : undefined);
    await expectAllAnswered(routerFor(fake.url, { osrm: { attempts: 2 } }), orders(200));
  });

  test("drops every table with one point in it keeps getting full tables for the others", async () => {
    const fake = await fakeOsrm();
    const trips = orders(4000, 1);
    const poisoned = (points) => points.length > 2 && points.some((point) => `${point}` === `${trips[0][1]}`);
    fake.fault = ({ points }) => (poisoned(points) ? "reset" : undefined);
    const router = routerFor(fake.url, { osrm: { attempts: 2 } });
    await expectAllAnswered(router, trips.slice(0, 2000));
    expect((await expectAllAnswered(router, trips.slice(2000))).traffic.requests).toBe(8);
  });

  test.each([2, 5])("restarts in mid-run is left alone until it is ready, with attempts: %d", async (attempts) => {
    const fake = await fakeOsrm();
    let probesWhileDown = 0;
    let requestsWhileDown = 0;
    fake.fault = ({ number, probe }) => {
      if (number < 50 || probesWhileDown >= 4) return undefined;
      if (probe) probesWhileDown++;
      else requestsWhileDown++;
      return page(502);
    };
    const router = routerFor(fake.url, { osrm: { method: "route", attempts }, run: { concurrency: 4 } });
    await expectAllAnswered(router, orders(600));
    expect(requestsWhileDown).toBeLessThan(15);
    expect(router.lines).toEqual([
      expect.stringMatching(/^Waiting up to 300 s/),
      expect.stringMatching(/^OSRM is ready/),
    ]);
  });

  test("stops listening and comes back loses no row", async () => {
    const fake = await fakeOsrm();
    fake.fault = ({ number }) => {
      if (number !== 20) return undefined;
      fake.stop();
      setTimeout(fake.start, 700);
      return "reset";
    };
    const { traffic } = await expectAllAnswered(routerFor(fake.url), orders(10_000));
    expect(traffic.statuses.none).toBeGreaterThan(0);
  });

  test("goes down for good leaves the answers that it gave", async () => {
    const fake = await fakeOsrm();
    fake.fault = ({ number }) => (number > 30 ? "reset" : undefined);
    const router = routerFor(fake.url, { osrm: { ready_seconds: 0.5 }, run: { concurrency: 2 } });
    expect(await expectFailure(router, orders(30_000), /not ready within 0.5 s/)).toBe(fake.pairs);
    expect(fake.pairs).toBeGreaterThan(0);
  });

  test("comes back with another map does not have its answers mixed in", async () => {
    const fake = await fakeOsrm();
    fake.version = "may";
    const router = routerFor(fake.url, { run: { concurrency: 1 }, osrm: { attempts: 2 } });
    await router.ready();
    fake.version = "june";
    fake.fault = ({ probe }) => (probe ? undefined : page(502));
    expect(await expectFailure(router, orders(20), /another map \(june, not may\)/)).toBe(0);
  });

  test.each([
    ["tables", "table", "june", orders(3000)],
    ["routes", "route", "june", orders(100)],
    ["a map without a version", "table", undefined, orders(3000)],
    [
      "refusals",
      "route",
      "june",
      orders(100)
        .map(([from]) => [from, NO_ROUTE])
        .concat(orders(100)),
    ],
  ])("changes its map without an outage gives no more answers: %s", async (_, method, version, trips) => {
    const fake = await fakeOsrm();
    fake.version = "may";
    const router = routerFor(fake.url, { osrm: { method }, run: { concurrency: 1 } });
    let pairsFromMay: number;
    fake.fault = ({ number }) => {
      if (number === 12) [fake.version, pairsFromMay] = [version, fake.pairs];
    };
    await router.ready();
    const { answers, unfinished } = await router.route(pairsOf(trips));
    expect(unfinished.message).toContain(`another map (${version ?? "no version"}, not may)`);
    const distinct = new Set(trips.filter((_, row) => answers.verdicts[row]).map(String));
    expect(distinct.size).toBeLessThanOrEqual(pairsFromMay);
  });

  test("names its map only after the probe is held to that map, from one call to the next", async () => {
    const fake = await fakeOsrm();
    fake.version = "may";
    fake.fault = ({ number }) => (number === 1 ? refusal("NoSegment") : undefined);
    const router = routerFor(fake.url);
    await router.ready();
    await expectAllAnswered(router, orders(20));
    fake.version = "june";
    expect(await expectFailure(router, orders(20, 20).slice(5), /another map \(june, not may\)/)).toBe(0);
  });

  test("sends Retry-After hears nothing until then", async () => {
    const fake = await fakeOsrm();
    const times: number[] = [];
    fake.fault = () => (times.push(performance.now()) === 3 ? page(429, { "retry-after": "1" }) : undefined);
    await expectAllAnswered(routerFor(fake.url, { run: { concurrency: 1 } }), orders(100));
    expect(times[3] - times[2]).toBeGreaterThan(990);
  });

  test.each([429, 503])("answers %d when overloaded gets fewer requests at a time", async (status) => {
    const fake = await fakeOsrm();
    fake.delayMs = 2;
    fake.fault = () => (fake.inFlight > 4 ? page(status) : undefined);
    const router = routerFor(fake.url, { osrm: { method: "route" }, run: { concurrency: 64 } });
    const { traffic } = await expectAllAnswered(router, orders(1000));
    expect(traffic.statuses[status]).toBeLessThan(500);
  });

  test("passes its probes but fails most requests uses up the retry budget", async () => {
    const fake = await fakeOsrm();
    const tries = new Map<string, number>();
    // Each pair is answered at its last attempt, so none is owed, however the requests and the probes interleave.
    fake.fault = ({ probe, url }) => {
      tries.set(url, (tries.get(url) ?? 0) + 1);
      return probe || tries.get(url) === 4 ? undefined : page(500);
    };
    const router = routerFor(fake.url, { osrm: { method: "route", attempts: 4 }, run: { concurrency: 1 } });
    await expectFailure(router, orders(5000), /fails more requests than it answers/);
  });
});

test("retries end when nothing has been answered for longer than a restart and all attempts would take", () => {
  let now = 0;
  const policy = {
    endpoint: { base: "http://osrm", timeoutSeconds: 30 },
    attempts: 5,
    concurrency: 1,
    longestWaitSeconds: 300,
  };
  const budget = new RetryBudget(policy, { elapsed: () => now });
  const failAt = (seconds: number) => {
    now = seconds * 1000;
    budget.spend("hung");
  };
  failAt(0);
  budget.earn();
  failAt(400);
  failAt(850);
  expect(() => failAt(851)).toThrow("has answered only probes for 7 min 31 s");
});
