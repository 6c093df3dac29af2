import { access, constants } from "node:fs/promises";
import { BUILTIN, withoutSecrets } from "../../config/osrm.ts";
import { settingsFor, type Vehicle, vehiclesOf } from "../../config/vehicles.ts";
import { messageOf, UsageError } from "../../core/errors.ts";
import { printable } from "../../core/words.ts";
import { freeGigabytes, requireFreeDisk } from "../../host/disk.ts";
import { Machine } from "../../host/machine.ts";
import { requireMemory } from "../../host/memory.ts";
import {
  type Check,
  checkDelivery,
  checkInput,
  checkOutput,
  checkVersions,
  type Finding,
} from "../../inspect/doctor.ts";
import { failureOf } from "../../routing/fleet.ts";
import { createS3Client } from "../../store/s3-client.ts";
import { parseS3Url } from "../../store/s3-store.ts";
import { openTables } from "../../tables/open-tables.ts";
import { requireDistinctColumns } from "../../tables/output-columns.ts";
import type { Call, Command } from "../command.ts";
import { openRouter } from "../open-router.ts";
import { accessTo, configuredStore, workDir } from "../stores.ts";

type DoctorFlags = { wait?: boolean; skipStores?: boolean };

/** Without --wait, doctor waits only this long for OSRM, not osrm.ready_seconds, because a person is waiting. */
const IMPATIENT_SECONDS = 3;

export const doctor: Command<DoctorFlags> = {
  usage: "doctor",
  summary: "check the settings, the disk, OSRM and its map, and access to the stores",
  flags: {
    "--wait": "give OSRM all of osrm.ready_seconds to start",
    "--skip-stores": "run only the checks that need no bucket",
  },
  examples: ["doctor --config config/appliance.yaml", "doctor --skip-stores --wait"],
  async run(call) {
    const checks = await examine(call, call.flags);
    const status = failuresIn(checks).length > 0 ? "pipeline_failed" : "success";
    return { status, json: { checks }, text: renderFindings(checks) };
  },
};

/** Runs every check in turn, even after one fails, so that a single call shows all that is wrong. */
export async function examine(call: Call, { wait, skipStores }: DoctorFlags): Promise<Finding[]> {
  const { settings, stop } = call;
  const onStores = (check: Check): Check =>
    skipStores ? async () => ({ verdict: "skipped", detail: "Left out by --skip-stores." }) : check;
  const seconds = wait ? Number.POSITIVE_INFINITY : IMPATIENT_SECONDS;
  const fleet = vehiclesOf(settings).map((vehicle) => [
    `osrm ${vehicle.name}`,
    () => checkVehicle(vehicle, call, seconds),
  ]);
  const checks: Record<string, Check> = {
    settings: () => checkSettings(call),
    disk: () => checkDisk(workDir(call), settings.run.min_free_disk_gb),
    ...(fleet.length > 0 ? Object.fromEntries(fleet) : { osrm: () => checkOsrm(call, seconds) }),
    input: onStores(() => {
      const input = configuredStore(settings, "input", stop);
      const tables = openTables();
      // The input check reads old files' months from the output. If output.url is unset, the output check reports that.
      const output = settings.output.url ? configuredStore(settings, "output", stop) : input;
      return checkInput({ ...call, input, output, tables }).finally(() => tables.close());
    }),
    output: onStores(() => checkOutput(configuredStore(settings, "output", call.abandon))),
  };
  if (settings.output.url?.startsWith("s3://")) {
    const { bucket, prefix } = parseS3Url(settings.output.url);
    const client = createS3Client(accessTo(settings, "output"));
    checks.versions = onStores(() => checkVersions(client, bucket, prefix));
    // Check event delivery only on a deployed instance, because nothing else has a notifier.
    if (settings.host.parameter) checks.notifications = onStores(() => checkDelivery(client, bucket));
  }
  if (settings.run.min_memory_gb > 0) checks.memory = async () => requireMemory(settings.run.min_memory_gb);
  const findings: Finding[] = [];
  for (const [check, run] of Object.entries(checks)) {
    const found = await Promise.try(run).catch((error) => ({ verdict: "failed" as const, detail: messageOf(error) }));
    stop.throwIfAborted();
    findings.push(typeof found === "string" ? { check, verdict: "ok", detail: found } : { check, ...found });
  }
  return findings;
}

/** Checks what loading the settings did not: that column names are distinct, and that the boot fetched valid ones. */
async function checkSettings(call: Call): Promise<string> {
  requireDistinctColumns(call.settings);
  const problem = await (await Machine.open(call)).readNote("problem");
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

function checkVehicle(vehicle: Vehicle, call: Call, mostSeconds: number): ReturnType<Check> {
  return checkOsrm({ ...call, settings: settingsFor(vehicle, call.settings) }, mostSeconds).catch((error) => {
    throw failureOf([vehicle], error);
  });
}

export function failuresIn(findings: readonly Finding[]): Finding[] {
  return findings.filter(({ verdict }) => verdict === "failed");
}

export function renderFindings(findings: readonly Finding[]): string {
  const width = Math.max(...findings.map(({ check }) => check.length));
  const failed = failuresIn(findings).map(({ check }) => check);
  return [
    ...findings.map(({ check, verdict, detail }) => {
      const mark = verdict === "failed" ? "FAILED" : verdict;
      return `${mark.padEnd(7)}  ${check.padEnd(width)}  ${printable(detail)}`;
    }),
    failed.length > 0 ? `Failed: ${failed.join(", ")}.` : "No check failed.",
  ].join("\n");
}
