import { PublishCommand, SNSClient } from "@aws-sdk/client-sns";

const LONGEST_SUBJECT = 99;

export function variable(name: string): string {
  const value = process.env[name];
  if (value === undefined) throw new Error(`The Lambda's variable ${name} is not set. Run terraform apply.`);
  return value;
}

/** Tells the deployment's SNS topic. Subscriptions can filter on `status`. */
export async function announce(status: string, headline: string, message: string): Promise<void> {
  await new SNSClient().send(
    new PublishCommand({
      TopicArn: variable("TOPIC_ARN"),
      Subject: `${variable("DEPLOYMENT")}: ${headline}`.replace(/[^ -~]/g, "?").slice(0, LONGEST_SUBJECT),
      Message: message,
      MessageAttributes: { status: { DataType: "String", StringValue: status } },
    }),
  );
}
