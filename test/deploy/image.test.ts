import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { validate } from "dockerfile-utils";
import { loadSettings } from "../../src/config/load.ts";
import { available, ROOT } from "../support/needs.ts";
import { spawn } from "./container.ts";

const read = (path: string) => readFileSync(join(ROOT, path), "utf8");
const dockerfile = read("deploy/Dockerfile");

test("the Dockerfile has no lint", () => {
  expect(validate(dockerfile)).toEqual([]);
});

test("what it copies exists, and .dockerignore lets it through", () => {
  const sources = [...dockerfile.matchAll(/^COPY (?!--from)(.+) \S+$/gm)].flatMap((line) => line[1].split(" "));
  expect(sources).toContain("src");
  expect(sources.filter((source) => !existsSync(join(ROOT, source)))).toEqual([]);
  expect(
    read(".dockerignore")
      .match(/(?<=^!).+/gm)!
      .sort(),
  ).toEqual(sources.sort());
});

test("the image and the AMI have the same OSRM, so that one prepared map opens in both", () => {
  expect(read("ami.pkr.hcl")).toContain(`"${/^ARG OSRM_IMAGE=(.+)/m.exec(dockerfile)![1]}"`);
});

const hasCompose = available("docker-compose (from the PATH or micromamba)", !!Bun.which("docker-compose"), {
  essential: true,
});

describe.if(hasCompose)("the Compose file", () => {
  const config = (env: object) =>
    spawn(["docker-compose", "--file", join(ROOT, "deploy/compose.yaml"), "config", "--format", "json"], env).ended;

  test("starts the job after OSRM, on the user's extract and folder", async () => {
    const { osrm, job } = JSON.parse(
      (await config({ EXTRACT: "/maps/city.osm.pbf", DATA: "/orders" })).stdout,
    ).services;
    expect(osrm.volumes[0]).toMatchObject({ source: "/maps/city.osm.pbf", target: osrm.command[1], read_only: true });
    expect(osrm.ports).toMatchObject([{ host_ip: "127.0.0.1" }]);
    expect(job.volumes).toMatchObject([{ source: "/orders", target: job.working_dir }]);
    expect(job.depends_on.osrm.condition).toBe("service_healthy");
    const settings = await loadSettings(undefined, job.environment, []);
    expect(settings).toMatchObject({ osrm: { url: "http://osrm:5000" }, input: { url: "input" } });
  });

  test("asks for the extract", async () => {
    expect((await config({ EXTRACT: "", DATA: "/orders" })).stderr).toContain("the full path of an .osm.pbf file");
  });
});
