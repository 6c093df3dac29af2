import { SendMessageBatchCommand, SQSClient } from "@aws-sdk/client-sqs";
import { unlessAborted } from "../core/clock.ts";
import { codeOf, messageOf, ServiceError } from "../core/errors.ts";
import { credentials } from "../host/aws.ts";

export const MOST_MESSAGES_PER_SEND = 10;
const TIMEOUT_MS = 10_000;

/** An SQS queue, standard or FIFO. */
export class Queue {
  private readonly client: SQSClient;
  private readonly fifo: boolean;

  /** `fallbackRegion` is used when the URL names no region. */
  constructor(
    private readonly url: string,
    fallbackRegion: string | null,
  ) {
    const { origin, hostname, pathname } = new URL(url);
    this.fifo = /\.fifo\/?$/.test(pathname);
    this.client = new SQSClient({
      region: /(?:^|\.)sqs\.([a-z]+(?:-[a-z]+)+-\d+)\./.exec(hostname)?.[1] ?? fallbackRegion ?? undefined,
      // AWS_ENDPOINT_URL may override an address at AWS, as usual. Any other address is itself the endpoint.
      endpoint: /^sqs\.[\w-]+\.amazonaws\.com$/.test(hostname) ? undefined : origin,
      credentials,
      useQueueUrlAsEndpoint: false,
    });
  }

  /** Returns the ids that the queue accepted, and why it refused any others. */
  async send(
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
