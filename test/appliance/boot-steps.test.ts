import { describe, expect, test } from "bun:test";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { secondsLeftInWindow, timeLimits } from "../../src/host/deployment.ts";
import { BUSY_TAG, HOLD_TAG } from "../../src/host/tags.ts";
import { cli } from "../support/executable.ts";
import { hasMoto } from "../support/moto.ts";
import { waitFor } from "../support/servers.ts";
import { newSite } from "../support/stores.ts";
import { windowFrom } from "./cloud.ts";
import { openGate } from "./gate.ts";
import { newMachine } from "./machine.ts";
import { logsOf, publishedRows, putOrders, textsUnder } from "./orders.ts";

async function deployed(settings = {}, deployment = {}, options = {}) {
  const [machine, { input, output }] = await Promise.all([newMachine(options), newSite("folder")]);
  await putOrders(input, "orders");
  await machine.instance.deploy({ "input.url": input.url, "output.url": output.url, ...settings }, deployment);
  return { ...machine, output, logs: () => logsOf(output) };
}

const logWith = (status: string, text: string) => ({ status, text: expect.stringContaining(text) });

describe("the job's time", () => {
  const windows = ["04:00", "23:50"].map((start) => ({ start, minutes: 30 }));
  const schedule = { time_zone: "America/Sao_Paulo", windows };

  test("ends three minutes before the safety stop, however long the boot took", () => {
    expect(timeLimits(schedule, new Date("2026-01-05T07:04:00Z"), 200)).toEqual({ deadline: 1380, hung: 1470 });
    expect(timeLimits(schedule, new Date("2026-01-05T07:29:00Z"), 60).deadline).toBe(1);
  });

  test("follows a window across midnight", () => {
    expect(secondsLeftInWindow(schedule, new Date("2026-01-05T03:05:00Z"))).toBe(900);
    expect(secondsLeftInWindow(schedule, new Date("2026-01-05T03:20:00Z"))).toBeNull();
  });

  test("is one window, less the boot, on a machine started by hand", () => {
    expect(timeLimits(schedule, new Date("2026-01-05T15:00:00Z"), 200).deadline).toBe(1420);
  });
});

test("the default settings cannot turn a machine off", async () => {
  const { input, flags, env } = await newSite("folder");
  await putOrders(input, "orders");
  const { code, stderr } = await cli(["run", "--shutdown", "--osrm", "builtin", ...flags], { env });
  expect(stderr).toContain("The machine stays on");
  expect(code).toBe(0);
});

