import PQueue from "p-queue";
import { unlessAborted } from "../core/clock.ts";

export interface SinkCounts {
  written: number;
  dropped: number;
}

export interface SinkLimits {
  /** How long a line waits for others to share its file. */
  flushMs: number;
  /** Lines that would take the buffer past this many characters are dropped. */
  capacity: number;
}

/** Writes lines to numbered files in the background. Adding one never waits and never throws. */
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

  /** Whatever is not known to be written when the signal aborts counts as dropped. */
  async close(signal: AbortSignal): Promise<SinkCounts> {
    clearTimeout(this.timer);
    await unlessAborted(this.flush(), signal).catch(() => {});
    return { written: this.written, dropped: this.added - this.written };
  }

  private async flush(): Promise<void> {
    this.timer = undefined;
    // The write that is waiting takes the new lines too.
    if (this.writes.size === 0) void this.writes.add(() => this.writeBuffer()).catch(() => {});
    await this.writes.onIdle();
  }

  /** After a failure the lines stay and the file keeps its number, so a write that did arrive is replaced, not repeated. */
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
