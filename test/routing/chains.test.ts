// What a tile allows: pairs that share a chain, and hubs without a probe. reference.test.ts has the same on real OSRM.
import { expect, test } from "bun:test";
import { PbfWriter } from "pbf";
import { type FakeRequest, type Fault, fakeAnswer, fakeOsrm, type Point, refusal } from "../support/fake-osrm.ts";
import { expectAllAnswered, pairsOf, readable, routerFor, type Trip } from "./harness.ts";

function tileWithoutIslands() {
  const tile = new PbfWriter();
  const layer = () => {
    tile.writeStringField(1, "speeds");
    tile.writeStringField(3, "is_small");
    tile.writeVarintField(5, 4096);
  };
  tile.writeMessage(3, layer, null);
  return new Response(tile.finish());
}

async function osrmWith(tile: () => Fault, other = (_: FakeRequest): Fault => undefined) {
  const fake = await fakeOsrm();
  const tiles: string[] = [];
  fake.fault = (request) => (request.url.startsWith("/tile/") ? tiles.push(request.url) && tile() : other(request));
  return Object.assign(fake, { tiles });
}

/** Short pairs from `hubs` origins in one tile. */
const nearby = (count: number, hubs = count, latitude = -30.03): Trip[] =>
  Array.from({ length: count }, (_, i) => [
    [(-51_210_000 + (i % hubs)) / 1e6, latitude],
    [(-51_200_000 + i) / 1e6, latitude + 0.005],
  ]);

test.each([
  ["320 pairs take 10 chains", nearby(320), {}, 1 + 10],
  ["a chain holds no more pairs than a table", nearby(320), { table_size: 8 }, 1 + 40],
  ["long pairs go alone", nearby(40).map(([from, [x, y]]): Trip => [from, [x, y + 0.1]]), {}, 40],
  ["a few pairs are not worth a tile", nearby(20), {}, 20],
  ["method: route asks for each pair alone", nearby(40), { method: "route" }, 40],
  ["60 hubs share one probe", nearby(600, 60), {}, 1 + 1 + 60],
])("%s", async (_, trips, osrm, requests) => {
  const fake = await osrmWith(tileWithoutIslands);
  const { traffic } = await expectAllAnswered(routerFor(fake.url, { osrm }), trips);
  expect(traffic.requests).toBe(requests);
});

test("hubs without a probe still give every distance from the road to the quality columns", async () => {
  const router = routerFor((await osrmWith(tileWithoutIslands)).url, { output: { quality_columns: true } });
  const { answers } = await expectAllAnswered(router, nearby(600, 60));
  expect([...answers.originSnaps, ...answers.destinationSnaps]).not.toContain(Number.NaN);
});

test.each<[string, () => Fault, number]>([
  ["refuses tiles", () => refusal("InvalidService"), 1],
  ["forbids tiles", () => new Response("", { status: 403 }), 2],
  ["sends a page for a tile", () => new Response("<html>Welcome</html>"), 2],
  ["sends empty tiles", () => new Response(""), 2],
])("a server that %s is asked for each pair alone", async (_, tile, tiles) => {
  const fake = await osrmWith(tile);
  await expectAllAnswered(routerFor(fake.url), [...nearby(40), ...nearby(40, 40, -30.1)]);
  expect([fake.tiles.length, fake.pairs]).toEqual([tiles, 80]);
});

test.each<[string, () => Fault]>([
  ["no_route", () => refusal("NoRoute")],
  ["owed", () => new Response("", { status: 500 })],
])("a pair that ends as %s costs no other pair of its chain", async (status, fault) => {
  const trips = nearby(100);
  const isBad = ([x]: Point) => Math.round(x * 1e6) === -51_200_000;
  const fake = await osrmWith(tileWithoutIslands, ({ points, probe }) =>
    !probe && points.some(isBad) ? fault() : undefined,
  );
  const { answers } = await routerFor(fake.url, { osrm: { attempts: 2 } }).route(pairsOf(trips));
  expect(readable(answers)).toEqual([{ status }, ...trips.slice(1).map((trip) => fakeAnswer(...trip))]);
});

test("a tile is asked with the query of osrm.url, and on a map with a version", async () => {
  const fake = await osrmWith(tileWithoutIslands);
  fake.version = "2025-12";
  const router = routerFor(`${fake.url}?key=secret`);
  await router.ready();
  await expectAllAnswered(router, nearby(40));
  expect(fake.tiles).toEqual(["/tile/v1/driving/tile(5861,9625,14).mvt?key=secret"]);
});
