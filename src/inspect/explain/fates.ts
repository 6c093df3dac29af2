// Works out what became of each row of a key. It is pure: the rows that were found go in, and their fates come out.

import type { Settings } from "../../config/settings-schema.ts";
import { vehiclesOf } from "../../config/vehicles.ts";
import type { Month } from "../../core/months.ts";
import { checkCoordinates, isKnownPair, type Pairs, samePair, takePairs, Verdict } from "../../core/rows.ts";
import { vehicleIn, withoutVehicles } from "../../core/vehicles.ts";
import { decide, Held } from "../../rules/decide.ts";
import { agesOf, isRewrite } from "../../rules/live-rows.ts";
import { type SourceStatus, statusOf } from "../../rules/source-status.ts";
import { Layout } from "../../sources/layout.ts";
import { mapOfResult } from "../../state/month-maps.ts";
import { rejectsPrefix } from "../../state/names.ts";
import type { MonthFiles } from "../inspection.ts";
import type { Hits, SourceHit, StoredHit } from "./find-rows.ts";

export interface Result {
  file: string;
  row: number;
  /** False while the result is still in a part. */
  published: boolean;
  router: "builtin" | "osrm";
  /** The vehicle, set only for a result that was routed with `input.vehicle`. */
  vehicle?: string | null;
  distance: number | null;
  duration: number | null;
  /** The range and the doubts are null without `output.range_columns`. */
  distance_low: number | null;
  distance_high: number | null;
  doubts: string | null;
  /** The map that gave the figures, and the routing options of `osrm.url`. Each is null where it is unknown. */
  map_version: string | null;
  map_options: string | null;
  source_file: string | null;
  processing_timestamp: string | null;
  /** The pair that was routed, or null for a result of format 1 or of the previous pipeline. */
  routed_pair: { origin: number[]; destination: number[] } | null;
}

export interface Reject {
  file: string;
  reason: string;
  detail: string;
  source_file: string;
  source_row: number;
}

export type Fate =
  /**
   * The row was routed. That is not `certain` if the result names no file, or came from an earlier version of this
   * file.
   */
  | { fate: "routed"; certain: boolean }
  /** The row repeats a routed row, whose number is null if the result's source file no longer holds it. */
  | { fate: "duplicate"; duplicate_of: { file: string | null; row: number | null } }
  /** Under `input.on_change: replace`, a later file has another pair for the key. */
  | { fate: "replaced"; replaced_by: { file: string; row: number } }
  /** A change log's row, possibly this one, deletes the key or moves it to another month. */
  | { fate: "deleted"; deleted_by: { file: string; row: number } }
  /** A change log's row that is ignored: its file has a later row of the key, or it deletes under `on_delete: keep`. */
  | { fate: "superseded" }
  | { fate: "rejected"; reason: string; detail: string }
  | { fate: "failed"; error: string | null }
  | { fate: "waiting" | "late" | "excluded" | "retracted" | "forgotten" | "missing" };

export type SourceRow = Fate & {
  file: string;
  row: number;
  /** The row's coordinates, which are empty for a forgotten key. */
  origin: SourceHit["cells"];
  destination: SourceHit["cells"];
  /** The row's vehicle, set only with `input.vehicle`. It is null if the cell names no known vehicle. */
  vehicle?: string | null;
  /**
   * Whether the row's pair or vehicle differs from the routed one. Null without a result, or if that pair is unknown.
   */
  changed: boolean | null;
};

export interface KeyInMonth {
  month: Month;
  rows: SourceRow[];
  results: Result[];
  /** The key's rejects, including those from source files that have since been replaced or removed. */
  rejects: Reject[];
}