describe.skipIf(!hasMoto())("a boot", () => {
  test("stops its own instance, and only once the log is uploaded", async () => {
    const night = await deployed({ "output.audit_columns": false }, { windows: [windowFrom(10)] });
    let logsAtStop: string[];
    const allows = ({ action }) => {
      const folder = new Bun.Glob("osrm_success/*.log");
      if (action === "ec2:StopInstances") logsAtStop ??= [...folder.scanSync(night.output.url)];
      return true;
    };
    Object.assign(night.env, (await openGate({ moto: night.instance.endpoint, allows })).env);
    expect((await night.boot()).limits.deadline).toBeWithin(13 * 60, 17 * 60 + 1);
    expect(logsAtStop).toHaveLength(1);
    expect(await night.logs()).toMatchObject([{ status: "success" }]);
    expect(Object.keys((await publishedRows(night.output))[0])).toEqual(["order_number", "distance", "duration"]);
    expect([await night.instance.state(), night.poweredOff()]).toEqual(["stopped", false]);
  });

  test("powers off after a failure too, by command when EC2 refuses", async () => {
    const night = await deployed({ "osrm.url": "http://127.0.0.1:9", "osrm.ready_seconds": 0 });
    const allows = ({ action }) => action !== "ec2:StopInstances";
    Object.assign(night.env, (await openGate({ moto: night.instance.endpoint, allows })).env);
    await night.boot();
    expect(await night.logs()).toMatchObject([{ status: "osrm_timeout" }]);
    expect([await night.instance.state(), night.poweredOff()]).toEqual(["running", true]);
  });

  test.each([
    ["stays on for the safety stop", true],
    ["powers off before the cut-over, when no safety stop would come", false],
  ])("that cannot read its tags %s", async (_, enabled) => {
    const night = await deployed({}, { enabled });
    const allows = ({ action }) => !action.startsWith("ec2:");
    Object.assign(night.env, (await openGate({ moto: night.instance.endpoint, allows })).env);
    await night.boot();
    expect(await night.logs()).toMatchObject(enabled ? [{ status: "success" }] : []);
    expect([night.note("stay-on") !== null, night.poweredOff()]).toEqual([enabled, !enabled]);
  });

  test("leaves one failure log that gives the cause, and stops, when the job is killed", async () => {
    const night = await deployed({ "osrm.url": "http://127.0.0.1:9" });
    await night.step("fetch-settings");
    const job = night.begin("run --shutdown");
    const kept = new Bun.Glob("logs/*/*.log");
    await waitFor("the log", () => kept.scanSync(night.env.OSRM_DISTANCE_RUN_WORK_DIR).next().value);
    job.child.kill("SIGKILL");
    await job.ended;
    await night.step("after-job --shutdown", { SERVICE_RESULT: "oom-kill", EXIT_CODE: "killed", EXIT_STATUS: "KILL" });
    expect(await night.logs()).toMatchObject([logWith("pipeline_failed", "lack of memory")]);
    expect(await night.instance.state()).toBe("stopped");
  });

  test("leaves a failure log for a job that hung before it had one", async () => {
    const night = await deployed();
    await night.step("fetch-settings");
    await night.step("after-job --shutdown", { SERVICE_RESULT: "exit-code", EXIT_CODE: "exited", EXIT_STATUS: "124" });
    expect(await night.logs()).toMatchObject([logWith("pipeline_failed", "hung")]);
    expect(await night.instance.state()).toBe("stopped");
  });

  test("on hold in a window skips the job, says that it cost the night, and stays on", async () => {
    const night = await deployed();
    await night.instance.tag(HOLD_TAG, "new map");
    expect(await night.boot()).toMatchObject({ skipped: "hold" });
    expect(await night.logs()).toMatchObject([logWith("interrupted", "new map")]);
    expect([await night.instance.state(), night.poweredOff()]).toEqual(["running", false]);
    expect(night.note("stay-on")).not.toBeNull();
  });

  test("on hold by file outside the windows stays on quietly, and tells the scheduler", async () => {
    const night = await deployed({}, { windows: [windowFrom(120)] });
    await Bun.write(night.holdFile, "");
    expect(await night.boot()).toMatchObject({ skipped: "hold" });
    expect([await night.instance.state(), await night.logs()]).toEqual(["running", []]);
    await night.step("mark-busy");
    expect(await night.instance.tagged(BUSY_TAG)).toBe("hold file");
    rmSync(night.holdFile);
    await night.step("mark-busy");
    expect(await night.instance.tagged(BUSY_TAG)).toBeUndefined();
  });

  test("does not turn the machine off under a manual run that began meanwhile", async () => {
    const night = await deployed();
    await night.step("fetch-settings");
    mkdirSync(join(night.runtime, "manual/osrm-distance"), { recursive: true });
    expect((await night.step("run --shutdown")).stderr).toContain("held by a manual run");
    expect([await night.instance.state(), night.poweredOff()]).toEqual(["running", false]);
  });

  test("of a new instance runs doctor instead of the job, once", async () => {
    const night = await deployed({ "input.key": "order_id" }, {}, { booted: false });
    expect(await night.boot()).toMatchObject({ skipped: "first_boot" });
    expect((await textsUnder(night.output, "osrm_runs/first-boot/"))[0].text).toMatch(/^FAILED +input .*order_id/m);
    expect(await night.logs()).toMatchObject([logWith("pipeline_failed", "failed its checks")]);
    expect(await night.instance.state()).toBe("stopped");
    rmSync(join(night.runtime, "first-boot"));
    await night.step("fetch-settings");
    expect(night.note("first-boot")).toBeNull();
  });

  test("before the cut-over writes nothing and stops", async () => {
    const night = await deployed({}, { enabled: false });
    expect(await night.boot()).toMatchObject({ skipped: "not_enabled" });
    expect([await night.instance.state(), await night.output.list("")]).toEqual(["stopped", []]);
  });

  test("with a misspelt setting runs no job, and names it in a failure log", async () => {
    const night = await deployed({ "run.block_row": 5 });
    await night.boot();
    expect(await night.logs()).toMatchObject([logWith("invalid_usage", "Did you mean run.block_rows?")]);
    expect([await night.instance.state(), await publishedRows(night.output)]).toEqual(["stopped", []]);
  });

  test("takes settings that are valid only together", async () => {
    const fleet = { "input.vehicle": "modal", "osrm.vehicles": { car: { labels: [""] } } };
    const night = await deployed({
      "input.follow": ["city"],
      "input.carry": ["city"],
      "input.on_change": "replace",
      ...fleet,
    });
    expect((await night.step("fetch-settings")).code).toBe(0);
    expect(night.note("settings.env")).toContain("OSRM_DISTANCE_INPUT_VEHICLE");
    expect(night.note("settings.env")).toContain("OSRM_DISTANCE_INPUT_FOLLOW");
  });

  test("on too small a machine routes nothing, and says so in a failure log", async () => {
    const night = await deployed({ "run.min_memory_gb": 1e6 });
    await night.boot();
    expect(await night.logs()).toMatchObject([logWith("pipeline_failed", "Take a larger instance type")]);
    expect([await night.instance.state(), await publishedRows(night.output)]).toEqual(["stopped", []]);
  });

  test("goes on with the last settings when Parameter Store is out of reach", async () => {
    const night = await deployed();
    await night.step("fetch-settings");
    const settings = night.note("settings.env");
    rmSync(join(night.runtime, "settings.env"));
    const gate = await openGate({ allows: () => false });
    const { code, stderr } = await night.step("fetch-settings", gate.env);
    expect(stderr).toContain("ssm:GetParameter");
    expect([code, night.note("settings.env")]).toEqual([0, settings]);
  });
});
