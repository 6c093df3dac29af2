// Stand-ins for OSRM and the worker, so that each can end at a chosen moment.
import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../support/scratch.ts";
import { waitFor } from "../support/servers.ts";
import { container, onLinux, standIns } from "./container.ts";

const OSRM = 'echo "loading" && echo "$$ $*" >"$NOTES/note" && mv "$NOTES/note" "$NOTES/osrm" && exec sleep 300';
const AWAIT_OSRM = 'until [[ -e $NOTES/osrm ]]; do sleep 0.02; done; read -r osrm _ <"$NOTES/osrm"';
const SAVE_ON_SIGTERM = `${AWAIT_OSRM}
  trap 'sleep 0.2; kill -0 $osrm 2>/dev/null && echo "saved, with OSRM" || echo "saved"; exit 6' TERM
  touch "$NOTES/working"; while true; do sleep 0.05; done`;

function preparedMap() {
  const folder = scratch();
  writeFileSync(join(folder, "map.osrm.cells"), "roads");
  writeFileSync(join(folder, "SHA256SUMS"), `${Bun.SHA256.hash("roads", "hex")}  map.osrm.cells\n`);
  return folder;
}

function start(worker: string, env = {}, more = {}) {
  const notes = scratch();
  const programs = standIns({ "osrm-routed": OSRM, "osrm-distance": worker, ...more });
  const running = container(programs, ["run", "--job", "a b"], { MAP_URL: preparedMap(), NOTES: notes, ...env });
  return {
    ...running,
    working: () => waitFor("the worker", () => existsSync(join(notes, "working"))),
    osrm: () => (existsSync(join(notes, "osrm")) ? readFileSync(join(notes, "osrm"), "utf8") : null),
  };
}

describe.if(onLinux)("the image's entry point", () => {
  test("without MAP_URL is only osrm-distance", async () => {
    const { ended, osrm } = start('printf "%s|" "$@"', { MAP_URL: "" });
    expect(await ended).toEqual({ stdout: "run|--job|a b|", stderr: "", code: 0 });
    expect(osrm()).toBeNull();
  });

  test.each([0, 1, 2, 5])("passes on the worker's stdout alone, and exit code %d", async (code) => {
    const { ended } = start(`${AWAIT_OSRM}; printf "%s|" "$@"; exit ${code}`);
    expect(await ended).toEqual({ stdout: "run|--job|a b|", stderr: "loading\n", code });
  });

  test("gives containers that share a network an OSRM each", async () => {
    const both = [0, 1].map(() => start(`${AWAIT_OSRM}; echo $OSRM_DISTANCE_OSRM_URL`, { OSRM_FLAGS: "--threads 3" }));
    const urls = await Promise.all(both.map(async ({ ended }) => new URL((await ended).stdout)));
    expect(urls[0].host).not.toBe(urls[1].host);
    for (const [i, { hostname, port }] of urls.entries()) {
      expect(hostname).toStartWith("127.");
      expect(both[i].osrm()).toContain(`--ip ${hostname} --port ${port} --threads 3 `);
    }
  });

  test("on SIGTERM keeps OSRM until the worker has saved", async () => {
    const { child, ended, working } = start(SAVE_ON_SIGTERM);
    await working();
    child.kill("SIGTERM");
    expect(await ended).toMatchObject({ stdout: "saved, with OSRM\n", code: 6 });
  });

  test("on SIGTERM during the download ends as interrupted", async () => {
    const aws = 'touch "$NOTES/working"; exec sleep 300';
    const { child, ended, working } = start("echo started", { MAP_URL: "s3://maps/town" }, { aws });
    await working();
    child.kill("SIGTERM");
    expect(await ended).toMatchObject({ stdout: "", code: 6 });
  });

  test("when OSRM dies, lets the worker save and fails at once", async () => {
    const { ended, working, osrm } = start(SAVE_ON_SIGTERM);
    await working();
    process.kill(Number.parseInt(osrm()!, 10), "SIGKILL");
    const stderr = expect.stringContaining("error: OSRM has ended");
    expect(await ended).toEqual({ stdout: "saved\n", stderr, code: 3 });
  });

  test("with LOCKED_RETRY_SECONDS, waits for a nightly run to end", async () => {
    const worker = 'echo try >>"$NOTES/tries"; (($(wc -l <"$NOTES/tries") == 3)) || exit 5; echo published';
    expect(await start(worker, { LOCKED_RETRY_SECONDS: "0" }).ended).toMatchObject({ stdout: "published\n", code: 0 });
  });

  test.each([
    ["half-uploaded", (map: string) => rmSync(join(map, "SHA256SUMS")), "holds no whole prepared map"],
    ["changed", (map: string) => writeFileSync(join(map, "map.osrm.cells"), "other"), "differs from its SHA256SUMS"],
  ])("routes nothing on a %s map", async (_, damage, complaint) => {
    const MAP_URL = preparedMap();
    damage(MAP_URL);
    const { ended, osrm } = start("echo started", { MAP_URL });
    expect(await ended).toEqual({ stdout: "", stderr: expect.stringContaining(complaint), code: 2 });
    expect(osrm()).toBeNull();
  });

  test("a download that fails is worth another attempt", async () => {
    const { ended } = start("echo started", { MAP_URL: "s3://maps/town" }, { aws: "exit 2" });
    expect(await ended).toEqual({ stdout: "", stderr: expect.stringContaining("Cannot fetch the map"), code: 3 });
  });
});
