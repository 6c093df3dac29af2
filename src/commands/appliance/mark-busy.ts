import { Machine } from "../../host/machine.ts";
import type { Busy } from "../../host/tags.ts";
import type { Command } from "../command.ts";

export const markBusy: Command = {
  usage: "mark-busy",
  summary: "Run by systemd: tag the instance while it has a hold file or a manual run, so the scheduler leaves it on.",
  examples: ["mark-busy"],
  hidden: true,
  async run({ settings, log }) {
    const machine = await Machine.open({ settings, log });
    let marked: Busy | null | undefined;
    // systemd does not start us again for a change that comes while we run.
    for (let busy = await machine.busy(); busy !== marked; busy = await machine.busy()) {
      await machine.instance?.markBusy(busy);
      marked = busy;
    }
    return { status: "success", json: { busy: marked } };
  },
};
