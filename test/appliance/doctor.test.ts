import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { PutBucketLifecycleConfigurationCommand, PutBucketVersioningCommand } from "@aws-sdk/client-s3";
import { cli, start } from "../support/executable.ts";
import { hasMinio, newBucket } from "../support/minio.ts";
import { ROOT } from "../support/needs.ts";
import { s3Error, s3Proxy } from "../support/s3-proxy.ts";
import { whenTestsEnd } from "../support/scratch.ts";
import { freePort } from "../support/servers.ts";
import { newSite } from "../support/stores.ts";
import { openGate } from "./gate.ts";
import { MONTH, PROBE, publishedRows, putOrders } from "./orders.ts";

const port = freePort();
const router = start(["serve", "--port", String(port)]);
whenTestsEnd(() => router.child.kill());
const OSRM = ["--osrm", `http://127.0.0.1:${port}`, "--wait", "--set", `osrm.probe=${JSON.stringify(PROBE)}`];

async function doctor(args: string[], env = {}) {
  const { code, json } = await cli(["doctor", "--json", ...args], { env });
  const found = Object.fromEntries(json.checks.map(({ check, verdict, detail }) => [check, `${verdict}: ${detail}`]));
  return { code, ...found };
}

test("doctor passes a sound site with the image's settings, and leaves nothing behind", async () => {
  const { input, output, flags, env } = await newSite("folder");
  await putOrders(input, "orders");
  const image = ["--config", join(ROOT, "config/appliance.yaml"), "--set", "osrm.container=null"];
  const { code, stdout } = await cli(["doctor", ...image, "--set", "run.min_free_disk_gb=0", ...OSRM, ...flags], {
    env,
  });
  expect(stdout.match(/^\w+ +\w+/gm).map((line) => line.replace(/ +/, " "))).toEqual([
    ...["ok settings", "ok disk", "ok osrm", "ok input", "ok output"],
    "No check",
  ]);
  expect(stdout).toContain("read 21 rows");
  expect([code, await output.list("")]).toEqual([0, []]);
});

test("doctor shows all that is wrong at once, each with its remedy, and does not wait minutes for OSRM", async () => {
  const { input } = await newSite("folder");
  await putOrders(input, "orders");
  const mistakes = ["run.min_free_disk_gb=1e9", "run.min_memory_gb=1e9", "input.origin=[lon, lat]"].flatMap((each) => [
    "--set",
    each,
  ]);
  expect(await doctor(["--osrm", "http://127.0.0.1:9", "--input", input.url, ...mistakes])).toMatchObject({
    code: 1,
    disk: expect.stringMatching(/^failed.*Free some space/),
    memory: expect.stringMatching(/^failed.*larger instance type/),
    osrm: expect.stringMatching(/^failed.*Start it/),
    input: expect.stringMatching(/^failed.*input\.origin/),
    output: expect.stringMatching(/^failed.*Give --output/),
  });
});

test("doctor without buckets tells the right map from another region's", async () => {
  expect(await doctor([...OSRM, "--skip-stores"])).toMatchObject({ code: 0, input: expect.stringMatching(/^skipped/) });
  const elsewhere = ["--set", "osrm.probe=[[-46.65, -23.56], [-46.63, -23.55]]", "--set", "osrm.ready_seconds=0"];
  expect(await doctor([...OSRM, "--skip-stores", ...elsewhere])).toMatchObject({
    code: 1,
    osrm: expect.stringContaining("another region's"),
  });
});

describe.skipIf(!hasMinio())("doctor names the denied action", () => {
  test.each([
    ["s3:GetObject", "input"],
    ["s3:ListBucket", "input"],
    ["s3:PutObject", "output"],
    ["s3:DeleteObject", "output"],
  ])("%s on the %s", async (denied, side) => {
    const { input, flags, env } = await newSite("s3");
    await putOrders(input, "orders");
    const gate = await openGate({ s3: env.AWS_ENDPOINT_URL, allows: ({ action }) => action !== denied });
    const found = await doctor([...OSRM, ...flags], gate.env);
    expect(found[side]).toMatch(RegExp(`^failed: ${denied} on s3://.* was denied`));
    expect(found.code).toBe(1);
  });
});

