import { codeOf, messageOf, type Status, statusOf, UsageError } from "../../core/errors.ts";
import { connect } from "../../core/workers.ts";
import { readExtract } from "./osm/extract.ts";
import { RoutingService } from "./service.ts";
import { generateTown } from "./town.ts";

declare const self: Worker;

export type Served = { url: string } | { error: string; status: Status };
export type BuiltinCalls = typeof calls;

let server: Bun.Server<undefined> | undefined;

const calls = {
  async serve(map: string | null, port: number): Promise<Served> {
    try {
      server = listen(new RoutingService(map === null ? generateTown() : await readExtract(map)), port);
      return { url: server.url.origin };
    } catch (error) {
      return { error: messageOf(error), status: statusOf(error) };
    }
  },
  stop: (): Promise<void> | undefined => server?.stop(true),
};
connect(self, calls);

function listen(service: RoutingService, port: number): Bun.Server<undefined> {
  try {
    return Bun.serve({
      hostname: "127.0.0.1",
      port,
      // No idle timeout, because on a large map a request may queue for longer than Bun's default allows.
      idleTimeout: 0,
      development: false,
      fetch: (request) => service.answer(new URL(request.url)),
    });
  } catch (error) {
    const cause = codeOf(error) === "EADDRINUSE" ? "it is in use" : messageOf(error);
    throw new UsageError(`The built-in router cannot listen on port ${port}: ${cause}. Choose another port.`);
  }
}
