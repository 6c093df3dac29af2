import { messageOf, type Status } from "../../core/errors.ts";
import type { Log } from "../../core/log.ts";
import { Machine } from "../../host/machine.ts";
import type { Call } from "../command.ts";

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
    // The safety stop reads the tags for itself. Without one, nothing else would ever turn the machine off.
    return (await machine.deployment())?.enabled ? "it may be held, so the safety stop decides" : null;
  }
}
