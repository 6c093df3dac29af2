// What the pool and its workers say to each other.
import type { Answers, Pairs } from "../core/rows.ts";
import type { ClientPolicy } from "./client.ts";
import type { Traffic } from "./router.ts";

export interface WorkerSetup extends ClientPolicy {
  method: "table" | "route";
  tableSize: number;
  /** Infinity accepts any distance from a road. */
  maxSnapMeters: number;
}

/** A few thousand distinct pairs, in the plan's order. */
export interface Errand {
  id: number;
  pairs: Pairs;
  inbound: boolean;
}

export interface Report {
  id: number;
  answers: Answers;
  traffic: Traffic;
  /** Why OSRM left some answers pending. */
  failure: string | null;
}

export type ToWorker =
  | { type: "setup"; setup: WorkerSetup }
  | { type: "errand"; errand: Errand }
  /** Asks for the errand's report at once, with the answers so far. */
  | { type: "recall"; id: number }
  | { type: "readiness"; failure: string | null };

export type FromWorker =
  /** The last errand is all under way, so there is room for another. */
  | { type: "hungry" }
  | { type: "report"; report: Report }
  /** Asks for a `readiness` message. */
  | { type: "doubt" };
