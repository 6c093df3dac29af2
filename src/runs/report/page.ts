// Renders the report of one run, as a page that has no script and loads no other file.
import { BUILTIN } from "../../config/osrm.ts";
import { counted, formatCount, formatMeters, formatSeconds, formatShare, formatTime } from "../../core/words.ts";
import { rejectShare } from "../odd-night.ts";
import type { Profile } from "../profile.ts";
import { isNight, type NightRecord, type RunRecord, withRows } from "../run-records.ts";
import { FEWEST_NIGHTS, hasWarning } from "../usual.ts";
import * as cards from "./cards.ts";
import { bar, type Content, card, html, Markup, nothing } from "./markup.ts";
import { rejectPlots } from "./places.ts";
import { STYLE } from "./style.ts";

interface Report {
  run: NightRecord;
  profile: Profile | null;
  /** The earlier nights, newest first, or null when they could not be read. */
  earlier: readonly NightRecord[] | null;
  outputUrl: string;
}

const SHOWN_RUNS = 14;

const FAILURES: Record<string, string> = {
  pipeline_failed: "The run failed",
  osrm_timeout: "OSRM never became ready",
  container_restart: "OSRM's container did not stay up",
  dedupe_failed: "Routed, but not published",
  locked: "Another run held the output",
  deadline: "Stopped at the deadline",
  interrupted: "Stopped by a signal",
};

