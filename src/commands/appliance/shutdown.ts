// The end of a boot: the last log, the holds that keep the machine on, and turning it off.
import type { Environment } from "../../config/load.ts";
import { messageOf, type Status } from "../../core/errors.ts";
import type { Log } from "../../core/log.ts";
import { Machine } from "../../host/machine.ts";
import type { Busy } from "../../host/tags.ts";
import { uploadKeptLogs, uploadLog } from "../../runs/log-upload.ts";
import type { Call, Command } from "../command.ts";
import { configuredStore, workDir } from "../stores.ts";

/** Turns the machine off, whatever the status, unless it is on hold. Call it once the log is uploaded or kept. */
export async function shutDown({ settings, log }: Pick<Call, "settings" | "log">, status: Status): Promise<void> {
  const machine = await Machine.open({ settings, log });
  const warn = (error: unknown): void => log.warn(`Cannot write to host.runtime_dir: ${messageOf(error)}`);
  await machine.writeNote("finished", status).catch(warn);
  const reason = await reasonToStayOn(machine, log);
  if (!reason) return machine.turnOff();
  log.info(`The machine stays on: ${reason}.`);
  await machine.writeNote("stay-on", reason).catch(warn);
}

async function reasonToStayOn(machine: Machine, log: Log): Promise<string | null> {
  try {
    const hold = await machine.hold();
    return hold && `it is held by ${hold}`;
  } catch (error) {
    log.warn(messageOf(error));
    // If the tags are unreadable, leave the decision to the safety stop. A disabled deployment has none, so turn off
    // now.
    return (await machine.deployment())?.enabled
      ? "it may be held by a tag that could not be read, so the safety stop decides"
      : null;
  }
}

/** Uploads a log for a boot whose job left none. If that fails too, the missing-success alarm still fires. */
export async function leaveFailureLog(call: Call, status: Status, message: string): Promise<void> {
  const { settings, clock, log, abandon } = call;
  log.error(message);
  try {
    await uploadLog(configuredStore(settings, "output", abandon), clock.now(), status, log.text());
  } catch (error) {
    log.warn(`The failure log was not uploaded: ${messageOf(error)}`);
  }
}

/** The exit code of timeout(1). */
const TIMED_OUT = "124";
const JOURNAL = "See journalctl --unit osrm-distance-boot on the instance.";

export const afterJob: Command<{ shutdown?: boolean }> = {
  usage: "after-job",
  summary: "systemd's backstop: upload the log of a job that died.",
  flags: { "--shutdown": "for the boot job: also leave a log if it had none, and turn the machine off" },
  examples: ["after-job --shutdown"],
  hidden: true,
  async run(call) {
    const cause = `The job ${causeOfDeath(call.environment)}.`;
    if (!call.flags.shutdown) return { status: "success", json: { uploaded: await uploadLeftovers(call, cause) } };
    const machine = await Machine.open(call);
    if ((await machine.readNote("finished")) !== null) return { status: "success", json: { uploaded: 0 } };

    const uploaded = await uploadLeftovers(call, cause);
    if (uploaded === 0) await leaveFailureLog(call, "pipeline_failed", `${cause} ${JOURNAL}`);
    await shutDown(call, "pipeline_failed");
    return { status: "success", json: { uploaded } };
  },
};

async function uploadLeftovers(call: Call, cause: string): Promise<number> {
  try {
    const output = configuredStore(call.settings, "output", call.abandon);
    return await uploadKeptLogs(output, workDir(call), call.log, cause);
  } catch (error) {
    call.log.warn(`The logs in ${workDir(call)} wait for the next run: ${messageOf(error)}`);
    return 0;
  }
}

/** Describes how the job ended, from the variables that systemd gives to ExecStopPost. */
function causeOfDeath({ SERVICE_RESULT = "unknown", EXIT_CODE, EXIT_STATUS }: Environment): string {
  if (SERVICE_RESULT === "oom-kill") return "was killed for lack of memory; lower run.block_rows";
  if (SERVICE_RESULT === "timeout" || EXIT_STATUS === TIMED_OUT) return "hung and was ended";
  // timeout(1) ends a job that ignores SIGTERM by killing its whole group, itself included.
  if (EXIT_STATUS === "KILL") return "was killed by SIGKILL, by hand or because it hung";
  if (EXIT_CODE === "killed" || EXIT_CODE === "dumped") return `was killed by SIG${EXIT_STATUS}`;
  return `ended without a log (${SERVICE_RESULT}, exit code ${EXIT_STATUS ?? "unknown"})`;
}

export const markBusy: Command = {
  usage: "mark-busy",
  summary: "Run by systemd: tag the instance while it has a hold file or a manual run, so the scheduler leaves it on.",
  examples: ["mark-busy"],
  hidden: true,
  async run(call) {
    const machine = await Machine.open(call);
    let marked: Busy | null | undefined;
    // Check again after each change, because systemd does not rerun this command for a change made while it runs.
    for (let busy = await machine.busy(); busy !== marked; busy = await machine.busy()) {
      await machine.markBusy(busy);
      marked = busy;
    }
    return { status: "success", json: { busy: marked } };
  },
};