export function explainMonth(hits: Hits, files: MonthFiles, settings: Settings): KeyInMonth {
  const { input } = settings;
  const results = [
    ...hits.published.map((hit) => toResult(hit, true, files)),
    ...hits.unpublished.map((hit) => toResult(hit, false, files)),
  ];
  const [result] = results;
  const rejectOf = ({ file, row }: SourceHit): Reject | undefined =>
    hits.rejects
      .filter((hit) => hit.file.key.startsWith(rejectsPrefix(files.month, file)))
      .map(toReject)
      .find(({ source_row }) => source_row === row);
  const routed = (hits.published[0] ?? hits.unpublished[0])?.pair;
  const isChanged = (hit: SourceHit): boolean | null =>
    routed && isKnownPair(routed, 0) ? !samePair(pairOf(hit), routed, 0) : null;
  const all = [...hits.source, ...hits.excluded];
  const layout = new Layout(input.layout, input.month_column);
  const able = all.filter(
    (hit) => result && !hit.inert && !hit.deletes && !rejectOf(hit) && statusOf(hit.file, files).state !== "retracted",
  );
  const named = able.filter(({ file }) => result!.source_file === null || layout.names(result!.source_file, file));
  // A table's rewrite may have carried the routed row into another file.
  const carried = able.find((hit) => isRewrite(hit.file) && isChanged(hit) === false);
  const winner = findWinner(named, isChanged) ?? carried;
  // If the key has no result, the last file that rejected it overrules the earlier files.
  const last = result ? winner : hits.source.findLast((hit) => rejectOf(hit) && statusOf(hit.file, files).decides);

  const isBefore = (a: SourceHit, b: SourceHit): boolean => {
    // A rewrite may carry rows of any age, so a reject in any live file can overrule them.
    if (!result && isRewrite(a.file)) return true;
    if (result && (isRewrite(a.file) || isRewrite(b.file))) return agesOf(a.file).newest < agesOf(b.file).oldest;
    return a.file !== b.file && all.indexOf(a) < all.indexOf(b);
  };

  const fateOf = (hit: SourceHit): Fate => {
    const status = statusOf(hit.file, files);
    if (hit.forgotten) return { fate: "forgotten" };
    if (status.state === "retracted") return { fate: "retracted" };
    if (hit.inert && !rejectOf(hit)) return { fate: "superseded" };
    // A compaction that no run has read has no rejects of its own, so use the reject of the row that it copies.
    const isCopy = !result && status.state === "done" && hit.row >= (status.record?.next_row ?? 0);
    const reject = rejectOf(hit) ?? (isCopy ? hits.rejects.map(toReject).at(-1) : undefined);
    if (reject) return { fate: "rejected", reason: reject.reason, detail: reject.detail };
    if (result && hit === winner) {
      const rewritten = isChanged(hit) ?? hit.file.modified > Date.parse(result.processing_timestamp ?? "");
      return { fate: "routed", certain: result.source_file !== null && !rewritten };
    }
    if (hits.excluded.includes(hit)) return { fate: "excluded" };
    const unread = whyUnread(hit, status);
    if (unread) return unread;
    const deleting = hits.source
      .slice(all.indexOf(hit))
      .find((each) => each.deletes && statusOf(each.file, files).decides);
    if (deleting) return { fate: "deleted", deleted_by: { file: deleting.file.key, row: deleting.row } };
    const isEarlier = last !== undefined && isBefore(hit, last);
    const held = result ? Held.result : isEarlier ? Held.overruled : Held.nothing;
    if (decide(Verdict.pending, held, false) === Verdict.pending) return { fate: "missing" };
    const differsFrom = (other: SourceHit): boolean => isChanged(hit) ?? !samePair(pairOf(hit), pairOf(other), 0);
    if (isEarlier && (!result || (input.on_change === "replace" && differsFrom(last)))) {
      return { fate: "replaced", replaced_by: { file: last.file.key, row: last.row } };
    }
    return {
      fate: "duplicate",
      duplicate_of: { file: winner?.file.key ?? result!.source_file, row: winner?.row ?? null },
    };
  };
  const names = new Map(vehiclesOf(settings).map(({ code, name }) => [code, name]));
  const rows = all.map((hit) => ({
    file: hit.file.key,
    row: hit.row,
    origin: hit.forgotten ? [] : hit.cells.slice(0, 2),
    destination: hit.forgotten ? [] : hit.cells.slice(2),
    vehicle: hit.vehicles && !hit.forgotten ? (names.get(hit.vehicles.codes[0]!) ?? null) : undefined,
    changed: hit.deletes ? null : isChanged(hit),
    ...fateOf(hit),
  }));
  return { month: files.month, rows, results, rejects: hits.rejects.map(toReject) };
}

/**
 * Picks the row that gave the result, among those of its source file: the first with the routed pair, or that is valid.
 */
function findWinner(named: readonly SourceHit[], isChanged: (hit: SourceHit) => boolean | null): SourceHit | undefined {
  const isRoutable = ({ degrees }: SourceHit): boolean => checkCoordinates(degrees, 0) === Verdict.pending;
  return named.find((hit) => isChanged(hit) === false) ?? named.find(isRoutable) ?? named[0];
}

function pairOf(hit: SourceHit): Pairs {
  return takePairs(hit, Uint32Array.of(0));
}

/** Returns why no run has read this row yet, or null if one of ours or of the previous pipeline has. */
function whyUnread({ row }: SourceHit, { state, record, inherited, late }: SourceStatus): Fate | null {
  if (inherited || state === "done" || row < (record?.next_row ?? 0)) return null;
  return record?.state === "failed"
    ? { fate: "failed", error: record.error ?? null }
    : { fate: late ? "late" : "waiting" };
}

function toResult(
  { file, row, columns, builtin, pair }: StoredHit,
  published: boolean,
  { ledger }: MonthFiles,
): Result {
  const number = (name: string): number | null => (columns[name] == null ? null : Number(columns[name]));
  const text = (name: string): string | null => (typeof columns[name] === "string" ? columns[name] : null);
  const degrees = Array.from(withoutVehicles(pair), (millionths) => millionths / 1e6);
  // A result that was not routed by vehicle may still have a carried column named "vehicle", which is ignored.
  const vehicle = vehicleIn(pair, 0) ? text("vehicle") : undefined;
  // Look up the map only for our own results, which have a pair: the ledger does not know the previous pipeline's maps.
  const map = isKnownPair(pair, 0) ? mapOfResult(ledger?.maps ?? [], text("processing_timestamp"), vehicle) : undefined;
  return {
    file: file.key,
    row,
    published,
    router: builtin ? "builtin" : "osrm",
    vehicle,
    distance: number("distance"),
    duration: number("duration"),
    distance_low: number("distance_low"),
    distance_high: number("distance_high"),
    doubts: text("doubts"),
    map_version: text("map_version") ?? map?.version ?? null,
    map_options: map?.options ?? null,
    source_file: text("source_file"),
    processing_timestamp: text("processing_timestamp"),
    routed_pair: isKnownPair(pair, 0) ? { origin: degrees.slice(0, 2), destination: degrees.slice(2) } : null,
  };
}

function toReject({ file, columns }: StoredHit): Reject {
  return {
    file: file.key,
    reason: String(columns.reason),
    detail: String(columns.detail),
    source_file: String(columns.source_file),
    source_row: Number(columns.source_row),
  };
}
