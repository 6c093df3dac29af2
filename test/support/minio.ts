import { CreateBucketCommand, S3Client } from "@aws-sdk/client-s3";
import { available } from "./needs.ts";
import { freePort, startSharedServer } from "./servers.ts";

const IMAGE = process.env.MINIO_IMAGE ?? "minio/minio";
const program = Bun.which("minio");
const hasDocker = !program && !!Bun.which("docker") && Bun.spawnSync(["docker", "info"]).success;

export const hasMinio = () =>
  available("MinIO (from the PATH, micromamba or Docker)", !!program || hasDocker, { essential: true });

let started: Promise<string> | undefined;

async function start() {
  const address = `127.0.0.1:${freePort()}`;
  const env = {
    MINIO_ROOT_USER: process.env.AWS_ACCESS_KEY_ID,
    MINIO_ROOT_PASSWORD: process.env.AWS_SECRET_ACCESS_KEY,
    MINIO_BROWSER: "off",
    MINIO_UPDATE: "off",
    MINIO_SCANNER_SPEED: "slowest",
    MINIO_KMS_SECRET_KEY: `test-key:${Buffer.alloc(32, 7).toString("base64")}`,
  };
  const passed = Object.keys(env).flatMap((name) => ["--env", name]);
  const command = program
    ? [program, "server", "data", "--address", address]
    : ["docker", "run", "--rm", "--publish", `${address}:9000`, ...passed, IMAGE, "server", "/data"];
  await startSharedServer(command, `http://${address}/minio/health/cluster`, env);
  return `http://${address}`;
}

/** A new bucket on the one MinIO that all tests share. `env` points the executable at it. */
export async function newBucket(name = `test-${crypto.randomUUID().slice(0, 13)}`) {
  started ??= start();
  const endpoint = await started;
  const client = new S3Client({ endpoint, forcePathStyle: true });
  await client.send(new CreateBucketCommand({ Bucket: name }));
  return { name, url: `s3://${name}`, endpoint, client, env: { AWS_ENDPOINT_URL: endpoint } };
}
