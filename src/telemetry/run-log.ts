import type { Clock } from "../core/clock.ts";
import type { Log, Progress, Warning } from "../core/log.ts";
import { shown, withheld } from "../core/personal.ts";
import { formatCount, formatSeconds, printable } from "../core/words.ts";

export interface Terminal {
  write(text: string): unknown;
  isTTY?: boolean;
  columns?: number;
  /** True when the output is stored, as in systemd's journal. Keys and coordinates are then withheld from it. */
  isStored?: boolean;
}

const BAR_EVERY_MS = 100;
const LINE_EVERY_MS = 10_000;
const BAR_CELLS = 20;
const CLEAR_LINE = "\r\x1b[K";

/** Writes each line to the terminal and keeps it for the upload. */
export class RunLog implements Log {
  readonly warnings: Warning[] = [];
  private readonly lines: string[] = [];
  private readonly followers: ((line: string) => void)[] = [];
  private bar = "";

  constructor(
    private readonly terminal: Terminal,
    private readonly clock: Clock,
  ) {}

  info(message: string): void {
    this.write("INFO", message);
  }

  warn(message: string, code?: string): void {
    if (this.warnings.some((warning) => warning.message === message)) return;
    if (code) this.warnings.push({ code, message });
    this.write("WARN", message);
  }

  error(message: string): void {
    this.write("ERROR", message);
  }

  progress(label: string, total: number | null): Progress {
    const started = this.clock.elapsed();
    let drawn = started;
    return {
      update: (done) => {
        const now = this.clock.elapsed();
        if (now - drawn < (this.terminal.isTTY ? BAR_EVERY_MS : LINE_EVERY_MS)) return;
        drawn = now;
        const state = { label: printable(label), done, total, seconds: (now - started) / 1000 };
        if (this.terminal.isTTY) this.showBar(drawBar(state, this.terminal.columns || 80));
        else this.info(progressLine(state));
      },
      end: () => {
        if (this.bar) this.showBar("");
      },
    };
  }

  /** Hands every line, past and future, to `follower`. */
  follow(follower: (line: string) => void): void {
    for (const line of this.lines) follower(line);
    this.followers.push(follower);
  }

  text(): string {
    return this.lines.join("");
  }

  private write(level: string, message: string): void {
    const line = `${this.clock.now().toISOString().slice(0, 19)}Z ${level.padEnd(5)} ${printable(message)}\n`;
    this.lines.push(withheld(line));
    this.terminal.write((this.terminal.isStored ? withheld : shown)(this.bar ? CLEAR_LINE + line + this.bar : line));
    for (const follower of this.followers) follower(withheld(line));
  }

  private showBar(bar: string): void {
    this.bar = bar;
    this.terminal.write(CLEAR_LINE + bar);
  }
}

interface ProgressState {
  label: string;
  done: number;
  total: number | null;
  seconds: number;
}

function progressLine(state: ProgressState): string {
  const rows = state.total ? `${formatCount(state.done)} of ${formatCount(state.total)}` : formatCount(state.done);
  return `${state.label}: ${rows} rows, ${pace(state)}`;
}

/** Returns a bar that fits one terminal line. If it is too long, the start of the label is cut off. */
function drawBar(state: ProgressState, columns: number): string {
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
