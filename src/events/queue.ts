import { SendMessageBatchCommand, SQSClient } from "@aws-sdk/client-sqs";
import { unlessAborted } from "../core/clock.ts";
import { codeOf, messageOf, ServiceError } from "../core/errors.ts";
import { credentials } from "../host/aws.ts";

export const MOST_MESSAGES_PER_SEND = 10;
const TIMEOUT_MS = 10_000;

export interface Message {
  id: string;
  /** A FIFO queue keeps the order within a group. */
  group: string;
  body: string;
}

export interface Receipt {
  accepted: string[];
  /** Why the others were refused. */
  refusal: string | null;
}

/** An SQS queue, standard or FIFO. */
export class Queue {
  private readonly client: SQSClient;
  private readonly fifo: boolean;

  /** `fallbackRegion` is for a URL that names none. */
  constructor(
    private readonly url: string,
    fallbackRegion: string | null,
  ) {
    const { origin, hostname, pathname } = new URL(url);
    this.fifo = /\.fifo\/?$/.test(pathname);
    this.client = new SQSClient({
      region: /(?:^|\.)sqs\.([a-z]+(?:-[a-z]+)+-\d+)\./.exec(hostname)?.[1] ?? fallbackRegion ?? undefined,
      // AWS's own address gives way to AWS_ENDPOINT_URL as usual. Any other is an endpoint in itself.
      endpoint: /^sqs\.[\w-]+\.amazonaws\.com$/.test(hostname) ? undefined : origin,
      credentials,
      useQueueUrlAsEndpoint: false,
    });
  }

  async send(messages: readonly Message[]): Promise<Receipt> {
    const Entries = messages.map(({ id, group, body }) => ({
      Id: id,
      MessageBody: body,
      ...(this.fifo ? { MessageGroupId: group, MessageDeduplicationId: id } : {}),
    }));
    const abortSignal = AbortSignal.timeout(TIMEOUT_MS);
    const sending = this.client.send(new SendMessageBatchCommand({ QueueUrl: this.url, Entries }), { abortSignal });
    const { Successful = [], Failed = [] } = await unlessAborted(sending, abortSignal).catch((error) => {
      const cause = abortSignal.aborted ? `no answer in ${TIMEOUT_MS / 1000} s` : messageOf(error) || codeOf(error);
      throw new ServiceError(this.failure(cause), { cause: error });
    });
    return {
      accepted: Successful.map(({ Id }) => Id!),
      refusal: Successful.length < messages.length ? this.failure(Failed[0]?.Message ?? Failed[0]?.Code) : null,
    };
  }

  private failure(cause = "the reply was no receipt"): string {
    return `sqs:SendMessage on ${this.url} failed: ${cause.split("\n")[0]!.replace(/\.$/, "")}.`;
  }
}
