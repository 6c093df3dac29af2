// The boot test's guest as a build machine, a Docker host and a Kubernetes node.
import { join } from "node:path";
import release from "../../../src/engines/osrm/release.json";
import { boot, FORWARDED, fromGuest } from "../../appliance/boot/guest.ts";
import { ROOT } from "../../support/needs.ts";
import { freePort, waitFor } from "../../support/servers.ts";
import type { Cluster } from "./control-plane.ts";

export const RESULTS = join(ROOT, "dist/container-test");

/** The guest's disk once it holds the container image. It outlasts the tests, so that one case can run alone. */
export const DISK = join(RESULTS, "disk.qcow2");

const machine = {
  image: DISK,
  hardware: [
    // The memory that pod.yaml is written for. The guest takes far less from this machine.
    ["m", "16G"],
    ["drive", `file=${join(ROOT, ".tools/kit.img")},format=raw,if=virtio,cache=unsafe,snapshot=on`],
  ],
};

/** A clock that counts instructions falls behind, and S3 refuses a request that is 15 minutes old. */
const KEEP_TIME = "while sleep 10; do xargs -I_ date --set @_ </sys/class/rtc/rtc0/since_epoch >/dev/null; done";

/** Boots the guest, with `paths` of this checkout copied to /checkout. */
export async function bootHost(name: string, paths: string[], options: Parameters<typeof boot>[1]) {
  const guest = boot(name, { ...options, machine });
  await guest.until("docker info");
  const files = Bun.$`git ls-files -z --cached --others --exclude-standard ${paths} | tar --null -cT -`;
  await guest.run(
    `set -e; mkdir -p /kit /checkout /root/.docker/cli-plugins; mount /dev/vdb /kit; tar -xC /checkout
    ln -sf /kit/bin/docker-* /root/.docker/cli-plugins
    systemd-run --quiet sh -c '${KEEP_TIME}'`,
    await files.cwd(ROOT).blob(),
  );
  return {
    ...guest,
    /** Runs commands in /checkout until one fails. They show on the console as they run. */
    shell: (commands: string) =>
      guest.run(`set -eo pipefail; cd /checkout; export DOCKER_BUILDKIT=1\n{\n${commands}\n} 2>&1 | tee /dev/console`),
  };
}

export type Host = Awaited<ReturnType<typeof bootHost>>;

/** Boots the guest as the cluster's one node. Its pods may reach the server at `s3`. */
export async function bootNode(cluster: Cluster, s3: string) {
  const [script, exposed] = ["test/deploy/guest/start-kubelet.sh", freePort()];
  const node = await bootHost("node", [script], { servers: [cluster.url, s3], exposed });
  await node.run(
    `mkdir /etc/kubernetes && tar -xC /etc/kubernetes && /checkout/${script} ${fromGuest(cluster.url)} ${exposed}`,
    await Bun.$`tar -cC ${cluster.secrets} .`.blob(),
  );
  const isReady = () => cluster.shell("sleep 10; kubectl wait node/127.0.0.1 --for=condition=ready --timeout=5m");
  await waitFor("the kubelet", isReady, 1800);
  return node;
}

/** Gives the stand-ins the tags of the Dockerfile's base images, so that Docker asks no registry. */
export const importBaseImages = (host: Host) =>
  host.shell(`docker import --change 'ENV NPM_CONFIG_REGISTRY=http://${FORWARDED}/npm/' /kit/node.tar node:24-slim
    docker import --change 'WORKDIR /opt' /kit/osrm.tar ${release.image}`);

/** Takes the place of `docker push`. A pod also needs an image that only sleeps. */
export const giveToKubelet = (host: Host, image: string) =>
  host.shell(`tar -ch /bin/sleep $(ldd /bin/sleep | grep -o '/[^ ]*') |
      docker import --change 'ENTRYPOINT ["/bin/sleep", "infinity"]' - pause
    docker save pause ${image} | ctr --namespace k8s.io images import -`);
