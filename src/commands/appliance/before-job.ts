import { uptime } from "node:os";
import { variableOf } from "../../config/load.ts";
import { messageOf, type Status } from "../../core/errors.ts";
import type { Deployment } from "../../host/deployment.ts";
import { secondsLeftInWindow, timeLimits } from "../../host/deployment.ts";
import { Machine } from "../../host/machine.ts";
import { failuresIn, renderFindings } from "../../inspect/doctor/findings.ts";
import { RUNS, timeName } from "../../state/names.ts";
import type { Call, Command, Outcome } from "../command.ts";
import { configuredStore } from "../stores.ts";
import { examine } from "./doctor.ts";
import { leaveFailureLog } from "./failure-log.ts";
import { shutDown } from "./shutdown.ts";

type Skip = "hold" | "first_boot" | "not_enabled" | "bad_deployment";

export const beforeJob: Command = {
  usage: "before-job",
  summary: "A step of the image's boot: exit 0 with the job's time limits written, or end a boot that has no job.",
  examples: ["before-job"],
  hidden: true,
  async run(call) {
    const machine = await Machine.open(call);
    const deployment = await machine.deployment();
    // Tags that cannot be read are no reason to lose a night.
    const hold = await machine.hold().catch((error) => call.log.warn(messageOf(error)));
    if (hold) return skipOnHold(call, deployment, hold);
    if ((await machine.readNote("first-boot")) !== null) return commission(call, deployment);
    if (deployment?.enabled === false) {
      call.log.info("No job: the deployment has enabled = false.");
      return skip(call, "not_enabled");
    }
    const problem = await machine.readNote("problem");
    if (!deployment || problem !== null) {
      await leaveFailureLog(
        call,
        "invalid_usage",
        `The job did not start. ${problem ?? "fetch-settings did not run."}`,
      );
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

/** A new instance's boot. Until the cut-over, osrm_failed/ belongs to the previous pipeline's monitors. */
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

/** systemd takes any exit code but 0 as "skip the job". */
async function skip(call: Call, skipped: Skip, status: Status = "interrupted"): Promise<Outcome> {
  await shutDown(call, status);
  return { status, json: { skipped } };
}
