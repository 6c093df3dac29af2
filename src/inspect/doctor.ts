// Doctor's checks of the stores. They do what a night does, on a small scale, and read the output bucket's settings.
import {
  GetBucketLifecycleConfigurationCommand,
  GetBucketNotificationConfigurationCommand,
  GetBucketVersioningCommand,
  type LifecycleRule,
  type S3Client,
} from "@aws-sdk/client-s3";
import { Failure, messageOf } from "../core/errors.ts";
import { newestFirst } from "../core/months.ts";
import { counted } from "../core/words.ts";
import { askAws } from "../host/aws.ts";
import { type Input, listSources, openOrders } from "../sources/source-files.ts";
import { isMissing } from "../store/s3-client.ts";
import { ConflictError, type Store, sourceOf } from "../store/store.ts";

export interface Finding {
  check: string;
  /** The check's result. Only `failed` makes the command fail. */
  verdict: "ok" | "warning" | "failed" | "skipped";
  /** What was found, with the remedy if something is wrong. */
  detail: string;
}

/** A check returns plain text when all is well. It throws when it fails, and the error must name the remedy. */
export type Check = () => Promise<string | Omit<Finding, "check">>;

const SAMPLE_ROWS = 100;

/** Checks the input by reading some rows, because a listed file may still be unreadable for its owner or KMS key. */
export async function checkInput(from: Input): ReturnType<Check> {
  const { input } = from;
  const sources = await listSources(from);
  const files = newestFirst(sources.keys()).flatMap((month) => sources.get(month)!.files.toReversed());
  const [newest] = files;
  if (!newest) {
    const detail = `${input.url} has no source file to try reading. Run doctor again when one has arrived.`;
    return { verdict: "warning", detail };
  }
  let rows = 0;
  const orders = await openOrders(newest, sourceOf(input, newest), from, "required");
  for await (const block of orders.blocks(0, SAMPLE_ROWS)) {
    rows = block.rows;
    break;
  }
  const extent = `${counted(files.length, "file")} in ${counted(sources.size, "month")}`;
  return `${input.url} holds ${extent}; read ${counted(rows, "row")} of ${newest.key}.`;
}

export async function checkOutput(output: Store): Promise<string> {
  const folder = `control/doctor/${crypto.randomUUID()}`;
  const [probe, copy] = [`${folder}.txt`, `${folder}.copy.txt`];
  await output.list("control/doctor/");
  const etag = await output.put(probe, "first", { ifAbsent: true });
  try {
    await output.get(probe);
    await output.get(copy).catch((error) => {
      throw new Failure(
        `${output.url} does not answer a missing file with 404, so the job cannot tell what exists. Allow s3:ListBucket on the bucket, with no condition or one that ends in IfExists. ${messageOf(error)}`,
      );
    });
    await output.copy(probe, copy).catch((error) => {
      throw new Failure(`${messageOf(error)} A copy also needs s3:GetObjectTagging and s3:PutObjectTagging.`);
    });
    await requireRefusal(output, output.put(probe, "second", { ifAbsent: true }));
    await requireRefusal(output, output.put(probe, "third", { ifMatch: "0".repeat(32) }));
    await output.put(probe, "fourth", { ifMatch: etag }).catch((error) => {
      if (!(error instanceof ConflictError)) throw error;
      throw new Failure(
        `${output.url} refuses If-Match even with the right ETag, so no run could keep its lease. Use a store that honours it, and no proxy that rewrites ETags.`,
      );
    });
  } catch (error) {
    await output.delete([probe, copy]).catch(() => {});
    throw error;
  }
  await output.delete([probe, copy]);
  return `${output.url} can be listed, written, read, copied in and deleted from, and honours conditional writes.`;
}

async function requireRefusal(output: Store, write: Promise<unknown>): Promise<void> {
  try {
    await write;
  } catch (error) {
    if (error instanceof ConflictError) return;
    throw error;
  }
  throw new Failure(
    `${output.url} ignores conditional writes, so two runs could overwrite each other. Use a store that honours If-Match and If-None-Match.`,
  );
}

/** Checks that the bucket sends events to EventBridge. Without them, the notifier never hears of a log. */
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

/** Checks that old versions expire. The job writes each row several times, and versioning keeps what it deletes. */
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

function expiresVersions(rule: LifecycleRule, ours: string): boolean {
  const { Status, NoncurrentVersionExpiration, Filter, Prefix } = rule;
  const { Prefix: covered = Prefix ?? "", ...narrower } = Filter ?? {};
  const applies = ours.startsWith(covered) && Object.values(narrower).every((value) => value === undefined);
  return applies && Status === "Enabled" && NoncurrentVersionExpiration !== undefined;
}