export function renderReport(report: Report): string {
  const { run, outputUrl } = report;
  const warned = run.warnings.length > 0 && counted(run.warnings.length, "warning");
  const outcome = warned ? `${run.status}, ${warned}` : run.status;
  const styleHash = Bun.CryptoHasher.hash("sha256", STYLE, "base64");
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-${styleHash}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${outcome}, ${formatTime(run.started_at)} · osrm-distance</title>
<style>${new Markup(STYLE)}</style>
</head>
<body>
<header>
<p><span class="status ${cards.toneOf(run.status)}">${run.status}</span>${warned && html`<span class="status warn">${warned}</span>`}osrm-distance</p>
<h1>${headline(run)}</h1>
<p>${formatTime(run.started_at)} UTC · took ${formatSeconds(run.seconds)}${!run.vehicles && run.map_version && ` · map ${run.map_version}`}</p>
</header>
<main>
${notices(run)}
${sections(report)}
</main>
<footer>Run ${run.run_id} of osrm-distance ${run.version}, on ${outputUrl}</footer>
</body>
</html>
`.text;
}

function headline({ status, command, rows, months }: RunRecord): string {
  if (status !== "success") return FAILURES[status] ?? status;
  if (command === "retract") return "A source file retracted";
  if (command === "forget") return "Keys forgotten";
  if (rows.read > 0) return `${counted(rows.routed, "order")} routed`;
  const published = months.flatMap((month) => month.published).length;
  return published > 0 ? `${counted(published, "file")} published` : "Nothing new to route";
}

function notices({ router, errors, warnings, failed_files, late_files }: RunRecord): Content {
  const notice = (tone: string, title: string, advice: string, items: readonly string[]): Markup => {
    const list = html`<ul>${cards.abridged(items).map((item) => html`<li>${item}</li>`)}</ul>`;
    return html`<aside class="notice ${tone}"><strong>${title}</strong> ${advice}${items.length > 0 && list}</aside>`;
  };
  const warned = warnings.map(({ message }) => message);
  return [
    errors.length > 0 && notice("bad", "What went wrong", "", errors),
    warned.length > 0 && notice("warn", "Warnings", "", warned),
    router === BUILTIN && notice("warn", "Made with the built-in router.", "These numbers are not OSRM's.", []),
    failed_files.length > 0 && notice("bad", "Failed files.", "The next run takes them up again.", failed_files),
    late_files.length > 0 && notice("warn", "Late files.", "Their month is closed: use run --month.", late_files),
  ];
}

function sections({ run, profile, earlier }: Report): Content {
  const read = run.rows.read > 0;
  const sideBySide = (pair: Content[]): Content => pair.some(Boolean) && html`<div class="cards">${pair}</div>`;
  const stages = Object.keys(run.stage_seconds).length > 0 && cards.stageTimes(run);
  const widths = profile?.range_width;
  const plots = profile && run.rows.rejected > 0 ? rejectPlots(profile) : [];
  return [
    read && cards.accounting(run),
    cards.vehicles(run, profile),
    trend(run, earlier),
    read &&
      profile?.distance &&
      sideBySide([cards.distances(profile.distance), profile.detour && cards.detours(profile.detour)]),
    sideBySide([widths && cards.rangeWidths(widths), cards.doubts(run, Boolean(widths))]),
    plots.length === 1
      ? sideBySide([plots, html`<div class="stack">${cards.rejectsByReason(run)}${stages}</div>`])
      : [sideBySide([read && cards.rejectsByReason(run), stages]), sideBySide(plots)],
    run.months.length > 0 && cards.months(run),
  ];
}

/** Shows the figures that decide whether a night is odd, for this run and the runs before it. */
function trend(run: NightRecord, earlier: readonly NightRecord[] | null): Markup {
  const title = "Recent runs";
  if (!earlier) return card(title, null, nothing("The earlier runs could not be read."));
  const shown = earlier.filter(
    (each) => each.new_rows.count > 0 || each.status !== "success" || hasWarning(each, "few_rows"),
  );
  if (shown.length === 0) return card(title, null, nothing("No earlier run had new rows."));
  const runs = [run, ...shown].slice(0, SHOWN_RUNS);
  const most = Math.max(...runs.map(({ new_rows }) => new_rows.count));
  const figures = ["New rows", "Median distance", "Rejected", "At one place"];
  const head = html`<tr><th>Started, UTC</th><td class="wide-only"></td>${figures.map((name) => html`<th class="figure">${name}</th>`)}<th class="figure wide-only">Time</th></tr>`;
  const lines = runs.map((each) => trendRow(each, each === run, most));
  const note = `This run first, then those that had new rows, lacked them or failed. ${comparison(run, earlier)}`;
  return card(title, note, html`<table class="ruled trend"><thead>${head}</thead><tbody>${lines}</tbody></table>`);
}

function comparison(run: NightRecord, earlier: readonly NightRecord[]): string {
  if (!isNight(run)) return "Only a nightly run is compared.";
  const { length } = withRows(earlier);
  return length < FEWEST_NIGHTS
    ? `Comparing starts after ${FEWEST_NIGHTS} nights with new rows.`
    : "What stood out is marked.";
}

function trendRow(night: NightRecord, current: boolean, most: number): Markup {
  const { status, started_at, seconds, new_rows } = night;
  const { count, rejected, median_meters, commonest_share } = new_rows;
  const time = formatTime(started_at);
  const share = (value: number | null): string => (value === null ? "–" : formatShare(value, 1));
  const cells = Object.entries({
    few_rows: formatCount(count),
    unusual_distance: median_meters === null ? "–" : formatMeters(median_meters),
    many_rejects: share(rejectShare(new_rows)),
    common_destination: share(commonest_share),
  }).map(([code, text]) => html`<td class="figure${hasWarning(night, code) && " odd"}">${text}</td>`);
  const segments = [
    { tone: "routed", value: count - (rejected ?? 0) },
    { tone: "rejected", value: rejected ?? 0 },
  ];
  return html`<tr class="${current && "current"}"><th scope="row"><span class="wide-only">${time.slice(0, 5)}</span>${time.slice(5, 16)}${status !== "success" && html`<small class="${cards.toneOf(status)}">${status}</small>`}</th><td class="grow wide-only">${bar(segments, most)}</td>${cells}<td class="figure wide-only">${formatSeconds(seconds)}</td></tr>`;
}
