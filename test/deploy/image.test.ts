import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { loadSettings } from "../../src/config/load.ts";
import { available, ROOT } from "../support/needs.ts";
import { spawn } from "./container.ts";

const hasCompose = available("docker-compose (from the PATH or micromamba)", !!Bun.which("docker-compose"), {
  essential: true,
});

describe.if(hasCompose)("the Compose file", () => {
  const config = (env: object) =>
    spawn(["docker-compose", "--file", join(ROOT, "deploy/compose.yaml"), "config", "--format", "json"], env).ended;

  test("gives the job valid settings, for the vehicle that the map is prepared for", async () => {
    const { stdout } = await config({ EXTRACT: "/maps/city.osm.pbf", DATA: "/orders", OSRM_PROFILE: "bicycle" });
    const { osrm, job } = JSON.parse(stdout).services;
    const settings = await loadSettings(undefined, job.environment, []);
    expect([osrm.environment.OSRM_PROFILE, settings.osrm.profile]).toEqual(["bicycle", "bicycle"]);
  });
});
