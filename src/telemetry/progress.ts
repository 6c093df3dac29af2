import { formatCount, formatSeconds } from "../core/words.ts";

export interface ProgressState {
  label: string;
  done: number;
  total: number | null;
  seconds: number;
}

const BAR_CELLS = 20;

export function progressLine(state: ProgressState): string {
  const rows = state.total ? `${formatCount(state.done)} of ${formatCount(state.total)}` : formatCount(state.done);
  return `${state.label}: ${rows} rows, ${pace(state)}`;
}

/** Fits one terminal line; the label gives way first. */
export function drawBar(state: ProgressState, columns: number): string {
  const share = state.total ? Math.min(1, state.done / state.total) : null;
  const gauge =
    share === null
      ? `${formatCount(state.done)} rows`
      : `${"█".repeat(Math.round(share * BAR_CELLS)).padEnd(BAR_CELLS, "░")} ${Math.floor(share * 100)}%`;
  return `${state.label} ${gauge}  ${pace(state)}`.slice(-(columns - 1));
}

function pace({ done, total, seconds }: ProgressState): string {
  const rate = done / seconds;
  const left = total && rate > 0 ? `, ${formatSeconds(Math.max(0, total - done) / rate)} left` : "";
  return `${formatCount(rate)} rows/s${left}`;
}
