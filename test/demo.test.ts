import { beforeAll, expect, test } from "bun:test";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { REASONS } from "../src/core/rows.ts";
import release from "../src/engines/osrm/release.json";
import { cli } from "./support/executable.ts";
import { osrmBin } from "./support/osrm-map.ts";
import { scratch } from "./support/scratch.ts";

const elsewhere = scratch();
let requests = 0;
let demo: Awaited<ReturnType<typeof cli>>["json"];

beforeAll(async () => {
  using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response(String(requests++)) });
  const env = {
    PATH: osrmBin(),
    TMPDIR: scratch(),
    HOME: elsewhere,
    XDG_STATE_HOME: elsewhere,
    AWS_ENDPOINT_URL: server.url.origin,
    OSRM_DISTANCE_INPUT_URL: "s3://production/orders",
    OSRM_DISTANCE_INPUT_KEY: "another_key",
    OSRM_DISTANCE_EVENTS_QUEUE_URL: `${server.url}queue`,
    OSRM_DISTANCE_RUN_WORK_DIR: join(elsewhere, "work"),
  };
  const configured = ["--output", join(elsewhere, "output"), "--osrm", server.url.origin];
  const { code, json, stderr } = await cli(["demo", "--json", "--now", "2026-01-15", ...configured], { env });
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  demo = json;
}, 120_000);

test("the demo leaves the configured input, output, router and queue alone", () => {
  expect(requests).toBe(0);
  expect(readdirSync(elsewhere)).toEqual([]);
  expect(readdirSync(demo.input).sort()).toEqual(["2025-09", "2025-10", "2025-11", "2025-12", "2026-01"]);
  expect(existsSync(join(demo.output, "osrm_landing/year=2026/month=01"))).toBeTrue();
});

test("with OSRM on the PATH, the demo's distances are OSRM's", () => {
  expect(demo).toMatchObject({ router: "osrm", router_note: `Routed by real OSRM v${release.version}.` });
  expect(demo.nights[0].map_version).toContain(`osrm=v${release.version} profile=car/`);
});

test("each night does what the story says", () => {
  const [backlog, reExport, turn, quiet] = demo.nights;
  const months = (night: { months: { month: string }[] }) => night.months.map(({ month }) => month);
  expect(months(backlog)).toEqual(["2025-12", "2025-11", "2025-10", "2025-09"]);
  expect(backlog.closed_months).toEqual(["2025-10", "2025-09"]);
  const needsASetting = ["missing_date", "unknown_vehicle"];
  expect(Object.keys(backlog.rejects).sort()).toEqual(REASONS.filter((each) => !needsASetting.includes(each)).sort());
  expect(backlog.rows.duplicates).toBeGreaterThan(0);
  expect(reExport.rows.routed).toBeWithin(450, 500);
  expect(months(turn)).toEqual(["2026-01", "2025-12"]);
  expect(turn.closed_months).toEqual(["2025-11"]);
  expect(quiet.rows.read).toBe(0);
});

test("the range clears the courier who claims the way to the door, and not the one who pads it", async () => {
  expect(demo.claims).toMatchObject([
    { order_number: "202601-00011", suspect_by_distance: true, suspect_by_range: false },
    { order_number: "202601-00012", suspect_by_distance: true, suspect_by_range: true },
  ]);
  const door = join(scratch(), "door.csv");
  writeFileSync(
    door,
    "poc_longitude,poc_latitude,order_longitude,order_latitude\n-51.179666,-30.047,-51.177807,-30.054144\n",
  );
  expect((await cli(["route", door, "-o", `${door}.csv`, "--config", demo.config])).code).toBe(0);
  const meters = Number((await Bun.file(`${door}.csv`).text()).split("\n")[1].split(",")[4]);
  expect(Math.abs(meters - demo.claims[0].claimed_meters)).toBeLessThan(20);
  expect(demo.nights.flatMap(({ warnings }) => warnings)).toEqual([]);
});

test("every row is accounted for, and each order is published once", () => {
  let routed = 0;
  for (const { rows, arrivals } of demo.nights) {
    expect(rows.read).toBe(arrivals.reduce((sum: number, file: { rows: number }) => sum + file.rows, 0));
    expect(rows.routed + rows.duplicates + rows.rejected).toBe(rows.read);
    routed += rows.routed;
  }
  expect(demo.published).toEqual({ rows: routed, keys: routed });
});

test("without OSRM the demo says so, and its suggestions work as printed from a folder with an awkward name", async () => {
  const cwd = scratch();
  const { code, stdout } = await cli(["demo", "--dir", "Ana's $demo"], { cwd, env: { PATH: "/nowhere" } });
  expect(code).toBe(0);
  expect(stdout).toContain("built-in router, not OSRM");
  expect(stdout).toContain("pip install");
  expect(stdout).not.toContain("\x1b");
  expect(stdout).toMatch(/C11 +1,825 +9\d\d +suspect +1,8\d\d +cleared\n.*C12 .* suspect .* suspect\n/);
  expect(await Bun.file(stdout.trimEnd().split("\n").at(-1)!.trim()).text()).toContain("<html");
  const commands = stdout.split("\n").filter((line) => line.includes("--config"));
  expect(commands).toHaveLength(4);
  for (const command of commands) {
    const shell = Bun.spawn(["sh", "-c", command], { cwd, env: process.env, stdout: "ignore" });
    expect({ command, code: await shell.exited }).toEqual({ command, code: 0 });
  }
});

test("the demo refuses a folder that is in use, or that overlaps real data", async () => {
  const cwd = scratch();
  writeFileSync(join(cwd, "notes.txt"), "mine");
  for (const [flags, cause] of [
    [["--dir", "."], "it is not empty"],
    [["--dir", "notes.txt"], "a file is in the way"],
    [["--dir", "data/demo", "--input", "data"], "your input.url"],
    [["--dir", "data", "--output", "data/output"], "your output.url"],
  ] as const) {
    const ended = await cli(["demo", ...flags], { cwd });
    expect(ended).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
  }
  expect(readdirSync(cwd)).toEqual(["notes.txt"]);
});
