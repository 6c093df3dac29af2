import { cpSync, existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/needs.ts";
import { scratch } from "../support/scratch.ts";

/** Returns stdout, or throws with stderr. */
export async function succeed(command: string[], cwd: string, env = {}) {
  const child = Bun.spawn(command, { cwd, env: { ...process.env, ...env }, stderr: "pipe" });
  const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  if (code !== 0) throw new Error(`${command.join(" ")} exited with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

/** What a commit of the working tree would hold, in a folder of its own. */
export async function copyOfCheckout() {
  const copy = scratch();
  const files = await succeed(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], ROOT);
  for (const file of files.split("\0")) {
    if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(copy, file));
  }
  return copy;
}

const BASICS = ["sh", "bash", "env", "git", "dirname", "basename", "readlink", "sed", "uname", "tar", "gzip"];

/** The PATH of a machine that has only these programs and the shell's basics. */
export function pathWith(programs: string[]) {
  const folder = join(scratch(), "bin");
  mkdirSync(folder);
  for (const name of [...BASICS, ...programs]) {
    symlinkSync(name === "bun" ? process.execPath : Bun.which(name)!, join(folder, name));
  }
  return folder;
}
