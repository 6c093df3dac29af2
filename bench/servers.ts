import { join } from "node:path";
import { MAP_FILE } from "../src/engines/osrm/prepare.ts";
import { preparedMap, serveCommand } from "../test/support/osrm-map.ts";
import { freePort, startServer } from "../test/support/servers.ts";
import { Inputs, type MapName } from "./inputs.ts";
import type { Options } from "./options.ts";

export interface Server {
  url: string;
  pid: number;
}

const servers = new Map<MapName, Server>();
const S3_KEYS = { AWS_ACCESS_KEY_ID: "dummy-key", AWS_SECRET_ACCESS_KEY: "dummy-secret" };

async function start(command: (port: number) => string[], path = "", env = {}): Promise<Server> {
  const port = freePort();
  const url = `http://127.0.0.1:${port}`;
  return { url, pid: (await startServer(command(port), url + path, env)).pid };
}

/** The path of a prepared map, as in map.osrm. */
export async function mapFile(map: MapName, options: Options): Promise<string> {
  if (map === "country" && options.countryMap) return options.countryMap;
  return join(await preparedMap((await new Inputs(options).map(map)).extract), MAP_FILE);
}

export async function startOsrm(map: MapName, options: Options): Promise<Server> {
  if (!servers.has(map)) {
    const file = await mapFile(map, options);
    const command = (port: number): string[] => serveCommand("", port).map((word) => (word === MAP_FILE ? file : word));
    servers.set(map, await start(command, "", { DISABLE_ACCESS_LOGGING: "1" }));
  }
  return servers.get(map)!;
}

export function startInstantRouter(): Promise<Server> {
  return start((port) => [process.execPath, join(import.meta.dir, "instant-router.ts"), String(port)]);
}

/** `env` points a client at it. */
export async function startMinio(folder: string): Promise<{ env: Record<string, string>; bucket: Bun.S3Client }> {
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
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = S3_KEYS;
  return {
    env: { ...S3_KEYS, AWS_ENDPOINT_URL: url, AWS_REGION: "us-east-1", AWS_EC2_METADATA_DISABLED: "true" },
    bucket: new Bun.S3Client({ bucket: "bench", endpoint: url, accessKeyId, secretAccessKey }),
  };
}
