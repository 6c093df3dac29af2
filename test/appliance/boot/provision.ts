// Runs ami.pkr.hcl's own provisioners on a guest, with stand-ins for the OSRM image and for Brazil.
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { EXECUTABLE } from "../../support/executable.ts";
import { ROOT } from "../../support/needs.ts";
import { scratch } from "../../support/scratch.ts";
import { PROBE } from "../orders.ts";
import { CONSOLES, type Guest, SSH_KEY } from "./guest.ts";

const IMAGE = "osrm-stand-in:test";
const { OSRM_BIN } = process.env;

const BUILTIN_STEPS = {
  extract: "for part in cells ebg; do : >/data/map.osrm.$part; done",
  partition: ":",
  customize: ":",
  routed: "[ -f /data/map.osrm.cells ] && exec /bin/osrm-distance serve",
};

/** A grid of streets around the probe, as OpenStreetMap XML. */
export const EXTRACT = (() => {
  const line = Array.from({ length: 20 }, (_, i) => i);
  const id = (x: number, y: number) => 1 + x * line.length + y;
  const node = (x: number, y: number) =>
    `<node id="${id(x, y)}" version="1" lon="${(-51.24 + x * 0.004).toFixed(4)}" lat="${(-30.07 + y * 0.004).toFixed(4)}"/>`;
  const streets = [...line.map((x) => line.map((y) => id(x, y))), ...line.map((y) => line.map((x) => id(x, y)))];
  const way = (nodes: number[], i: number) =>
    `<way id="${i + 1}" version="1">${nodes.map((ref) => `<nd ref="${ref}"/>`).join("")}<tag k="highway" v="residential"/></way>`;
  return `<osm version="0.6">${[...line.flatMap((x) => line.map((y) => node(x, y))), ...streets.map(way)].join("\n")}</osm>`;
})();

/** An image with the programs of OSRM's own, in the same places: the local OSRM, or else the built-in router. */
export async function loadStandIn(guest: Guest) {
  const root = scratch();
  mkdirSync(join(root, "bin"));
  mkdirSync(join(root, "tmp"));
  const steps = Object.entries(BUILTIN_STEPS);
  const programs = OSRM_BIN ? steps.map(([step]) => join(OSRM_BIN, `osrm-${step}`)) : [EXECUTABLE, "/bin/sh"];
  const libraries = (await Bun.$`ldd ${programs}`.text()).match(/\/\S+(?= \(0x)/g);
  await Bun.$`cp -L ${programs} ${root}/bin && cp -L --parents ${[...new Set(libraries)]} ${root}`;
  if (OSRM_BIN) cpSync(join(OSRM_BIN, "profiles"), join(root, "opt"), { recursive: true, dereference: true });
  for (const [step, script] of OSRM_BIN ? [] : steps) {
    writeFileSync(join(root, `bin/osrm-${step}`), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }
  const archive = join(scratch(), "image.tar");
  await Bun.$`chmod 755 ${root} && tar -C ${root} -cf ${archive} .`;
  await guest.run(`docker import - ${IMAGE}`, Bun.file(archive));
}

/** Resolves to Packer's exit code and output. */
export async function packerBuild(name: string, guest: Guest, variables: Record<string, string>) {
  const folder = scratch();
  for (const part of ["config", "packer", "systemd"]) cpSync(join(ROOT, part), join(folder, part), { recursive: true });
  mkdirSync(join(folder, "dist"));
  symlinkSync(EXECUTABLE, join(folder, "dist/osrm-distance"));
  const template = await Bun.file(join(ROOT, "ami.pkr.hcl")).text();
  const build = template.replace(/^source "amazon-ebs"[\s\S]*?^}/m, "").replace("amazon-ebs.appliance", "null.guest");
  const source = `source "null" "guest" {
    ssh_host = "127.0.0.1"
    ssh_port = ${guest.sshPort}
    ssh_username = "ubuntu"
    ssh_private_key_file = "${SSH_KEY}"
  }`;
  writeFileSync(join(folder, "guest.pkr.hcl"), `${build}\n${source}\n`);
  const all = { osrm_image: IMAGE, probe: JSON.stringify(PROBE), ...variables };
  const flags = Object.entries(all).map(([variable, value]) => `-var=${variable}=${value}`);
  const log = join(CONSOLES, `packer-${name}.log`);
  const packer = Bun.spawn(["packer", "build", "-color=false", "-timestamp-ui", ...flags, "guest.pkr.hcl"], {
    cwd: folder,
    env: process.env,
    stdout: Bun.file(log),
  });
  return { code: await packer.exited, output: await Bun.file(log).text() };
}
