// The image's scripts with real OSRM.
import { describe, expect, test } from "bun:test";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { machine } from "node:os";
import { join } from "node:path";
import { STREET, saved, shortcuts } from "../engines/shortcuts.ts";
import { hasMinio, newBucket } from "../support/minio.ts";
import { osrmBin } from "../support/osrm-map.ts";
import { scratch, whenTestsEnd } from "../support/scratch.ts";
import { freePort, waitFor } from "../support/servers.ts";
import { container, hasAwsCli, onLinux, standIns } from "./container.ts";

const start = (args: string[], env = {}) => container(osrmBin(), args, env);
const extract = (streets = 1) => shortcuts(Array(streets).fill(STREET)).extract;

describe.if(onLinux)("a prepared map", () => {
  test.if(hasMinio() && hasAwsCli())("goes to S3, and from there under the worker", async () => {
    const bucket = await newBucket();
    const MAP_URL = `${bucket.url}/maps/street/`;
    const env = { ...bucket.env, OSRM_PROFILE: "car,foot" };
    expect(await start(["prepare-map", extract(), MAP_URL], env).ended).toMatchObject({ code: 0 });

    const [orders, results] = ["orders.csv", "results.csv"].map((name) => join(scratch(), name));
    writeFileSync(orders, "poc_longitude,poc_latitude,order_longitude,order_latitude\n0.01,0,0.02,0\n");
    const worker = start(["route", orders, "-o", results, "--json"], { ...bucket.env, MAP_URL });
    const { stdout, stderr } = await worker.ended;
    expect(JSON.parse(stdout)).toMatchObject({ status: "success" });
    expect(stderr).toContain(":5001");
    const distance = Number(readFileSync(results, "utf8").split("\n")[1].split(",")[4]);
    expect(distance / 1113).toBeCloseTo(1, 2);
    expect(readdirSync(worker.temporary)).toEqual([]);
  });

  test.each([
    ["car,bicycle", "{ car: {}, bicycle: {} }", [1, 3]],
    ["car", "{ car: {}, bicycle: { profile: car } }", [3, 3]],
  ])("for %s routes a fleet whose settings have no url", async (OSRM_PROFILE, vehicles, kilometres) => {
    const env = { MAP_URL: scratch(), OSRM_PROFILE };
    await start(["prepare-map", shortcuts([{ highway: "cycleway" }]).extract, env.MAP_URL], env).ended;
    const header = "modal,poc_longitude,poc_latitude,order_longitude,order_latitude";
    const trips = saved("trips.csv", `${header}\nbicycle,0.01,0,0.02,0\ncar,0.01,0,0.02,0\n`);
    const fleet = ["--vehicle", "modal", "--set", `osrm.vehicles=${vehicles}`];
    const { stdout } = await start(["route", trips, "-o", "-", ...fleet], env).ended;
    const rows = stdout.trim().split("\n").slice(1);
    expect(rows.map((row) => Math.round(Number(row.split(",")[5]) / 1000))).toEqual(kilometres);
  });

  test.if(hasMinio() && hasAwsCli())("is not begun when its bucket is missing", async () => {
    const { url, env } = await newBucket();
    const { code, stderr } = await start(["prepare-map", extract(), `${url}-missing/map`], env).ended;
    expect([code, stderr]).toEqual([2, expect.stringContaining("Cannot write to")]);
    expect(stderr).not.toContain("Step 1");
  });

  test("is made once, and another extract does not overwrite it", async () => {
    const map = join(scratch(), "a map");
    const prepare = (file: string) => start(["prepare-map", file, map]).ended;
    expect(await prepare(extract())).toMatchObject({ code: 0 });
    const made = statSync(join(map, "SHA256SUMS")).mtimeMs;
    expect(await prepare(extract())).toMatchObject({ code: 0, stderr: expect.stringContaining("already holds") });
    expect(await prepare(extract(2))).toMatchObject({ code: 2, stderr: expect.stringContaining("holds another map") });
    expect(statSync(join(map, "SHA256SUMS")).mtimeMs).toBe(made);
  });

  test("from before the stamp is kept, if it was made from the same things", async () => {
    const [map, file, OSRM_PROFILE] = [scratch(), extract(), join(osrmBin(), "../share/profiles/car.lua")];
    const [ofExtract, ofProfile] = [file, OSRM_PROFILE].map((path) => Bun.SHA256.hash(readFileSync(path), "hex"));
    const madeFrom = `extract ${ofExtract}, profile ${ofProfile}, an-image on ${machine()}`;
    writeFileSync(join(map, "made-from"), `shortcuts-${ofExtract.slice(0, 12)}: ${madeFrom}\n`);
    writeFileSync(join(map, "SHA256SUMS"), "whole\n");
    const { ended } = start(["prepare-map", file, map], { OSRM_PROFILE, OSRM_IMAGE: "an-image" });
    expect(await ended).toMatchObject({ code: 0, stderr: expect.stringContaining("already holds") });
  });

  test("under Compose follows the extract, for the chosen vehicle", async () => {
    const map = scratch();
    for (const file of [extract(1), extract(2)]) {
      const port = freePort();
      const { child, ended } = start(["serve-extract", file, map], {
        OSRM_PROFILE: "bicycle",
        OSRM_FLAGS: `--ip 127.0.0.1 --port ${port}`,
      });
      const ask = async () => (await fetch(`http://127.0.0.1:${port}/nearest/v1/driving/0.02,0`)).json();
      const reply = await waitFor("OSRM", ask).finally(() => child.kill());
      const checksum = Bun.SHA256.hash(readFileSync(file), "hex").slice(0, 12);
      expect(reply.data_version).toMatch(new RegExp(`^extract=undated/${checksum} .* profile=bicycle/`));
      await ended;
    }
  });

  test("of each vehicle is served on a port of its own, until one of the servers ends", async () => {
    // The next port of 127.0.0.1 may be some client's.
    const [host, port] = ["127.0.0.2", freePort()];
    const env = { OSRM_PROFILE: "bicycle,car", OSRM_FLAGS: `--ip ${host} --port ${port}` };
    const { child, ended } = start(["serve-extract", extract(), scratch()], env);
    whenTestsEnd(() => child.kill());
    const profileAt = async (at: number) => {
      const reply = await (await fetch(`http://${host}:${at}/nearest/v1/driving/0.02,0`)).json();
      return /profile=(\w+)/.exec(reply.data_version)[1];
    };
    const served = [port, port + 1].map((at) => waitFor("OSRM", () => profileAt(at)));
    expect(await Promise.all(served)).toEqual(["bicycle", "car"]);
    process.kill(Number(await Bun.$`pgrep -P ${child.pid} -n`.text()), "SIGKILL");
    expect((await ended).code).toBe(137);
  });

  test.each([
    ["car,bicycel", "a map is prepared for car"],
    ["car,car", "Name each vehicle once"],
    ["car,", "Name each vehicle once"],
  ])("is not begun for the vehicles %s", async (OSRM_PROFILE, complaint) => {
    const { code, stderr } = await start(["prepare-map", extract(), scratch()], { OSRM_PROFILE }).ended;
    expect([code, stderr]).toEqual([2, expect.stringContaining(complaint)]);
    expect(stderr).not.toContain("Step 1");
  });

  test("that leaves no memory for the next vehicle's ends the preparation", async () => {
    const programs = `${standIns({ du: "echo 1000000000000000" })}:${osrmBin()}`;
    const { ended } = container(programs, ["serve-extract", extract(), scratch()], { OSRM_PROFILE: "car,bicycle" });
    const { code, stderr } = await ended;
    expect([code, stderr]).toEqual([2, expect.stringContaining("need about 2000000000 MB of memory")]);
    expect(stderr).not.toContain("for bicycle with OSRM");
  });
});
