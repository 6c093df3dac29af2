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

/** Starts a server that lives until the tests end, and waits until `url` answers. */
export async function startServer(command: string[], url: string, env = {}) {
  const server = Bun.spawn(command, { env: { ...process.env, ...env }, stdout: "ignore", stderr: "ignore" });
  whenTestsEnd(() => {
    server.kill();
    return server.exited;
  });
  await waitFor(command[0], async () => (await fetch(url)).status < 500);
  return server;
}
