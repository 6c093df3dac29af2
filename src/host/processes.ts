// Tells whether another process, or a Docker container, is still running.
import { uptime } from "node:os";
import { kill, pid } from "node:process";
import { codeOf } from "../core/errors.ts";

export const OWN_PID: number = pid;

/** Whether another process with this id, last seen alive at `seen` (milliseconds), may be running still. */
export function mayBeAlive(id: number, seen: number): boolean {
  // Process ids are used again after a reboot, and in each container.
  if (id === OWN_PID || isBeforeBoot(seen)) return false;
  try {
    return kill(id, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

const DOCKER_FORMAT = "{{.State.Status}} {{.State.ExitCode}} {{.State.OOMKilled}} {{.State.FinishedAt}}";
/** Docker is slow to answer while the machine boots. */
const DOCKER_TIMEOUT_MS = 30_000;

/**
 * Returns why a container will not become ready, as in `keeps restarting (exit code 1)`. Returns null if it still may,
 * which includes a container that does not exist yet and a Docker that cannot be asked.
 */
export async function containerTrouble(name: string, path: string | undefined): Promise<string | null> {
  const docker = Bun.which("docker", { PATH: path });
  if (!docker) return null;
  const inspect = Bun.spawn([docker, "inspect", "--type", "container", "--format", DOCKER_FORMAT, "--", name], {
    stderr: "ignore",
    timeout: DOCKER_TIMEOUT_MS,
    killSignal: "SIGKILL",
  });
  if ((await inspect.exited) !== 0) return null;

  const [status, exitCode = "unknown", outOfMemory, finishedAt = ""] = (await inspect.stdout.text()).trim().split(" ");
  const cause = outOfMemory === "true" ? "out of memory" : `exit code ${exitCode}`;
  if (status === "restarting") return `keeps restarting (${cause})`;
  // A container that the last shutdown stopped has not failed. Docker has yet to start it.
  const exited = status === "exited" && !isBeforeBoot(Date.parse(finishedAt));
  return status === "dead" || exited ? `has exited (${cause})` : null;
}

function isBeforeBoot(time: number): boolean {
  return time < Date.now() - uptime() * 1000;
}
