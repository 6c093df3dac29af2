import { hostname } from "node:os";
import PQueue from "p-queue";
import { z } from "zod";
import type { Clock } from "../core/clock.ts";
import { ServiceError, Stopped } from "../core/errors.ts";
import type { Log } from "../core/log.ts";
import { type Condition, ConflictError, type Store } from "../store/store.ts";
import { type DocumentKind, readDocument, STATE_VERSION, toJson, version } from "./document.ts";
import { LEASE } from "./names.ts";

const schema = z.object({
  version,
  /** The id of the run that holds the lease, or null once that run has ended. */
  holder: z.string().nullable(),
  host: z.string(),
  /** A value that changes with every renewal, so that the lease file gets a new ETag. */
  renewal: z.string(),
  /** The time of the last renewal, for people to read. The lease protocol never compares clocks. */
  renewed_at: z.string(),
});

export type LeaseState = z.output<typeof schema>;

const KIND: DocumentKind<LeaseState> = { schema, remedy: "Make sure that no run is alive, then delete it." };
const LONGEST_RENEWAL_MS = 5000;
const LONGEST_POLL_MS = 500;
/** A renewal fails after the store has refused it this often in a row, though no other run has written the lease. */
const MOST_RENEWALS = 5;

export interface LeaseTerms {
  output: Store;
  runId: string;
  seconds: number;
  clock: Clock;
  log: Log;
}

export class LockedError extends Stopped {
  constructor(what: string) {
    super(`${what}. Only one run may write to an output: wait until it has ended.`, "locked");
  }
}

export function refusesConditions(store: Store, key: string): ServiceError {
  return new ServiceError(
    `${store.url}/${key} keeps refusing a write that names its current ETag. Run doctor: the store must honour If-Match.`,
  );
}

export async function readLease(store: Store): Promise<LeaseState | null> {
  return (await readDocument(store, LEASE, KIND))?.value ?? null;
}

/** The lease keeps a second run from starting. The ledger's fence stops a run that has lost it from writing. */
export class Lease {
  private readonly loss = new AbortController();
  private readonly released = new AbortController();
  private readonly writes = new PQueue({ concurrency: 1 });
  private renewals = 0;
  private etag = "";

  /** Aborts with `LockedError` once another run has taken over. */
  readonly lost: AbortSignal = this.loss.signal;

  private constructor(private readonly terms: LeaseTerms) {}

  static async acquire(terms: LeaseTerms, stop: AbortSignal): Promise<Lease> {
    const found = await readDocument(terms.output, LEASE, KIND);
    if (found?.value.holder) await waitOut(terms, found.value, found.etag, stop);
    const lease = new Lease(terms);
    await lease.write(terms.runId, found ? { ifMatch: found.etag } : { ifAbsent: true }).catch((error) => {
      throw error instanceof ConflictError
        ? new LockedError(`Another run has just started on ${terms.output.url}`)
        : error;
    });
    void lease.keepRenewing();
    return lease;
  }

  /** Renews the lease to prove that no other run has taken over, or throws `LockedError`. */
  confirm(): Promise<void> {
    return this.writes.add(() => this.renew(this.terms.runId));
  }

  /** Releases the lease. A failure is ignored, because it only makes the next run wait. */
  async release(): Promise<void> {
    this.released.abort();
    await this.writes.add(() => this.renew(null)).catch(() => {});
  }

  private async keepRenewing(): Promise<void> {
    const pause = Math.min(LONGEST_RENEWAL_MS, (this.terms.seconds * 1000) / 5);
    const ended = AbortSignal.any([this.released.signal, this.lost]);
    while (!ended.aborted) {
      // A renewal that fails is tried again after the next pause.
      await this.terms.clock
        .sleep(pause, ended)
        .then(() => (ended.aborted ? undefined : this.confirm()))
        .catch(() => {});
    }
  }

  private async renew(holder: string | null, attempt = 1): Promise<void> {
    this.lost.throwIfAborted();
    try {
      await this.write(holder, { ifMatch: this.etag });
    } catch (error) {
      if (!(error instanceof ConflictError)) throw error;
      const found = await readDocument(this.terms.output, LEASE, KIND);
      // An earlier renewal by this run may have been applied although it reported an error.
      if (found?.value.holder === this.terms.runId) this.etag = found.etag;
      else this.loss.abort(new LockedError(`Another run took over ${this.terms.output.url}`));
      if (attempt === MOST_RENEWALS && !this.lost.aborted) throw refusesConditions(this.terms.output, LEASE);
      await this.renew(holder, attempt + 1);
    }
  }

  private async write(holder: string | null, condition: Condition): Promise<void> {
    const { output, runId, clock } = this.terms;
    const state: LeaseState = {
      version: STATE_VERSION,
      holder,
      host: hostname(),
      renewal: `${runId}/${this.renewals++}`,
      renewed_at: clock.now().toISOString(),
    };
    this.etag = await output.put(LEASE, toJson(state), condition);
  }
}

/**
 * Waits until the lease has been unchanged for its whole term. Throws if it changes, because its holder is then alive.
 */
async function waitOut(terms: LeaseTerms, held: LeaseState, etag: string, stop: AbortSignal): Promise<void> {
  const { output, seconds, clock, log } = terms;
  const holder = `Run ${held.holder} on ${held.host}`;
  log.info(`${holder} holds the lease. Watching it for up to ${seconds} s.`);
  for (const end = clock.elapsed() + seconds * 1000; clock.elapsed() < end; ) {
    await clock.sleep(Math.min(LONGEST_POLL_MS, seconds * 100), stop);
    if ((await output.stat(LEASE))?.etag !== etag) throw new LockedError(`${holder} is alive on ${output.url}`);
  }
  log.warn(`${holder} no longer renews its lease. Taking over.`);
}
