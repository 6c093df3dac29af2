// The life of an appliance. scripts/boot-test runs it; the name keeps it out of the ordinary tests.
// The first case makes the image, with two maps, and each of the others boots a copy of it.
import { expect, test } from "bun:test";
import { townExtract } from "../../../src/engines/builtin/town-extract.ts";
import { BUSY_TAG, HOLD_TAG } from "../../../src/host/tags.ts";
import { consoleTail } from "../../../src/lambda/announce.ts";
import { newBucket } from "../../support/minio.ts";
import { s3Proxy } from "../../support/s3-proxy.ts";
import { waitFor } from "../../support/servers.ts";
import { s3Store } from "../../support/stores.ts";
import { newInstance, windowFrom } from "../cloud.ts";
import { openGate } from "../gate.ts";
import { logsOf, MONTH, publishedRows, putOrders, textsUnder } from "../orders.ts";
import { boot, emptyImage, fromGuest, type Guest } from "./guest.ts";
import { importStandIn, packerBuild, scriptAsExecutable, standInArchive } from "./provision.ts";

const bucket = await newBucket();

const write = (path: string, text: string, mode = "0644") => `f+~ ${path} ${mode} - - - ${btoa(text)}`;
const HAS_BOOTED = [
  "d /var/lib/osrm-distance 0755 osrm-distance osrm-distance",
  "f /var/lib/osrm-distance/has-booted 0644 osrm-distance osrm-distance",
];

const PROFILES = "motorcycle,bicycle";
const FLEET = {
  "input.vehicle": "modal",
  "osrm.vehicles": { motorcycle: { labels: ["moto"] }, bicycle: { labels: ["bicicleta"] } },
};
const modalOf = (row: number) => ({ modal: row % 2 ? "BICICLETA" : "Moto" });

/** A new instance on moto, with its own input and output, and 20 orders waiting. */
async function newNight(name: string, settings = {}, deployment = {}) {
  const [input, output] = ["in", "out"].map((side) => s3Store(`${bucket.url}/${name}/${side}`, bucket.endpoint));
  const [instance, s3] = await Promise.all([
    newInstance(),
    s3Proxy(bucket.endpoint),
    putOrders(input, name, 20, modalOf),
  ]);
  await instance.deploy({ "input.url": input.url, "output.url": output.url, ...settings }, deployment);
  return {
    input,
    output,
    instance,
    s3,
    statuses: async () => (await logsOf(output)).map(({ status }) => status),
    boot({ changes = [], booted = true, aws = instance.endpoint } = {}) {
      // What Terraform's user data writes, and the way to MinIO and moto.
      const environment = `OSRM_DISTANCE_HOST_PARAMETER=${instance.parameter}
        AWS_REGION=${process.env.AWS_REGION}
        AWS_ACCESS_KEY_ID=${process.env.AWS_ACCESS_KEY_ID}
        AWS_SECRET_ACCESS_KEY=${process.env.AWS_SECRET_ACCESS_KEY}
        AWS_EC2_METADATA_DISABLED=true
        AWS_ENDPOINT_URL=${fromGuest(aws)}
        AWS_ENDPOINT_URL_S3=${fromGuest(s3.url)}\n`;
      return boot(name, {
        instanceId: instance.id,
        servers: [aws, s3.url],
        changes: [write("/etc/osrm-distance/instance.env", environment), ...(booted ? HAS_BOOTED : []), ...changes],
      });
    },
  };
}

/** What the console shows at each stage. The job asks for its lease right after its first line. */
const STAGES = {
  "first request to S3": "writing to",
  "first answer from OSRM": "router.* is ready",
  "power-off": "Power down",
};

/** Boots until the guest is off, and prints when it reached each stage, by its own clock and by the host's. */
async function timedBoot(title: string, night, changes = []) {
  await using guest = night.boot({ changes });
  const text = await guest.poweredOff();
  const times = Object.entries(STAGES).flatMap(([stage, line]) => {
    const [, host, own] = RegExp(`^(\\d+) s .*\\[ *(\\d+\\.\\d)\\d*\\] .*${line}`, "m").exec(text) ?? [];
    return own ? `${stage} ${own} s (${host} s on the host)` : [];
  });
  console.log(`${title}, from power-on: ${times.join(", ")}; ${guest.cpuSeconds()} s of the host's CPU.`);
  return text;
}

/** systemd would have begun to power off by the time that the boot has no job left to do. */
async function expectStillOn(guest: Guest) {
  await guest.until('[ -z "$(systemctl list-jobs --no-legend)" ]');
  expect(await guest.run("sleep 5; systemctl is-system-running || true")).toMatch(/^(running|degraded)$/);
}

/** A job that waits, for an OSRM on a port of the guest where there is none. */
const WAITING = { "osrm.url": "http://127.0.0.1:5009", "osrm.ready_seconds": 3000, "osrm.container": null };
const JOB_IS_WAITING = "grep -rqs 'Waiting up to' /var/lib/osrm-distance/logs";
const JOB_PID = "$(cat /proc/$(systemctl show --value -p MainPID osrm-distance-boot)/task/*/children)";

