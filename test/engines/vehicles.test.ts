import { expect, test } from "bun:test";
import { dirname, join } from "node:path";
import { requireProfile } from "../../src/engines/osrm/recipe.ts";
import { cli } from "../support/executable.ts";
import { osrmBin, serveCommand } from "../support/osrm-map.ts";
import { scratch } from "../support/scratch.ts";
import { freePort, startServer } from "../support/servers.ts";
import { answersIn, laptop, STREET, saved, shortcuts } from "./shortcuts.ts";

const profile = (name: string) => ["--set", `osrm.profile=${name}`];

test("each vehicle takes the shortcuts that their tags open to it", async () => {
  const cases = [
    [STREET, "driving motorcycle bicycle foot"],
    [{ highway: "cycleway", foot: "no" }, "bicycle"],
    [{ highway: "motorway" }, "driving motorcycle"],
    [{ ...STREET, motorcar: "no" }, "motorcycle bicycle foot"],
    [{ ...STREET, motorcycle: "no" }, "driving bicycle foot"],
    [{ ...STREET, motor_vehicle: "no", motorcycle: "yes" }, "motorcycle bicycle foot"],
    [{ ...STREET, maxwidth: "1.2" }, "motorcycle bicycle foot"],
    [{ ...STREET, oneway: "-1", "oneway:motorcycle": "no", "oneway:bicycle": "no" }, "motorcycle bicycle foot"],
  ] as const;
  const [map, machine] = [shortcuts(cases.map(([tags]) => tags)), laptop()];
  const answers: Record<string, number[][]> = {};
  for (const vehicle of ["driving", "motorcycle", "bicycle", "foot"]) {
    answers[vehicle] = answersIn((await machine.route(map, ...profile(vehicle)).ended).stdout);
  }
  const takers = (row: number) => Object.keys(answers).filter((vehicle) => answers[vehicle][row][0] < 1200);
  expect(cases.map(([tags], row) => [tags, takers(row).join(" ")])).toEqual(cases);
  expect(answers.motorcycle[0]).toEqual(answers.driving[0]);
  expect(answers.bicycle[0][1]).toBeGreaterThan(answers.driving[0][1]);
});

test("a Lua file may build on the car, and an edit to what it requires makes a new map", async () => {
  const [map, machine] = [shortcuts(), laptop()];
  const file = saved(
    "slow van.lua",
    `local car = require("car")
     local setup = car.setup
     function car.setup() local profile = setup(); profile.speeds.highway.residential = require("pace"); return profile end
     return car`,
  );
  const secondsAt = async (speed: number) => {
    saved("pace.lua", `return ${speed}`, dirname(file));
    return answersIn((await machine.route(map, ...profile(file)).ended).stdout)[0][1];
  };
  expect((await secondsAt(10)) / (await secondsAt(20))).toBeCloseTo(2, 1);
});

test("a car's map that is asked for a bicycle is refused by name, unless its version is the user's own", async () => {
  const { extract, trips } = shortcuts();
  const serve = async (...flags: string[]) => {
    const [folder, port] = [scratch(), freePort()];
    await laptop().cli("prepare-map", extract, folder, ...flags);
    // With a radius, the server names its map only when it is asked near a road.
    await startServer([...serveCommand(folder, port), "--default-radius", "500"], `http://127.0.0.1:${port}`);
    return ["--osrm", `http://127.0.0.1:${port}`, ...profile("bicycle")];
  };
  const stamped = await serve();
  const refusal = "osrm.profile is bicycle, but OSRM's map was prepared for car";
  expect(await cli(["route", trips, "-o", "-", ...stamped])).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(refusal),
  });
  expect((await cli(["doctor", "--skip-stores", ...stamped])).stdout).toContain(refusal);

  const named = await serve("--data-version", "-- São Paulo, car's");
  expect((await cli(["route", trips, "-o", "-", ...named])).code).toBe(0);
  const reply = await (await fetch(`${named[1]}/nearest/v1/driving/0.01,0`)).json();
  expect(reply.data_version).toBe("-- São Paulo, car's");
});

test.each([
  ["car", ["driving", "car", "/opt/car.lua"]],
  ["bicycle", ["bicycle"]],
  ["motorcycle", ["motorcycle"]],
  ["van.lua", ["driving", "van", "profiles/van.lua"]],
])("a map stamped %s answers only to %p", (stamped, expected) => {
  const names = [
    "driving",
    "car",
    "/opt/car.lua",
    "bicycle",
    "cycling",
    "motorcycle",
    "van",
    "profiles/van.lua",
    "bus.lua",
  ];
  const accepts = (name: string) => {
    try {
      requireProfile(name, `extract=2025-12-01/0123456789ab osrm=v26.8.0 profile=${stamped}/01234567`);
      return true;
    } catch {
      return false;
    }
  };
  expect(names.filter(accepts)).toEqual(expected);
});

test("one of OSRM's own profiles is that vehicle, also when named by its file", async () => {
  const file = join(osrmBin(), "../share/profiles/bicycle.lua");
  const { json } = await laptop().cli(
    "prepare-map",
    shortcuts().extract,
    "map",
    ...profile(file),
    "--dry-run",
    "--json",
  );
  expect(json.profile).toBe("bicycle");
});

test("a vehicle that the engine does not know gets no answers", async () => {
  const [map, machine] = [shortcuts(), laptop()];
  for (const [ending, cause] of [
    [cli(["route", map.trips, "-o", "-", "--osrm", "builtin", ...profile("bicycle")]), "knows only cars"],
    [machine.route(map, ...profile("banana")).ended, "car, motorcycle, bicycle, foot or a .lua file"],
    [machine.route(map, ...profile("missing.lua")).ended, "There is no OSRM profile at"],
  ] as const) {
    expect(await ending).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(cause) });
  }
});
