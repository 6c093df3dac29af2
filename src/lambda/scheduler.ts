// Starts the instance when a window opens, and stops it when the window closes. Either may be sent twice.
import {
  DescribeInstancesCommand,
  EC2Client,
  type Instance,
  StartInstancesCommand,
  StopInstancesCommand,
  waitUntilInstanceRunning,
  waitUntilInstanceStopped,
} from "@aws-sdk/client-ec2";
import { busyIn, holdIn } from "../host/tags.ts";
import { announce, variable } from "./announce.ts";

export interface Order {
  action: "start" | "stop";
  /** When the order was due. A start that has been carried out since then is not repeated. */
  time?: string;
}

export type Result = "started" | "restarted" | "already started" | "stopped" | "already stopped" | "held";

/** Three waits at most follow each other, within the Lambda's 900 s. */
const WAIT = { maxWaitTime: 270, minDelay: 2, maxDelay: 10 };

export async function handler(order: Order): Promise<Result> {
  if (order?.action !== "start" && order?.action !== "stop") {
    throw new Error(`${JSON.stringify(order)} is no order. Send {"action":"start"} or {"action":"stop"}.`);
  }
  const power = new Power(variable("INSTANCE_ID"));
  const result = await (order.action === "start" ? start(power, order) : stop(power));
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

  // The job runs at boot only.
  if (state !== "stopped") await power.stop();
  await power.start();
  return state === "running" ? "restarted" : "started";
}

async function stop(power: Power): Promise<Result> {
  const instance = await power.describe();
  const state = instance.State?.Name;
  if (state === "stopping") await power.stop();
  if (state !== "running" && state !== "pending") return "already stopped";
  if (holdOn(instance)) return "held";

  if (state === "pending") await power.running();
  await power.stop();
  const advice = "A job turns it off before then; see docs/runbook.md.";
  await announce("safety_stop", "safety stop", `${power.id} was still on when its window closed. ${advice}`);
  return "stopped";
}

function holdOn({ Tags, State }: Instance): string | null {
  const busy = busyIn(Tags);
  // A machine that was stopped during a manual run had no time to take the tag off.
  const stale = busy === "manual run" && State?.Name !== "running";
  return holdIn(Tags) ?? (busy && !stale ? `a ${busy}` : null);
}

/** Each change returns once the instance has reached its new state. */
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

  async start(): Promise<void> {
    await this.client.send(new StartInstancesCommand(this.input));
    await this.running();
  }

  async running(): Promise<void> {
    await waitUntilInstanceRunning({ client: this.client, ...WAIT }, this.input);
  }

  /** Pulls the plug on a machine that will not shut down. The job survives that anywhere. */
  async stop(Force = false): Promise<void> {
    await this.client.send(new StopInstancesCommand({ ...this.input, Force }));
    try {
      await waitUntilInstanceStopped({ client: this.client, ...WAIT }, this.input);
    } catch (error) {
      if (Force || (error as Error).name !== "TimeoutError") throw error;
      await this.stop(true);
    }
  }
}
