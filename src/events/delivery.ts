import { SendMessageBatchCommand, SQSClient } from "@aws-sdk/client-sqs";
import PQueue from "p-queue";
import { unlessAborted } from "../core/clock.ts";
import { codeOf, messageOf, ServiceError } from "../core/errors.ts";
import type { Log } from "../core/log.ts";
import { counted } from "../core/words.ts";
import { credentials } from "../host/aws.ts";
import { forgetAnnouncements, readOutbox } from "../state/outbox.ts";
import type { Store } from "../store/store.ts";

const MOST_MESSAGES_PER_SEND = 10;
const TIMEOUT_MS = 10_000;

/** Sends the outbox's events to the queue. An event is deleted only after it is sent, so a crash cannot lose it. */
export class EventDelivery {
  private readonly rounds = new PQueue({ concurrency: 1 });
  private readonly warned = new Set<string>();
  private readonly client: SQSClient;
  private readonly fifo: boolean;

  /** `url` names an SQS queue, standard or FIFO. `fallbackRegion` is used when it names no region. */
  constructor(
    private readonly output: Store,
    private readonly url: string,
    fallbackRegion: string | null,
    private readonly log: Log,
  ) {
    const { origin, hostname, pathname } = new URL(url);
    this.fifo = /\.fifo\/?$/.test(pathname);
    this.client = new SQSClient({
      region: /(?:^|\.)sqs\.([a-z]+(?:-[a-z]+)+-\d+)\./.exec(hostname)?.[1] ?? fallbackRegion ?? undefined,
      // AWS_ENDPOINT_URL may override a queue address at AWS. For any other queue, its own address is the endpoint.
      endpoint: /^sqs\.[\w-]+\.amazonaws\.com$/.test(hostname) ? undefined : origin,
      credentials,
      useQueueUrlAsEndpoint: false,
    });
  }

  /** Starts sending the waiting events in the background, unless a delivery is queued already. */
  dispatch(): void {
    if (this.rounds.size > 0) return;
    this.rounds.add(() => this.deliver()).catch((error) => this.postpone(messageOf(error)));
  }

  /**
   * Sends the remaining events and waits briefly. After a signal the wait is halved, to leave time to upload the log.
   */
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
      const { accepted, refusal } = await this.send(events);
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

  /** Returns the ids that the queue accepted, and why it refused any others. */
  private async send(
    events: readonly { id: string; month: string }[],
  ): Promise<{ accepted: string[]; refusal: string | null }> {
    const Entries = events.map((event) => ({
      Id: event.id,
      MessageBody: JSON.stringify(event),
      // A FIFO queue keeps the order of each month's events.
      ...(this.fifo ? { MessageGroupId: event.month, MessageDeduplicationId: event.id } : {}),
    }));
    const abortSignal = AbortSignal.timeout(TIMEOUT_MS);
    const sending = this.client.send(new SendMessageBatchCommand({ QueueUrl: this.url, Entries }), { abortSignal });
    const { Successful = [], Failed = [] } = await unlessAborted(sending, abortSignal).catch((error) => {
      const cause = abortSignal.aborted ? `no answer in ${TIMEOUT_MS / 1000} s` : messageOf(error) || codeOf(error);
      throw new ServiceError(this.failure(cause), { cause: error });
    });
    return {
      accepted: Successful.map(({ Id }) => Id!),
      refusal: Successful.length < events.length ? this.failure(Failed[0]?.Message ?? Failed[0]?.Code) : null,
    };
  }

  private failure(cause = "the reply was no receipt"): string {
    return `sqs:SendMessage on ${this.url} failed: ${cause.split("\n")[0]!.replace(/\.$/, "")}.`;
  }
}
