import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { prepareMap } from "../test/support/osrm-map.ts";
import { freePort, startServer } from "../test/support/servers.ts";

export interface Server {
  url: string;
  pid: number;
}

const S3_KEYS = { AWS_ACCESS_KEY_ID: "dummy-key", AWS_SECRET_ACCESS_KEY: "dummy-secret" };

async function start(command: (port: number) => Promise<string[]> | string[], path = "", env = {}): Promise<Server> {
  const port = freePort();
  const url = `http://127.0.0.1:${port}`;
  return { url, pid: (await startServer(await command(port), url + path, env)).pid };
}

export function startOsrm(scratch: string): Promise<Server> {
  const folder = join(scratch, "map");
  mkdirSync(folder, { recursive: true });
  return start((port) => prepareMap(folder, port), "", { DISABLE_ACCESS_LOGGING: "1" });
}

export function startInstantRouter(): Promise<Server> {
  return start((port) => [process.execPath, join(import.meta.dir, "instant-router.ts"), String(port)]);
}

/** Returns the environment that points a client at it. */
export async function startMinio(folder: string): Promise<Record<string, string>> {
  const { url } = await start(
    (port) => ["minio", "server", folder, "--address", `127.0.0.1:${port}`],
    "/minio/health/cluster",
    {
      MINIO_ROOT_USER: S3_KEYS.AWS_ACCESS_KEY_ID,
      MINIO_ROOT_PASSWORD: S3_KEYS.AWS_SECRET_ACCESS_KEY,
      MINIO_BROWSER: "off",
      MINIO_UPDATE: "off",
    },
  );
  return { ...S3_KEYS, AWS_ENDPOINT_URL: url, AWS_REGION: "us-east-1", AWS_EC2_METADATA_DISABLED: "true" };
}
