import PQueue from "p-queue";
import { unlessAborted } from "../core/clock.ts";

export interface SinkCounts {
  written: number;
  dropped: number;
}

export interface SinkLimits {
  /** How long lines are buffered before they are written to a file together. */
  flushMs: number;
  /** Lines that would take the buffer past this many characters are dropped. */
  capacity: number;
}

/** Writes lines to numbered files in the background. Adding a line never waits and never throws. */
export class LineSink {
  private readonly buffer: string[] = [];
  private readonly writes = new PQueue({ concurrency: 1 });
  private size = 0;
  private files = 0;
  private added = 0;
  private written = 0;
  private timer: Timer | undefined;

  constructor(
    private readonly write: (file: number, text: string) => Promise<unknown>,
    private readonly limits: SinkLimits = { flushMs: 15_000, capacity: 1 << 20 },
  ) {}

  add(line: string): void {
    this.added++;
    if (this.size + line.length <= this.limits.capacity) {
      this.buffer.push(line);
      this.size += line.length;
    }
    this.timer ??= setTimeout(() => this.flush(), this.limits.flushMs).unref();
  }

  /** Writes the remaining lines. Any that are not confirmed written when the signal aborts count as dropped. */
  async close(signal: AbortSignal): Promise<SinkCounts> {
    clearTimeout(this.timer);
    await unlessAborted(this.flush(), signal).catch(() => {});
    return { written: this.written, dropped: this.added - this.written };
  }

  private async flush(): Promise<void> {
    this.timer = undefined;
    // If a write is queued already, it will include the new lines.
    if (this.writes.size === 0) void this.writes.add(() => this.writeBuffer()).catch(() => {});
    await this.writes.onIdle();
  }

  /** Writes the buffered lines. After a failure the same file is written again, so no line can appear twice. */
  private async writeBuffer(): Promise<void> {
    const lines = this.buffer.length;
    if (lines === 0) return;
    const text = this.buffer.join("");
    await this.write(this.files, text);
    this.buffer.splice(0, lines);
    this.size -= text.length;
    this.written += lines;
    this.files++;
  }
}
