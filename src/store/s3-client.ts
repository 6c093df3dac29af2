import { S3Client } from "@aws-sdk/client-s3";
import { fromTemporaryCredentials } from "@aws-sdk/credential-providers";
import { codeOf, type Failure, FileError, messageOf, ServiceError } from "../core/errors.ts";
import { credentials } from "../host/aws.ts";

export interface S3Access {
  region?: string | null;
  roleArn?: string | null;
  externalId?: string | null;
  /** A custom endpoint, which is addressed path-style. */
  endpoint?: string;
}

export function createS3Client({ region, roleArn, externalId, endpoint }: S3Access): S3Client {
  const role = { RoleSessionName: "osrm-distance", ExternalId: externalId ?? undefined };
  return new S3Client({
    region: region ?? undefined,
    endpoint,
    forcePathStyle: endpoint !== undefined,
    followRegionRedirects: true,
    // The SDK's retries are off, because it does not retry a broken body and hides that a conditional write was sent
    // twice.
    maxAttempts: 1,
    credentials: roleArn
      ? fromTemporaryCredentials({ params: { ...role, RoleArn: roleArn }, masterCredentials: credentials })
      : credentials,
  });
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

export function isTransient(error: unknown): boolean {
  if (isUnconfigured(error)) return false;
  const status = httpStatusOf(error) ?? 0;
  // A status below 300 means that no complete reply arrived. 409 means that two conditional writes raced.
  return status < 300 || status >= 500 || [408, 409, 429].includes(status) || TRANSIENT_NAMES.includes(nameOf(error));
}

function isUnconfigured(error: unknown): boolean {
  return nameOf(error) === "CredentialsProviderError" || messageOf(error).includes("Region is missing");
}

export function failureOf(action: S3Action, url: string, error: unknown): Failure {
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
