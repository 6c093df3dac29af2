import type { Clock } from "./clock.ts";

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
