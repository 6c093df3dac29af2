// The life of an appliance, in order. scripts/boot-test runs it; the name keeps it out of the ordinary tests.
import { afterAll, expect, test } from "bun:test";
import { BUSY_TAG, HOLD_TAG } from "../../../src/host/tags.ts";
import { newBucket } from "../../support/minio.ts";
import { waitFor } from "../../support/servers.ts";
import { s3Store } from "../../support/stores.ts";
import { newInstance, windowFrom } from "../cloud.ts";
import { logsOf, MONTH, publishedRows, putOrders, textsUnder } from "../orders.ts";
import { boot, fromGuest, type Guest, newDisk } from "./guest.ts";
import { EXTRACT, loadStandIn, packerBuild } from "./provision.ts";

const bucket = await newBucket();
const instance = await newInstance();
const maps = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response(EXTRACT) });
afterAll(() => maps.stop());
const servers = [bucket.endpoint, instance.endpoint, maps.url.origin];
const image = await newDisk();

/** What Terraform's user data writes, and the way to MinIO and moto. */
const INSTANCE_ENV = `OSRM_DISTANCE_HOST_PARAMETER=${instance.parameter}
AWS_REGION=${process.env.AWS_REGION}
AWS_ACCESS_KEY_ID=${process.env.AWS_ACCESS_KEY_ID}
AWS_SECRET_ACCESS_KEY=${process.env.AWS_SECRET_ACCESS_KEY}
AWS_EC2_METADATA_DISABLED=true
AWS_ENDPOINT_URL=${fromGuest(instance.endpoint)}
AWS_ENDPOINT_URL_S3=${fromGuest(bucket.endpoint)}
`;

/** Deploys a fresh input and output, with 20 orders waiting, and starts the instance on moto. */
async function newNight(name: string, settings = {}, more = {}) {
  const [input, output] = ["in", "out"].map((side) => s3Store(`${bucket.url}/${name}/${side}`, bucket.endpoint));
  await putOrders(input, name);
  await instance.deploy({ "input.url": input.url, "output.url": output.url, ...settings }, more);
  await instance.start();
  return { input, output, statuses: async () => (await logsOf(output)).map(({ status }) => status) };
}

/** systemd would have powered off by the time that the boot has no job left to do. */
async function expectStillOn(guest: Guest) {
  await guest.until('[ -z "$(systemctl list-jobs --no-legend)" ]');
  await Bun.sleep(10_000);
  expect(await guest.run("systemctl is-system-running || true")).toMatch(/^(running|degraded)$/);
  expect(await instance.state()).toBe("running");
}

/** A job that waits, for an OSRM on a port of the guest where there is none. */
const WAITING = { "osrm.url": "http://127.0.0.1:5001", "osrm.ready_seconds": 3000, "osrm.container": null };
const JOB_IS_WAITING = "grep -rqs 'Waiting up to' /var/lib/osrm-distance/logs";
const JOB_PID = "$(cat /proc/$(systemctl show --value -p MainPID osrm-distance-boot)/task/*/children)";

test("Packer's scripts make an image whose container routes the probe", async () => {
  await using guest = boot("provision", image, "none", servers);
  await guest.until("docker info");
  await loadStandIn(guest);
  const built = await packerBuild("extract", guest, {
    map_url: `${fromGuest(maps.url.origin)}/grid.osm`,
    map_checksum: `sha256:${Bun.SHA256.hash(EXTRACT, "hex")}`,
  });
  expect(built.output).toContain("routes osrm.probe");
  expect(built.code).toBe(0);
  const files = (await guest.run("ls /opt/osrm")).split("\n");
  expect(files).toContain("map.osrm.cells");
  expect(files).not.toContainAnyValues(["map.osm", "map.osrm.ebg"]);
  await guest.run("cat >/etc/osrm-distance/instance.env", new Blob([INSTANCE_ENV]));
  await guest.poweredOff("systemctl poweroff");
});

test("a new instance runs doctor, and no job, and stops", async () => {
  const { output, statuses } = await newNight("first", {}, { enabled: false });
  await using guest = boot("first-boot", image, instance.id, servers);
  await guest.poweredOff();
  const [{ text }] = await textsUnder(output, "osrm_runs/first-boot/");
  for (const check of ["settings", "disk", "osrm", "input", "output"])
    expect(text).toMatch(RegExp(`^ok +${check} `, "m"));
  expect(await statuses()).toEqual([]);
  expect(await instance.state()).toBe("stopped");
});