test("Packer's scripts make an image whose containers route the probe", async () => {
  const [extract, archive] = [townExtract(), await standInArchive()];
  using files = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    fetch: ({ url }) => new Response(url.endsWith(".tar") ? archive : extract),
  });
  await emptyImage();
  await using guest = boot("provision", { servers: [files.url.origin], keep: true });
  await guest.until("docker info");
  await importStandIn(guest, `${fromGuest(files.url.origin)}/osrm.tar`);
  const map = {
    map_url: `${fromGuest(files.url.origin)}/town.osm?X-Amz-Credential=a/b&X-Amz-Signature=secret`,
    map_checksum: `sha256:${Bun.SHA256.hash(extract, "hex")}`,
    profile: PROFILES,
  };

  const foreign = await packerBuild("foreign", guest, { ...map, executable: scriptAsExecutable("exit 126") });
  expect(foreign).toMatchObject({ code: 1, output: expect.stringContaining("The executable does not run") });
  expect(foreign.output).not.toContain("prepare-map");

  const built = await packerBuild("extract", guest, map);
  expect(built.output).toMatch(/:5000 .*profile=motorcycle.*routes osrm.probe/);
  expect(built.output).toMatch(/:5001 .*profile=bicycle.*routes osrm.probe/);
  expect(built.output).toContain("needs 2.0 GB of memory");
  expect(built.output).not.toContain("secret");
  expect(built.code).toBe(0);
  const held = await guest.run("ls /opt/osrm; cat /opt/osrm/made-from");
  expect(held).toMatch(/map\.osrm\.cells.*no excludable classes/s);
  expect(held.split("\n")).not.toContainAnyValues(["extract.osm", "map.osm", "map.osrm.ebg"]);
  await guest.poweredOff("systemctl poweroff");
});

test("a new instance loads its map, runs doctor, and no job, and stops", async () => {
  const night = await newNight("first-boot", FLEET, { enabled: false });
  await using guest = night.boot({ booted: false });
  expect(await guest.poweredOff()).toMatch(/Finished .*osrm-first-read.*First boot: running doctor/s);
  const [{ text }] = await textsUnder(night.output, "osrm_runs/first-boot/");
  for (const check of ["settings", "disk", "memory", "osrm bicycle", "osrm motorcycle", "input", "output"])
    expect(text).toMatch(RegExp(`^ok +${check} `, "m"));
  expect([await night.statuses(), await night.instance.state()]).toEqual([[], "stopped"]);
});

test("a good night routes each vehicle on its map, publishes, logs and powers off", async () => {
  const night = await newNight("good", { ...FLEET, "input.exclude": ['odd "$name" \\*'] });
  const text = await timedBoot("A working window", night);
  expect([await night.statuses(), await night.instance.state()]).toEqual([["success"], "stopped"]);
  const rows = (await publishedRows(night.output)).filter(({ distance }) => distance > 1000);
  const paces = rows.map(
    ({ vehicle, distance, duration }) => `${vehicle} ${distance / duration < 5 ? "slow" : "fast"}`,
  );
  expect(paces.sort()).toEqual([...Array(10).fill("bicycle slow"), ...Array(10).fill("motorcycle fast")]);
  expect(Number(/The job has (\d+) s/.exec(text)[1])).toBeWithin(600, 27 * 60);
});

test("an empty window does not wait for a map that is never read to its end", async () => {
  const night = await newNight("empty", { "input.exclude": ["empty.parquet"] });
  const endlessRead = write("/usr/bin/find", "#!/bin/sh\nexec sleep infinity\n", "0755");
  const text = await timedBoot("An empty window", night, [endlessRead]);
  expect(text).toContain("No new files");
  expect([await night.statuses(), await night.instance.state()]).toEqual([["success"], "stopped"]);
});

test("a killed job leaves a failure log and powers off", async () => {
  const night = await newNight("killed", WAITING);
  await using guest = night.boot();
  await guest.until(JOB_IS_WAITING, `kill -KILL ${JOB_PID}`);
  await guest.poweredOff();
  const killed = { status: "pipeline_failed", text: expect.stringContaining("killed") };
  expect(await logsOf(night.output)).toMatchObject([killed]);
  expect(await night.instance.state()).toBe("stopped");
});

test("a hung job leaves a failure log and powers off", async () => {
  // The shortest window gives the soonest verdict, and the deadline is kept from ending the job first.
  const settings = { ...WAITING, "run.deadline_seconds": 3000 };
  const night = await newNight("hung", settings, { windows: [windowFrom(0, 1)] });
  await using guest = night.boot();
  // Frozen rather than stopped, since timeout(1) wakes a stopped process.
  const freezer = "/sys/fs/cgroup/system.slice/osrm-distance-boot.service/frozen";
  const freeze = `mkdir ${freezer}; echo 1 >${freezer}/cgroup.freeze; echo ${JOB_PID} >${freezer}/cgroup.procs`;
  await guest.until(JOB_IS_WAITING, freeze);
  await guest.poweredOff();
  const hung = { status: "pipeline_failed", text: expect.stringContaining("hung") };
  expect(await logsOf(night.output)).toMatchObject([hung]);
  expect(await night.instance.state()).toBe("stopped");
});

