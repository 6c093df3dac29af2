// A qemu guest whose only ways in and out are forwarded ports on this machine's loopback.
import { join } from "node:path";
import { ROOT } from "../../support/needs.ts";
import { scratch, whenTestsEnd } from "../../support/scratch.ts";
import { freePort } from "../../support/servers.ts";

const BASE = join(ROOT, ".tools/guest");
export const SSH_KEY = join(BASE, "key");
export const CONSOLES = join(ROOT, "dist/boot-test");

/** An address that exists only inside qemu. */
const FORWARDED = "10.0.2.100";

/** How the guest reaches a server on this machine's loopback. */
export const fromGuest = (url: string) => url.replace("127.0.0.1", FORWARDED);

/** A disk that starts as a copy of `backing`. */
export async function newDisk(backing?: string) {
  const disk = join(scratch(), "disk.qcow2");
  await Bun.$`qemu-img create -q -f qcow2 -F ${backing ? "qcow2" : "raw"} -b ${backing ?? join(BASE, "base.img")} ${disk}`;
  return disk;
}

export function boot(name: string, disk: string, instanceId: string, servers: string[]) {
  const sshPort = freePort();
  const console = join(CONSOLES, `${name}.log`);
  const forwards = servers
    .map((url) => new URL(url).port)
    .map((port) => `guestfwd=tcp:${FORWARDED}:${port}-cmd:socat - TCP:127.0.0.1:${port}`);
  const options = {
    machine: "q35",
    cpu: "max",
    smp: "2",
    m: "3G",
    display: "none",
    serial: `file:${console}`,
    kernel: join(BASE, "vmlinuz"),
    initrd: join(BASE, "initrd.img"),
    append: "root=/dev/vda rw console=ttyS0 quiet mitigations=off systemd.show_status=yes",
    drive: `file=${disk},if=virtio,cache=unsafe`,
    nic: ["user,model=virtio-net-pci,restrict=on", `hostfwd=tcp:127.0.0.1:${sshPort}-:22`, ...forwards].join(","),
    device: "virtio-rng-pci",
    smbios: `type=2,asset=${instanceId}`,
  };
  const flags = Object.entries(options).flatMap(([option, value]) => [`-${option}`, value]);
  const qemu = Bun.spawn(["qemu-system-x86_64", "-no-reboot", ...flags]);
  const end = () => {
    qemu.kill();
    return qemu.exited;
  };
  whenTestsEnd(end);

  const login = ["StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "LogLevel=ERROR", "ConnectTimeout=60"];
  const ssh = ["ssh", "-F", "/dev/null", "-i", SSH_KEY, "-p", sshPort, ...login.map((option) => `-o${option}`)];
  const attempt = (script: string, stdin: Blob = new Blob([])) =>
    Bun.$`${ssh} ubuntu@127.0.0.1 ${`sudo bash -c ${Bun.$.escape(script)}`} < ${stdin}`.nothrow().quiet();
  const isOn = () => qemu.exitCode === null;
  return {
    sshPort,
    isOn,
    [Symbol.asyncDispose]: end,
    /** Runs a script as root, and returns what it printed. */
    async run(script: string, stdin?: Blob) {
      const { exitCode, stdout, stderr } = await attempt(script, stdin);
      if (exitCode !== 0) throw new Error(`${script} gave ${exitCode}: ${stdout}${stderr}`);
      return stdout.toString().trim();
    },
    async until(script: string) {
      while ((await attempt(script)).exitCode !== 0) {
        if (!isOn()) throw new Error(`The guest went off before ${script}. See ${console}.`);
        await Bun.sleep(3000);
      }
    },
    /** Waits for the guest to power off by itself, and returns its console. */
    async poweredOff(order?: string) {
      if (order) await attempt(order);
      await qemu.exited;
      const text = await Bun.file(console).text();
      // qemu also ends, and with 0, on a reboot or a panic.
      if (!text.includes("reboot: Power down")) throw new Error(`The guest did not power down. See ${console}.`);
      return text;
    },
  };
}

export type Guest = ReturnType<typeof boot>;
