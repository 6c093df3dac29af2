import { uptime } from "node:os";

const FORMAT = "{{.State.Status}} {{.State.ExitCode}} {{.State.OOMKilled}} {{.State.FinishedAt}}";
/** Docker is slow to answer while the machine boots. */
const TIMEOUT_MS = 30_000;

/**
 * Why waiting for the container is in vain, as in `keeps restarting (exit code 1)`. Null while there is hope, which
 * includes a container that does not exist yet and a Docker that cannot be asked.
 */
export async function containerTrouble(name: string, path: string | undefined): Promise<string | null> {
  const docker = Bun.which("docker", { PATH: path });
  if (!docker) return null;
  const inspect = Bun.spawn([docker, "inspect", "--type", "container", "--format", FORMAT, "--", name], {
    stderr: "ignore",
    timeout: TIMEOUT_MS,
    killSignal: "SIGKILL",
  });
  if ((await inspect.exited) !== 0) return null;

  const [status, exitCode = "unknown", outOfMemory, finishedAt = ""] = (await inspect.stdout.text()).trim().split(" ");
  const cause = outOfMemory === "true" ? "out of memory" : `exit code ${exitCode}`;
  if (status === "restarting") return `keeps restarting (${cause})`;
  // One that the last shutdown stopped has merely not been started yet.
  const stoppedBeforeBoot = Date.parse(finishedAt) < Date.now() - uptime() * 1000;
  return status === "dead" || (status === "exited" && !stoppedBeforeBoot) ? `has exited (${cause})` : null;
}
