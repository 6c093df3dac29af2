import { describe, expect, test } from "bun:test";
import { CreateQueueCommand, DeleteMessageCommand, ReceiveMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import { hasMinio } from "../support/minio.ts";
import { hasMoto, motoEndpoint } from "../support/moto.ts";
import { newJob, orders, set } from "../support/orders.ts";
import { s3Error, s3Proxy } from "../support/s3-proxy.ts";
import { waitFor } from "../support/servers.ts";

/** A queue on moto, behind a proxy that can fail. */
async function newQueue(fifo = false) {
  const endpoint = await motoEndpoint();
  const client = new SQSClient({ endpoint });
  const QueueName = crypto.randomUUID() + (fifo ? ".fifo" : "");
  const { QueueUrl } = await client.send(
    new CreateQueueCommand({ QueueName, Attributes: fifo ? { FifoQueue: "true" } : {} }),
  );
  const proxy = await s3Proxy(endpoint);
  const url = proxy.url + new URL(QueueUrl).pathname;
  async function drain() {
    const { Messages = [] } = await client.send(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }));
    for (const { ReceiptHandle } of Messages) await client.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
    return Messages.length > 0 ? [...Messages.map(({ Body }) => JSON.parse(Body)), ...(await drain())] : [];
  }
  return { proxy, drain, flags: set({ "events.queue_url": url, "run.lease_seconds": 1 }) };
}

const eventFor = (job, { key, modified }, rows: number) => ({
  id: expect.stringMatching(/^[0-9a-f]{32}$/),
  published_at: new Date(modified).toISOString(),
  month: "2025-12",
  object: `${job.output.url}/${key}`,
  rows,
});

describe.if(hasMoto() && hasMinio())("events", () => {
  test.each([
    ["standard", false],
    ["FIFO", true],
  ])("each published file is announced once on a %s queue", async (_, fifo) => {
    const [job, queue] = await Promise.all([newJob(), newQueue(fifo)]);
    await job.add("2025-12/a.parquet", orders(0, 24));
    await job.run(...queue.flags, ...set({ "output.file_rows": 2 }));
    await job.run(...queue.flags);
    const files = await job.output.list("osrm_landing/");
    expect(files).toHaveLength(12);
    expect(await queue.drain()).toEqual(files.map((file) => eventFor(job, file, 2)));
    expect(await job.list("control/outbox/")).toEqual([]);
  });

  test.each([
    ["before the event is in the outbox", "PUT", 1],
    ["before the queue has it", "POST", 1],
    ["before it leaves the outbox", "DELETE", 2],
  ])("a kill after publishing and %s loses no event, and changes no id", async (_, moment, deliveries) => {
    const [job, queue] = await Promise.all([newJob("s3"), newQueue()]);
    await job.add("2025-12/a.parquet", orders(0, 5));
    const store = await s3Proxy(job.env.AWS_ENDPOINT_URL);
    job.env.AWS_ENDPOINT_URL = store.url;
    let reached = false;
    const holdIf = (now: boolean) => {
      reached ||= now;
      return now ? "stall" : undefined;
    };
    queue.proxy.fault = () => holdIf(moment === "POST");
    store.fault = ({ method, path }) =>
      holdIf(
        moment === "PUT"
          ? method === "PUT" && path.includes("control/outbox/")
          : moment === "DELETE" && path.includes("?delete") && queue.proxy.calls.length > 0,
      );
    const { child, ended } = job.start(...queue.flags);
    await waitFor("the moment", () => reached);
    child.kill("SIGKILL");
    await ended;
    const [file] = (await job.output.list("osrm_landing/")).filter(({ key }) => key.includes("dedupe_"));
    const id = store.calls.map(({ path }) => /control\/outbox\/(\w+)\.json/.exec(path)?.[1]).find(Boolean);

    store.fault = queue.proxy.fault = undefined;
    expect((await job.run(...queue.flags)).code).toBe(0);
    expect(await queue.drain()).toEqual(Array(deliveries).fill({ ...eventFor(job, file, 5), id }));
    expect(await job.list("control/outbox/")).toEqual([]);
  });

  test.each([
    ["hangs", "stall"],
    ["fails", s3Error(503, "ServiceUnavailable")],
  ])("a queue that %s delays events, never results", async (_, fault) => {
    const [job, queue] = await Promise.all([newJob(), newQueue()]);
    await job.add("2025-12/a.parquet", orders(0, 5));
    queue.proxy.fault = () => fault;
    const { code, stderr } = await job.run(...queue.flags);
    expect(code).toBe(0);
    expect(stderr).toContain("the next run sends them");
    expect(await job.published()).toHaveLength(5);
    expect((await job.cli("status")).json.waiting_events).toBe(1);

    queue.proxy.fault = undefined;
    await job.output.put("control/outbox/0.json", "damaged");
    expect((await job.run(...queue.flags)).json).toMatchObject({ status: "success", rows: { read: 0 } });
    expect(await queue.drain()).toEqual([eventFor(job, (await job.output.list("osrm_landing/"))[0], 5)]);
  });
});
