import { existsSync } from "node:fs";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Failure, messageOf, UsageError } from "../../core/errors.ts";
import { fetchDeployment, parseDeployment, toEnvironmentFile } from "../../host/deployment.ts";
import { Machine } from "../../host/machine.ts";
import type { Call, Command } from "../command.ts";
import { workDir } from "../stores.ts";

export const fetchSettings: Command = {
  usage: "fetch-settings",
  summary: "A step of the image's boot: read host.parameter and pass its settings to the later steps.",
  examples: ["fetch-settings"],
  hidden: true,
  async run(call) {
    const machine = await Machine.open(call);
    await noteFirstBoot(machine, workDir(call));
    try {
      const text = await fetchOrRecall(call);
      const environment = await toEnvironmentFile(parseDeployment(text));
      await machine.writeNote("deployment.json", text);
      await machine.writeNote("settings.env", environment.text);
      if (environment.problems.length > 0) throw new UsageError(environment.problems.join(" "));
      await machine.writeNote("problem", null);
      return { status: "success", json: {} };
    } catch (error) {
      await machine.writeNote("problem", messageOf(error));
      throw error;
    }
  },
};

/** Stamped before the slow warming of the volume, so that a first boot that is cut short costs no second night. */
async function noteFirstBoot(machine: Machine, folder: string): Promise<void> {
  const stamp = join(folder, "has-booted");
  if (existsSync(stamp)) return;
  await machine.writeNote("first-boot", "");
  await mkdir(folder, { recursive: true });
  await writeFile(stamp, "");
}

/** Parameter Store being down is no reason to lose a night. */
async function fetchOrRecall(call: Call): Promise<string> {
  const { parameter } = call.settings.host;
  if (!parameter) throw new UsageError("host.parameter is not set. Check /etc/osrm-distance/instance.env.");
  const copy = join(workDir(call), "deployment.json");
  try {
    const text = await fetchDeployment(parameter);
    await writeFile(`${copy}.new`, text, { flush: true })
      .then(() => rename(`${copy}.new`, copy))
      .catch((error) => call.log.warn(`Cannot keep a copy of the deployment: ${messageOf(error)}`));
    return text;
  } catch (error) {
    if (!existsSync(copy)) throw new Failure(`${messageOf(error)} Check the instance's role and its way to AWS.`);
    call.log.warn(`${messageOf(error)} Going on with the settings of the last boot.`);
    return readFile(copy, "utf8");
  }
}
