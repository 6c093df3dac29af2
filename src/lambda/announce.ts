// What both Lambdas share: their variables, their S3 client and the messages that they send.
import { stripVTControlCharacters } from "node:util";
import { S3Client } from "@aws-sdk/client-s3";
import { PublishCommand, SNSClient } from "@aws-sdk/client-sns";
import { formatCount } from "../core/words.ts";

const LONGEST_SUBJECT = 99;
/** These two limits keep a message under SNS's 256 KB. */
const MOST_LINES_PER_LIST = 20;
const LONGEST_LINE = 1000;

export const s3 = new S3Client({ forcePathStyle: Boolean(process.env.AWS_ENDPOINT_URL) });

export function variable(name: string): string {
  const value = process.env[name];
  if (value === undefined) throw new Error(`The Lambda's variable ${name} is not set. Run terraform apply.`);
  return value;
}

/** Publishes a message to the deployment's SNS topic. Subscriptions can filter on `status`. */
export async function announce(status: string, headline: string, message: string): Promise<void> {
  const sender = variable("DEPLOYMENT") + (process.env.SHADOW === "true" ? " (shadow)" : "");
  await new SNSClient().send(
    new PublishCommand({
      TopicArn: variable("TOPIC_ARN"),
      Subject: `${sender}: ${headline}`.replace(/[^ -~]/g, "?").slice(0, LONGEST_SUBJECT),
      Message: message,
      MessageAttributes: { status: { DataType: "String", StringValue: status } },
    }),
  );
}

/** Returns a titled paragraph of a message, or nothing when there are no lines. */
export function list(title: string, lines: readonly string[]): string[] {
  if (lines.length === 0) return [];
  const shown = lines.slice(0, MOST_LINES_PER_LIST).map((line) => `  ${line.slice(0, LONGEST_LINE)}`);
  const more = lines.length - shown.length;
  return ["", `${title}:`, ...shown, ...(more > 0 ? [`  and ${formatCount(more)} more`] : [])];
}

/**
 * Returns the console's last lines, and separately the job's last lines, because a shutdown prints hundreds after them.
 */
export function consoleTail(text: string): string[] {
  const lines = stripVTControlCharacters(text)
    .split(/[\r\n]+/)
    .filter((line) => line.trim());
  if (lines.length === 0) return ["", "EC2 has no console output."];
  const own = lines.flatMap((line) => /osrm-distance\[\d+\]: (.*)/.exec(line)?.[1] ?? []);
  return [
    ...list("The job's last words", own.slice(-MOST_LINES_PER_LIST)),
    ...list("The end of the console", lines.slice(-MOST_LINES_PER_LIST)),
  ];
}
