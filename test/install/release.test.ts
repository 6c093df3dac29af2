import { beforeAll, expect, test } from "bun:test";
import { cpSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../support/scratch.ts";
import { copyOfCheckout, succeed } from "./checkout.ts";

const ELF_MACHINES = { x64: 0x3e, arm64: 0xb7 };
const release = scratch();

// The copy installs packages of its own, so that a path to them in the executable would lead nowhere.
beforeAll(async () => {
  const checkout = await copyOfCheckout();
  await succeed(["scripts/build", "--release"], checkout);
  cpSync(join(checkout, "dist/release"), release, { recursive: true });
  rmSync(checkout, { recursive: true });
}, 600_000);

test("a release has a Linux file for each processor, and their checksums", async () => {
  expect(readdirSync(release).sort()).toEqual(["SHA256SUMS", "osrm-distance-linux-arm64", "osrm-distance-linux-x64"]);
  const sums = await Bun.file(join(release, "SHA256SUMS")).text();
  for (const [processor, machine] of Object.entries(ELF_MACHINES)) {
    const name = `osrm-distance-linux-${processor}`;
    const bytes = Buffer.from(await Bun.file(join(release, name)).arrayBuffer());
    expect([bytes.toString("latin1", 1, 4), bytes.readUInt16LE(18)]).toEqual(["ELF", machine]);
    expect(sums).toContain(`${Bun.SHA256.hash(bytes, "hex")}  ${name}\n`);
  }
});

test.if(process.platform === "linux")(
  "it runs the demo with the checkout deleted and nothing on the PATH",
  async () => {
    const command = [join(release, `osrm-distance-linux-${process.arch}`), "demo", "--dir", "demo", "--json"];
    const tuning = Object.keys(process.env).filter((name) => name.startsWith("BUN_JSC_"));
    const env = { PATH: "", ...Object.fromEntries(tuning.map((name) => [name, undefined])) };
    const { status, published } = JSON.parse(await succeed(command, scratch(), env));
    expect(status).toBe("success");
    expect(published.rows).toBeGreaterThan(7000);
  },
);