test("a good night publishes, logs and powers off", async () => {
  const { output, statuses } = await newNight("good", { "input.exclude": ['odd "$name" \\*'] });
  await using guest = boot("good-night", await newDisk(image), instance.id, servers);
  const console = await guest.poweredOff();
  expect(await statuses()).toEqual(["success"]);
  expect((await publishedRows(output)).filter(({ distance }) => distance > 1000)).toHaveLength(20);
  expect(await instance.state()).toBe("stopped");
  expect(Number(/The job has (\d+) s/.exec(console)[1])).toBeWithin(600, 27 * 60);
});

test("a killed job leaves a failure log and powers off", async () => {
  const { output } = await newNight("killed", WAITING);
  await using guest = boot("killed", await newDisk(image), instance.id, servers);
  await guest.until(JOB_IS_WAITING);
  await guest.poweredOff(`kill -KILL ${JOB_PID}`);
  expect(await logsOf(output)).toMatchObject([{ status: "pipeline_failed", text: expect.stringContaining("killed") }]);
  expect(await instance.state()).toBe("stopped");
});

const damaged = Promise.withResolvers<string>();

test("a hold skips the job and leaves the machine on, and so does a manual run", async () => {
  const { output, statuses } = await newNight("held");
  await instance.tag(HOLD_TAG, "upgrading");
  const disk = await newDisk(image);
  await using guest = boot("held", disk, instance.id, servers);
  try {
    await expectStillOn(guest);
    expect(await logsOf(output)).toMatchObject([{ status: "interrupted", text: expect.stringContaining("upgrading") }]);
    expect(await publishedRows(output)).toEqual([]);
    expect(await guest.run("cat /proc/net/tcp")).toContain("0100007F:1388 00000000:0000 0A");

    await instance.untag(HOLD_TAG);
    await guest.run("systemctl start osrm-distance");
    expect(await publishedRows(output)).toHaveLength(20);
    expect(await guest.run(`osrm-distance-job run --month ${MONTH} --reprocess`)).toContain("Total processado: 20");
    expect(await statuses()).toEqual(["success", "success", "interrupted"]);
    await expectStillOn(guest);
    expect(await instance.tagged(BUSY_TAG)).toBeUndefined();

    await guest.run("touch /etc/osrm-distance/hold");
    await waitFor("the busy tag", async () => (await instance.tagged(BUSY_TAG)) === "hold file", 180);
    await guest.run("rm /etc/osrm-distance/hold");
    await waitFor("the tag to go", async () => !(await instance.tagged(BUSY_TAG)), 180);
  } finally {
    await instance.untag(HOLD_TAG);
    await guest.poweredOff("rm -r /opt/osrm; systemctl poweroff").finally(() => damaged.resolve(disk));
  }
});

test("a missing map leaves container_restart, and the job powers off by itself when EC2 will not stop it", async () => {
  const { statuses } = await newNight("no-map");
  await using guest = boot("no-map", await damaged.promise, "i-0000000000000dead", servers);
  const console = await guest.poweredOff();
  expect(await statuses()).toEqual(["container_restart"]);
  expect(console).toContain("Powering off with systemctl poweroff");
  expect(console).not.toContain("Could not power off");
});

test("a hung job leaves a failure log and powers off", async () => {
  const { output } = await newNight("hung", WAITING, { windows: [windowFrom(0, 10)] });
  await using guest = boot("hung", await newDisk(image), instance.id, servers);
  await guest.until(JOB_IS_WAITING);
  // Frozen rather than stopped, since timeout(1) wakes a stopped process.
  const freezer = "/sys/fs/cgroup/system.slice/osrm-distance-boot.service/frozen";
  await guest.poweredOff(
    `mkdir ${freezer}; echo 1 >${freezer}/cgroup.freeze; echo ${JOB_PID} >${freezer}/cgroup.procs`,
  );
  expect(await logsOf(output)).toMatchObject([{ status: "pipeline_failed" }]);
  expect(await instance.state()).toBe("stopped");
});

test("a rebuild keeps the prepared map, and fails when that cannot route the probe", async () => {
  await instance.tag(HOLD_TAG);
  await newNight("rebuild", { "osrm.ready_seconds": 60 });
  await using guest = boot("rebuild", await newDisk(image), instance.id, servers);
  await expectStillOn(guest);
  const from = { map_from_ami: "ami-earlier" };
  expect(await packerBuild("reuse", guest, from)).toMatchObject({ code: 0 });
  const wrongMap = await packerBuild("wrong-map", guest, { ...from, probe: "[[-46.65,-23.56],[-46.63,-23.55]]" });
  expect(wrongMap).toMatchObject({ code: 1, output: expect.stringContaining("another region's") });
});
