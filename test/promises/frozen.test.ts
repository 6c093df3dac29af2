// The compiled executable under SIGSTOP. overtaken.test.ts does the same in process, at every step.
import { describe, expect, test } from "bun:test";
import { mkdirSync, watch } from "node:fs";
import { hasMinio } from "../support/minio.ts";
import { newBacklog } from "./harness/backlog.ts";

const SIZES = { fileRows: 40, blockRows: 40 };
/** The step from which to try them all. */
const EVERY_STEP = Number(process.env.EVERY_STEP ?? 0);

/** Calls `step` for each request of the watched run, which waits for it; or for each file that it drafts or renames. */
function follow(job, step: () => unknown) {
  if (job.proxy) {
    job.proxy.fault = async () => void (await step());
    return { close() {} };
  }
  mkdirSync(job.output.url, { recursive: true });
  return watch(job.output.url, (event) => event === "rename" && step());
}

/** The frozen run's exit code, or null if it ended before that step. */
async function freezeAndOvertake(kind: "s3" | "folder", at: number) {
  const job = await newBacklog(kind, SIZES);
  const [frozen, woken] = [Promise.withResolvers(), Promise.withResolvers()];
  let steps = 0;
  const watcher = follow(job, () => {
    if (++steps !== at) return undefined;
    child.kill("SIGSTOP");
    frozen.resolve(true);
    // The request is held too, and reaches the store when the run wakes.
    return woken.promise;
  });
  const { child, ended } = job.startWatched();
  const wake = () => {
    child.kill("SIGCONT");
    woken.resolve();
  };
  try {
    if ((await Promise.race([frozen.promise, ended])) !== true) return null;
    // At odd steps it wakes as soon as its successor asks the router, and at even ones when that has ended.
    if (at % 2 === 1) job.osrm.fault = ({ probe }) => void (probe && wake());
    const successor = await job.takeOver();
    wake();
    const { code } = await ended;
    // A request that was under way when the run froze may renew the lease, and keep the successor out.
    expect([0, 5]).toContain(successor.code);
    expect([0, 5]).toContain(code);
    await job.expectNoKeyTwice();
    expect((await job.takeOver()).code).toBe(0);
    await job.expectFinished();
    return code;
  } finally {
    watcher.close();
    child.kill("SIGKILL");
  }
}

for (const kind of ["s3", "folder"] as const) {
  describe.skipIf(kind === "s3" && !hasMinio())(`on ${kind}`, () => {
    test(
      "a run that is frozen with SIGSTOP, overtaken and woken damages nothing",
      async () => {
        const codes = [];
        for (let at = EVERY_STEP || 21; EVERY_STEP || codes.length < 2; at += EVERY_STEP ? 1 : 15) {
          const code = await freezeAndOvertake(kind, at);
          if (code === null) break;
          codes.push(code);
        }
        if (EVERY_STEP)
          console.log(`${codes.length} steps, ${codes.filter((code) => code === 5).length} ended as locked`);
        expect(codes).toContain(5);
      },
      EVERY_STEP ? 3_600_000 : 120_000,
    );

    test("of two runs started together, one exits 5 and the other does the work", async () => {
      const job = await newBacklog(kind, SIZES);
      const runs = [job.startWatched().ended, job.startWatched().ended];
      // The winner is kept at work, or a slow start could let the two run one after the other.
      job.osrm.fault = async () => void (await Promise.race(runs));
      expect((await Promise.all(runs)).map(({ code }) => code).sort()).toEqual([0, 5]);
      await job.expectFinished();
      expect(await job.list("osrm_failed/")).toEqual([expect.stringMatching(/_locked\.log$/)]);
    });
  });
}
