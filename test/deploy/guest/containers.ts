// The image, Compose and Kubernetes, by the manual's commands. scripts/container-test runs this file; the name keeps it
// out of the ordinary tests. The first case builds the image, and each of the others boots a copy of its disk.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { FolderStore } from "../../../src/store/folder-store.ts";
import { emptyImage, fromGuest } from "../../appliance/boot/guest.ts";
import { logsOf } from "../../appliance/orders.ts";
import { blocksOf } from "../../support/manual.ts";
import { newBucket } from "../../support/minio.ts";
import { ROOT } from "../../support/needs.ts";
import { type S3Call, s3Proxy } from "../../support/s3-proxy.ts";
import { scratch } from "../../support/scratch.ts";
import { s3Store } from "../../support/stores.ts";
import { startControlPlane } from "./control-plane.ts";
import { bootHost, bootNode, DISK, giveToKubelet, importBaseImages } from "./machine.ts";
import { relayPackages } from "./packages.ts";
import { EXTRACT, putMap, putOrders, resultsIn, singleRun } from "./village.ts";

/** The names in deploy/kubernetes. */
const IMAGE = "registry.example.com/osrm-distance:VERSION";
const MAP_URL = "s3://maps-bucket/brazil-2025-12/";
const INPUT = "s3://source-bucket/data_mesh/vw_antifraud_fact_distances";
const OUTPUT = "s3://results-bucket/osrm_distance";

/** The lines of the first shell block of a page that holds `words`. */
function commandsOf(page: string, words: string) {
  const block = blocksOf(page, "sh").find((each) => each.includes(words));
  return block.trimEnd().split("\n");
}

test("the image builds", async () => {
  using packages = await relayPackages();
  await emptyImage(DISK);
  await using host = await bootHost("build", ["."], { servers: [], web: packages.url.origin, keep: true });
  await importBaseImages(host);
  await host.shell(`docker build --file deploy/Dockerfile --tag ${IMAGE} .`);
  expect(await host.shell(`docker run --rm ${IMAGE}`)).toContain("Usage: osrm-distance");
  await giveToKubelet(host, IMAGE);
  await host.poweredOff("systemctl poweroff");
});

test("Compose prepares a map, and its night equals a single run's", async () => {
  const folder = scratch();
  await putOrders(new FolderStore(join(folder, "data/input")));
  await Bun.write(join(folder, "city.osm.pbf"), Bun.file(EXTRACT));
  await Bun.write(join(folder, "data/orders.csv"), CSV);
  using packages = await relayPackages();
  await using host = await bootHost("compose", ["."], { servers: [], web: packages.url.origin });
  await host.run("cd /checkout && tar -x && chown -R ubuntu: data", await Bun.$`tar -cC ${folder} .`.blob());

  // The commands run as root, but for the owner of the data.
  const asOwner = 'id() { command id "$@" ubuntu; }';
  const said = await host.shell([asOwner, ...commandsOf("install.md", "docker compose run")].join("\n"));
  expect(said).toContain("running and waiting for requests");
  expect(await host.run("find /checkout/data ! -user ubuntu; docker ps --all --quiet")).toBe("");
  await Bun.$`tar -xC ${folder} < ${Buffer.from(await host.run("tar -cC /checkout data | base64"), "base64")}`;
  expect(await resultsIn(new FolderStore(join(folder, "data/output")))).toEqual(await singleRun());
  expect(await Bun.file(join(folder, "data/routed.csv")).text()).toMatch(/^A1,.*-30\.05,[1-9]\d{3}\b/m);
});

const CSV = `order_number,poc_longitude,poc_latitude,order_longitude,order_latitude
A1,-51.21,-30.04,-51.19,-30.05\n`;

const storesAnswers = ({ method, path }: S3Call) => method === "PUT" && path.includes("/answers/");

/** What a container needs to reach the S3 at `url`. */
const wayTo = (url: string) => ({
  AWS_ENDPOINT_URL: fromGuest(url),
  AWS_ACCESS_KEY_ID: process.env.AWS_ACCESS_KEY_ID,
  AWS_SECRET_ACCESS_KEY: process.env.AWS_SECRET_ACCESS_KEY,
  AWS_EC2_METADATA_DISABLED: "true",
});

test("a backfill on Kubernetes outlives a deleted pod and a failed shard, and equals a single run", async () => {
  const [{ endpoint }] = await Promise.all([MAP_URL, INPUT, OUTPUT].map((url) => newBucket(new URL(url).host)));
  const [map, input, output] = [MAP_URL, INPUT, OUTPUT].map((url) => s3Store(url, endpoint));
  const [s3, expected] = await Promise.all([s3Proxy(endpoint), singleRun(), putMap(map), putOrders(input)]);

  // The node holds one pod at a time, so the number of shards is the one edit that the test makes.
  const checkout = scratch();
  await Bun.$`cp -r ${join(ROOT, "deploy")} ${checkout}`;
  const cluster = await startControlPlane(checkout, wayTo(s3.url));
  await cluster.shell("sed -i 's/completions: 8/completions: 2/' deploy/kubernetes/shards.yaml");
  await using _ = await bootNode(cluster, s3.url);
  const [apply, follow, remove] = commandsOf("backfill.md", "kubectl apply");

  // The first pod stores the answers of one file, and is deleted while it tries to store those of the next.
  const midShard = Promise.withResolvers<void>();
  s3.fault = (call) => {
    if (!storesAnswers(call) || s3.calls.filter(storesAnswers).length === 1) return;
    midShard.resolve();
    return "stall";
  };
  await cluster.shell(apply);
  const followed = cluster.shell(follow).catch((error) => error.message);
  await Promise.race([midShard.promise, followed]);
  await cluster.shell("kubectl delete pod --field-selector status.phase=Running");

  // The second pod completes its share. Meanwhile the map loses a file, so that the third fails for good.
  s3.fault = async (call) => {
    if (storesAnswers(call)) await map.delete(["SHA256SUMS"]);
  };
  expect(await followed).toMatch(/^Exit 1: .*lacks SHA256SUMS.*backfill-shards has failed/s);
  expect(await cluster.exitsOf("backfill-shards")).toEqual([6, 0, 2]);
  expect(await cluster.shell("kubectl get jobs")).toMatch(/finish +Suspended.*shards +Failed +1\/2/s);

  // The map is mended. A final Job that is resumed now refuses, and is not retried.
  s3.fault = undefined;
  await putMap(map);
  const refusal = await cluster.shell(`kubectl patch job/backfill-finish --patch '{"spec":{"suspend":false}}'
    kubectl wait job/backfill-finish --for=condition=failed --timeout=1h; kubectl logs job/backfill-finish`);
  expect(refusal).toMatch(/share \d of 2 is missing/);
  expect(await cluster.exitsOf("backfill-finish")).toEqual([1]);
  expect(await output.list("osrm_landing/")).toEqual([]);

  // The manual's remedy: delete and apply.
  const before = s3.calls.length;
  expect(await cluster.shell([remove, apply, follow, remove].join("\n"))).toContain("Status: success");
  expect(await resultsIn(output)).toEqual(expected);
  // Only the answers that the deleted pod could not store were routed again.
  expect(s3.calls.slice(before).filter(storesAnswers)).toHaveLength(1);
  expect((await logsOf(output)).map(({ status }) => status)).toEqual(["success", "pipeline_failed"]);
});
