import { DOUBTS, type Doubt } from "../../core/doubts.ts";
import { REASONS, type Reason } from "../../core/rows.ts";
import { codeOfVehicle } from "../../core/vehicles.ts";
import { counted, formatCount, formatMeters, formatSeconds, formatShare } from "../../core/words.ts";
import type { Histogram, Profile } from "../profile.ts";
import type { RunRecord } from "../run-records.ts";
import { bar, barTable, type Content, card, histogramChart, html, type Markup, swatch } from "./markup.ts";

const MOST_NAMES = 20;
const STAGE_ORDER = ["ready", "index", "read", "sift", "route", "write", "publish", "bookmark"];

const MEANINGS: Record<Reason, string> = {
  missing_key: "no order key",
  missing_coordinate: "null, empty or NaN",
  invalid_coordinate: "text, out of range or 0,0",
  far_from_road: "no road near a point",
  no_route: "no road joins the two",
  missing_date: "no date in input.month_column",
  unknown_vehicle: "no label in osrm.vehicles",
};

const DOUBT_MEANINGS: Record<Doubt, string> = {
  coarse_coordinates: "three decimals or fewer",
  moved_far: "a point far from its road",
  shorter_than_straight_line: "as where the map ends",
  ambiguous_road: "a wide range",
};

export function toneOf(status: string): "good" | "warn" | "bad" {
  if (status === "success") return "good";
  return ["deadline", "interrupted", "locked"].includes(status) ? "warn" : "bad";
}

/** Returns the first few names, and a last item that counts the others. */
export function abridged(names: readonly string[]): string[] {
  const more = names.length - MOST_NAMES;
  return more > 1 ? [...names.slice(0, MOST_NAMES), `and ${formatCount(more)} more`] : [...names];
}

export function accounting({ rows }: RunRecord): Markup {
  const { read } = rows;
  const shares = [
    { label: "Routed", tone: "routed", value: rows.routed },
    { label: "Duplicates", tone: "duplicate", value: rows.duplicates },
    { label: "Rejected", tone: "rejected", value: rows.rejected },
  ];
  const figures = shares.map(
    ({ label, tone, value }) =>
      html`<div><dt>${swatch(tone)}${label}</dt><dd>${formatCount(value)}<small>${formatShare(value, read)}</small></dd></div>`,
  );
  const body = html`<dl><div><dt>Read</dt><dd>${formatCount(read)}</dd></div>${figures}</dl>${bar(shares, read)}`;
  return card("Rows", "Each row read is routed, a duplicate of one that routed, or rejected with a reason.", body);
}

export function rejectsByReason({ rejects, rows }: RunRecord): Markup {
  const lines = REASONS.map((reason) => {
    const value = rejects[reason] ?? 0;
    const label = html`${reason}<small>${MEANINGS[reason]}</small>`;
    return { label, tone: reason, value, figures: [formatCount(value), formatShare(value, rows.read)] };
  });
  return card("Rejects by reason", "Rows, and their share of those read.", barTable(lines));
}

/** The card of doubts. Without the range a run checks only some doubts, so only those that it found are listed. */
export function doubts({ doubts, rows }: RunRecord, hasRange: boolean): Content {
  const lines = DOUBTS.filter((doubt) => hasRange || doubts[doubt]).map((doubt) => {
    const value = doubts[doubt] ?? 0;
    const label = html`${doubt}<small>${DOUBT_MEANINGS[doubt]}</small>`;
    return { label, tone: "routed", value, figures: [formatCount(value), formatShare(value, rows.routed)] };
  });
  return (
    lines.length > 0 &&
    card("Doubts", "Rows, and their share of those routed. A row may have several.", barTable(lines))
  );
}

export function vehicles({ vehicles, rows }: RunRecord, profile: Profile | null): Content {
  const lines = Object.entries(vehicles ?? {}).map(([name, { routed: value, map_version }]) => {
    const median = profile?.vehicle_medians?.[codeOfVehicle(name)];
    const figures = [
      formatCount(value),
      formatShare(value, rows.routed),
      median === undefined ? "–" : formatMeters(median),
    ];
    return { label: html`${name}<small>${map_version}</small>`, tone: "routed", value, figures };
  });
  const note = "Rows, their share of those routed, and their median distance.";
  return lines.length > 0 && rows.routed > 0 && card("Vehicles", note, barTable(lines));
}

export function stageTimes({ stage_seconds, traffic }: RunRecord): Markup {
  const lines = Object.entries(stage_seconds)
    .sort(([a], [b]) => STAGE_ORDER.indexOf(a) - STAGE_ORDER.indexOf(b))
    .map(([label, value]) => {
      const time = value < 1 ? `${Math.round(value * 1000)} ms` : formatSeconds(value);
      return { label, tone: "routed", value, figures: [time] };
    });
  const note = `Stages overlap. The router got ${counted(traffic.requests, "request")}, ${formatCount(traffic.retries)} of them retries.`;
  return card("Time per stage", note, barTable(lines));
}

export function distances(histogram: Histogram): Markup {
  return distribution("Road distance", histogram, formatMeters);
}

export function detours(histogram: Histogram): Markup {
  const format = (ratio: number): string => `${Number(ratio.toFixed(ratio < 2 ? 2 : 1))}×`;
  return distribution("Detour: road over straight line", histogram, format);
}

export function rangeWidths(histogram: Histogram): Markup {
  return distribution("Width of the range: high minus low", histogram, formatMeters);
}

function distribution(title: string, histogram: Histogram, format: (value: number) => string): Markup {
  const { median, p95, counts } = histogram;
  const sampled = counts.reduce((sum, count) => sum + count, 0);
  const note = `Median ${format(median)}; 95% are within ${format(p95)}. From ${counted(sampled, "route")}.`;
  return card(title, note, histogramChart(histogram, title, format));
}

export function months({ months }: RunRecord): Markup {
  const lines = months.map(({ month, mode, complete, published }) => {
    const state = complete ? html`<small class="good">complete</small>` : html`<small class="warn">unfinished</small>`;
    const files: Content = abridged(published).map((name) => html`<code>${name}</code> `);
    return html`<tr><th scope="row">${month}${state}</th><td class="wide-only">${mode}</td><td class="grow">${published.length > 0 ? files : "nothing new"}</td></tr>`;
  });
  const head = html`<tr><th>Month</th><th class="wide-only">Mode</th><th>Published</th></tr>`;
  return card("Months", null, html`<table class="ruled"><thead>${head}</thead><tbody>${lines}</tbody></table>`);
}
