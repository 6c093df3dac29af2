import PQueue from "p-queue";
import { backoff, type Clock, unlessAborted } from "../core/clock.ts";
import { ServiceError } from "../core/errors.ts";
import { formatCount, formatSeconds } from "../core/words.ts";
import { type Endpoint, exchange, type Reply } from "./exchange.ts";
import type { Query } from "./queries.ts";
import { type MapVersion, sameMap, type Traffic } from "./router.ts";

const FAULTS_THAT_OPEN_THE_BREAKER = 5;
const WAIT_YOUR_TURN = ["429", "503"];

/** OSRM counts as broken once more pairs always fail than this many, plus one for every hundred answers. */
const SPARE_OWED_PAIRS = 100;

export interface ClientPolicy {
  endpoint: Endpoint;
  concurrency: number;
  attempts: number;
  /** The longest `Retry-After` that is obeyed in full. */
  longestWaitSeconds: number;
  requestsPerSecond: number | null;
}

/** The batch for which a request is sent. */
export interface Sender {
  signal: AbortSignal;
  /** Aborts `signal`, which ends the whole batch. */
  stop(reason: unknown): void;
  traffic: Traffic;
  /** The map's version, which the client checks every answer against. */
  mapVersion: MapVersion;
}

/** Gets requests through to an OSRM that may be slow, overloaded or restarting. */
export class Client {
  private readonly queue: PQueue;
  readonly budget: RetryBudget;
  private faultsInARow = 0;
  private successesAtThisConcurrency = 0;
  private lastShed = Number.NEGATIVE_INFINITY;
  private notBefore = 0;
  private recovery: Promise<void> | undefined;

  /** `untilReady` resolves once OSRM answers a probe, and rejects if it stays down. */
  constructor(
    private readonly policy: ClientPolicy,
    private readonly clock: Clock,
    private readonly untilReady: () => Promise<void>,
  ) {
    this.queue = new PQueue({ concurrency: policy.concurrency });
    this.budget = new RetryBudget(policy, clock);
  }

  /** Returns null while the queue has room, and otherwise a promise that resolves once it has room again. */
  backlog(): Promise<void> | null {
    const room = this.policy.concurrency;
    return this.queue.size < room ? null : this.queue.onSizeLessThan(Math.ceil(room / 2));
  }

  /**
   * Sends a query, with retries. It returns a fault only when all attempts failed and OSRM has answered a probe since.
   */
  async send<T>(query: Query<T>, sender: Sender, attempts = this.policy.attempts): Promise<Reply<T>> {
    // Tables and tiles are sent before /route requests, so that even a short run has answers to save.
    const priority = query.service === "route" ? 0 : 1;
    for (let attempt = 1, tries = 1; ; tries++) {
      const successesBefore = this.budget.successes;
      const reply = await this.queue.add(() => this.sendOnce(query, sender), { priority });
      if (reply.kind !== "fault") return reply;

      // Wait until OSRM answers a probe, so that the last attempts are not spent on a server that is down.
      if (this.queue.isPaused || attempt >= Math.min(2, attempts - 1))
        await unlessAborted(this.recover(), sender.signal);
      // A 429 or 503 does not use up an attempt while other requests are being answered.
      const queued = WAIT_YOUR_TURN.includes(reply.status) && this.budget.successes > successesBefore;
      if (!queued && ++attempt > attempts) return reply;
      this.budget.spend(reply.problem);
      await this.clock.sleep(backoff(tries), sender.signal);
      sender.traffic.retries++;
    }
  }

  private async sendOnce<T>(query: Query<T>, sender: Sender): Promise<Reply<T>> {
    const { signal, traffic } = sender;
    signal.throwIfAborted();
    while (this.msToHold() > 0) await this.clock.sleep(this.msToHold(), signal);
    const sent = this.clock.elapsed();
    if (this.policy.requestsPerSecond) this.notBefore = sent + 1000 / this.policy.requestsPerSecond;

    const { endpoint } = this.policy;
    const reply = await exchange(endpoint, query, signal);
    traffic.requests++;
    traffic.statuses[reply.status] = (traffic.statuses[reply.status] ?? 0) + 1;
    if (reply.kind === "fault") this.slowDown(reply, sent);
    else this.speedUp();
    // A tile has no map version to check. The answers that rely on the tile are checked instead.
    if (reply.kind === "answer" && query.service !== "tile")
      sender.mapVersion = sameMap(sender.mapVersion, reply.mapVersion, endpoint.base);
    return reply;
  }

