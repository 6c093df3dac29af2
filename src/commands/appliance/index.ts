import type { Command } from "../command.ts";
import { afterJob } from "./after-job.ts";
import { beforeJob } from "./before-job.ts";
import { doctor } from "./doctor.ts";
import { fetchSettings } from "./fetch-settings.ts";
import { markBusy } from "./mark-busy.ts";

export const applianceCommands: Command[] = [doctor, fetchSettings, beforeJob, afterJob, markBusy];
