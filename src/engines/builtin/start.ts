import { Failure } from "../../core/errors.ts";
import { connect, workerUrl } from "../../core/workers.ts";
import type { BuiltinCalls, Served } from "./router.worker.ts";

export interface BuiltinRouter {
  url: string;
  close(): Promise<void>;
}

/** Starts the built-in router on loopback, for an extract or, if null, the generated town. Port 0 takes any free port. */
export async function startBuiltinRouter(map: string | null, port = 0): Promise<BuiltinRouter> {
  const worker = new Worker(workerUrl("engines/builtin/router.worker.ts"));
  const ended = new Promise<Served>((resolve) => {
    const end = (cause: string): void => resolve({ error: `The built-in router ${cause}`, status: "pipeline_failed" });
    worker.addEventListener("error", (event) => end(`failed: ${event.message}`));
    worker.addEventListener("close", () => end("ended unexpectedly."));
  });
  const remote = connect<BuiltinCalls>(worker, {});
  const reply = await Promise.race([remote.serve(map, port), ended]);
  if ("error" in reply) {
    worker.terminate();
    throw new Failure(reply.error, reply.status);
  }
  let closing: Promise<void> | undefined;
  return {
    url: reply.url,
    close: () => (closing ??= Promise.race([remote.stop(), ended]).then(() => worker.terminate())),
  };
}