test("a missing map leaves container_restart, and the job powers off by itself when EC2 will not stop it", async () => {
  const night = await newNight("no-map", FLEET);
  const gate = await openGate({
    moto: night.instance.endpoint,
    allows: ({ action }) => action !== "ec2:StopInstances",
  });
  await using guest = night.boot({ changes: ["R /opt/osrm/bicycle"], aws: gate.env.AWS_ENDPOINT_URL });
  const text = await guest.poweredOff();
  const restart = { status: "container_restart", text: expect.stringContaining("container osrm_server_bicycle") };
  expect(await logsOf(night.output)).toMatchObject([restart]);
  expect(text).toContain("Powering off with systemctl poweroff");
  expect(text).not.toContain("Could not power off");
});

test("a boot that never reaches S3 says why on the console, where the stop Lambda finds it", async () => {
  const night = await newNight("no-s3", { "store.attempts": 1, "store.timeout_seconds": 3 });
  night.s3.fault = () => "stall";
  await using guest = night.boot();
  const tail = consoleTail(await guest.poweredOff()).join("\n");
  expect(tail).toMatch(/last words:.*Cannot upload the log.*no answer for 3 s.*end of the console:.*Power down/s);
  expect([await night.statuses(), await night.instance.state()]).toEqual([[], "stopped"]);
});

test("a hold skips the job and leaves the machine on, and so does a manual run", async () => {
  const { output, instance, statuses, ...night } = await newNight("held");
  await instance.tag(HOLD_TAG, "upgrading");
  await using guest = night.boot();
  await expectStillOn(guest);
  expect(await logsOf(output)).toMatchObject([{ status: "interrupted", text: expect.stringContaining("upgrading") }]);
  expect(await publishedRows(output)).toEqual([]);

  await instance.untag(HOLD_TAG);
  await guest.run("systemctl start osrm-distance");
  expect(await publishedRows(output)).toHaveLength(20);
  expect(await guest.run("cat /proc/net/tcp")).toContain("0100007F:1388 00000000:0000 0A");
  expect(await guest.run("cat /proc/$(pidof -s osrm-routed)/maps")).toContain("/data/map.osrm.");
  expect(await guest.run(`osrm-distance-job run --month ${MONTH} --reprocess`)).toContain("Total processado: 20");
  expect(await statuses()).toEqual(["success", "success", "interrupted"]);
  await expectStillOn(guest);
  expect([await instance.state(), await instance.tagged(BUSY_TAG)]).toEqual(["running", undefined]);

  await guest.run("touch /etc/osrm-distance/hold");
  await waitFor("the busy tag", async () => (await instance.tagged(BUSY_TAG)) === "hold file", 180);
  await guest.run("rm /etc/osrm-distance/hold");
  await waitFor("the tag to go", async () => !(await instance.tagged(BUSY_TAG)), 180);
});

test("a rebuild keeps the prepared maps in their order, and fails when a map cannot route the probe", async () => {
  await using guest = boot("rebuild", { servers: [] });
  await guest.until("docker info", "mv /usr/local/bin/osrm-distance /opt/earlier");
  const from = (more: string) => ({
    map_from_ami: "ami-earlier",
    profile: PROFILES,
    executable: scriptAsExecutable(`${more} exec /opt/earlier "$@"`),
  });
  const swapped = await packerBuild("swapped", guest, { ...from(""), profile: "bicycle,motorcycle" });
  expect(swapped).toMatchObject({ code: 1, output: expect.stringContaining(`maps are for ${PROFILES}`) });
  expect(await packerBuild("reuse", guest, from(""))).toMatchObject({ code: 0 });

  // What is left is an image for one vehicle.
  await guest.run("rm -r /opt/osrm/{bicycle,profiles}");
  const elsewhere = { ...from("OSRM_DISTANCE_OSRM_READY_SECONDS=20"), probe: "[[-46.65,-23.56],[-46.63,-23.55]]" };
  const wrongMap = await packerBuild("wrong-map", guest, { ...elsewhere, profile: "motorcycle" });
  expect(wrongMap).toMatchObject({ code: 1, output: expect.stringContaining("another region's") });
  expect(await guest.run("docker ps --all --format {{.Names}}; cut -d= -f1 /etc/osrm-distance/image.env")).toBe(
    "osrm_server\nOSRM_IMAGE\nOSRM_DISTANCE_OSRM_PROBE\nOSRM_DISTANCE_OSRM_PROFILE",
  );
});
