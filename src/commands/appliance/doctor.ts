import { access, constants } from "node:fs/promises";
import { BUILTIN, withoutSecrets } from "../../config/sections/osrm-settings.ts";
import { UsageError } from "../../core/errors.ts";
import { freeGigabytes, requireFreeDisk } from "../../host/disk.ts";
import { Machine } from "../../host/machine.ts";
import { checkDelivery, checkVersions } from "../../inspect/doctor/bucket-checks.ts";
import { type Check, type Finding, failuresIn, renderFindings, runChecks } from "../../inspect/doctor/findings.ts";
import { checkInput, checkOutput } from "../../inspect/doctor/store-checks.ts";
import { requireDistinctColumns } from "../../pipeline/land/result-columns.ts";
import { createS3Client } from "../../store/s3-client.ts";
import { parseS3Url } from "../../store/s3-store.ts";
import { openTables } from "../../tables/open-tables.ts";
import type { Call, Command } from "../command.ts";
import { openRouter } from "../open-router.ts";
import { accessTo, configuredStore, workDir } from "../stores.ts";

type DoctorFlags = { wait?: boolean; skipStores?: boolean };

/** Someone at a terminal wants the answer now, not after osrm.ready_seconds. */
const IMPATIENT_SECONDS = 3;

export const doctor: Command<DoctorFlags> = {
  usage: "doctor",
  summary: "check the settings, the disk, OSRM and its map, and access to the stores",
  flags: {
    "--wait": "give OSRM all of osrm.ready_seconds to start",
    "--skip-stores": "only the checks that need no bucket",
  },
  examples: ["doctor --config config/appliance.yaml", "doctor --skip-stores --wait"],
  async run(call) {
    const checks = await examine(call, call.flags);
    const status = failuresIn(checks).length > 0 ? "pipeline_failed" : "success";
    return { status, json: { checks }, text: renderFindings(checks) };
  },
};

export function examine(call: Call, { wait, skipStores }: DoctorFlags): Promise<Finding[]> {
  const { settings, stop } = call;
  const onStores = (check: Check): Check =>
    skipStores ? async () => ({ verdict: "skipped", detail: "Left out by --skip-stores." }) : check;
  const checks: Record<string, Check> = {
    settings: () => checkSettings(call),
    disk: () => checkDisk(workDir(call), settings.run.min_free_disk_gb),
    osrm: () => checkOsrm(call, wait ? Number.POSITIVE_INFINITY : IMPATIENT_SECONDS),
    input: onStores(() => {
      const input = configuredStore(settings, "input", stop);
      const tables = openTables();
      return checkInput({ input, settings, tables, log: call.log }).finally(() => tables.close());
    }),
    output: onStores(() => checkOutput(configuredStore(settings, "output", call.abandon))),
  };
  if (settings.output.url?.startsWith("s3://")) {
    const { bucket, prefix } = parseS3Url(settings.output.url);
    const client = createS3Client(accessTo(settings, "output"));
    checks.versions = onStores(() => checkVersions(client, bucket, prefix));
    // Only a deployment has a notifier.
    if (settings.host.parameter) checks.notifications = onStores(() => checkDelivery(client, bucket));
  }
  return runChecks(checks, stop);
}

/** Names and types were checked when the settings were loaded. */
async function checkSettings({ settings, log }: Call): Promise<string> {
  requireDistinctColumns(settings);
  const problem = await (await Machine.open({ settings, log })).readNote("problem");
  if (problem !== null) throw new UsageError(problem);
  return "Every name and value is valid.";
}

async function checkDisk(folder: string, gigabytes: number): Promise<string> {
  await requireFreeDisk(folder, gigabytes);
  await access(folder, constants.W_OK).catch(() => {
    throw new UsageError(`${folder} is not writable. Change its owner, or set run.work_dir to another folder.`);
  });
  return `${folder} has ${(await freeGigabytes(folder)).toFixed(1)} GB free.`;
}

async function checkOsrm(call: Call, mostSeconds: number): ReturnType<Check> {
  const osrm = { ...call.settings.osrm, ready_seconds: Math.min(call.settings.osrm.ready_seconds, mostSeconds) };
  const router = await openRouter({ ...call, settings: { ...call.settings, osrm } });
  const { version } = await router.ready(call.stop).finally(() => router.close());
  if (osrm.url === BUILTIN) {
    return { verdict: "warning", detail: "The built-in router answers. For OSRM's numbers, set osrm.url." };
  }
  const server = `${withoutSecrets(osrm.url)} serves ${version ? `the map ${version}` : "a map without a data version"}`;
  if (osrm.probe) return `${server}, and routes osrm.probe.`;
  return { verdict: "warning", detail: `${server}. Set osrm.probe to make sure that it is the right one.` };
}
