// The two steps of the image's boot that come before the job.
import { existsSync } from "node:fs";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { uptime } from "node:os";
import { join } from "node:path";
import { variableOf } from "../../config/load.ts";
import { Failure, messageOf, type Status, UsageError } from "../../core/errors.ts";
import {
  type Deployment,
  fetchDeployment,
  parseDeployment,
  secondsLeftInWindow,
  timeLimits,
  toEnvironmentFile,
} from "../../host/deployment.ts";
import { Machine } from "../../host/machine.ts";
import { RUNS, timeName } from "../../state/names.ts";
import type { Call, Command, Outcome } from "../command.ts";
import { configuredStore, workDir } from "../stores.ts";
import { examine, failuresIn, renderFindings } from "./doctor.ts";
import { leaveFailureLog, shutDown } from "./shutdown.ts";

export const fetchSettings: Command = {
  usage: "fetch-settings",
  summary: "A step of the image's boot: read host.parameter and pass its settings to the later steps.",
  examples: ["fetch-settings"],
  hidden: true,
  async run(call) {
    const machine = await Machine.open(call);
    await noteFirstBoot(machine, workDir(call));
    try {
      const text = await fetchOrRecall(call);
      const environment = await toEnvironmentFile(parseDeployment(text));
      await machine.writeNote("deployment.json", text);
      await machine.writeNote("settings.env", environment.text);
      if (environment.problems.length > 0) throw new UsageError(environment.problems.join(" "));
      await machine.writeNote("problem", null);
      return { status: "success", json: {} };
    } catch (error) {
      await machine.writeNote("problem", messageOf(error));
      throw error;
    }
  },
};

/**
 * Records that this is an instance's first boot. The stamp file is written before the disk volume's slow warm-up, so
 * that the next boot runs the job even if this one is cut short.
 */
async function noteFirstBoot(machine: Machine, folder: string): Promise<void> {
  const stamp = join(folder, "has-booted");
  if (existsSync(stamp)) return;
  await machine.writeNote("first-boot", "");
  await mkdir(folder, { recursive: true });
  await writeFile(stamp, "");
}

/** Fetches the deployment. If Parameter Store is down, the last boot's copy is used, so that the night still runs. */
async function fetchOrRecall(call: Call): Promise<string> {
  const { parameter } = call.settings.host;
  if (!parameter) throw new UsageError("host.parameter is not set. Check /etc/osrm-distance/instance.env.");
  const copy = join(workDir(call), "deployment.json");
  try {
    const text = await fetchDeployment(parameter);
    await writeFile(`${copy}.new`, text, { flush: true })
      .then(() => rename(`${copy}.new`, copy))
      .catch((error) => call.log.warn(`Cannot keep a copy of the deployment: ${messageOf(error)}`));
    return text;
  } catch (error) {
    if (!existsSync(copy)) throw new Failure(`${messageOf(error)} Check the instance's role and its way to AWS.`);
    call.log.warn(`${messageOf(error)} Going on with the settings of the last boot.`);
    return readFile(copy, "utf8");
  }
}

type Skip = "hold" | "first_boot" | "not_enabled" | "bad_deployment";

export const beforeJob: Command = {
  usage: "before-job",
  summary: "A step of the image's boot: exit 0 with the job's time limits written, or end a boot that has no job.",
  examples: ["before-job"],
  hidden: true,
  async run(call) {
    const machine = await Machine.open(call);
    const deployment = await machine.deployment();
    // If the tags cannot be read, the job runs as if there were no hold.
    const hold = await machine.hold().catch((error) => call.log.warn(messageOf(error)));
    if (hold) return skipOnHold(call, deployment, hold);
    if ((await machine.readNote("first-boot")) !== null) return commission(call, deployment);
    if (deployment?.enabled === false) {
      call.log.info("No job: the deployment has enabled = false.");
      return skip(call, "not_enabled");
    }
    const problem = await machine.readNote("problem");
    if (!deployment || problem !== null) {
      const cause = problem ?? "fetch-settings did not run.";
      await leaveFailureLog(call, "invalid_usage", `The job did not start. ${cause}`);
      return skip(call, "bad_deployment", "invalid_usage");
    }

    const limits = timeLimits(deployment, call.clock.now(), uptime());
    call.log.info(`The job has ${limits.deadline} s to route, and counts as hung after ${limits.hung} s.`);
    const variables = `${variableOf("run.deadline_seconds")}=${limits.deadline}\nHUNG_SECONDS=${limits.hung}\n`;
    await machine.writeNote("deadline.env", variables);
    return { status: "success", json: { limits } };
  },
};

async function skipOnHold(call: Call, deployment: Deployment | null, hold: string): Promise<Outcome> {
  const message = `The job was skipped: the machine is held by ${hold}.`;
  const costsANight = deployment?.enabled && secondsLeftInWindow(deployment, call.clock.now()) !== null;
  if (costsANight) await leaveFailureLog(call, "interrupted", `${message} Lift the hold when you are done.`);
  else call.log.info(message);
  return skip(call, "hold");
}

/**
 * Runs doctor on a new instance. Failed checks leave a failure log only if the deployment is enabled, because until
 * the cut-over osrm_failed/ belongs to the previous pipeline's monitors.
 */
async function commission(call: Call, deployment: Deployment | null): Promise<Outcome> {
  call.log.info("First boot: running doctor instead of the job.");
  const findings = await examine(call, { wait: true });
  const report = renderFindings(findings);
  for (const line of report.split("\n")) call.log.info(line);
  const key = `${RUNS}first-boot/${timeName(call.clock.now())}_doctor.txt`;
  await Promise.try(() => configuredStore(call.settings, "output", call.abandon).put(key, `${report}\n`)).catch(
    (error) => call.log.warn(`Doctor's findings were not uploaded: ${messageOf(error)}`),
  );
  const failed = failuresIn(findings).map(({ detail }) => detail);
  if (failed.length > 0 && deployment?.enabled) {
    await leaveFailureLog(call, "pipeline_failed", `The new instance failed its checks. ${failed.join(" ")}`);
  }
  return skip(call, "first_boot");
}

/** Ends a boot without a job. systemd skips the job for any exit code but 0. */
async function skip(call: Call, skipped: Skip, status: Status = "interrupted"): Promise<Outcome> {
  await shutDown(call, status);
  return { status, json: { skipped } };
}
