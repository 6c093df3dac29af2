// A qemu guest whose only ways in and out are forwarded ports on this machine's loopback.
import { appendFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { ROOT } from "../../support/needs.ts";
import { scratch, whenTestsEnd } from "../../support/scratch.ts";
import { freePort } from "../../support/servers.ts";

const BASE = join(ROOT, ".tools/guest");
export const SSH_KEY = join(BASE, "key");
export const RESULTS = join(ROOT, "dist/boot-test");

/** What Packer's scripts made. It outlasts the tests, so that one case can be run again without a build. */
export const IMAGE = join(RESULTS, "image.qcow2");

/** An address that exists only inside qemu. */
export const FORWARDED = "10.0.2.100";

/** The cheapest cipher under emulation. */
export const CIPHER = "chacha20-poly1305@openssh.com";

/** Nothing here concerns the appliance, and each unit costs an emulated boot seconds. */
const MASKED = [
  ...["configfs", "dm_mod", "drm", "efi_pstore", "fuse", "loop"].map((module) => `modprobe@${module}.service`),
  ...["dev-hugepages", "dev-mqueue", "sys-kernel-debug", "sys-kernel-tracing"].map((name) => `${name}.mount`),
  ...["getty.target", "e2scrub_reap.service", "systemd-binfmt.service", "systemd-update-utmp.service"],
];

const KERNEL_FLAGS = [
  "root=/dev/vda rw console=ttyS0 quiet systemd.show_status=yes",
  // Above all the first: qemu translates a program anew for every address that it is loaded at.
  "norandmaps mitigations=off init_on_alloc=0 audit=0 cryptomgr.notests tsc=reliable no_timer_check",
  ...MASKED.map((unit) => `systemd.mask=${unit}`),
];

/** How the guest reaches a server on this machine's loopback. */
export const fromGuest = (url: string) => url.replace("127.0.0.1", FORWARDED);

export async function emptyImage(image = IMAGE) {
  await Bun.$`qemu-img create -q -f qcow2 -F raw -b ${join(BASE, "base.img")} ${image}`;
}

interface Machine {
  /** The first disk. Consoles are written beside it. */
  image: string;
  /** Options of qemu. */
  hardware: string[][];
}

const APPLIANCE: Machine = { image: IMAGE, hardware: [["m", "3G"]] };

interface Options {
  instanceId?: string;
  /** The loopback servers that the guest may reach. */
  servers: string[];
  /** One more, which the guest finds at port 80. */
  web?: string;
  /** A port of the guest, which this machine finds on its own loopback. */
  exposed?: number;
  /** Lines of tmpfiles.d, which change the disk early in the boot, as cloud-init does. */
  changes?: string[];
  /** Whether what the boot writes stays in the image. */
  keep?: boolean;
  machine?: Machine;
}

export function boot(
  name: string,
  { instanceId = "none", servers, web, exposed, changes = [], keep = false, machine = APPLIANCE }: Options,
) {
  const sshPort = freePort();
  const forward = (url: string, port = new URL(url).port) =>
    `guestfwd=tcp:${FORWARDED}:${port}-cmd:socat - TCP:${new URL(url).host}`;
  const forwards = [...servers.map((url) => forward(url)), ...(web ? [forward(web, "80")] : [])];
  if (exposed) forwards.push(`hostfwd=tcp:127.0.0.1:${exposed}-:${exposed}`);
  const options = [
    ["machine", "q35"],
    // Emulated, wide vectors are slower than none, and a second core mostly waits for the first.
    ["cpu", "Nehalem"],
    ["smp", "1"],
    // The guest's clock counts 2 ns an instruction, so that a busy host trips none of the units' time limits.
    ["icount", "shift=1"],
    ["display", "none"],
    ["serial", "stdio"],
    ["kernel", join(BASE, "vmlinuz")],
    ["initrd", join(BASE, "initrd.img")],
    ["append", KERNEL_FLAGS.join(" ")],
    ["drive", `file=${machine.image},if=virtio,cache=unsafe,snapshot=${keep ? "off" : "on"}`],
    ...machine.hardware,
    ["nic", ["user,model=virtio-net-pci,restrict=on", `hostfwd=tcp:127.0.0.1:${sshPort}-:22`, ...forwards].join(",")],
    ["device", "virtio-rng-pci"],
    ["smbios", `type=2,asset=${instanceId}`],
    ["smbios", `type=11,value=io.systemd.credential.binary:tmpfiles.extra=${btoa(`${changes.join("\n")}\n`)}`],
  ];
  const flags = options.flatMap(([option, value]) => [`-${option}`, value]);
  const qemu = Bun.spawn(["qemu-system-x86_64", "-no-reboot", ...flags], {
    env: { ...process.env, TMPDIR: scratch() },
  });
  const poweredOn = performance.now();
  const seconds = () => Math.round((performance.now() - poweredOn) / 1000);
  const end = () => {
    qemu.kill();
    return qemu.exited;
  };
  whenTestsEnd(end);

  const console = join(dirname(machine.image), `${name}.log`);
  writeFileSync(console, "");
  const recorded = (async () => {
    for await (const line of createInterface(Readable.fromWeb(qemu.stdout))) {
      if (line) appendFileSync(console, `${seconds()} s ${line}\n`);
    }
  })();

  const login = ["StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "LogLevel=ERROR", "ConnectTimeout=60"];
  const ssh = [
    "ssh",
    "-F",
    "/dev/null",
    "-i",
    SSH_KEY,
    "-p",
    sshPort,
    "-c",
    CIPHER,
    ...login.map((each) => `-o${each}`),
  ];
  const attempt = (script: string, stdin: Blob = new Blob([])) =>
    Bun.$`${ssh} ubuntu@127.0.0.1 ${`sudo bash -c ${Bun.$.escape(script)}`} < ${stdin}`.nothrow().quiet();
  return {
    sshPort,
    cpuSeconds: () => Math.round(Number(qemu.resourceUsage().cpuTime.total) / 1e6),
    [Symbol.asyncDispose]: end,
    /** Runs a script as root, and returns what it printed. */
    async run(script: string, stdin?: Blob) {
      const { exitCode, stdout, stderr } = await attempt(script, stdin);
      if (exitCode !== 0) throw new Error(`${script} gave ${exitCode}: ${stdout}${stderr}`);
      return stdout.toString().trim();
    },
    /** Polls inside the guest, since each login costs it seconds. */
    async until(condition: string, then = ":") {
      const script = `until ${condition}; do sleep 2; done &>/dev/null; echo met; ${then}`;
      while (!(await attempt(script)).stdout.includes("met")) {
        if (qemu.exitCode !== null) throw new Error(`The guest went off before ${condition}. See ${console}.`);
        await Bun.sleep(3000);
      }
    },
    /** Waits for the guest to power off by itself, and returns its console, each line after its second. */
    async poweredOff(order?: string) {
      if (order) await attempt(order);
      await Promise.all([qemu.exited, recorded]);
      const text = await Bun.file(console).text();
      // qemu also ends, and with 0, on a reboot or a panic.
      if (!text.includes("reboot: Power down")) throw new Error(`The guest did not power down. See ${console}.`);
      return text;
    },
  };
}

export type Guest = ReturnType<typeof boot>;
