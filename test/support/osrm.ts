import { available, hasShared } from "./needs.ts";
import { osrmProgram, prepareMap } from "./osrm-map.ts";
import { scratch } from "./scratch.ts";
import { freePort, startServer } from "./servers.ts";

export const hasOsrm = () => available("OSRM (from OSRM_BIN or the PATH)", !!osrmProgram("routed")) && hasShared();

let started: Promise<string> | undefined;

/** The address of the one real OSRM that all tests share, on the map of Porto Alegre. */
export function realOsrm() {
  started ??= (async () => {
    const port = freePort();
    const url = `http://127.0.0.1:${port}`;
    await startServer(await prepareMap(scratch(), port), url, { DISABLE_ACCESS_LOGGING: "1" });
    return url;
  })();
  return started;
}
