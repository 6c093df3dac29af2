// The only tests that leave loopback: the package managers fetch the dependencies.
import { beforeAll, describe, expect, setDefaultTimeout, test } from "bun:test";
import { cpSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import manifest from "../../package.json";
import { available, ROOT } from "../support/needs.ts";
import { scratch } from "../support/scratch.ts";
import { copyOfCheckout, pathWith, succeed } from "./checkout.ts";

// npm unpacks some ten thousand files, which takes minutes on a busy machine.
setDefaultTimeout(600_000);

const hasNpm = available("npm", !!Bun.which("npm"), { essential: true });
const NPM = ["npm", "install", "--no-audit", "--no-fund", "--prefer-offline"];
/** The other installs cover each package manager and each source once. */
const onRequest = test.concurrent.if(!!process.env.EVERY_INSTALL);

describe.if(hasNpm)("an installed package runs the demo outside the checkout", () => {
  let tarball: string;
  let gitUrl: string;

  beforeAll(async () => {
    const [checkout, packed, origin] = [await copyOfCheckout(), scratch(), join(scratch(), "osrm-distance.git")];
    const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
    for (const words of [["init"], ["add", "."], ["commit", "--message", "Test"], ["clone", "--bare", ".", origin]]) {
      await succeed(["git", ...identity, ...words], checkout);
    }
    tarball = join(packed, (await succeed(["npm", "pack", "--silent", "--pack-destination", packed], checkout)).trim());
    gitUrl = `git+file://${origin}`;
    rmSync(checkout, { recursive: true });
  });

  async function expectDemo(command: string[], cwd: string, PATH: string) {
    // Another project's files, which Bun would read unasked.
    writeFileSync(join(cwd, ".env"), "OSRM_DISTANCE_MISSPELT=1\n");
    writeFileSync(join(cwd, "bunfig.toml"), 'preload = ["./missing.ts"]\n');
    const { status, published } = JSON.parse(
      await succeed([...command, "demo", "--dir", "demo", "--json"], cwd, { PATH }),
    );
    expect(status).toBe("success");
    expect(published.rows).toBeGreaterThan(7000);
    expect(published.keys).toBe(published.rows);
  }

  function emptyProject() {
    const folder = join(scratch(), "my project");
    mkdirSync(folder);
    writeFileSync(join(folder, "package.json"), "{}");
    return folder;
  }

  test.concurrent("from a tarball, globally, on a machine with only Node", async () => {
    const [prefix, PATH] = [scratch(), pathWith(["node", "npm"])];
    await succeed([...NPM, "--global", "--prefix", prefix, tarball], scratch(), { PATH });
    await expectDemo(["osrm-distance"], scratch(), `${prefix}/bin:${PATH}`);
  });

  onRequest("from a git URL, into a project, with npm and install scripts turned off", async () => {
    const [project, PATH] = [emptyProject(), pathWith(["node", "npm"])];
    await succeed([...NPM, "--ignore-scripts", "--allow-git=root", gitUrl], project, { PATH });
    await expectDemo(["npm", "exec", "--no", "--", "osrm-distance"], project, PATH);
  });

  test.concurrent("from a git URL, globally, on a machine with only Bun", async () => {
    const [home, PATH] = [scratch(), pathWith(["bun"])];
    const env = { PATH, BUN_INSTALL_GLOBAL_DIR: `${home}/global`, BUN_INSTALL_BIN: `${home}/bin` };
    await succeed(["bun", "add", "--global", gitUrl], scratch(), env);
    await expectDemo(["osrm-distance"], scratch(), `${home}/bin:${PATH}`);
  });

  onRequest("from a tarball, into a project, with Bun", async () => {
    const [project, PATH] = [emptyProject(), pathWith(["bun"])];
    await succeed(["bun", "add", tarball], project, { PATH });
    await expectDemo([join(project, "node_modules/.bin/osrm-distance")], project, PATH);
  });

  test("the tarball holds the program, its sample settings and its licence, and no more", async () => {
    const files = (await succeed(["tar", "-tzf", tarball], ROOT)).trim().split("\n");
    const others = files.filter((file) => !/^package\/(bin\/|config\/|src\/(?!lambda\/)|README\.md$)/.test(file));
    expect(others.sort()).toEqual(["package/LICENSE", "package/package.json"]);
    expect(Bun.file(tarball).size).toBeLessThan(500_000);
  });
});

test.if(hasNpm)(
  "a fresh clone sets itself up with only Node, and with no install script, as under npm 12",
  async () => {
    const checkout = await copyOfCheckout();
    writeFileSync(join(checkout, ".npmrc"), "ignore-scripts=true\n");
    const env = { PATH: pathWith(["node", "npm", "head", "ln", "touch"]), npm_config_ignore_scripts: "true" };
    const version = await succeed(["bash", "-c", "source scripts/setup.sh && bun --version"], checkout, env);
    expect(version.trim()).toBe(manifest.dependencies.bun);
  },
);

describe("without node_modules/bun, the command", () => {
  function launch(programs: string[], folder = scratch()) {
    cpSync(join(ROOT, "bin"), join(folder, "bin"), { recursive: true });
    mkdirSync(join(folder, "src"));
    writeFileSync(join(folder, "src/main.ts"), "console.log(JSON.stringify(process.argv.slice(2))); process.exit(5);");
    const command = [join(folder, "bin/osrm-distance"), "--config", "a b.yaml", "--version"];
    return Bun.spawnSync(command, { env: { PATH: pathWith(programs) } });
  }

  test("takes the Bun that an install without scripts leaves under @oven", () => {
    const project = scratch();
    const bin = join(project, "node_modules/@oven/bun-linux-x64/bin");
    mkdirSync(bin, { recursive: true });
    symlinkSync(process.execPath, join(bin, "bun"));
    expect(launch([], join(project, "node_modules/osrm-distance")).exitCode).toBe(5);
  });

  test("takes the Bun on the PATH, and passes arguments and the exit code through", () => {
    const { stdout, exitCode } = launch(["bun"]);
    expect([JSON.parse(stdout.toString()), exitCode]).toEqual([["--config", "a b.yaml", "--version"], 5]);
  });

  test("says how to get one", () => {
    const { stderr, exitCode } = launch([]);
    expect([stderr.toString(), exitCode]).toEqual([expect.stringMatching(/^error: .*install Bun\.\n$/), 2]);
  });
});

test("the lock file names no registry, and dependencies are pinned", async () => {
  expect(await Bun.file(join(ROOT, "bun.lock")).text()).not.toMatch(/https?:\/\//);
  for (const version of Object.values(manifest.dependencies)) expect(version).toMatch(/^\d+\.\d+\.\d+$/);
});
