import { type Clock, unlessAborted } from "../../../src/core/clock.ts";

/** Time that passes only when it is told to. */
export class VirtualClock implements Clock {
  /** While nothing else is going on, a sleep ends at once. */
  idle = true;
  private passed = 0;
  private readonly sleepers = new Set<{ until: number; wake: () => void }>();

  constructor(readonly now: () => Date) {}

  elapsed() {
    return this.passed;
  }

  async sleep(milliseconds: number, signal?: AbortSignal) {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.sleepers.add({ until: this.passed + milliseconds, wake: resolve });
    if (this.idle) this.advance(milliseconds);
    await unlessAborted(promise, signal);
  }

  advance(milliseconds: number) {
    this.passed += milliseconds;
    for (const sleeper of this.sleepers)
      if (sleeper.until <= this.passed && this.sleepers.delete(sleeper)) sleeper.wake();
  }
}
