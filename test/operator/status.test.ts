import { expect, test } from "bun:test";
import { cli } from "../support/executable.ts";
import { hasMinio } from "../support/minio.ts";
import { newJob, orders, set } from "../support/orders.ts";
import { waitFor } from "../support/servers.ts";
import { inWords, plant, plantBookmark, result } from "./harness.ts";

test("status shows the runs, the months, and each file that needs attention, and writes nothing", async () => {
  const job = await newJob(hasMinio() ? "s3" : "folder");
  const exclude = set({ "input.exclude": ["skip.*"] });
  job.osrm.version = "2025-12-01";
  await job.add("2025-09/a.parquet", orders(0, 4));
  await job.add("2025-12/a.parquet", orders(0, 6));
  await job.run();
  await job.add("2025-12/bad.parquet", "not Parquet");
  const { json: failed } = await job.run();
  for (const file of ["2025-12/new", "2025-12/skip", "2025-09/late"]) await job.add(`${file}.parquet`, orders(7, 8));
  const before = await job.output.list("");

  const { code, json } = await job.cli("status", ...exclude);
  expect(code).toBe(0);
  expect(json).toMatchObject({
    runs: [
      {
        run_id: failed.run_id,
        status: "pipeline_failed",
        report: failed.report,
        log: expect.stringMatching(/failed\.log$/),
      },
      { status: "success", rows: { routed: 10 } },
    ],
    months: [
      { month: "2025-12", state: "open", rows: 6, source_files: 3 },
      { month: "2025-09", state: "closed", rows: 4 },
    ],
    waiting_files: ["2025-12/new.parquet"],
    failed_files: [{ file: "2025-12/bad.parquet", error: expect.stringContaining("not Parquet") }],
    late_files: ["2025-09/late.parquet"],
    excluded_files: ["2025-12/skip.parquet"],
    lease: null,
    map_version: "2025-12-01",
  });
  expect((await inWords(job, "status", ...exclude)).stdout).toMatch(/last run +pipeline_failed[\s\S]*2025-09 +closed/);
  expect(await job.output.list("")).toEqual(before);
});

test("status names the run that holds the lease, without waiting for it", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", orders(0, 3));
  job.osrm.fault = ({ probe }) => (probe ? undefined : "hang");
  const { child, ended } = job.start();
  await waitFor("routing", () => job.osrm.requests > 1);
  const { json } = await job.cli("status");
  child.kill("SIGKILL");
  await ended;
  expect(json.lease.holder).toMatch(/^\d{4}-\d\d-\d\d_/);
});

test("status reads the previous pipeline's output, with no input at hand", async () => {
  const { output, env } = await newJob();
  await plantBookmark(output, ["2025-01"]);
  await plant(output, "2025-01", "part-aaaaaaaa-000-00000", [result("a"), result("b")]);
  await output.put("osrm_success/2025-02-01_070000_success.log", "");
  await output.put("osrm_failed/2025-02-02_070000_osrm_timeout.log", "");
  await output.put("osrm_runs/2025-02-03_070000_00000000/summary.json", "{");
  expect((await cli(["status", "--output", output.url, "--json"], { env })).json).toMatchObject({
    runs: [{ status: "osrm_timeout", started_at: "2025-02-02T07:00:00.000Z" }, { status: "success" }],
    months: [{ month: "2025-01", state: "closed", rows: 2, unpublished_parts: 0 }],
    input_error: expect.stringContaining("input.url is not set"),
  });
});
