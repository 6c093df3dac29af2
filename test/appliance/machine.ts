// The executable as the image's units run it, on a machine whose power switch is a file.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { start } from "../support/executable.ts";
import { scratch } from "../support/scratch.ts";
import { newInstance } from "./cloud.ts";
import { PROBE } from "./orders.ts";

export async function newMachine({ booted = true } = {}) {
  const instance = await newInstance();
  const [disk, runtime] = [scratch(), scratch()];
  const [holdFile, powerSwitch] = [join(disk, "hold"), join(disk, "off")];
  if (booted) await Bun.write(join(disk, "has-booted"), "");
  const env: Record<string, string> = {
    AWS_ENDPOINT_URL: instance.endpoint,
    OSRM_DISTANCE_OSRM_URL: "builtin",
    OSRM_DISTANCE_OSRM_PROBE: JSON.stringify(PROBE),
    OSRM_DISTANCE_RUN_WORK_DIR: disk,
    OSRM_DISTANCE_HOST_RUNTIME_DIR: runtime,
    OSRM_DISTANCE_HOST_HOLD_FILE: holdFile,
    OSRM_DISTANCE_HOST_INSTANCE_ID: instance.id,
    OSRM_DISTANCE_HOST_PARAMETER: instance.parameter,
    OSRM_DISTANCE_HOST_POWEROFF_COMMAND: JSON.stringify(["touch", powerSwitch]),
  };
  const note = (name: string) => (existsSync(join(runtime, name)) ? readFileSync(join(runtime, name), "utf8") : null);
  const variablesIn = (name: string) =>
    Object.fromEntries(
      Array.from((note(name) ?? "").matchAll(/^(\w+)="?(.*?)"?$/gm), ([, key, text]) => [
        key,
        text.replace(/\\(.)/g, "$1"),
      ]),
    );
  const begin = (line: string, more = {}) =>
    start([...line.split(" "), "--json"], {
      env: { ...env, ...variablesIn("settings.env"), ...variablesIn("deadline.env"), ...more },
    });
  const step = (line: string, more = {}) => begin(line, more).ended;
  return {
    instance,
    env,
    runtime,
    holdFile,
    note,
    begin,
    step,
    poweredOff: () => existsSync(powerSwitch),
    /** The steps of osrm-distance-boot.service. Resolves to before-job's answer. */
    async boot() {
      await step("fetch-settings");
      const before = await step("before-job");
      if (before.code === 0) await step("run --shutdown");
      await step("after-job --shutdown");
      return before.json;
    },
  };
}
