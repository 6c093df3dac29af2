// Turns each uploaded log into a message for people and metrics for the alarms.
import { CloudWatchClient, PutMetricDataCommand } from "@aws-sdk/client-cloudwatch";
import { GetObjectCommand } from "@aws-sdk/client-s3";
import type { S3ObjectCreatedNotificationEvent } from "aws-lambda";
import { messageOf } from "../core/errors.ts";
import { counted, formatCount, formatSeconds } from "../core/words.ts";
import { type Closing, parseClosingLines } from "../runs/closing-lines.ts";
import { parseLogKey } from "../state/names.ts";
import { announce, list, s3, variable } from "./announce.ts";

export async function handler({ detail }: Pick<S3ObjectCreatedNotificationEvent, "detail">): Promise<void> {
  const { name, status } = parseLogKey(detail.object.key) ?? {};
  if (!name || !status) return console.log(`${detail.object.key} is not a run's log.`);
  const key = (process.env.OUTPUT_PREFIX ?? "") + name;
  const closing = await readClosing(detail.bucket.name, key);
  const message = describe(status, closing, `s3://${detail.bucket.name}/${key}`);
  // A successful night with warnings is labelled "warning", so that a subscription that filters out success gets it.
  const label = status === "success" && closing.warnings.length > 0 ? "warning" : status;
  // The message and the metrics are sent independently, so that one service's outage does not silence both.
  const sent = await Promise.allSettled([announce(label, headline(status, closing), message), count(status, closing)]);
  for (const each of sent) if (each.status === "rejected") throw each.reason;
}

/** Reads a log's closing lines. An unreadable log is still announced, because its name gives the outcome. */
async function readClosing(Bucket: string, Key: string): Promise<Closing> {
  try {
    const { Body } = await s3.send(new GetObjectCommand({ Bucket, Key }));
    return parseClosingLines((await Body?.transformToString()) ?? "");
  } catch (error) {
    return { ...parseClosingLines(""), errors: [`The notifier could not read the log: ${messageOf(error)}`] };
  }
}

function headline(status: string, { rows, failedFiles, warnings }: Closing): string {
  const codes = [...new Set(warnings.map(({ code }) => code))];
  return [
    status === "success" ? "success" : `FAILED (${status})`,
    // Warnings come before the counts, because a long subject is cut short.
    codes.length > 0 && `WARNING (${codes.join(", ")})`,
    rows && `${counted(rows.routed, "row")} routed`,
    failedFiles.length > 0 && counted(failedFiles.length, "failed file"),
  ]
    .filter(Boolean)
    .join(", ");
}

function describe(status: string, closing: Closing, url: string): string {
  const { rows, seconds, report } = closing;
  const counts = Object.entries(rows ?? {}).map(([name, count]) => `${formatCount(count)} ${name}`);
  const warnings = closing.warnings.map(({ code, message }) => `${code}: ${message}`);
  return [
    `Outcome: ${status}${seconds === null ? "" : ` after ${formatSeconds(seconds)}`}`,
    `Rows: ${counts.join(", ") || "unknown, since the log has no closing lines"}`,
    ...list("Errors", closing.errors),
    ...list("Warnings", warnings),
    ...list("Failed files", closing.failedFiles),
    ...list("Late files, in closed months (take them in with run --month)", closing.lateFiles),
    "",
    `Log: ${url}`,
    ...(report ? [`Report: ${report}`] : []),
    ...(status === "success" ? [] : [`What to do: docs/runbook.md, under ${status}`]),
  ].join("\n");
}

async function count(status: string, { rows, failedFiles, lateFiles, warnings, seconds }: Closing): Promise<void> {
  const metrics = {
    Succeeded: Number(status === "success"),
    Failed: Number(status !== "success"),
    RowsRead: rows?.read,
    RowsRouted: rows?.routed,
    RowsRejected: rows?.rejected,
    FailedFiles: failedFiles.length,
    LateFiles: lateFiles.length,
    Warnings: warnings.length,
    Seconds: seconds ?? undefined,
  };
  const Dimensions = [{ Name: "Deployment", Value: variable("DEPLOYMENT") }];
  const MetricData = Object.entries(metrics).flatMap(([MetricName, Value]) =>
    Value === undefined ? [] : [{ MetricName, Value, Dimensions }],
  );
  await new CloudWatchClient().send(new PutMetricDataCommand({ Namespace: variable("NAMESPACE"), MetricData }));
}
