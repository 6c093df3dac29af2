// The plot of where the rejects lie.
import { REASONS, type Reason } from "../../core/rows.ts";
import { type Place, type Profile, quantile, roundStep } from "../profile.ts";
import { card, html, type Markup, nothing, percent, swatch } from "./markup.ts";

/** The plot's width divided by its height, as in the style sheet. */
const ASPECT = 4 / 3;
const LEAST_HEIGHT_DEGREES = 0.02;

interface Frame {
  west: number;
  north: number;
  width: number;
  height: number;
}

interface Reject {
  reason: Reason;
  place: Place;
}

export function rejectPlots({ routed_places, rejected_places }: Profile): Markup[] {
  const title = "Where the rejects lie";
  const rejects = REASONS.flatMap((reason) => (rejected_places[reason] ?? []).map((place) => ({ reason, place })));
  if (rejects.length === 0) return [card(title, null, nothing("No reject has a place on the map."))];

  const all = [...routed_places, ...rejects.map(({ place }) => place)];
  const around = routed_places.length > 0 ? frameAround(routed_places, 0.01, 3) : frameAround(all, 0, 1);
  const nearby = rejects.filter(({ place }) => holds(around, place)).map(({ place }) => place);
  const close = frameAround([...routed_places.filter((place) => holds(around, place)), ...nearby], 0, 1.12);
  const note = "A sample, at the customer, or else at the store.";
  const cards = [card(title, note, plot(close, routed_places, rejects))];
  const outside = rejects.filter(({ place }) => !holds(close, place));
  if (outside.length === 0) return cards;
  const wide = plot(frameAround(all, 0, 1.3), [], outside, close);
  return [...cards, card("Further out", "Swapped axes, or places that the map lacks.", wide)];
}

/**
 * Returns a frame around the places, less the `trimmed` share on each side, enlarged by `zoom`, at equal scale both
 * ways.
 */
function frameAround(places: readonly Place[], trimmed: number, zoom: number): Frame {
  const [[west, east], [south, north]] = [0, 1].map((axis) => {
    const sorted = Float64Array.from(places, (place) => place[axis]!).sort();
    return [quantile(sorted, trimmed), quantile(sorted, 1 - trimmed)];
  }) as [Place, Place];
  const stretch = ASPECT / Math.max(0.2, Math.cos((((south + north) / 2) * Math.PI) / 180));
  const height = zoom * Math.max(LEAST_HEIGHT_DEGREES, north - south, (east - west) / stretch) * 1.001;
  const width = height * stretch;
  return { west: (west + east - width) / 2, north: (south + north + height) / 2, width, height };
}

function holds({ west, north, width, height }: Frame, [longitude, latitude]: Place): boolean {
  return longitude >= west && longitude <= west + width && latitude <= north && latitude >= north - height;
}

/** Plots the rejects within a frame. `inset` is a smaller frame whose position is marked. */
function plot(frame: Frame, routed: readonly Place[], rejects: readonly Reject[], inset?: Frame): Markup {
  const x = (longitude: number): string => percent((longitude - frame.west) / frame.width);
  const y = (latitude: number): string => percent((frame.north - latitude) / frame.height);
  const ring = ({ west, north, width, height }: Frame): Markup => {
    const [cx, cy] = [x(west + width / 2), y(north - height / 2)];
    return html`<circle class="inset" cx="${cx}" cy="${cy}" r="7"/><text x="${cx}" y="${cy}" dy="-12" text-anchor="middle">routed orders</text>`;
  };
  const meridians = gridLines(frame.west, frame.width, 180).map(
    (at) =>
      html`<line class="rule" x1="${x(at)}" x2="${x(at)}" y2="100%"/><text x="${x(at)}" y="100%" dx="4" dy="-6">${at}°</text>`,
  );
  const parallels = gridLines(frame.north - frame.height, frame.height, 90).map(
    (at) =>
      html`<line class="rule" y1="${y(at)}" y2="${y(at)}" x2="100%"/><text x="6" y="${y(at)}" dy="-4">${at}°</text>`,
  );
  const backdrop = routed
    .filter((place) => holds(frame, place))
    .map(([longitude, latitude]) => html`<circle cx="${x(longitude)}" cy="${y(latitude)}" r="1.6"/>`);
  const shown = rejects.filter(({ place }) => holds(frame, place));
  const dots = shown.map(
    ({ reason, place: [longitude, latitude] }) =>
      html`<circle class="${reason}" cx="${x(longitude)}" cy="${y(latitude)}" r="4"><title>${reason} near ${longitude}, ${latitude}</title></circle>`,
  );
  const legend = [...new Set(shown.map(({ reason }) => reason))].map(
    (reason) => html`<li>${swatch(reason)}${reason}</li>`,
  );
  return html`<svg class="plot" role="img" aria-label="Rejects by longitude and latitude">${meridians}${parallels}${inset && ring(inset)}<g class="rest">${backdrop}</g><g class="dots">${dots}</g></svg>
<ul class="legend">${legend}${backdrop.length > 0 && html`<li>${swatch("rest")}routed</li>`}</ul>`;
}

/**
 * Returns round degrees for grid lines, away from the frame's edges, where their labels would be cut off or collide.
 */
function gridLines(from: number, span: number, limit: number): number[] {
  const step = roundStep(span / 7);
  const first = Math.ceil((from + span * 0.12) / step);
  const count = Math.floor((from + span * 0.86) / step) - first + 1;
  return Array.from({ length: count }, (_, i) => Number(((first + i) * step).toFixed(3))).filter(
    (degrees) => Math.abs(degrees) <= limit,
  );
}
