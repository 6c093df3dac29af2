import { messageOf, type Status } from "../../core/errors.ts";
import { Machine } from "../../host/machine.ts";
import type { Call } from "../command.ts";

/** Turns the machine off, whatever the status, unless it is on hold. Call it once the log is uploaded or kept. */
export async function shutDown({ settings, log }: Pick<Call, "settings" | "log">, status: Status): Promise<void> {
  const machine = await Machine.open(settings.host, log);
  const warn = (error: unknown): void => log.warn(`Cannot write to host.runtime_dir: ${messageOf(error)}`);
  await machine.writeNote("finished", status).catch(warn);
  const hold = await machine.hold();
  if (!hold) return machine.turnOff();
  log.info(`The machine stays on: it is held by ${hold}.`);
  await machine.writeNote("stay-on", hold).catch(warn);
}
