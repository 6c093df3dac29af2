// The clock that every wait goes through, and a retry loop whose pauses grow.

export interface Clock {
  now(): Date;
  /** A monotonic time in milliseconds. */
  elapsed(): number;
  /** Rejects with the signal's reason as soon as it aborts. */
  sleep(milliseconds: number, signal?: AbortSignal): Promise<void>;
}

export const systemClock: Clock = {
  now: () => new Date(),
  elapsed: () => performance.now(),
  async sleep(milliseconds, signal) {
    const { promise, resolve } = Promise.withResolvers<void>();
    const timer = setTimeout(resolve, milliseconds);
    await unlessAborted(promise, signal).finally(() => clearTimeout(timer));
  },
};

/** Stops waiting for `work` when the signal aborts. The work itself is not cancelled. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

const FIRST_DELAY_MS = 100;
const LONGEST_DELAY_MS = 5000;

/** The pause after failed attempt number `attempt` (from 1): exponential, and jittered so that callers drift apart. */
export function backoff(attempt: number): number {
  const ceiling = Math.min(LONGEST_DELAY_MS, FIRST_DELAY_MS * 2 ** attempt);
  return ceiling * (0.5 + Math.random() / 2);
}

export interface RetryPolicy {
  attempts: number;
  isTransient(error: unknown): boolean;
  clock: Clock;
  signal?: AbortSignal;
}

export async function retry<T>(policy: RetryPolicy, work: (attempt: number) => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    policy.signal?.throwIfAborted();
    try {
      return await work(attempt);
    } catch (error) {
      policy.signal?.throwIfAborted();
      if (attempt >= policy.attempts || !policy.isTransient(error)) throw error;
      await policy.clock.sleep(backoff(attempt), policy.signal);
    }
  }
}
