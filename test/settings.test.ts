import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadSettings, parseSetFlag } from "../src/config/load.ts";
import { SETTINGS } from "../src/config/settings-schema.ts";
import { settingsFor, vehiclesOf } from "../src/config/vehicles.ts";
import { ROOT } from "./support/needs.ts";
import { scratch } from "./support/scratch.ts";

function file(content: string | Uint8Array) {
  const path = join(scratch(), "settings.yaml");
  writeFileSync(path, content);
  return path;
}

test("flags beat the environment, which beats the file, which beats the defaults", async () => {
  const path = file("run: { block_rows: 1, workers: 1, concurrency: 1 }\nosrm:\n");
  const environment = { OSRM_DISTANCE_RUN_BLOCK_ROWS: "2", OSRM_DISTANCE_RUN_WORKERS: "2" };
  const { run } = await loadSettings(path, environment, parseSetFlag("run.block_rows=3"));
  expect(run).toMatchObject({ block_rows: 3, workers: 2, concurrency: 1, lease_seconds: 30 });
});

test("a value is YAML, but text needs no quotes", async () => {
  const flags = [
    "input.url=2025",
    "output.url=a #1",
    "osrm.max_snap_meters=null",
    "input.carry=[a, b]",
    "input.aliases.a=[b]",
  ];
  const settings = await loadSettings(undefined, {}, flags.flatMap(parseSetFlag));
  expect(settings).toMatchObject({
    input: { url: "2025", carry: ["a", "b"], aliases: { a: ["b"] } },
    output: { url: "a #1" },
    osrm: { max_snap_meters: null },
  });
});

test.each([
  ["with a BOM and CRLF", Buffer.from("\ufeffinput:\r\n  key: nº\r\n")],
  ["as UTF-16", Buffer.from("\ufeffinput:\n  key: nº\n", "utf16le")],
  ["as Windows-1252", Buffer.from("input:\n  key: nº\n", "latin1")],
])("a file saved %s reads the same", async (_, bytes) => {
  expect((await loadSettings(file(bytes), {}, [])).input.key).toBe("nº");
});

test.each([
  ["run:\n  blok_rows: 1", "Did you mean run.block_rows?"],
  ["osrm:\n  block_rows: 1", "Did you mean run.block_rows?"],
  ["outptu:\n  url: x", "Did you mean output?"],
  ["run:\n  block_rows: 1,500,000", "run.block_rows must be a number"],
  ["run:\n  block_rows: 1.500", "run.block_rows must be a whole number"],
  ["run:\n  max_reject_share: 50", "must be at most 1"],
  ["osrm:\n  method: matrix", "must be table or route"],
  ["input:\n  url: gs://bucket", "must be s3://bucket/prefix or a folder"],
  ["run:\n  workers: 1\n  workers: 2", "line 3"],
  ["input: { vehicle: mode }", "osrm.vehicles names no vehicle"],
  ["osrm: { vehicles: [car] }", "osrm.vehicles must map names"],
  ["osrm: { vehicles: { car: { urls: 'http://u:secret@host/?key=secret' } } }", '{"car":{"urls":"http://host"}}'],
  ["osrm: { vehicles: { car: { url: local } } }", "osrm.vehicles.car.url must be an http"],
  ["input: { vehicle: v }\nosrm: { vehicles: { car: { labels: [MOTO] }, moto: } }", 'both match the cell "moto"'],
  ["- run", "must hold sections"],
])("%j is refused with: %s", async (text, words) => {
  await expect(loadSettings(file(text), {}, [])).rejects.toThrow(words);
});

test("quoted numbers and no-break spaces are understood", async () => {
  const settings = await loadSettings(file('input:\n\u00a0\u00a0key:\u00a0"07"\nrun:\n  workers: "3"'), {}, []);
  expect([settings.input.key, settings.run.workers]).toEqual(["07", 3]);
});

test("a misspelt variable is refused too", async () => {
  await expect(loadSettings(undefined, { OSRM_DISTANCE_RUN_WORKER: "1" }, [])).rejects.toThrow(
    "OSRM_DISTANCE_RUN_WORKERS?",
  );
});

test("docs/settings.md has every setting, and no other", () => {
  const documented = readFileSync(join(ROOT, "docs/settings.md"), "utf8").matchAll(/^\| `(\w+\.\w+)` +\|/gm);
  expect(Array.from(documented, (match) => match[1]).sort()).toEqual([...SETTINGS.keys()].sort());
});

test("a vehicle without a url takes the port and the container of its profile in osrm.served_profiles", async () => {
  const path = file(`
    input: { vehicle: modal }
    osrm:
      container: osrm_server
      served_profiles: [car, bicycle, van.lua]
      vehicles: { bicycle: {}, foot: {}, moto: { profile: driving }, own: { profile: car, url: "http://own" }, van: {} }`);
  const settings = await loadSettings(path, {}, []);
  const vehicles = vehiclesOf(settings);
  expect(vehicles.map(({ url, container }) => [url, container])).toEqual([
    ["http://127.0.0.1:5001/", "osrm_server_bicycle"],
    [null, null],
    ["http://127.0.0.1:5000/", "osrm_server"],
    ["http://own", null],
    ["http://127.0.0.1:5002/", "osrm_server_van.lua"],
  ]);
  expect(() => settingsFor(vehicles[1], settings)).toThrow("The maps here are for car, bicycle, van.lua");
});
