import { join } from "node:path";
import { ROOT } from "./needs.ts";
import { scratch } from "./scratch.ts";

/** Built by `scripts/test` before the tests start. */
export const EXECUTABLE = join(ROOT, "dist/osrm-distance");

type Options = { env?: Record<string, string>; stdin?: Uint8Array; cwd?: string };

export function start(args: string[], { env, stdin, cwd = scratch() }: Options = {}) {
  const child = Bun.spawn([EXECUTABLE, ...args], { env: { ...process.env, ...env }, cwd, stdin, stderr: "pipe" });
  const ended = Promise.all([child.stdout.text(), child.stderr.text(), child.exited]).then(
    ([stdout, stderr, code]) => ({
      code,
      stdout,
      stderr,
      json: args.includes("--json") && stdout ? JSON.parse(stdout) : undefined,
    }),
  );
  return { child, ended };
}

/** Runs the compiled executable as a user would. */
export function cli(args: string[], options?: Options) {
  return start(args, options).ended;
}
