// The image's scripts, run on this machine: no Docker engine is needed.
import { chmodSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { EXECUTABLE } from "../support/executable.ts";
import { available, ROOT } from "../support/needs.ts";
import { scratch } from "../support/scratch.ts";

export const onLinux = available("Linux", process.platform === "linux");
export const hasAwsCli = () => available("the AWS CLI (from the PATH or micromamba)", !!Bun.which("aws"));

/** `ended` waits for the pipes to close, so it also shows that no process was left behind. */
export function spawn(command: string[], env = {}, cwd = scratch()) {
  const child = Bun.spawn(command, { cwd, env: { ...process.env, ...env }, stderr: "pipe" });
  const ended = Promise.all([child.stdout.text(), child.stderr.text(), child.exited]).then(
    ([stdout, stderr, code]) => ({ stdout, stderr, code }),
  );
  return { child, ended };
}

/** A folder of shell scripts that stand in for programs. */
export function standIns(scripts: Record<string, string>) {
  const folder = scratch();
  for (const [name, script] of Object.entries(scripts)) {
    writeFileSync(join(folder, name), `#!/usr/bin/env bash\n${script}\n`);
    chmodSync(join(folder, name), 0o755);
  }
  return folder;
}

/** Starts the entry point with `programs` first on the PATH, then the compiled executable. */
export function container(programs: string, args: string[], env = {}) {
  const temporary = scratch();
  const PATH = [programs, dirname(EXECUTABLE), process.env.PATH].join(":");
  return { temporary, ...spawn([join(ROOT, "deploy/image/entry"), ...args], { PATH, TMPDIR: temporary, ...env }) };
}
