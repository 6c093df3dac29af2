import { describe, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { openRouter } from "../../src/commands/open-router.ts";
import { Stopped } from "../../src/core/errors.ts";
import { Verdict } from "../../src/core/rows.ts";
import { FAR_FROM_ROAD, fakeOsrm, NO_ROUTE, refusal } from "../support/fake-osrm.ts";
import { scratch } from "../support/scratch.ts";
import { orders, pairsOf, routerFor, surroundings } from "./harness.ts";

const [[store, home]] = orders(1);
const failureOf = (waiting: Promise<unknown>) =>
  waiting.then(
    () => expect.unreachable(),
    (error) => error,
  );

describe.concurrent("readiness", () => {
  test("waits for a real answer, and tells the map's version", async () => {
    const fake = await fakeOsrm();
    fake.version = "2025-12-01";
    fake.fault = ({ number }) => (number < 3 ? "reset" : undefined);
    expect(await routerFor(fake.url, { osrm: { probe: [store, home] } }).ready()).toEqual({ version: "2025-12-01" });
  });

  test("without a probe learns the map of a server that has a default radius", async () => {
    const fake = await fakeOsrm();
    fake.version = "may";
    fake.fault = ({ url }) => (url.includes("radiuses=unlimited;unlimited") ? undefined : refusal("NoSegment"));
    expect(await routerFor(fake.url).ready()).toEqual({ version: "may" });
  });

  test("without a probe takes NoRoute as a sign of life", async () => {
    const fake = await fakeOsrm();
    fake.fault = () => refusal("NoRoute");
    expect(await routerFor(fake.url).ready()).toEqual({ version: null });
  });

  test.each([
    ["a welcome page", {}, () => new Response("<h1>Welcome to nginx!</h1>"), "not OSRM's answer"],
    ["another program's JSON", {}, () => Response.json({ code: "Ok" }), "not OSRM's answer"],
    ["an error page", {}, () => new Response("", { status: 502 }), "HTTP 502"],
    ["a wrong path", {}, () => refusal("InvalidUrl"), "InvalidUrl"],
    ["another region's map", { probe: [store, FAR_FROM_ROAD] }, undefined, "no road within 50,000 m of osrm.probe"],
    ["a probe without a route", { probe: [store, NO_ROUTE] }, undefined, "NoRoute for osrm.probe"],
    ["refused credentials, at once", { ready_seconds: 1000 }, () => new Response("", { status: 401 }), "credentials"],
  ])("is denied to %s", async (_, osrm, fault, cause) => {
    const fake = await fakeOsrm();
    fake.fault = fault;
    const failure = await failureOf(routerFor(fake.url, { osrm: { ready_seconds: 0.2, ...osrm } }).ready());
    expect(failure).toMatchObject({ status: "osrm_timeout", message: expect.stringContaining(cause) });
  });

  test("obeys a stop", async () => {
    const fake = await fakeOsrm();
    const [stop, reason] = [new AbortController(), new Stopped("Told to stop.", "interrupted")];
    fake.fault = () => stop.abort(reason) ?? "hang";
    expect(await failureOf(routerFor(fake.url).ready(stop.signal))).toBe(reason);
  });
});

describe.concurrent("while OSRM does not answer, a container that", () => {
  const now = new Date().toISOString();

  test.each([
    [
      "is restarting ends the wait",
      `echo restarting 1 false ${now}`,
      "container_restart",
      "keeps restarting (exit code 1)",
    ],
    ["has exited ends the wait", `echo exited 137 true ${now}`, "container_restart", "has exited (out of memory)"],
    ["is running is waited for", "echo running 0 false 0001-01-01T00:00:00Z", "osrm_timeout", "not ready"],
    [
      "was stopped before this boot is waited for",
      "echo exited 0 false 2001-01-01T00:00:00Z",
      "osrm_timeout",
      "not ready",
    ],
    ["does not exist yet is waited for", "echo No such container >&2; exit 1", "osrm_timeout", "not ready"],
    ["has no Docker to ask about it is waited for", null, "osrm_timeout", "not ready"],
  ])("%s", async (_, script, status, cause) => {
    const PATH = scratch();
    if (script) writeFileSync(join(PATH, "docker"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    const fake = await fakeOsrm();
    fake.fault = () => "reset";
    const osrm = { container: "osrm_server", ready_seconds: status === "osrm_timeout" ? 0.2 : 1000 };
    const router = await openRouter(surroundings(fake.url, { osrm, environment: { PATH } }));
    expect(await failureOf(router.ready())).toMatchObject({ status, message: expect.stringContaining(cause) });
  });
});

test("the built-in router is chosen by name, and says that it is not OSRM", async () => {
  const call = surroundings("builtin");
  const router = await openRouter(call);
  expect(await router.ready()).toEqual({ version: "builtin" });
  const trips = Array.from({ length: 600 }, (_, i) => [store, [-51.21 + i / 1e5, -30.09]]);
  const { answers, traffic } = await router.route(pairsOf(trips));
  await router.close();
  expect(new Set(answers.verdicts)).toEqual(new Set([Verdict.routed]));
  expect(traffic.requests).toBe(2 + 5);
  expect(call.lines).toEqual([expect.stringContaining("not OSRM's")]);
});

test("a map is refused for any other router", async () => {
  const failure = await failureOf(openRouter(surroundings("http://127.0.0.1:9", { osrm: { map: "city.osm.pbf" } })));
  expect(failure).toMatchObject({ status: "invalid_usage", message: expect.stringContaining("local or builtin") });
});
