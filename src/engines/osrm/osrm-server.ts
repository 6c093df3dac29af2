import { unlessAborted } from "../../core/clock.ts";
import { Failure } from "../../core/errors.ts";
import { MAP_FILE, type Surroundings } from "./prepare.ts";
import { type Osrm, runProgram, summaryOf } from "./programs.ts";

/** The kernel picks the port, because OSRM would silently share a port with another OSRM that serves another map. */
const FLAGS = ["--algorithm", "mld", "--mmap=1", "--ip", "127.0.0.1", "--port", "0"];

export interface OsrmServer {
  url: string;
  /** Aborts with a `Failure` when the server ends. */
  ended: AbortSignal;
  close(): Promise<void>;
}

/** Serves the prepared map in `folder` on loopback. `signal` aborts only the start, not a running server. */
export async function startOsrm(
  osrm: Osrm,
  folder: string,
  { environment, signal }: Surroundings,
): Promise<OsrmServer> {
  const [closing, ended] = [new AbortController(), new AbortController()];
  const listening = Promise.withResolvers<string>();
  const running = runProgram([osrm.programs.routed, MAP_FILE, ...FLAGS], {
    environment: { ...environment, DISABLE_ACCESS_LOGGING: "1" },
    cwd: folder,
    signal: closing.signal,
    onLine(line) {
      const address = /Listening on: (127\.0\.0\.1:\d+)/.exec(line)?.[1];
      if (address) listening.resolve(`http://${address}`);
    },
  }).then((ending) => {
    const message = `The local OSRM ended with ${ending.cause}; its last words were "${summaryOf(ending)}".`;
    ended.abort(new Failure(`${message} Check that the memory suffices, and run again.`, "osrm_timeout"));
    listening.reject(ended.signal.reason);
  }, listening.reject);
  const close = (): Promise<void> => {
    closing.abort();
    return running;
  };
  try {
    return { url: await unlessAborted(listening.promise, signal), ended: ended.signal, close };
  } catch (error) {
    await close();
    throw error;
  }
}
