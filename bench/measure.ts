// Runs a process and tells what it and its server used. Reads /proc, so it needs Linux.
import { readFileSync } from "node:fs";

const TICKS_PER_SECOND = 100;
const SAMPLE_MS = 1000;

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
  let familyPeak = 0;
  const sampler = setInterval(() => {
    familyPeak = Math.max(familyPeak, familyBytes(child.pid));
  }, SAMPLE_MS);
  const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  const seconds = (performance.now() - started) / 1000;
  clearInterval(sampler);
  if (code !== 0) throw new Error(`${command.join(" ")} exited with ${code}:\n${stderr.slice(-2000)}`);

  const usage = child.resourceUsage()!;
  return {
    seconds,
    clientCpuSeconds: Number(usage.cpuTime.total) / 1e6,
    serverCpuSeconds: cpuSeconds(serverPid) - serverBefore,
    peakBytes: Math.max(usage.maxRSS, familyPeak),
    stdout,
  };
}

function cpuSeconds(pid: number): number {
  const [user, system] = readProc(`${pid}/stat`).split(") ")[1]!.split(" ").slice(11).map(Number);
  return (user! + system!) / TICKS_PER_SECOND;
}

/** The memory of a process that has children, with shared pages counted once. The kernel tracks a lone one's peak. */
function familyBytes(pid: number): number {
  const children = readProc(`${pid}/task/${pid}/children`).split(" ").filter(Boolean);
  if (children.length === 0) return 0;
  const kilobytes = [pid, ...children].map((member) => /^Pss:\s+(\d+)/m.exec(readProc(`${member}/smaps_rollup`))?.[1]);
  return kilobytes.reduce((sum, size) => sum + Number(size ?? 0) * 1024, 0);
}

/** Empty for a process that has just ended. */
function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}
