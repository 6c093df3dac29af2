import { z } from "zod";
import { DOUBTS } from "../core/doubts.ts";
import type { Status } from "../core/errors.ts";
import { REASONS } from "../core/rows.ts";
import type { Standing } from "../state/snapshot.ts";

const texts = z.array(z.string());
const numbers = z.record(z.string(), z.number());

const monthSchema = z.object({
  month: z.string(),
  mode: z.string(),
  /** Whether every source file of the month is done and published. */
  complete: z.boolean(),
  published: texts,
  /** The published files that this run's files replaced. */
  replaced: texts.optional(),
  /** The number of rows that loaders receive a second time, because their published file was rewritten. */
  delivered_again: z.number().optional(),
});

/** What `run --json` prints, and a run stores. */
export const summarySchema = z.object({
  status: z.string().transform((status) => status as Status),
  run_id: z.string(),
  command: z.enum(["run", "dedupe", "retract", "forget"]).default("run"),
  /** True for the nightly `run`. False for other commands, for `run --month` and for a backfill. */
  nightly: z.boolean().default(true),
  router: z.string(),
  map_version: z.string().nullable(),
  /** Each vehicle's routed rows and map, with `input.vehicle`. The map is null if no row needed that vehicle. */
  vehicles: z.record(z.string(), z.object({ routed: z.number(), map_version: z.string().nullable() })).optional(),
  /** `read = routed + duplicates + rejected`. */
  rows: z.object({ read: z.number(), routed: z.number(), duplicates: z.number(), rejected: z.number() }),
  rejects: z.partialRecord(z.enum(REASONS), z.number()),
  /** The number of routed rows with each doubt. Summaries of formats 1 and 2 lack this field. */
  doubts: z.partialRecord(z.enum(DOUBTS), z.number()).default({}),
  /** The number of published keys whose source row now has another pair. */
  changed: z.number().default(0),
  /** The number of results that `input.on_delete: remove` removed. */
  removed: z.number().default(0),
  /** The number of results whose `input.follow` columns were updated. */
  followed: z.number().default(0),
  /** The number of rejected rows that no earlier export had. Summaries of format 1 lack this field. */
  new_rejects: z.number().optional(),
  months: z.array(monthSchema),
  /** The months that this run closed, whether or not they had work. */
  closed_months: texts,
  failed_files: texts,
  late_files: texts,
  errors: texts,
  warnings: z.array(z.object({ code: z.string(), message: z.string() })).default([]),
  seconds: z.number(),
  /** The seconds spent in each stage. Stages overlap, so they may add up to more than `seconds`. */
  stage_seconds: numbers,
  traffic: z.object({ requests: z.number(), retries: z.number(), statuses: numbers }),
  /** Where the run's report is, if it left one. */
  report: z.string().nullable(),
});

export type Summary = z.output<typeof summarySchema>;
export type MonthSummary = z.output<typeof monthSchema>;
export type RowCounts = Summary["rows"];

export function modeOf(standing: Standing): "incremental" | "historical" {
  return standing === "closed" ? "historical" : standing;
}
