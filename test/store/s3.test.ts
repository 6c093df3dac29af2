import { describe, expect, test } from "bun:test";
import { HeadObjectCommand } from "@aws-sdk/client-s3";
import { ServiceError } from "../../src/core/errors.ts";
import { hasMinio, newBucket } from "../support/minio.ts";
import { hasMoto, motoEndpoint } from "../support/moto.ts";
import { newJob, orders, set } from "../support/orders.ts";
import { s3Error, s3Proxy } from "../support/s3-proxy.ts";
import { s3Store } from "../support/stores.ts";

async function faulty(faults, options = {}) {
  const bucket = await newBucket();
  const proxy = await s3Proxy(bucket.endpoint);
  const store = s3Store(bucket.url, proxy.url, options);
  await store.put("f", "0123456789");
  proxy.fault = () => faults.shift();
  return { store, proxy, bucket };
}

describe.skipIf(!hasMinio())("the S3 store", () => {
  test("rides out throttling, a stall and a body cut short", async () => {
    const faults = [undefined, s3Error(503, "SlowDown"), "stall", "cut"];
    const { store } = await faulty(faults, { timeoutSeconds: 1, attempts: 8 });
    expect(new TextDecoder().decode(await store.read(await store.stat("f"), 0, 10))).toBe("0123456789");
    expect(faults).toEqual([]);
  });

  test("never takes a strange reply for an empty listing", async () => {
    const { store } = await faulty([{ status: 200, body: "<html>Sign in</html>" }, { status: 200 }]);
    expect(await store.list("")).toHaveLength(1);
  });

  test("knows its own conditional write when the reply was lost", async () => {
    const { store } = await faulty(["applied"]);
    expect(await store.put("new", "ours", { ifAbsent: true })).toBe((await store.stat("new")).etag);
  });

  test("deletes again the keys that failed inside a 200", async () => {
    const body = "<DeleteResult><Error><Key>f</Key><Code>InternalError</Code></Error></DeleteResult>";
    const { store } = await faulty([{ status: 200, body }]);
    await store.delete(["f"]);
    expect(await store.list("")).toEqual([]);
  });

  test("gives up after its attempts, and names a denied action at once", async () => {
    const { store, proxy } = await faulty(
      [s3Error(403, "AccessDenied"), ...Array(9).fill(s3Error(500, "InternalError"))],
      { attempts: 2 },
    );
    await expect(store.list("")).rejects.toThrow(/s3:ListBucket on .* was denied/);
    await expect(store.get("f")).rejects.toBeInstanceOf(ServiceError);
    expect(proxy.calls).toHaveLength(1 + 1 + 2);
  });

  test("encrypts writes and copies with the KMS key", async () => {
    const { store, bucket } = await faulty([], { kmsKeyId: "test-key" });
    await store.put("f", "new", { ifMatch: (await store.list(""))[0].etag });
    await store.copy("f", "g");
    for (const Key of ["f", "g"]) {
      const head = await bucket.client.send(new HeadObjectCommand({ Bucket: bucket.name, Key }));
      expect(head.SSEKMSKeyId).toContain("test-key");
    }
  });

  test.skipIf(!hasMoto())("reads a source with its own region and role", async () => {
    const job = await newJob("s3");
    const proxy = await s3Proxy(job.env.AWS_ENDPOINT_URL);
    await job.add("2025-12/a.parquet", orders(0, 1));
    Object.assign(job.env, { AWS_ENDPOINT_URL_S3: proxy.url, AWS_ENDPOINT_URL_STS: await motoEndpoint() });
    await job.cli(
      "plan",
      ...set({ "input.region": "sa-east-1", "input.role_arn": "arn:aws:iam::123456789012:role/reader" }),
    );
    expect(proxy.calls[0].headers.authorization).toMatch(/Credential=ASIA\w+\/\d+\/sa-east-1\/s3/);
  });
});
