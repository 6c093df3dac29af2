import type { Environment } from "../../config/load.ts";
import { messageOf } from "../../core/errors.ts";
import { Machine } from "../../host/machine.ts";
import { uploadKeptLogs } from "../../runs/log-upload.ts";
import type { Call, Command } from "../command.ts";
import { configuredStore, workDir } from "../stores.ts";
import { leaveFailureLog } from "./failure-log.ts";
import { shutDown } from "./shutdown.ts";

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

/** From the variables that systemd gives to ExecStopPost. */
function causeOfDeath({ SERVICE_RESULT = "unknown", EXIT_CODE, EXIT_STATUS }: Environment): string {
  if (SERVICE_RESULT === "oom-kill") return "was killed for lack of memory; lower run.block_rows";
  if (SERVICE_RESULT === "timeout" || EXIT_STATUS === TIMED_OUT) return "hung and was ended";
  // timeout(1) ends a job that ignores SIGTERM by killing its whole group, itself included.
  if (EXIT_STATUS === "KILL") return "was killed by SIGKILL, by hand or because it hung";
  if (EXIT_CODE === "killed" || EXIT_CODE === "dumped") return `was killed by SIG${EXIT_STATUS}`;
  return `ended without a log (${SERVICE_RESULT}, exit code ${EXIT_STATUS ?? "unknown"})`;
}
