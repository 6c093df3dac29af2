// Doctor's checks of what the output bucket's owner configures, and Terraform must leave alone.
import {
  GetBucketLifecycleConfigurationCommand,
  GetBucketNotificationConfigurationCommand,
  GetBucketVersioningCommand,
  type LifecycleRule,
  type S3Client,
} from "@aws-sdk/client-s3";
import { Failure, messageOf } from "../../core/errors.ts";
import { askAws } from "../../host/aws.ts";
import { isMissing } from "../../store/s3-client.ts";
import type { Check } from "./findings.ts";

/** Without this delivery the notifier never hears of a log. */
export async function checkDelivery(client: S3Client, bucket: string): Promise<string> {
  const command = new GetBucketNotificationConfigurationCommand({ Bucket: bucket });
  const reply = await askAws("s3:GetBucketNotification", bucket, (options) => client.send(command, options)).catch(
    (error) => {
      throw new Failure(`${messageOf(error)} Check the bucket, and allow the action in the role's and its own policy.`);
    },
  );
  if (reply.EventBridgeConfiguration) return `${bucket} sends its events to EventBridge.`;
  throw new Failure(
    `${bucket} sends no events to EventBridge, so no outcome would be announced. Turn that on under the bucket's Properties, or as docs/deployment.md shows.`,
  );
}

/** A row is written several times on its way to a published file, and versioning keeps what the job deletes. */
export async function checkVersions(client: S3Client, Bucket: string, prefix: string): ReturnType<Check> {
  try {
    const { Status } = await askAws("s3:GetBucketVersioning", Bucket, (options) =>
      client.send(new GetBucketVersioningCommand({ Bucket }), options),
    );
    if (!Status) return `${Bucket} keeps no old versions.`;
    const lifecycle = await askAws("s3:GetLifecycleConfiguration", Bucket, (options) =>
      client.send(new GetBucketLifecycleConfigurationCommand({ Bucket }), options).catch((error) => {
        if (!isMissing(error)) throw error;
      }),
    );
    if (lifecycle?.Rules?.some((rule) => expiresVersions(rule, prefix))) return `${Bucket} lets old versions expire.`;
  } catch (error) {
    return { verdict: "skipped", detail: `${messageOf(error)} The job itself does not need this action.` };
  }
  return {
    verdict: "warning",
    detail: `${Bucket} keeps old versions for ever: about four copies of every row, erased ones too. Add a lifecycle rule that expires noncurrent versions under "${prefix}", as docs/deployment.md shows.`,
  };
}

function expiresVersions(
  { Status, NoncurrentVersionExpiration, Filter, Prefix }: LifecycleRule,
  ours: string,
): boolean {
  const { Prefix: covered = Prefix ?? "", ...narrower } = Filter ?? {};
  const applies = ours.startsWith(covered) && Object.values(narrower).every((value) => value === undefined);
  return applies && Status === "Enabled" && NoncurrentVersionExpiration !== undefined;
}
