// Tells whether another process, or a Docker container, is still running.
import { uptime } from "node:os";
import { kill, pid } from "node:process";
import { codeOf, Failure } from "../core/errors.ts";

export const OWN_PID: number = pid;

/** Whether another process with this id, last seen alive at `seen` (milliseconds), may be running still. */
export function mayBeAlive(id: number, seen: number): boolean {
  // A process from before the last boot, or with our own id, is dead: ids are reused after a reboot and in containers.
  if (id === OWN_PID || isBeforeBoot(seen)) return false;
  try {
    return kill(id, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

const DOCKER_FORMAT = "{{.State.Status}} {{.State.ExitCode}} {{.State.OOMKilled}} {{.State.FinishedAt}}";
/** The timeout is long, because Docker is slow to answer while the machine boots. */
const DOCKER_TIMEOUT_MS = 30_000;

/** Throws if the container has died. It passes if the container does not exist yet, or Docker cannot be asked. */
export async function checkContainer(name: string, path: string | undefined): Promise<void> {
  const docker = Bun.which("docker", { PATH: path });
  if (!docker) return;
  const inspect = Bun.spawn([docker, "inspect", "--type", "container", "--format", DOCKER_FORMAT, "--", name], {
    stderr: "ignore",
    timeout: DOCKER_TIMEOUT_MS,
    killSignal: "SIGKILL",
  });
  if ((await inspect.exited) !== 0) return;

  const [status, exitCode = "unknown", outOfMemory, finishedAt = ""] = (await inspect.stdout.text()).trim().split(" ");
  const cause = outOfMemory === "true" ? "out of memory" : `exit code ${exitCode}`;
  // A container that the last shutdown stopped has not failed: Docker just has not started it yet.
  const exited = status === "exited" && !isBeforeBoot(Date.parse(finishedAt));
  if (!exited && status !== "dead" && status !== "restarting") return;
  const trouble = status === "restarting" ? "keeps restarting" : "has exited";
  throw new Failure(
    `The OSRM container ${name} ${trouble} (${cause}). See why with "docker logs ${name}": usually its map is missing or too large for the memory.`,
    "container_restart",
  );
}

function isBeforeBoot(time: number): boolean {
  return time < Date.now() - uptime() * 1000;
}
