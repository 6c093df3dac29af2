// A mixed fleet, on real OSRM. Of three shortcuts a car may take one, a motorcycle two, and a bicycle all.
import { beforeAll, expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { newJob, set } from "../support/orders.ts";
import { preparedMap, serveCommand } from "../support/osrm-map.ts";
import { freePort, startServer } from "../support/servers.ts";
import { laptop, STREET, saved, shortcuts } from "./shortcuts.ts";

const LABELS = { car: ["Carro"], motorcycle: ["moto", ""], bicycle: ["bike", "bicicleta"] };
const CELLS = { CAR: "car", Moto: "motorcycle", BICICLETA: "bicycle", "": "motorcycle", " Bíke": "bicycle" };
const { extract } = shortcuts([STREET, { ...STREET, motorcar: "no" }, { highway: "cycleway" }]);
const servers = {};

/** Every vehicle has every trip, so an answer that crossed to another vehicle would show. */
const TRIPS = [0, 1, 2].flatMap((shortcut) =>
  Object.keys(CELLS).map((cell, at) => ({
    order_number: `K${shortcut}${at}`,
    poc_longitude: (10_001 + 20_000 * shortcut) / 1e6,
    poc_latitude: 0.000001,
    order_longitude: (19_999 + 20_000 * shortcut) / 1e6,
    order_latitude: 0.000001,
    modal: cell || null,
  })),
);
const SCOOTER = { ...TRIPS[0], order_number: "K99", modal: "Patinete" };

async function serve(profile: string) {
  const port = freePort();
  const url = `http://127.0.0.1:${port}`;
  return { url, process: await startServer(serveCommand(await preparedMap(extract, { profile }), port), url) };
}

beforeAll(async () => {
  for (const name of Object.keys(LABELS)) servers[name] = await serve(name);
});

/** What a stock server with each row's profile answers. */
function stockAnswers(trips = TRIPS) {
  return Array.fromAsync(trips, async ({ order_number, modal, ...pair }) => {
    const [vehicle, [a, b, c, d]] = [CELLS[modal ?? ""], Object.values(pair)];
    const { routes } = await (await fetch(`${servers[vehicle].url}/route/v1/any/${a},${b};${c},${d}`)).json();
    return { order_number, vehicle, distance: routes[0].distance, duration: routes[0].duration };
  });
}

function fleet(changes = {}) {
  const vehicles = Object.entries(LABELS).map(([name, labels]) => [name, { url: servers[name].url, labels }]);
  return set({ "input.vehicle": "modal", "osrm.vehicles": { ...Object.fromEntries(vehicles), ...changes } });
}

const bicycleAt = (url: string) => fleet({ bicycle: { url, labels: LABELS.bicycle } });
const byKey = (rows) => rows.toSorted((a, b) => a.order_number.localeCompare(b.order_number));
const published = async (job) => byKey(await job.published());

test("route --engine osrm prepares the maps that the rows need, and gives each row its vehicle's answer", async () => {
  const machine = laptop();
  const lines = [Object.keys(SCOOTER).with(-1, "vehicle"), ...[...TRIPS, SCOOTER].map(Object.values)];
  const vehicles = {
    car: null,
    motorcycle: { labels: LABELS.motorcycle },
    bicycle: { labels: LABELS.bicycle },
    foot: {},
  };
  const { code, stdout, stderr } = await machine.route(
    { extract, trips: saved("trips.csv", lines.join("\n")) },
    ...["--vehicle", "vehicle", ...set({ "osrm.vehicles": vehicles })],
  ).ended;
  expect(code).toBe(0);
  const [names, ...cells] = stdout
    .trim()
    .split("\n")
    .map((line) => line.split(","));
  const rows = cells.map((row) => Object.fromEntries(row.map((cell, at) => [names[at], cell])));
  expect(rows.pop()).toMatchObject({ vehicle_input: "Patinete", vehicle: "", status: "unknown_vehicle" });
  const expected = await stockAnswers();
  expect(rows.map((row) => ({ ...row, distance: +row.distance, duration: +row.duration }))).toMatchObject(expected);
  const takers = expected.filter(({ distance }) => distance < 1200).map(({ order_number }) => order_number);
  expect(takers.join(" ")).toBe("K00 K01 K02 K03 K04 K11 K12 K13 K14 K22 K24");
  expect(stderr).toMatch(/"Patinete".*osrm\.vehicles/);
  expect(readdirSync(machine.cache)).toHaveLength(3);
  expect(await machine.running("osrm-routed")).toEqual([]);
});

test("a night routes each row for its vehicle, and the operator's commands know it", async () => {
  const job = await newJob();
  const flags = [...fleet(), ...set({ "output.quality_columns": true, "output.range_columns": true })];
  await job.add("2025-12/a.parquet", TRIPS.slice(0, 7));
  await job.add("2025-12/b.parquet", [...TRIPS.slice(7), SCOOTER]);
  const { code, json } = await job.run(...flags);
  expect(code).toBe(0);
  expect(json.vehicles).toMatchObject({ car: { routed: 3 }, motorcycle: { routed: 6 }, bicycle: { routed: 6 } });
  expect(json.warnings).toContainEqual({ code: "unknown_vehicle", message: expect.stringContaining('"Patinete"') });
  expect(await job.rejects()).toMatchObject([
    { reason: "unknown_vehicle", detail: expect.stringContaining("Patinete") },
  ]);
  const rows = await published(job);
  expect(rows).toMatchObject(await stockAnswers());
  for (const { vehicle, map_version, distance, distance_low, distance_high } of rows) {
    expect(map_version).toContain(`profile=${vehicle}/`);
    expect(distance_low <= distance && distance <= distance_high).toBe(true);
  }

  expect(await job.cli("verify", ...flags)).toMatchObject({ code: 0, json: { warnings: [] } });
  const explained = (await job.cli("explain", "K22", ...flags)).json;
  const { vehicle, distance, map_version } = rows.find(({ order_number }) => order_number === "K22");
  expect(explained.months[0].results).toMatchObject([{ vehicle: "bicycle", distance, map_version }]);
  expect(explained.today.answers).toMatchObject([{ vehicle, distance }]);
  const page = (await job.list("")).find((key) => key.endsWith(".html"));
  expect(await job.text(page)).toMatch(/Vehicles.*bicycle.*motorcycle/s);
});

test("keep counts a changed vehicle, and replace routes it again", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", TRIPS, "2025-12-01");
  await job.run(...fleet());
  const corrected = TRIPS.with(10, { ...TRIPS[10], modal: "BICICLETA" }).with(1, { ...TRIPS[1], modal: null });
  await job.add("2025-12/b.parquet", corrected);
  expect((await job.run(...fleet())).json).toMatchObject({ changed: 1, rows: { routed: 0 } });
  expect(await published(job)).toMatchObject(await stockAnswers());
  const { json } = await job.run(...fleet(), ...set({ "input.on_change": "replace" }));
  expect(json).toMatchObject({ changed: 1, vehicles: { bicycle: { routed: 1 }, car: { routed: 0 } } });
  expect(await published(job)).toMatchObject(await stockAnswers(corrected));
});

