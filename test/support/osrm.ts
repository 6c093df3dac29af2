import { preparedMap, serveCommand } from "./osrm-map.ts";
import { freePort, startSharedServer } from "./servers.ts";

let started: Promise<string> | undefined;

/** The address of the one real OSRM that all tests share, on Porto Alegre or else on the generated town. */
export function realOsrm() {
  started ??= (async () => {
    const port = freePort();
    const url = `http://127.0.0.1:${port}`;
    await startSharedServer(serveCommand(await preparedMap(), port), url, { DISABLE_ACCESS_LOGGING: "1" });
    return url;
  })();
  return started;
}
