// The deployment is what Terraform tells the instance, through an SSM parameter that is read at each boot.
import { z } from "zod";
import { type Assignment, loadSettings, variableOf } from "../config/load.ts";
import { messageOf, UsageError } from "../core/errors.ts";
import { askAws, credentials } from "./aws.ts";

const deploymentSchema = z.object({
  enabled: z.boolean(),
  time_zone: z.string().refine(isTimeZone, "Unknown time zone"),
  windows: z.array(z.object({ start: z.string().regex(/^\d\d:\d\d$/), minutes: z.number().positive() })).min(1),
  /** Settings by their path, as in `run.block_rows`. */
  settings: z.record(z.string(), z.unknown()),
});

export type Deployment = z.output<typeof deploymentSchema>;

export async function fetchDeployment(parameter: string): Promise<string> {
  // The client is loaded here, so that the commands that do not need it start sooner.
  const { GetParameterCommand, SSMClient } = await import("@aws-sdk/client-ssm");
  const command = new GetParameterCommand({ Name: parameter });
  const ssm = new SSMClient({ credentials, maxAttempts: 6 });
  return (await askAws("ssm:GetParameter", parameter, (options) => ssm.send(command, options))).Parameter?.Value ?? "";
}

export function parseDeployment(text: string): Deployment {
  try {
    return deploymentSchema.parse(JSON.parse(text));
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error).replace(/\s+/g, " ") : messageOf(error);
    throw new UsageError(`The deployment's parameter is not as Terraform writes it (${cause}). Run terraform apply.`);
  }
}

/**
 * Returns the settings as a systemd environment file. An invalid setting is left out and named in `problems`, so that
 * the steps that report it still know where the output is.
 */
export async function toEnvironmentFile({ settings }: Deployment): Promise<{ text: string; problems: string[] }> {
  const valid: Assignment[] = [];
  const problems = new Map<string, string>();
  const all = Object.entries(settings).map(([path, value]) => ({ path, value, origin: "Terraform's settings" }));
  // Go through the settings twice, because one may need a later one, as input.vehicle needs osrm.vehicles.
  for (const each of [...all, ...all]) {
    if (valid.includes(each)) continue;
    try {
      await loadSettings(undefined, {}, [...valid, each]);
      valid.push(each);
      problems.delete(each.path);
    } catch (error) {
      problems.set(each.path, messageOf(error));
    }
  }
  const quoted = (value: unknown): string => `"${JSON.stringify(value).replace(/["\\$`]/g, "\\$&")}"`;
  const lines = valid.map(({ path, value }) => `${variableOf(path)}=${quoted(value)}\n`);
  return { text: lines.join(""), problems: [...problems.values()] };
}

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}

/** The times of day at which the scheduler starts the machine, and the minutes after which it stops it. */
type Schedule = Pick<Deployment, "time_zone" | "windows">;

interface TimeLimits {
  /** The seconds until the job stops routing and publishes. */
  deadline: number;
  /** The seconds until a job that is still running counts as hung. */
  hung: number;
}

const DAY = 86_400;
/** The deadline comes this long before the safety stop: 60 s to publish, 30 s to spare, and 90 s for `after-job`. */
const DEADLINE_MARGIN = 180;
const HUNG_MARGIN = 90;

/** Returns the seconds until the safety stop of the window that `now` lies in, or null outside all windows. */
export function secondsLeftInWindow(schedule: Schedule, now: Date): number | null {
  const time = secondsOf(now.toLocaleTimeString("en-GB", { timeZone: schedule.time_zone }));
  const left = schedule.windows.map(({ start, minutes }) => minutes * 60 - ((time - secondsOf(start) + DAY) % DAY));
  const open = left.filter((seconds) => seconds > 0);
  return open.length > 0 ? Math.min(...open) : null;
}

/** Returns the limits of a job that starts now. A machine started outside the windows gets the longest window. */
export function timeLimits(schedule: Schedule, now: Date, uptimeSeconds: number): TimeLimits {
  const longest = Math.max(...schedule.windows.map(({ minutes }) => minutes * 60));
  const left = Math.floor(secondsLeftInWindow(schedule, now) ?? longest - uptimeSeconds);
  const deadline = Math.max(1, left - DEADLINE_MARGIN);
  return { deadline, hung: deadline + DEADLINE_MARGIN - HUNG_MARGIN };
}

function secondsOf(time: string): number {
  const [hours = 0, minutes = 0, seconds = 0] = time.split(":").map(Number);
  return hours * 3600 + minutes * 60 + seconds;
}
