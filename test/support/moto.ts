import { available } from "./needs.ts";
import { freePort, startSharedServer } from "./servers.ts";

export const hasMoto = () =>
  available("moto (from the PATH or micromamba)", !!Bun.which("moto_server"), { essential: true });

let started: Promise<string> | undefined;

/** The address of the one moto that all tests share, which stands in for EC2, SNS, SQS and CloudWatch. */
export function motoEndpoint() {
  started ??= (async () => {
    const port = String(freePort());
    await startSharedServer(["moto_server", "-H", "127.0.0.1", "-p", port], `http://127.0.0.1:${port}/moto-api/`, {
      MOTO_EC2_LOAD_DEFAULT_AMIS: "false",
    });
    return `http://127.0.0.1:${port}`;
  })();
  return started;
}
