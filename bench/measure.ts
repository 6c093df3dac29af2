// Runs a process and tells what it and its server used. Reads /proc, so it needs Linux.
import { bytesIn, peakBytesOf, readProc } from "../test/support/proc.ts";

const TICKS_PER_SECOND = 100;
const SAMPLE_MS = 50;
/** Adding up a family's pages is slow, so it is done for one sample in this many. */
const FAMILY_EVERY = 20;

export interface Measure {
  seconds: number;
  clientCpuSeconds: number;
  serverCpuSeconds: number;
  peakBytes: number;
  stdout: string;
}

export async function measure(command: string[], serverPid: number, env: object = {}): Promise<Measure> {
  const serverBefore = cpuSeconds(serverPid);
  const started = performance.now();
  const child = Bun.spawn(command, { env: { ...process.env, ...env }, stderr: "pipe" });
  let peakBytes = 0;
  let samples = 0;
  const sampler = setInterval(() => {
    const family = ++samples % FAMILY_EVERY ? 0 : familyBytes(child.pid);
    peakBytes = Math.max(peakBytes, family, peakBytesOf(child.pid));
  }, SAMPLE_MS);
  const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  const seconds = (performance.now() - started) / 1000;
  clearInterval(sampler);
  if (code !== 0) throw new Error(`${command.join(" ")} exited with ${code}:\n${stderr.slice(-2000)}`);

  return {
    seconds,
    clientCpuSeconds: Number(child.resourceUsage()!.cpuTime.total) / 1e6,
    serverCpuSeconds: cpuSeconds(serverPid) - serverBefore,
    peakBytes,
    stdout,
  };
}

function cpuSeconds(pid: number): number {
  const [user, system] = readProc(`${pid}/stat`).split(") ")[1]!.split(" ").slice(11).map(Number);
  return (user! + system!) / TICKS_PER_SECOND;
}

/** The memory of a process that has children, with shared pages counted once. */
function familyBytes(pid: number): number {
  const children = readProc(`${pid}/task/${pid}/children`).split(" ").filter(Boolean);
  if (children.length === 0) return 0;
  return [pid, ...children].reduce<number>((sum, member) => sum + bytesIn(`${member}/smaps_rollup`, "Pss"), 0);
}
