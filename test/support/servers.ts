import { spawn } from "node:child_process";
import { whenTestsEnd } from "./scratch.ts";

export function freePort() {
  const listener = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  const { port } = listener;
  listener.stop(true);
  return port;
}

export async function waitFor<T>(what: string, probe: () => T | Promise<T>, seconds = 60) {
  for (const end = Date.now() + seconds * 1000; Date.now() < end; await Bun.sleep(20)) {
    const found = await Promise.try(probe).catch(() => null);
    if (found) return found;
  }
  throw new Error(`Waited ${seconds} s for ${what}.`);
}

const untilAnswered = (name: string, url: string) => waitFor(name, async () => (await fetch(url)).status < 500);

/** Starts a server that lives until the file's tests end, and waits until `url` answers. */
export async function startServer(command: string[], url: string, env = {}) {
  const server = Bun.spawn(command, { env: { ...process.env, ...env }, stdout: "ignore", stderr: "ignore" });
  whenTestsEnd(() => {
    server.kill();
    return server.exited;
  });
  await untilAnswered(command[0], url);
  return server;
}

/** Runs its arguments in a new folder until its stdin closes, and then removes the folder. */
const KEEPER = `
folder=$(mktemp -d) && cd "$folder" || exit
trap 'kill $!; wait; rm -rf "$folder"' EXIT
trap exit INT TERM HUP
"$@" &
read -r _`;

const keepers: unknown[] = [];

/**
 * Starts a server for all the test files that this process runs. Bun has no hook for after the last of them, so the
 * server ends when the pipe from this process closes.
 */
export async function startSharedServer(command: string[], url: string, env = {}) {
  const keeper = spawn("sh", ["-c", KEEPER, "sh", ...command], {
    env: { ...process.env, ...env },
    stdio: ["pipe", "ignore", "ignore"],
  });
  keeper.unref();
  // The collector would close the pipe.
  keepers.push(keeper);
  await untilAnswered(command[0], url);
}
