import { createServer, type IncomingHttpHeaders } from "node:http";
import { fakeReply, type Point, parseOsrmUrl } from "./fake-answers.ts";
import { whenTestsEnd } from "./scratch.ts";

export { FAR_FROM_ROAD, fakeAnswer, fakeSnap, NO_ROUTE, type Point, refusal } from "./fake-answers.ts";

export interface FakeRequest {
  /** Counts from 1. */
  number: number;
  url: string;
  headers: IncomingHttpHeaders;
  service?: "route" | "table";
  points: Point[];
  /** A route or table from a point to itself, which is how the product probes. */
  probe: boolean;
}

/** A reply of your own, a dropped connection, silence, half of the right reply, or nothing for the right reply. */
export type Fault = Response | "reset" | "hang" | "cut" | undefined;

/** An OSRM on loopback, in this process, that answers as `fakeAnswer` predicts. It ends with the tests. */
export async function fakeOsrm() {
  const server = createServer({ maxHeaderSize: 1 << 20 }, async (incoming, outgoing) => {
    const url = incoming.url ?? "";
    const parsed = parseOsrmUrl(url);
    const { service, points = [] } = parsed ?? {};
    const probe =
      service === "route" ? String(points[0]) === String(points[1]) : url.includes("sources=0&destinations=0");
    const request = { number: ++fake.requests, url, headers: incoming.headers, service, points, probe };

    fake.mostInFlight = Math.max(fake.mostInFlight, ++fake.inFlight);
    const fault = await fake.fault?.(request);
    if (fake.delayMs) await Bun.sleep(fake.delayMs);
    fake.inFlight--;
    if (fault === "hang") return;
    if (fault === "reset") return incoming.socket.destroy();

    if (!fault && service && !probe) fake.pairs += points.length - 1;
    const reply = fault instanceof Response ? fault : fakeReply(parsed, fake.version);
    const body = await reply.bytes();
    outgoing.writeHead(reply.status, Object.fromEntries(reply.headers));
    outgoing.end(fault === "cut" ? body.slice(0, body.length / 2) : body);
  });
  let port = 0;

  const fake = {
    url: "",
    requests: 0,
    /** Pairs answered, probes aside. One that a table left in doubt counts again for its /route. */
    pairs: 0,
    inFlight: 0,
    mostInFlight: 0,
    delayMs: 0,
    /** The map's `data_version`. */
    version: undefined as string | undefined,
    fault: undefined as ((request: FakeRequest) => Fault | Promise<Fault>) | undefined,
    /** Listens again, on the same port. */
    async start() {
      await new Promise<void>((resolve) => server.listen(port, "127.0.0.1", resolve));
      port = server.address().port;
      fake.url = `http://127.0.0.1:${port}`;
    },
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
  await fake.start();
  whenTestsEnd(fake.stop);
  return fake;
}

export type FakeOsrm = Awaited<ReturnType<typeof fakeOsrm>>;
