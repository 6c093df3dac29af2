import { env } from "node:process";
import { fromNodeProviderChain } from "@aws-sdk/credential-providers";
import { retry, systemClock } from "../core/clock.ts";
import { codeOf, messageOf, ServiceError } from "../core/errors.ts";

/** The time limit of a call, which includes the wait for credentials. */
const TIMEOUT_MS = 30_000;

/** Makes one AWS call with a time limit, which the SDK lacks. The error names the IAM action. */
export async function askAws<T>(
  action: string,
  subject: string,
  send: (options: { abortSignal: AbortSignal }) => Promise<T>,
): Promise<T> {
  const abortSignal = AbortSignal.timeout(TIMEOUT_MS);
  try {
    return await send({ abortSignal });
  } catch (error) {
    const cause = abortSignal.aborted
      ? `no answer in ${TIMEOUT_MS / 1000} s`
      : messageOf(error) || (codeOf(error) ?? (error as Error).name);
    throw new ServiceError(`${action} on ${subject} failed: ${cause.replace(/\.$/, "")}.`, { cause: error });
  }
}

/** Time limits for getting credentials. By default the SDK tries instance metadata once, for one second. */
const REPLY_MS = 3000;
const PATIENCE_MS = 15_000;

const chain = fromNodeProviderChain({ timeout: REPLY_MS });

/** When credentials began to fail, since the last success. All callers share it, so only the first one waits. */
let failingSince: number | undefined;

/** The one source of credentials for every AWS client. It retries while instance metadata is slow to answer. */
export const credentials: typeof chain = async (options) => {
  const policy = { attempts: Number.POSITIVE_INFINITY, isTransient, clock: systemClock };
  const found = await retry(policy, () => chain(options));
  failingSince = undefined;
  return found;
};

function isTransient(error: unknown): boolean {
  failingSince ??= systemClock.elapsed();
  const asksMetadata = ["", "false"].includes(env.AWS_EC2_METADATA_DISABLED ?? "");
  // This message means that instance metadata, the chain's last provider, failed. Other providers give their own.
  const reachedLastLink = messageOf(error).includes("from any providers");
  return asksMetadata && reachedLastLink && systemClock.elapsed() - failingSince < PATIENCE_MS;
}
