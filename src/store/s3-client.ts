import { S3Client } from "@aws-sdk/client-s3";
import { fromTemporaryCredentials } from "@aws-sdk/credential-providers";
import { type Clock, retry, unlessAborted } from "../core/clock.ts";
import { codeOf, Failure, FileError, messageOf, ServiceError } from "../core/errors.ts";
import { credentials } from "../host/aws.ts";

export interface S3Access {
  region?: string | null;
  roleArn?: string | null;
  externalId?: string | null;
  /** A custom endpoint, which is addressed path-style. */
  endpoint?: string;
}

export interface Patience {
  attempts: number;
  timeoutSeconds: number;
  clock: Clock;
  /** Aborts the requests in flight, and every later one. */
  signal?: AbortSignal;
}

export interface Attempt {
  /** The first attempt has the number 1. */
  number: number;
  abortSignal: AbortSignal;
  /** Starts the timeout afresh, with a second more for each megabyte that is about to move. */
  extend(bytes?: number): void;
}

export function createS3Client({ region, roleArn, externalId, endpoint }: S3Access): S3Client {
  const role = { RoleSessionName: "osrm-distance", ExternalId: externalId ?? undefined };
  return new S3Client({
    region: region ?? undefined,
    endpoint,
    forcePathStyle: endpoint !== undefined,
    followRegionRedirects: true,
    // We retry ourselves: the SDK does not retry a broken body, and hides that a conditional write was sent twice.
    maxAttempts: 1,
    credentials: roleArn
      ? fromTemporaryCredentials({ params: { ...role, RoleArn: roleArn }, masterCredentials: credentials })
      : credentials,
  });
}

/** Gives S3 requests their timeout, their retries and an error that a person can act on. */
export class S3Caller {
  /** True after a request has used up its attempts. Later requests then get one each, so an outage costs little time. */
  private down = false;

  constructor(private readonly patience: Patience) {}

  async call<T>(action: S3Action, url: string, request: (attempt: Attempt) => Promise<T>): Promise<T> {
    const policy = {
      ...this.patience,
      attempts: this.down ? 1 : this.patience.attempts,
      isTransient: (error: unknown) => !(error instanceof Failure) && isTransient(error),
    };
    try {
      const result = await retry(policy, (number) => this.timed(number, request));
      this.down = false;
      return result;
    } catch (error) {
      this.down = policy.isTransient(error);
      throw error instanceof Failure ? error : failureOf(action, url, error);
    }
  }

  private async timed<T>(number: number, request: (attempt: Attempt) => Promise<T>): Promise<T> {
    const { timeoutSeconds, signal } = this.patience;
    const timeout = new AbortController();
    const abortSignal = signal ? AbortSignal.any([signal, timeout.signal]) : timeout.signal;
    let timer: Timer | undefined;
    const extend = (bytes = 0): void => {
      clearTimeout(timer);
      const expire = (): void => timeout.abort(new TransientError(`no answer for ${timeoutSeconds} s`));
      timer = setTimeout(expire, timeoutSeconds * 1000 + bytes / 1000);
    };
    extend();
    try {
      return await unlessAborted(request({ number, abortSignal, extend }), abortSignal);
    } finally {
      clearTimeout(timer);
    }
  }
}

/** The actions that an IAM policy must allow. */
export type S3Action = "s3:ListBucket" | "s3:GetObject" | "s3:PutObject" | "s3:DeleteObject";

/** A failure that a retry may cure, although the HTTP status does not show it. */
export class TransientError extends Error {}

const TRANSIENT_NAMES = ["RequestTimeout", "IncompleteBody", "BadDigest", "ExpiredToken", "RequestTimeTooSkewed"];

export function httpStatusOf(error: unknown): number | undefined {
  return (error as { $metadata?: { httpStatusCode?: number } } | null)?.$metadata?.httpStatusCode;
}

function nameOf(error: unknown): string {
  return error instanceof Error ? error.name : "";
}

export function isMissing(error: unknown): boolean {
  return httpStatusOf(error) === 404 && nameOf(error) !== "NoSuchBucket";
}

function isTransient(error: unknown): boolean {
  if (isUnconfigured(error)) return false;
  const status = httpStatusOf(error) ?? 0;
  // A status below 300 means that no reply arrived whole. 409 means that two conditional writes raced.
  return status < 300 || status >= 500 || [408, 409, 429].includes(status) || TRANSIENT_NAMES.includes(nameOf(error));
}

function isUnconfigured(error: unknown): boolean {
  return nameOf(error) === "CredentialsProviderError" || messageOf(error).includes("Region is missing");
}

function failureOf(action: S3Action, url: string, error: unknown): Failure {
  // S3 answers 403 for an archived object, but the fault lies in this one file and not in a policy.
  if (action === "s3:GetObject" && nameOf(error) === "InvalidObjectState") {
    return new FileError(
      `${url} is archived (InvalidObjectState), as in Glacier. Restore it with aws s3api restore-object or, if it is a source that is not needed, list it in input.exclude.`,
    );
  }
  return new ServiceError(explain(action, url, error), { cause: error });
}

function explain(action: S3Action, url: string, error: unknown): string {
  const said = messageOf(error).split("\n")[0]!.replace(/\.$/, "") || (codeOf(error) ?? nameOf(error));
  if (isUnconfigured(error)) {
    return `Cannot reach ${url}: ${said}. Set AWS_REGION, and give credentials by a profile, a role or the environment.`;
  }
  if (nameOf(error) === "NoSuchBucket") return `The bucket of ${url} does not exist. Check input.url and output.url.`;
  const status = httpStatusOf(error);
  if (status === 403) {
    return `${action} on ${url} was denied (${said}). Check the credentials, and allow it in the role's, the bucket's and the KMS key's policy.`;
  }
  if (status === 301) return `${url} lies in another region. Set input.region or output.region.`;
  const remedy = isTransient(error) ? "Run again when S3 can be reached." : "Check the bucket and its settings.";
  return `${action} on ${url} failed: ${said}${status && status >= 300 ? ` (HTTP ${status})` : ""}. ${remedy}`;
}
