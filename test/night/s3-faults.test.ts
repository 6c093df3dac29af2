import { describe, expect, test } from "bun:test";
import { hasMinio } from "../support/minio.ts";
import { keysOf, newJob, orders, set } from "../support/orders.ts";
import { s3Error, s3Proxy } from "../support/s3-proxy.ts";
import { waitFor } from "../support/servers.ts";

async function behindProxy() {
  const job = await newJob("s3");
  const proxy = await s3Proxy(job.env.AWS_ENDPOINT_URL);
  job.env.AWS_ENDPOINT_URL = proxy.url;
  await job.add("2025-12/a.parquet", orders(0, 200));
  return { job, proxy };
}

describe.skipIf(!hasMinio())("a night on an S3 that fails", () => {
  test("succeeds when every write is applied and then reported as an error", async () => {
    const { job, proxy } = await behindProxy();
    const failed = new Set();
    proxy.fault = ({ method, path, headers }) => {
      const write = `${path} ${headers["if-match"]} ${headers["x-amz-content-sha256"]}`;
      if (method === "GET" || method === "HEAD" || failed.has(write)) return;
      failed.add(write);
      return "applied";
    };
    expect((await job.run()).json.status).toBe("success");
    expect(keysOf(await job.published())).toEqual(keysOf(orders(0, 200)));
    expect([await job.parts(), (await job.list("osrm_success/")).length]).toEqual([[], 1]);
  });

  test("exits 4 when it cannot publish, and dedupe finishes the job", async () => {
    const { job, proxy } = await behindProxy();
    proxy.fault = ({ path }) => (path.includes("/dedupe_") ? s3Error(403, "AccessDenied") : undefined);
    const failed = await job.run();
    expect([failed.code, failed.json.errors[0]]).toEqual([4, expect.stringContaining("s3:PutObject")]);
    expect(await job.parts()).toEqual([expect.stringMatching(/\/part-0cc175b9-\d{3}-\d{5}\.parquet$/)]);
    expect(await job.bookmark()).toBeNull();

    proxy.fault = undefined;
    expect((await job.cli("dedupe")).json.months[0].published).toHaveLength(1);
    expect((await job.run()).json.rows.read).toBe(0);
    expect(keysOf(await job.published())).toEqual(keysOf(orders(0, 200)));
    expect(Object.keys((await job.bookmark()).delta_timestamps)).toEqual(["2025-12"]);
  });

  test("merges a bookmark that someone else changes", async () => {
    const { job, proxy } = await behindProxy();
    proxy.fault = async ({ method, path }) => {
      if (method !== "PUT" || !path.includes("bookmark")) return;
      proxy.fault = undefined;
      await job.output.put("control/bookmark.json", '{"completed_partitions": ["2024-01"]}');
    };
    expect((await job.run()).stderr).toContain("Conflict");
    expect(await job.bookmark()).toMatchObject({
      completed_partitions: ["2024-01"],
      delta_timestamps: { "2025-12": expect.any(String) },
    });
  });

  test("keeps its log on disk while the store is out of reach, for the next run to upload", async () => {
    const { job, proxy } = await behindProxy();
    proxy.fault = () => s3Error(503, "SlowDown");
    const failed = await job.run(...set({ "store.attempts": 2 }));
    expect([failed.code, failed.stderr]).toEqual([1, expect.stringContaining("the next run uploads it")]);
    proxy.fault = undefined;
    await job.run();
    expect(await job.text((await job.list("osrm_failed/"))[0])).toContain("SlowDown");
  });

  test("obeys a signal though every request stalls", async () => {
    const { job, proxy } = await behindProxy();
    let stalled = false;
    proxy.fault = ({ path }) => {
      stalled ||= path.includes(".staged");
      return stalled ? "stall" : undefined;
    };
    const run = job.start(...set({ "store.timeout_seconds": 1000 }));
    await waitFor("a stall", () => stalled);
    run.child.kill("SIGTERM");
    expect((await run.ended).json).toMatchObject({ status: "interrupted", rows: { routed: 0 } });
  });
});
