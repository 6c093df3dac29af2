import { type Failure, ServiceError } from "../core/errors.ts";
import type { Answers, MapInfo, Pairs } from "../core/rows.ts";
import type { Reply } from "./exchange.ts";
import type { Query } from "./queries.ts";

export function fleetMap(vehicles: Record<string, string | null>): MapInfo {
  const stamped = Object.entries(vehicles).flatMap(([name, version]) => (version ? `${name}: ${version}` : []));
  return { version: stamped.sort().join(", ") || null, vehicles: { ...vehicles } };
}

export interface Traffic {
  requests: number;
  retries: number;
  /** Replies by HTTP status; `none` counts timeouts and resets. */
  statuses: Record<string, number>;
}

/** The two pairs of doors whose routes give the low and the high end of a range. */
export type RangeEnds = Record<"low" | "high", Pairs>;

export interface Routed {
  /**
   * With `withEnds`, the doors of each row's range. They are set only for the first row of a pair that is not cached.
   */
  ends?: Map<number, RangeEnds>;
  answers: Answers;
  traffic: Traffic;
  /** The maps of a fleet's vehicles, as far as their routers have been awaited. */
  map?: MapInfo;
  /**
   * Why some answers are still pending: the signal's `Stopped`, or a `ServiceError`. It is null when all are answered.
   */
  unfinished: Failure | null;
}

export interface RouteOptions {
  /** Aborting this signal ends routing within a second or two, and the answers so far are returned. */
  signal?: AbortSignal;
  /** Called now and then with the number of pairs answered so far. */
  onProgress?(pairs: number): void;
  /** If true, the doors that give each range are returned too. Use it only for a few pairs. */
  withEnds?: boolean;
}

export interface Router {
  /** Waits until the router answers, or throws a `Failure` with status `osrm_timeout` or `container_restart`. */
  ready(signal?: AbortSignal): Promise<MapInfo>;
  /**
   * Answers valid pairs in their order, including repeats. If routing ends early, it returns the answers so far and
   * sets `unfinished`. A pair that OSRM always fails on, while it answers others, is `owed` and leaves `unfinished`
   * null.
   */
  route(pairs: Pairs, options?: RouteOptions): Promise<Routed>;
  /** Sends one query without retries. Call it only after `ready`. */
  ask?<T>(query: Query<T>, signal?: AbortSignal): Promise<Reply<T>>;
  close(): Promise<void>;
}

export function noTraffic(): Traffic {
  return { requests: 0, retries: 0, statuses: {} };
}

export function addTraffic(total: Traffic, more: Traffic): void {
  total.requests += more.requests;
  total.retries += more.retries;
  for (const [status, replies] of Object.entries(more.statuses)) {
    total.statuses[status] = (total.statuses[status] ?? 0) + replies;
  }
}

/** The `data_version` of OSRM's `Ok` replies: null for a map without one, undefined until there has been a reply. */
export type MapVersion = string | null | undefined;

/** Returns the map's version as it is known now. Throws when `seen` is another map's, so that no run mixes two maps. */
export function sameMap(known: MapVersion, seen: MapVersion, server: string): MapVersion {
  if (known === undefined) return seen;
  if (seen === undefined || seen === known) return known;
  throw new ServiceError(
    `OSRM at ${server} now answers from another map (${seen ?? "no version"}, not ${known ?? "no version"}). ` +
      "Run again to go on with the new one.",
  );
}