  /** Returns what is left of a `Retry-After`, or of the gap between two requests under a cap. */
  private msToHold(): number {
    return Math.max(0, this.notBefore - this.clock.elapsed());
  }

  private slowDown(fault: { busy: boolean; retryAfterMs: number }, sent: number): void {
    const now = this.clock.elapsed();
    this.notBefore = Math.max(
      this.notBefore,
      now + Math.min(fault.retryAfterMs, this.policy.longestWaitSeconds * 1000),
    );
    // Halve the concurrency only for a request sent since the last reduction: earlier ones ran at the old concurrency.
    if (fault.busy && sent > this.lastShed) {
      this.queue.concurrency = Math.ceil(this.queue.concurrency / 2);
      this.successesAtThisConcurrency = 0;
      this.lastShed = now;
    }
    if (++this.faultsInARow >= FAULTS_THAT_OPEN_THE_BREAKER) this.queue.pause();
  }

  private speedUp(): void {
    this.budget.earn();
    this.faultsInARow = 0;
    const { concurrency } = this.queue;
    if (concurrency < this.policy.concurrency && ++this.successesAtThisConcurrency >= 2 * concurrency) {
      this.queue.concurrency++;
      this.successesAtThisConcurrency = 0;
    }
  }

  private recover(): Promise<void> {
    this.recovery ??= this.clock
      .sleep(this.msToHold())
      .then(this.untilReady)
      .finally(() => {
        this.recovery = undefined;
        this.faultsInARow = 0;
        // Restart the queue on the next tick, so that senders learn of a failed wait before their queued requests go
        // out.
        setTimeout(() => this.queue.start());
      });
    return this.recovery;
  }
}

/** Limits the number and the duration of retries against an OSRM that passes its probes but fails our requests. */
export class RetryBudget {
  successes = 0;
  private retries = 0;
  private owedPairs = 0;
  private failingSince: number | undefined;

  constructor(
    private readonly policy: ClientPolicy,
    private readonly clock: Clock,
  ) {}

  earn(): void {
    this.successes++;
    this.failingSince = undefined;
  }

  /** Counts a retry, and throws when the budget is used up. */
  spend(problem: string): void {
    const { endpoint, attempts, concurrency, longestWaitSeconds } = this.policy;
    this.failingSince ??= this.clock.elapsed();
    const seconds = (this.clock.elapsed() - this.failingSince) / 1000;
    // The budget lets every request that is in flight, queued or owed use all its attempts, even before the first
    // answer.
    const tooMany = ++this.retries > 2 * (SPARE_OWED_PAIRS + concurrency) * attempts + this.successes;
    if (!tooMany && seconds <= longestWaitSeconds + attempts * endpoint.timeoutSeconds) return;

    const state = tooMany
      ? `fails more requests than it answers (${formatCount(this.retries)} retries)`
      : `has answered only probes for ${formatSeconds(seconds)}`;
    throw this.exhausted(state, problem);
  }

  /** Counts a pair that has used up its attempts, and throws if there are too many such pairs. */
  owe(problem: string): void {
    if (++this.owedPairs <= SPARE_OWED_PAIRS + this.successes / 100) return;
    throw this.exhausted(`has failed on ${formatCount(this.owedPairs)} pairs each time that it was asked`, problem);
  }

  private exhausted(state: string, problem: string): ServiceError {
    return new ServiceError(
      `OSRM at ${this.policy.endpoint.base} ${state}; the last time it ${problem}. ` +
        "Check its log and its load, or lower run.concurrency or osrm.table_size.",
    );
  }
}
