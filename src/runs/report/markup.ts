// What the report is built from: escaped HTML, cards, bars and histograms.
import { formatShare, printable } from "../../core/words.ts";
import { type Histogram, roundStep } from "../profile.ts";

/** Text that is safe to put in a page as it is. */
export class Markup {
  constructor(readonly text: string) {}
}

export type Content = Markup | string | number | false | null | undefined | readonly Content[];

/** Escapes every value that is not `Markup` itself, so that data stays text wherever it is put. */
export function html(strings: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(String.raw({ raw: strings }, ...values.map(spell)));
}

function spell(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (Array.isArray(content)) return content.map(spell).join("");
  return content || content === 0 ? Bun.escapeHTML(printable(String(content))) : "";
}

/** Returns an SVG length. Charts use shares of their box, so that they fit any width and their text keeps its size. */
export function percent(share: number): string {
  return `${Number((share * 100).toFixed(2))}%`;
}

export function card(title: string, note: Content, body: Content): Markup {
  return html`<section class="card"><h2>${title}</h2>${note && html`<p class="note">${note}</p>`}${body}</section>\n`;
}

export function nothing(why: string): Markup {
  return html`<p class="nothing">${why}</p>`;
}

export function swatch(tone: string): Markup {
  return html`<i class="swatch ${tone}"></i>`;
}

interface Segment {
  value: number;
  /** A class that the style sheet gives a colour. */
  tone: string;
}

interface BarRow extends Segment {
  label: Content;
  figures: string[];
}

/** Draws the segments end to end, in a bar that is full at `whole`. */
export function bar(segments: readonly Segment[], whole: number): Markup {
  let start = 0;
  const shapes = segments
    .filter(({ value }) => value > 0)
    .map(({ value, tone }) => {
      const x = start / whole;
      start += value;
      // A segment has a minimum width, so that a small one still shows.
      const width = Math.max(0.004, value / whole);
      return html`<rect class="${tone}" x="${percent(Math.min(x, 1 - width))}" width="${percent(width)}" height="100%"/>`;
    });
  return html`<svg class="bar" aria-hidden="true">${shapes}</svg>`;
}

export function barTable(rows: readonly BarRow[]): Markup {
  const most = Math.max(...rows.map(({ value }) => value));
  const lines = rows.map(
    (row) =>
      html`<tr><th scope="row">${row.label}</th><td class="grow">${bar([row], most)}</td>${row.figures.map(
        (figure) => html`<td class="figure">${figure}</td>`,
      )}</tr>`,
  );
  return html`<table class="bars">${lines}</table>`;
}

/** Draws a histogram. `format` writes the labels of the horizontal axis. */
export function histogramChart(histogram: Histogram, name: string, format: (value: number) => string): Markup {
  const { from, step, counts, median } = histogram;
  const total = counts.reduce((sum, count) => sum + count, 0);
  const tallest = Math.max(...counts) / total;
  const gridStep = roundStep(tallest / 4);
  const gridLines = Math.ceil(tallest / gridStep);
  const y = (share: number): string => percent(1 - share / (gridLines * gridStep));
  const x = (bin: number): string => percent(bin / counts.length);
  const edge = (bin: number): string => format(from + bin * step);

  const grid = Array.from({ length: gridLines + 1 }, (_, line) => {
    const at = y(line * gridStep);
    return html`<line class="rule" x2="100%" y1="${at}" y2="${at}"/><text x="-8" y="${at}" dy="4" text-anchor="end">${percent(line * gridStep)}</text>`;
  });
  const columns = counts.map((count, bin) => {
    const last = bin === counts.length - 1;
    const range = last ? `${edge(bin)} or more` : `${edge(bin)} to ${edge(bin + 1)}`;
    const height = percent(count / total / (gridLines * gridStep));
    return html`<rect class="${last ? "rest" : "routed"}" x="${x(bin + 0.06)}" y="${y(count / total)}" width="${x(0.88)}" height="${height}"><title>${range}: ${formatShare(count, total)}</title></rect>`;
  });
  const binsPerTick = Math.max(1, Math.round(roundStep((step * counts.length) / 5.5) / step));
  const ticks = counts.map(
    (_, bin) =>
      bin % binsPerTick === 0 && html`<text x="${x(bin)}" y="100%" dy="18" text-anchor="middle">${edge(bin)}</text>`,
  );
  const middle = x(Math.max(0, (median - from) / step));
  const marker = html`<line class="marker" x1="${middle}" x2="${middle}" y1="-6" y2="100%"/><text x="${middle}" y="-10" text-anchor="middle">median</text>`;
  return html`<div class="chart"><svg role="img" aria-label="${name}">${grid}${columns}${ticks}${marker}</svg></div>`;
}
