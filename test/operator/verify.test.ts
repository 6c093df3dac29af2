import { describe, expect, test } from "bun:test";
import { hasMinio } from "../support/minio.ts";
import { newJob, order, orders, set } from "../support/orders.ts";
import { fromParquet, toParquet } from "../support/parquet.ts";
import { inWords, plant, plantBookmark, result } from "./harness.ts";

test("verify passes after a night, and finds a planted missing key and a planted duplicate", async () => {
  const job = await newJob();
  await job.add("2025-11/a.parquet", orders(0, 30));
  await job.add("2025-12/a.parquet", orders(30, 60));
  await job.run();
  const verify = () => job.cli("verify");
  const sound = await verify();
  expect(sound.code).toBe(0);
  expect(sound.json).toMatchObject({ missing: 0, duplicated: 0, published: 60 });

  const [file] = new Bun.Glob("osrm_landing/**/dedupe_*").scanSync({ cwd: job.output.url, absolute: true });
  const [lost, twice, ...rest] = fromParquet(await Bun.file(file).bytes());
  await Bun.write(file, toParquet([twice, ...rest, twice, twice]));
  const { code, json } = await verify();
  expect(code).toBe(1);
  expect(json).toMatchObject({ missing: 1, duplicated: 1 });
  expect(json.months.flatMap((month) => month.missing_samples)).toMatchObject([{ key: lost.order_number }]);
  expect(json.months.flatMap((month) => month.duplicated_samples)).toMatchObject([{ key: twice.order_number }]);
});

describe("on the previous pipeline's output", () => {
  test("verify counts its dropped rows and its duplicates, and writes nothing", async () => {
    const job = await newJob(hasMinio() ? "s3" : "folder");
    await job.add("2025-10/a.parquet", orders(0, 3));
    await job.add("2025-12/a.parquet", [...orders(0, 4), order(9, { order_number: null })]);
    await job.add("2025-12/b.parquet", orders(0, 7));
    await plantBookmark(job.output, ["2025-10"]);
    await plant(job.output, "2025-10", "part-aaaaaaaa-000-00000", [result("K0"), result("K1"), result("K2")]);
    await plant(job.output, "2025-12", "consolidated-2025-12", [result("K0"), result("K1")]);
    await plant(job.output, "2025-12", "dedupe_0000aaaa_000", [{ ...result("K1"), source_file: "a" }, result("K2")]);
    await plant(job.output, "2025-12", "part-bbbbbbbb-000-00000", [result("K2"), result("K4")]);
    const before = await job.output.list("");

    const { code, json } = await job.cli("verify", ...set({ "run.block_rows": 3 }));
    expect(code).toBe(1);
    expect(json).toMatchObject({ missing: 4, unpublished: 1, duplicated: 1, keyless_rows: 1, source_rows: 15 });
    expect(json.months[0].missing_by_file).toEqual([
      { file: "2025-12/a.parquet", missing: 1 },
      { file: "2025-12/b.parquet", missing: 3 },
    ]);
    expect(json.months[0].missing_samples.at(-1)).toEqual({ key: "K6", file: "2025-12/b.parquet", row: 6 });
    expect((await job.cli("verify", "--month", "2025-10")).json).toMatchObject({
      status: "success",
      published: 3,
      changed: 0,
      unknown_pairs: 3,
    });
    expect(await job.output.list("")).toEqual(before);
  });
});

test("verify believes no ledger, and never passes over a file in silence", async () => {
  const job = await newJob();
  await job.add("2025-12/a.parquet", orders(0, 5));
  await job.run();
  await job.output.put("control/ledger/2025-12.json", "{");
  await job.add("2025-12/bad.parquet", "not Parquet");
  const broken = await job.cli("verify");
  expect(broken.code).toBe(1);
  expect(broken.json).toMatchObject({ missing: 0, unreadable: [{ file: "2025-12/bad.parquet" }] });

  const exclude = set({ "input.exclude": ["bad.*"] });
  expect((await job.cli("verify", ...exclude)).json).toMatchObject({
    status: "success",
    excluded: ["2025-12/bad.parquet"],
  });
  await job.add("2025-12/late.parquet", [order(7, { order_number: "\x1b[2JK7" })]);
  const { stdout } = await inWords(job, "verify", ...exclude);
  expect(stdout).toContain("\\u001b[2JK7  2025-12/late.parquet, row 0");
  expect(stdout).toContain("run --month 2025-12");
  expect((await job.cli("verify", "--month", "2024-01")).code).toBe(2);
});
