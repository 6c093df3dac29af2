import { createServer, request } from "node:http";
import { whenTestsEnd } from "./scratch.ts";

export type S3Call = { method: string; path: string; headers: Record<string, string> };

/** A reply of your own, silence, half of the real body, or a 500 after the real request was carried out. */
export type S3Fault = { status: number; body?: string } | "stall" | "cut" | "applied" | undefined;

export const s3Error = (status: number, code: string) => ({
  status,
  body: `<Error><Code>${code}</Code><Message>${code}</Message></Error>`,
});

/** Stands between a client and MinIO, to inject faults. */
export async function s3Proxy(endpoint: string) {
  const { hostname, port } = new URL(endpoint);
  const server = createServer(async (incoming, outgoing) => {
    const { method, url: path, headers } = incoming;
    const body = Buffer.concat(await Array.fromAsync(incoming));
    const call = { method, path: decodeURIComponent(path), headers };
    proxy.calls.push(call);
    const fault = await proxy.fault?.(call);
    if (fault === "stall") return;
    if (typeof fault === "object") return outgoing.writeHead(fault.status).end(fault.body);
    const { expect: _, ...passed } = headers;
    request({ hostname, port, method, path, headers: passed, agent: false }, async (reply) => {
      const bytes = Buffer.concat(await Array.fromAsync(reply));
      if (fault === "applied") return outgoing.writeHead(500).end(s3Error(500, "InternalError").body);
      outgoing.writeHead(reply.statusCode, reply.headers);
      if (fault === "cut") outgoing.write(bytes.subarray(0, bytes.length >> 1), () => incoming.socket.destroy());
      else outgoing.end(bytes);
    }).end(body);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  whenTestsEnd(() => {
    server.closeAllConnections();
    server.close();
  });
  const proxy = {
    url: `http://127.0.0.1:${server.address().port}`,
    calls: [] as S3Call[],
    fault: undefined as ((call: S3Call) => S3Fault | Promise<S3Fault>) | undefined,
  };
  return proxy;
}