describe.skipIf(!hasMinio())("doctor finds a store", () => {
  const lacksCopy = ({ method, path }) => method === "GET" && path.includes(".copy.txt");
  test.each([
    ["where If-Match always fails", ({ headers }) => headers["if-match"], 412, "refuses If-Match even with the right"],
    ["that answers a missing key with 403", lacksCopy, 403, "Allow s3:ListBucket"],
    ["that denies a copy", ({ headers }) => headers["x-amz-copy-source"], 403, "s3:GetObjectTagging"],
  ])("%s", async (_, isRefused, status, remedy) => {
    const { output, env } = await newSite("s3");
    const proxy = await s3Proxy(env.AWS_ENDPOINT_URL);
    proxy.fault = (call) => (isRefused(call) ? s3Error(status, "Refused") : undefined);
    const found = await doctor([...OSRM, "--output", output.url], { AWS_ENDPOINT_URL: proxy.url });
    expect(found.output).toMatch(RegExp(`^failed: .*${remedy}`));
    expect(await output.list("")).toEqual([]);
  });

  test("that keeps old versions for ever", async () => {
    const { name: Bucket, url, client, env } = await newBucket();
    const check = async () => (await doctor([...OSRM, "--output", `${url}/out`], env)).versions;
    const expireUnder = (Prefix: string) => {
      const Rules = [{ Status: "Enabled", Filter: { Prefix }, NoncurrentVersionExpiration: { NoncurrentDays: 7 } }];
      return client.send(new PutBucketLifecycleConfigurationCommand({ Bucket, LifecycleConfiguration: { Rules } }));
    };
    await client.send(new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: "Enabled" } }));
    expect(await check()).toMatch(/^warning.*lifecycle rule/);
    await expireUnder("elsewhere/");
    expect(await check()).toStartWith("warning");
    await expireUnder("out/");
    expect(await check()).toStartWith("ok");
  });
});

test.skipIf(!hasMinio())("an archived source fails alone, by its real cause", async () => {
  const { input, output, flags, env } = await newSite("s3");
  for (const name of ["archived", "fresh"]) await putOrders(input, name);
  const proxy = await s3Proxy(env.AWS_ENDPOINT_URL);
  proxy.fault = ({ path }) => (path.includes("/archived.parquet") ? s3Error(403, "InvalidObjectState") : undefined);
  const run = await cli(["run", "--osrm", "builtin", "--json", ...flags], { env: { AWS_ENDPOINT_URL: proxy.url } });
  expect([run.code, run.json.failed_files]).toEqual([1, [`${MONTH}/archived.parquet`]]);
  expect(run.stderr).toMatch(/archived\.parquet is archived.*restore-object/);
  expect(run.stderr).not.toContain("policy");
  expect(await publishedRows(output)).toHaveLength(20);
});

test("doctor checks a deployment's EventBridge delivery", async () => {
  // Neither MinIO nor moto reports this part of a bucket's configuration.
  let configuration = "<TopicConfiguration><Topic>arn</Topic></TopicConfiguration>";
  using s3 = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: ({ url }) =>
      url.includes("?notification")
        ? new Response(`<NotificationConfiguration>${configuration}</NotificationConfiguration>`)
        : new Response(null, { status: 403 }),
  });
  const args = [...OSRM, "--output", "s3://results/out", "--set", "host.parameter=/any"];
  const check = async () => (await doctor(args, { AWS_ENDPOINT_URL: s3.url.origin })).notifications;
  expect(await check()).toMatch(/^failed.*Turn that on/);
  configuration += "<EventBridgeConfiguration/>";
  expect(await check()).toStartWith("ok");
});
