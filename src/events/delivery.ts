import PQueue from "p-queue";
import { unlessAborted } from "../core/clock.ts";
import { messageOf, ServiceError } from "../core/errors.ts";
import type { Log } from "../core/log.ts";
import { counted } from "../core/words.ts";
import { forgetAnnouncements, readOutbox } from "../state/outbox.ts";
import type { Store } from "../store/store.ts";
import { MOST_MESSAGES_PER_SEND, type Queue } from "./queue.ts";

/** Sends the outbox's events to the queue. Each is deleted once the queue has it, so a crash can only repeat one. */
export class EventDelivery {
  private readonly rounds = new PQueue({ concurrency: 1 });
  private readonly warned = new Set<string>();

  constructor(
    private readonly output: Store,
    private readonly queue: Queue,
    private readonly log: Log,
  ) {}

  /** Starts a round in the background, unless one is about to start. */
  dispatch(): void {
    if (this.rounds.size > 0) return;
    this.rounds.add(() => this.deliver()).catch((error) => this.postpone(messageOf(error)));
  }

  /** Starts a last round and waits briefly for it. After a signal the wait is halved, to leave time for the log. */
  async finish(stopping: boolean): Promise<void> {
    const signal = AbortSignal.timeout(stopping ? 2000 : 4000);
    this.dispatch();
    await unlessAborted(this.rounds.onIdle(), signal).catch(() => this.postpone("Delivering events takes too long."));
    this.rounds.clear();
  }

  private async deliver(): Promise<void> {
    const waiting = await readOutbox(this.output, (error) => this.warn(messageOf(error)));
    while (waiting.length > 0) {
      const events = waiting.splice(0, MOST_MESSAGES_PER_SEND).map(({ version: _, ...event }) => event);
      const { accepted, refusal } = await this.queue.send(events);
      await forgetAnnouncements(this.output, accepted);
      if (accepted.length > 0) this.log.info(`Announced ${counted(accepted.length, "published file")}.`);
      if (refusal) throw new ServiceError(refusal);
    }
  }

  private postpone(cause: string): void {
    this.warn(`${cause} Undelivered events are kept, and the next run sends them. Check events.queue_url.`);
  }

  private warn(message: string): void {
    if (!this.warned.has(message)) this.log.warn(message);
    this.warned.add(message);
  }
}
