// The commands of docs/tutorial.md and docs/scheduler.md, run as they stand on the page, on real OSRM and DuckDB.
import { beforeAll, describe, expect, test } from "bun:test";
import { appendFileSync, mkdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { STATE_VERSION } from "../src/state/document.ts";
import { cli } from "./support/executable.ts";
import { available, ROOT } from "./support/needs.ts";
import { osrmBin } from "./support/osrm-map.ts";
import { scratch } from "./support/scratch.ts";

const read = (page: string) => readFileSync(join(ROOT, "docs", page), "utf8");
const STEP = /```sh\n([^`]+)```(?:\n\n```text\n([^`]+)```)?/g;
const stepsOf = (page: string) =>
  [...read(page).matchAll(STEP)].map(([, commands, shown = ""]) => ({ commands, shown }));

/** A line that is only `…` stands for any lines, and `…` within a line for any text in it. */
function patternOf(shown: string) {
  const line = (text: string) => (text === "…\n" ? "(.*\n)*" : text.split("…").map(RegExp.escape).join(".*"));
  return new RegExp(`^${(shown.match(/.*\n/g) ?? []).map(line).join("")}$`);
}

const hasTools = available("duckdb and jq", !!Bun.which("duckdb") && !!Bun.which("jq"), { essential: true });

describe.if(hasTools)("a newcomer with only the clone", () => {
  const home = realpathSync(scratch());
  const folder = join(home, "osrm-tutorial");
  const env = { ...process.env, HOME: home };
  const steps = stepsOf("tutorial.md");
  let printed: string[];

  beforeAll(async () => {
    // scripts/test has run both scripts, and a second build would replace the executable under the other tests.
    const clone = scratch();
    mkdirSync(join(clone, "scripts"));
    writeFileSync(join(clone, "scripts/build"), "#!/bin/sh\n", { mode: 0o755 });
    writeFileSync(join(clone, "scripts/install-osrm"), `#!/bin/sh\necho '${osrmBin()}'\n`, { mode: 0o755 });
    symlinkSync(join(ROOT, "dist"), join(clone, "dist"));
    const script = steps.map(({ commands }) => commands).join("printf '\\0'\n");
    const shell = await Bun.$`bash -euo pipefail -c ${`exec 2>&1\n${script}`}`.cwd(clone).env(env).quiet().nothrow();
    printed = shell.text().split("\0");
    if (shell.exitCode !== 0) throw new Error(`Step ${printed.length} of the tutorial failed:\n${printed.at(-1)}`);
  }, 300_000);

  test("sees what the tutorial shows after each step", () => {
    expect(printed).toHaveLength(read("tutorial.md").split("```sh").length - 1);
    for (const [index, { shown }] of steps.entries()) expect(printed[index]).toMatch(patternOf(shown));
  });

  test("gets the routes whose lengths the picture gives", async () => {
    const { features } = await Bun.file(join(folder, "A2.geojson")).json();
    for (const role of ["route", "route_high"]) {
      const { distance } = features.find(({ properties }) => properties.role === role).properties;
      expect(read("tutorial.svg")).toContain(`>${Math.round(distance).toLocaleString("en")} m`);
    }
  });

  test("gets every published file from the scheduler's task, and the same from its retry", async () => {
    const [{ commands }] = stepsOf("scheduler.md");
    const PATH = [join(ROOT, "dist"), osrmBin(), process.env.PATH].join(":");
    const task = () =>
      Bun.$`bash -c ${commands}`
        .cwd(folder)
        .env({ ...env, PATH })
        .json();
    const onDisk = () => [
      ...new Bun.Glob("results/osrm_landing/**/*.parquet").scanSync({ cwd: folder, absolute: true }),
    ];
    const before = onDisk();
    appendFileSync(join(folder, "exports/2025-12/day-3.csv"), "A6,-51.179666,-30.047,-51.171407,-30.043852,C1,1200\n");

    const listed = await task();
    expect(listed).toHaveLength(before.length + 1);
    expect(listed.toSorted()).toEqual(onDisk().sort());
    expect(await task()).toEqual(listed);
  });
});

test("the upgrade page gives this release's number, and the format that it writes", async () => {
  const { stdout } = await cli(["--version"]);
  expect(read("upgrading.md")).toContain(`| ${stdout.trim()} | | ${STATE_VERSION} |`);
});
