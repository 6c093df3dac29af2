import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { variableOf } from "../config/load.ts";
import type { Settings } from "../config/settings-schema.ts";
import { systemClock } from "../core/clock.ts";
import { UsageError } from "../core/errors.ts";
import type { Inspection, Reader } from "../inspect/inspection.ts";
import { FolderStore } from "../store/folder-store.ts";
import { createS3Client, type S3Access } from "../store/s3-client.ts";
import { S3Store } from "../store/s3-store.ts";
import { spooling } from "../store/spool.ts";
import type { Store } from "../store/store.ts";
import { openTables } from "../tables/open-tables.ts";
import type { Call } from "./command.ts";

/** The section of the settings whose region, role and KMS key apply to a store. */
export type Side = "input" | "output";

export function openStore(url: string, settings: Settings, side: Side, signal?: AbortSignal): Store {
  if (!url.startsWith("s3://")) return new FolderStore(url, workDir({ settings, environment: process.env }));
  return new S3Store(url, createS3Client(accessTo(settings, side)), {
    attempts: settings.store.attempts,
    timeoutSeconds: settings.store.timeout_seconds,
    kmsKeyId: side === "output" ? settings.output.kms_key_id : null,
    clock: systemClock,
    signal,
  });
}

/** The store at `input.url` or `output.url`, which must be set. */
export function configuredStore(settings: Settings, side: Side, signal?: AbortSignal): Store {
  const { url } = settings[side];
  if (url === null)
    throw new UsageError(`${side}.url is not set. Give --${side}, ${variableOf(`${side}.url`)} or a --config file.`);
  const store = openStore(url, settings, side, signal);
  const isReadAgain = side === "input" && settings.input.month_column !== null && url.startsWith("s3://");
  return isReadAgain ? spooling(store, workDir({ settings, environment: process.env })) : store;
}

export function accessTo(settings: Settings, side: Side): S3Access {
  return {
    region: settings[side].region,
    roleArn: side === "input" ? settings.input.role_arn : null,
    externalId: settings.input.external_id,
    endpoint: process.env.AWS_ENDPOINT_URL_S3 || process.env.AWS_ENDPOINT_URL || undefined,
  };
}

export function workDir({ settings, environment }: Pick<Call, "settings" | "environment">): string {
  const stateHome = environment.XDG_STATE_HOME || join(homedir(), ".local/state");
  return resolve(settings.run.work_dir ?? join(stateHome, "osrm-distance"));
}

export function openReader(call: Call<unknown>): Reader & AsyncDisposable {
  const { settings, log, stop } = call;
  const tables = openTables();
  return { settings, log, stop, tables, workDir: workDir(call), [Symbol.asyncDispose]: () => tables.close() };
}

export function openInspection(call: Call<unknown>): Inspection & AsyncDisposable {
  const { settings, stop, today } = call;
  const input = configuredStore(settings, "input", stop);
  const output = configuredStore(settings, "output", stop);
  return { ...openReader(call), input, output, today };
}
