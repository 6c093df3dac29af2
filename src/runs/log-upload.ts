// Every run uploads one log. The log is written to local disk as the run goes, and stays there until it is uploaded.
import { appendFileSync, mkdirSync } from "node:fs";
import { readdir, readFile, rename, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { digest } from "../core/digest.ts";
import { EXIT_CODES, messageOf, type Status } from "../core/errors.ts";
import type { Log } from "../core/log.ts";
import { mayBeAlive, OWN_PID } from "../host/processes.ts";
import { logKey } from "../state/names.ts";
import { ConflictError, type Store } from "../store/store.ts";
import type { RunLog } from "../telemetry/run-log.ts";

/** A local log's name holds the run's start in milliseconds, its process id and its status. */
const KEPT_NAME = /^(\d+)-(\d+)\.(\w+)\.log$/;
const RUNNING = "running";
const UNKNOWN_END = "The run ended without closing its log: it was killed, it crashed, or the machine was stopped.";

/** The logs that this process is writing. Any other log with its process id is from an earlier boot or container. */
const growing = new Set<string>();

export class KeptLog {
  private readonly stem: string;

  constructor(
    private readonly log: RunLog,
    private readonly started: Date,
    outputUrl: string,
    workDir: string,
  ) {
    const folder = folderFor(outputUrl, workDir);
    this.stem = join(folder, `${started.getTime()}-${OWN_PID}`);
    growing.add(this.pathFor(RUNNING));
    this.keep(() => mkdirSync(folder, { recursive: true }));
    log.follow((line) => this.keep(() => appendFileSync(this.pathFor(RUNNING), line)));
  }

  /**
   * Uploads the log, and returns true if that worked. It never throws: after a failure the next run uploads the log.
   */
  async upload(output: Store, status: Status): Promise<boolean> {
    growing.delete(this.pathFor(RUNNING));
    const text = this.log.text();
    const path = this.pathFor(status);
    const kept = await rename(this.pathFor(RUNNING), path).then(
      () => true,
      () => false,
    );
    try {
      this.log.info(`Log: ${output.url}/${await uploadLog(output, this.started, status, text)}`);
      await rm(path, { force: true });
      return true;
    } catch (error) {
      const fate = kept ? `It is kept at ${path}, and the next run uploads it.` : "Nor could it be kept on disk.";
      this.log.error(`Cannot upload the log: ${messageOf(error)} ${fate}`);
      return false;
    }
  }

  private pathFor(status: string): string {
    return `${this.stem}.${status}.log`;
  }

  /**
   * Writes to the local log and ignores errors, so that a full disk does not fail the run. The log is in memory too.
   */
  private keep(write: () => void): void {
    try {
      if (growing.has(this.pathFor(RUNNING))) write();
    } catch {}
  }
}

/** Uploads a log and returns its key. If another log has that name, -2, -3 and so on are appended. */
export async function uploadLog(output: Store, time: Date, status: Status, text: string): Promise<string> {
  for (let attempt = 1; ; attempt++) {
    const key = logKey(time, status, attempt);
    try {
      await output.put(key, text, { ifAbsent: true });
      return key;
    } catch (error) {
      if (!(error instanceof ConflictError)) throw error;
      const found = await output.get(key);
      if (found && new TextDecoder().decode(found.bytes) === text) return key;
    }
  }
}

/** Uploads the logs that dead runs left on disk, and returns their number. `cause` is appended to an unfinished log. */
export async function uploadKeptLogs(output: Store, workDir: string, log: Log, cause = UNKNOWN_END): Promise<number> {
  const folder = folderFor(output.url, workDir);
  let uploaded = 0;
  for (const name of await readdir(folder).catch(() => [])) {
    const [, started, pid, ending = ""] = KEPT_NAME.exec(name) ?? [];
    const path = join(folder, name);
    if (!started || growing.has(path) || mayBeAlive(Number(pid), (await stat(path)).mtimeMs)) continue;
    const finished = Object.hasOwn(EXIT_CODES, ending);
    const time = new Date(Number(started));
    const text = (await readFile(path, "utf8")) + (finished ? "" : lastLine(time, cause));
    const key = await uploadLog(output, time, finished ? (ending as Status) : "pipeline_failed", text);
    await rm(path, { force: true });
    log.warn(`Uploaded the log that an earlier run had left on disk: ${key}`);
    uploaded++;
  }
  return uploaded;
}

function lastLine(time: Date, cause: string): string {
  return `${time.toISOString().slice(0, 19)}Z ERROR ${cause} The next run goes on from its last block.\n`;
}

/** Each output has its own folder of local logs, so that a shadow run never uploads production's logs. */
function folderFor(outputUrl: string, workDir: string): string {
  return join(workDir, "logs", digest(outputUrl).slice(0, 12));
}
