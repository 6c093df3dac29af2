import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Settings } from "../config/settings-schema.ts";
import { messageOf } from "../core/errors.ts";
import type { Log } from "../core/log.ts";
import { type Deployment, parseDeployment } from "./deployment.ts";
import type { Instance } from "./instance.ts";
import type { Busy } from "./tags.ts";

/** The files in `host.runtime_dir`. The steps of one boot and the units in systemd/ pass information through them. */
type Note =
  /** The deployment, and its settings as variables for every job. */
  | "deployment.json"
  | "settings.env"
  /** Why there is no usable deployment. */
  | "problem"
  /** This is the instance's first boot. */
  | "first-boot"
  /** The boot job's time limits. */
  | "deadline.env"
  /** The boot job has stored its log, or was skipped. */
  | "finished"
  /** Tells systemd's backstop not to power off. */
  | "stay-on";

const POWEROFF_TIMEOUT_MS = 30_000;
/** Nitro's firmware puts the instance id here, so no call to instance metadata is needed. */
const ASSET_TAG = "/sys/devices/virtual/dmi/id/board_asset_tag";

/** The machine that this process runs on. The `host` settings decide what may be done to it. */
export class Machine {
  private constructor(
    private readonly host: Settings["host"],
    private readonly instance: Instance | null,
    private readonly log: Log,
  ) {}

  /** Opens the machine. It has no EC2 instance if `host.instance_id` is null, or is `auto` outside EC2. */
  static async open({ settings: { host }, log }: { settings: Settings; log: Log }): Promise<Machine> {
    const auto = host.instance_id === "auto";
    const id = auto ? (await readFile(ASSET_TAG, "utf8").catch(() => "")).trim() : host.instance_id;
    const instance = id?.startsWith("i-") ? new (await import("./instance.ts")).Instance(id) : null;
    return new Machine(host, instance, log);
  }

  async readNote(note: Note): Promise<string | null> {
    return this.host.runtime_dir && readFile(join(this.host.runtime_dir, note), "utf8").catch(() => null);
  }

  /** Writes a note, or removes it when `text` is null. */
  async writeNote(note: Note, text: string | null): Promise<void> {
    if (!this.host.runtime_dir) return;
    const path = join(this.host.runtime_dir, note);
    await (text === null ? rm(path, { force: true }) : writeFile(path, text));
  }

  /** Returns the deployment that this boot fetched, or null if it fetched none. */
  async deployment(): Promise<Deployment | null> {
    const text = await this.readNote("deployment.json");
    return text === null ? null : parseDeployment(text);
  }

  async busy(): Promise<Busy | null> {
    const { hold_file, runtime_dir } = this.host;
    if (hold_file && existsSync(hold_file)) return "hold file";
    // systemd keeps a folder under manual/ for as long as a manual run lasts.
    const manualRuns = runtime_dir ? await readdir(join(runtime_dir, "manual")).catch(() => []) : [];
    return manualRuns.length > 0 ? "manual run" : null;
  }

  /** Names the hold that keeps the machine on, if there is one. Throws when the tags cannot be read. */
  async hold(): Promise<string | null> {
    const busy = await this.busy();
    if (busy) return busy === "hold file" ? `the file ${this.host.hold_file}` : "a manual run";
    return this.instance?.hold() ?? null;
  }

  async markBusy(busy: Busy | null): Promise<void> {
    await this.instance?.markBusy(busy);
  }

  /** Stops the instance or, failing that, runs the power-off command. It never throws, so the run's status stands. */
  async turnOff(): Promise<void> {
    try {
      if (this.instance) {
        this.log.info(`Stopping instance ${this.instance.id}.`);
        return await this.instance.stop();
      }
    } catch (error) {
      this.log.warn(messageOf(error));
    }
    if (!this.host.poweroff_command) {
      return this.log.warn("The machine stays on. To turn it off, set host.instance_id or host.poweroff_command.");
    }
    const [program, ...args] = this.host.poweroff_command;
    this.log.info(`Powering off with ${this.host.poweroff_command.join(" ")}.`);
    await promisify(execFile)(program, args, { timeout: POWEROFF_TIMEOUT_MS }).catch((error) =>
      this.log.warn(`Could not power off: ${messageOf(error).trim()}. Check host.poweroff_command.`),
    );
  }
}
