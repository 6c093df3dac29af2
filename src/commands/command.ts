import type { Assignment, Environment } from "../config/load.ts";
import type { Settings } from "../config/settings-schema.ts";
import type { Clock } from "../core/clock.ts";
import type { Status } from "../core/errors.ts";
import type { RunLog } from "../telemetry/run-log.ts";

export interface Command<Flags = Record<string, unknown>> {
  /** The name and its arguments, as in `explain <key>`. */
  usage: string;
  summary: string;
  /** The command's own flags with their help, as in `{ "--month <YYYY-MM>": "verify only that month" }`. */
  flags?: Record<string, string>;
  /** Command lines for `--help`, without the program's name. */
  examples: string[];
  /** Whether the command is left out of the list in `--help`. */
  hidden?: boolean;
  /** Returns the settings that this command's own flags set. */
  assignments?(flags: Flags): Assignment[];
  run(call: Call<Flags>): Promise<Outcome>;
}

export interface Call<Flags = Record<string, unknown>> {
  args: string[];
  flags: Flags & { json?: boolean };
  settings: Settings;
  environment: Environment;
  /** `--now`, or the present. It decides which months are open, nothing else. */
  today: Date;
  clock: Clock;
  /** The command's log, which is written to stderr. */
  log: RunLog;
  /** Aborts with `Stopped` on SIGTERM or SIGINT. */
  stop: AbortSignal;
  /** Aborts some seconds after `stop`, when there is no time left to wait for the store. */
  abandon: AbortSignal;
}

export interface Outcome {
  status: Status;
  /** The fields that `--json` prints, after `status`. */
  json: object;
  /** The text that is printed to stdout without `--json`. */
  text?: string;
}
