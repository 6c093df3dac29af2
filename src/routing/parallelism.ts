import type { Settings } from "../config/schema.ts";

/** Bun's `fetch` holds back whatever goes beyond this many requests in a process. */
const MOST_IN_FLIGHT = 256;
const REMOTE_IN_FLIGHT = 32;

export interface Parallelism {
  workers: number;
  /** Requests in flight per worker. */
  concurrency: number;
}

/** Resolves `auto`. OSRM does nearly all the work, so a local one is left nearly all the cores. */
export function parallelismOf({ run, osrm }: Settings, cores: number, loopback: boolean): Parallelism {
  const wanted = run.workers === "auto" ? (loopback ? Math.min(8, Math.ceil(cores / 4)) : 1) : run.workers;
  // One worker can space all requests evenly, and is fast enough for any server that needs a cap.
  const workers = osrm.max_requests_per_second ? 1 : wanted;
  const inFlight = loopback ? Math.min(MOST_IN_FLIGHT, 32 * cores) : REMOTE_IN_FLIGHT;
  return { workers, concurrency: run.concurrency === "auto" ? Math.ceil(inFlight / workers) : run.concurrency };
}
