// Starts the instance when a window opens, and stops it when the window closes. Either request may arrive twice.
import {
  type _InstanceType,
  DescribeInstancesCommand,
  EC2Client,
  GetConsoleOutputCommand,
  type Instance,
  ModifyInstanceAttributeCommand,
  StartInstancesCommand,
  StopInstancesCommand,
  waitUntilInstanceRunning,
  waitUntilInstanceStopped,
} from "@aws-sdk/client-ec2";
import { ListObjectsV2Command } from "@aws-sdk/client-s3";
import { messageOf } from "../core/errors.ts";
import { busyIn, holdIn } from "../host/tags.ts";
import { FAILURE_LOGS, parseLogKey, SUCCESS_LOGS, timeName } from "../state/names.ts";
import { announce, consoleTail, s3, variable } from "./announce.ts";

interface Order {
  action: "start" | "stop";
  /** When the request was due. If the instance has been started since then, it is not started again. */
  time?: string;
  /** For a stop, the length of the window that ends. A run must have stored a log within that window. */
  minutes?: number;
}

type Result = "started" | "restarted" | "already started" | "stopped" | "already stopped" | "held";

export async function handler(order: Order): Promise<Result> {
  if (order?.action !== "start" && order?.action !== "stop") {
    throw new Error(`${JSON.stringify(order)} is no order. Send {"action":"start"} or {"action":"stop"}.`);
  }
  const power = new Power(variable("INSTANCE_ID"));
  const result = await (order.action === "start" ? start(power, order) : stop(power, order));
  console.log(`${order.action} ${power.id}: ${result}`);
  return result;
}

async function start(power: Power, order: Order): Promise<Result> {
  const instance = await power.describe();
  const state = instance.State?.Name;
  if (state === "terminated" || state === "shutting-down") {
    throw new Error(`${power.id} is ${state}, so it cannot start. Run terraform apply to replace it.`);
  }
  const hold = holdOn(instance);
  if (hold) {
    const advice = "The job will not start until the hold is lifted; see docs/runbook.md.";
    await announce("held", "run skipped, on hold", `${power.id} is held by ${hold}. ${advice}`);
    return "held";
  }

  // EC2 sets LaunchTime at every start.
  const launched = instance.LaunchTime?.getTime() ?? 0;
  const mayBeWorking = state === "running" && Date.now() - launched < Number(variable("WINDOW_MINUTES")) * 60_000;
  if (state === "pending") await power.running();
  if (state === "pending" || mayBeWorking || launched >= Date.parse(order.time ?? "")) return "already started";

  // The job runs only at boot, so an instance that is on must be stopped first.
  if (state !== "stopped") await power.stop();
  await power.start(variable("INSTANCE_TYPES").split(","), instance.InstanceType);
  return state === "running" ? "restarted" : "started";
}

async function stop(power: Power, { time, minutes }: Order): Promise<Result> {
  const instance = await power.describe();
  const state = instance.State?.Name;
  const wasOn = state === "running" || state === "pending";
  if (state === "stopping") await power.stop();
  if (holdOn(instance)) return wasOn ? "held" : "already stopped";

  if (state === "pending") await power.running();
  const tail = consoleTail(await power.console(wasOn));
  const tell = (status: string, headline: string, news: string, details: string[]): Promise<void> =>
    announce(status, headline, [`${power.id} ${news} See docs/runbook.md.`, ...details].join("\n"));
  if (wasOn) {
    await power.stop();
    await tell("safety_stop", "safety stop", "was still on when its window closed.", tail);
  }

  if (time && minutes) {
    const opened = new Date(Date.parse(time) - minutes * 60_000);
    if (!(await hasLogSince(opened))) {
      const booted = wasOn || (instance.LaunchTime ?? 0) >= opened;
      const news = `${booted ? "left no log" : "was not started"} in the window that opened at ${opened.toISOString()}.`;
      await tell("no_log", "FAILED (no_log)", news, booted ? tail : []);
    }
  }
  return wasOn ? "stopped" : "already stopped";
}

function holdOn({ Tags, State }: Instance): string | null {
  const busy = busyIn(Tags);
  // Ignore the "manual run" tag on a machine that is not running: it was stopped before it could remove the tag.
  const stale = busy === "manual run" && State?.Name !== "running";
  return holdIn(Tags) ?? (busy && !stale ? `a ${busy}` : null);
}

const DAY_MS = 86_400_000;

async function hasLogSince(time: Date): Promise<boolean> {
  for (const folder of [SUCCESS_LOGS, FAILURE_LOGS]) {
    const Prefix = (process.env.OUTPUT_PREFIX ?? "") + folder;
    // List from a day earlier, because a log is named after its run's start, which may be before the window.
    const StartAfter = Prefix + timeName(new Date(time.getTime() - DAY_MS));
    const listing = new ListObjectsV2Command({ Bucket: variable("OUTPUT_BUCKET"), Prefix, StartAfter });
    const { Contents = [] } = await s3.send(listing);
    if (Contents.some(({ Key = "", LastModified = 0 }) => parseLogKey(Key) && LastModified >= time)) return true;
  }
  return false;
}

/** At most three waits follow each other, and together they fit in the Lambda's 900 s. */
const WAIT = { maxWaitTime: 270, minDelay: 2, maxDelay: 10 };

/** These errors mean that the zone cannot supply the instance type, now or at all. */
const SHORTAGES = ["InsufficientInstanceCapacity", "Unsupported"];

/** Controls the instance through EC2. Each method returns once the instance has reached its new state. */
class Power {
  private readonly client = new EC2Client();
  private readonly input: { InstanceIds: string[] };

  constructor(readonly id: string) {
    this.input = { InstanceIds: [id] };
  }

  async describe(): Promise<Instance> {
    const { Reservations } = await this.client.send(new DescribeInstancesCommand(this.input));
    return Reservations?.[0]?.Instances?.[0] ?? { State: { Name: "terminated" } };
  }

  /** Starts a stopped instance as the first of `types` that the zone can supply. */
  async start([type, ...others]: string[], current: string | undefined): Promise<void> {
    if (type !== current) {
      const InstanceType = { Value: type as _InstanceType };
      await this.client.send(new ModifyInstanceAttributeCommand({ InstanceId: this.id, InstanceType }));
    }
    try {
      await this.client.send(new StartInstancesCommand(this.input));
    } catch (error) {
      if (others.length === 0 || !SHORTAGES.includes((error as Error).name)) throw error;
      console.log(`The zone cannot supply ${type}: ${messageOf(error)}`);
      return this.start(others, type);
    }
    await this.running();
  }

  async running(): Promise<void> {
    await waitUntilInstanceRunning({ client: this.client, ...WAIT }, this.input);
  }

  /** Stops the instance, by force if it does not shut down in time. The job survives being killed at any point. */
  async stop(Force = false): Promise<void> {
    await this.client.send(new StopInstancesCommand({ ...this.input, Force }));
    try {
      await waitUntilInstanceStopped({ client: this.client, ...WAIT }, this.input);
    } catch (error) {
      if (Force || (error as Error).name !== "TimeoutError") throw error;
      await this.stop(true);
    }
  }

  /**
   * Returns the console's output, or the error's text. Pass `Latest` for a running instance. EC2 keeps a stopped
   * instance's output for an hour.
   */
  async console(Latest: boolean): Promise<string> {
    try {
      const { Output = "" } = await this.client.send(new GetConsoleOutputCommand({ InstanceId: this.id, Latest }));
      return Buffer.from(Output, "base64").toString();
    } catch (error) {
      return `ec2:GetConsoleOutput failed: ${messageOf(error)}`;
    }
  }
}