test("a server that is killed in mid-run loses no row, and the next run ends as an undisturbed one", async () => {
  const [job, doomed] = await Promise.all([newJob(), serve("bicycle")]);
  // This proxy only picks the moment: the bicycle's first request about the second shortcut.
  job.osrm.fault = async ({ url, points }) => {
    if (points.some(([longitude]) => longitude > 0.025)) {
      doomed.process.kill("SIGKILL");
      await doomed.process.exited;
    }
    return fetch(doomed.url + url).then(
      async (reply) => new Response(await reply.text(), { status: reply.status }),
      () => "reset",
    );
  };
  await job.add("2025-12/a.parquet", [...TRIPS, { ...TRIPS[7], modal: "CAR" }, SCOOTER]);
  const hasty = set({ "run.block_rows": 5, "osrm.attempts": 1, "osrm.ready_seconds": 0 });
  const first = await job.run(...bicycleAt(job.osrm.url), ...hasty);
  expect(first.json).toMatchObject({
    status: "pipeline_failed",
    errors: [expect.stringContaining("for bicycle failed")],
  });
  expect((await published(job)).map(({ order_number }) => order_number).join(" ")).toBe(
    "K00 K01 K02 K03 K04 K10 K11 K13",
  );
  expect(await job.rejects()).toEqual([]);

  expect((await job.run(...fleet(), ...hasty)).code).toBe(0);
  expect(await published(job)).toMatchObject(await stockAnswers());
  expect(await job.rejects()).toMatchObject([{ order_number: "K99" }]);
});

test("shards give the same rows", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", TRIPS);
  const step = async (...flags: string[]) => (await job.run(...fleet(), "--job", "mixed", ...flags)).json;
  const shards = [await step("--shard", "0/2"), await step("--shard", "1/2")];
  expect(shards[0].vehicles.bicycle.routed + shards[1].vehicles.bicycle.routed).toBe(6);
  expect(await step("--finish")).toMatchObject({ status: "success", traffic: { requests: 0 } });
  expect(await published(job)).toMatchObject(await stockAnswers());
});

test("a vehicle whose server has another vehicle's map gets no answers, and doctor names it", async () => {
  const job = await newJob();
  const [flags, refusal] = [bicycleAt(servers.car.url), "osrm.vehicles.bicycle.profile is bicycle, but OSRM's map"];
  await job.add("2025-12/a.parquet", TRIPS);
  expect(await job.run(...flags)).toMatchObject({ code: 2, json: { errors: [expect.stringContaining(refusal)] } });
  expect((await published(job)).map(({ vehicle }) => vehicle)).not.toContain("bicycle");
  const { checks } = (await job.cli("doctor", "--skip-stores", ...flags)).json;
  expect(checks.filter(({ verdict }) => verdict === "failed")).toMatchObject([
    { check: "osrm bicycle", detail: expect.stringContaining(refusal) },
  ]);
});

test("a month of one vehicle becomes a fleet's only by a reprocess, and a vehicle keeps its profile", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", TRIPS.slice(0, 10), "2025-12-01");
  await job.run("--osrm", servers.car.url);
  expect((await job.published())[0]).not.toHaveProperty("vehicle");
  expect((await job.cli("verify", ...fleet())).json.months).toMatchObject([{ changed: 0, missing: 0 }]);
  await job.add("2025-12/b.parquet", TRIPS.slice(10));
  expect((await job.run(...fleet())).json.errors).toEqual([expect.stringContaining("with input.vehicle = null")]);
  expect((await job.run(...fleet(), "--month", "2025-12", "--reprocess")).code).toBe(0);
  expect(await published(job)).toMatchObject(await stockAnswers());

  const { errors } = (
    await job.run(...fleet({ bicycle: { url: servers.car.url, profile: "car" } }), "--month", "2025-12")
  ).json;
  expect(errors).toEqual([expect.stringContaining("with osrm.vehicles.bicycle.profile = bicycle, and now it is car")]);
});
