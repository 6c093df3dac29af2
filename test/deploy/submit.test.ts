// The real AWS CLI, against a server that only listens: moto would try to run the jobs in Docker.
import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { ROOT } from "../support/needs.ts";
import { hasAwsCli, spawn } from "./container.ts";

async function submit(flags: string, accepted = 2) {
  const requests = [];
  await using batch = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      if (requests.push(await request.json()) <= accepted) return Response.json({ jobId: `id-${requests.length}` });
      return Response.json({ __type: "ClientException", message: "Refused." }, { status: 400 });
    },
  });
  const env = { AWS_ENDPOINT_URL: batch.url.origin };
  return { requests, ...(await spawn([join(ROOT, "terraform/batch/submit"), ...flags.split(" ")], env).ended) };
}

describe.if(hasAwsCli())("submit", () => {
  test.concurrent("sends an array of shards, then a final job that depends on it, for the same month", async () => {
    const { requests, stdout } = await submit("--job refresh --shards 40 --month 2025-11 --reprocess");
    const month = ["--month", "2025-11", "--reprocess"];
    expect(requests).toEqual([
      {
        jobName: "refresh-shard",
        jobQueue: "osrm-backfill",
        jobDefinition: "osrm-backfill-shard",
        arrayProperties: { size: 40 },
        containerOverrides: { command: ["run", "--job", "refresh", "--shard", "auto/40", ...month] },
      },
      {
        jobName: "refresh-finish",
        jobQueue: "osrm-backfill",
        jobDefinition: "osrm-backfill-finish",
        dependsOn: [{ jobId: "id-1" }],
        containerOverrides: { command: ["run", "--job", "refresh", "--finish", ...month] },
      },
    ]);
    expect(stdout).toBe("shards id-1\nfinish id-2\n");
  });

  test.concurrent("sends no final job when the shards are refused", async () => {
    const { requests, code } = await submit("--job refresh --shards 2 --name other", 0);
    expect(requests).toMatchObject([{ jobQueue: "other" }]);
    expect(code).not.toBe(0);
  });

  test.each([
    ["--shards 8", "--job takes"],
    ['--job a"b --shards 8', "--job takes"],
    ["--job a --shards 1", "--shards takes"],
    ["--job a --shards", "--shards needs a value"],
    ["--job a --shards 8 --month 2025-13", "is not a month"],
    ["--job a --shards 8 --reprocess", "Name it with --month"],
    ["--job a --shard 8", "is not a flag"],
  ])("refuses %s", async (flags, complaint) => {
    expect(await submit(flags)).toMatchObject({ requests: [], code: 2, stderr: expect.stringContaining(complaint) });
  });
});
