// Every command gives the same account of a month: run, --month, --reprocess, shards, verify, explain and status.
import { describe, expect, test } from "bun:test";
import { inWords } from "../operator/harness.ts";
import { keysOf, newJob, order, orders, set } from "../support/orders.ts";

const REPLACE = set({ "input.on_change": "replace" });
const DECEMBER = ["--month", "2025-12"];
const MOVED = { order_longitude: -51.15 };
const BLANK = { order_latitude: null };

describe("under replace, once a later export has blanked one of 100 keys", () => {
  const kept = keysOf(orders(1, 100));

  /** `asked` gathers the requests for K0's destination that come after the first night. */
  async function withdrawn() {
    const job = await newJob();
    await job.add("2025-12/a.parquet", [order(0, MOVED), ...orders(1, 100)], "2025-12-01");
    await job.add("2025-12/b.parquet", [order(0, BLANK), ...orders(1, 100)], "2025-12-02");
    expect((await job.run(...REPLACE)).code).toBe(0);
    expect(keysOf(await job.published())).toEqual(kept);
    const asked = [];
    job.osrm.fault = ({ points, url }) => {
      if (points.some(([longitude]) => longitude === MOVED.order_longitude)) asked.push(url);
    };
    return { job, asked };
  }

  test("--reprocess routes the other 99 and publishes them once", async () => {
    const { job, asked } = await withdrawn();
    const { json } = await job.run(...REPLACE, ...DECEMBER, "--reprocess");
    expect(json).toMatchObject({ status: "success", rows: { routed: 99 }, months: [{ published: { length: 1 } }] });
    expect(asked).toEqual([]);
    expect(keysOf(await job.published())).toEqual(kept);
    expect((await job.cli("verify", ...REPLACE)).code).toBe(0);
  });

  test("--month routes nothing and publishes nothing", async () => {
    const { job, asked } = await withdrawn();
    const before = await job.output.list("osrm_landing/");
    const { json } = await job.run(...REPLACE, ...DECEMBER);
    expect(json).toMatchObject({ status: "success", rows: { routed: 0 }, months: [{ published: [] }] });
    expect(asked).toEqual([]);
    expect(await job.output.list("osrm_landing/")).toEqual(before);
  });

  test("deleting that export makes the key missing to verify and explain, until --month lands it", async () => {
    const { job } = await withdrawn();
    await job.input.delete(["2025-12/b.parquet"]);
    const explained = await job.cli("explain", "K0", "--offline", ...REPLACE);
    expect(explained.json.months[0].rows).toMatchObject([{ file: "2025-12/a.parquet", fate: "missing" }]);
    expect(await job.cli("verify", ...REPLACE)).toMatchObject({ code: 1, json: { missing: 1 } });

    expect((await job.run(...REPLACE, ...DECEMBER)).json).toMatchObject({ status: "success", rows: { routed: 1 } });
    expect(keysOf(await job.published())).toEqual(keysOf(orders(0, 100)));
    expect(await job.cli("verify", ...REPLACE)).toMatchObject({ code: 0, json: { missing: 0 } });
  });
});

test.each([
  ["an address", BLANK],
  ["a key", { order_number: null }],
])(
  "a month that landed under replace can be reprocessed, though its first file has rows without %s",
  async (_, blank) => {
    const job = await newJob();
    await job.add("2025-12/a.parquet", [...orders(0, 1000), ...orders(2000, 2120, blank)], "2025-12-01");
    await job.add("2025-12/b.parquet", orders(0, 1050), "2025-12-02");
    expect((await job.run(...REPLACE)).code).toBe(0);

    const { json } = await job.run(...REPLACE, ...DECEMBER, "--reprocess");
    expect(json).toMatchObject({ errors: [], status: "success", rows: { routed: 1050, rejected: 120 } });
    expect(keysOf(await job.published())).toEqual(keysOf(orders(0, 1050)));
    expect(await job.rejects()).toHaveLength(120);
  },
);

test("the shards of a reprocess under replace leave --finish nothing to route", async () => {
  const job = await newJob();
  for (const day of [1, 2, 3]) await job.add(`2025-12/${day}.parquet`, orders(0, day * 100), `2025-12-0${day}`);
  await job.run(...REPLACE);
  const flags = [...REPLACE, ...set({ "osrm.method": "route" }), ...DECEMBER, "--reprocess", "--job", "again"];
  const shards = await Promise.all(["0/2", "1/2"].map((shard) => job.run(...flags, "--shard", shard)));
  expect(shards.map(({ code }) => code)).toEqual([0, 0]);

  const { json } = await job.run(...flags, "--finish");
  expect(json).toMatchObject({ status: "success", rows: { routed: 300 }, traffic: { requests: 0 } });
  expect(keysOf(await job.published())).toEqual(keysOf(orders(0, 300)));
});

describe("run and verify count a key as changed when its last file lacks the routed pair", () => {
  const [A, B] = [order(0), order(0, MOVED)];
  const counts = async (job) => ({
    run: (await job.run()).json.changed,
    verify: (await job.cli("verify")).json.changed,
  });

  test.each([
    ["A, B, B", [A, B, B], 1],
    ["A, B, A", [A, B, A], 0],
  ])("over the pairs %s", async (_, rows, changed) => {
    const job = await newJob();
    for (const [at, row] of rows.entries()) await job.add(`2025-12/${at}.parquet`, [row], `2025-12-0${at + 1}`);
    expect(await counts(job)).toEqual({ run: changed, verify: changed });
  });

  test("also when the middle file arrives after the others were read", async () => {
    const job = await newJob();
    // K0 goes A, B, B, while K1 and K2 go A, B, A.
    await job.add("2025-12/a.parquet", orders(0, 3), "2025-12-01");
    await job.add("2025-12/c.parquet", [B, ...orders(1, 3)], "2025-12-03");
    expect(await counts(job)).toEqual({ run: 1, verify: 1 });
    await job.add("2025-12/b.parquet", orders(0, 3, MOVED), "2025-12-02");
    expect(await counts(job)).toEqual({ run: 1, verify: 1 });
  });
});

/** A run under keep has read November's second export, and left its 10 changed keys as they were. */
async function changedInNovember() {
  const job = await newJob();
  await job.add("2025-11/a.parquet", orders(0, 10), "2025-11-01");
  await job.add("2025-11/b.parquet", orders(0, 10, MOVED), "2025-11-02");
  await job.add("2025-12/a.parquet", orders(100, 120), "2025-12-01");
  expect((await job.run()).json).toMatchObject({ status: "success", changed: 10 });
  return job;
}

test("rows that a night replaces in one month take nothing from the duplicates of another", async () => {
  const job = await changedInNovember();
  await job.add("2025-12/b.parquet", orders(100, 120), "2025-12-02");
  const { json } = await job.run(...REPLACE);
  expect(json).toMatchObject({ status: "success", changed: 10 });
  expect(json.rows).toEqual({ read: 30, routed: 10, duplicates: 20, rejected: 0 });
});

test("status shows a month that awaits replacing, until a run has replaced its keys", async () => {
  const job = await changedInNovember();
  const awaiting = async () => {
    const { months } = (await job.cli("status", ...REPLACE)).json;
    return Object.fromEntries(months.map(({ month, awaits_replacing }) => [month, awaits_replacing]));
  };
  expect(await awaiting()).toEqual({ "2025-11": true, "2025-12": false });
  expect((await inWords(job, "status", ...REPLACE)).stdout).toContain("awaits replacing");

  await job.run(...REPLACE);
  expect(await awaiting()).toEqual({ "2025-11": false, "2025-12": false });
  expect((await inWords(job, "status", ...REPLACE)).stdout).not.toContain("awaits replacing");
});

test("verify warns of a file's rows without a key exactly when run fails the file for them", async () => {
  const keyless = orders(5000, 5150, { order_number: null });
  const judge = async (second) => {
    const job = await newJob();
    await job.add("2025-12/a.parquet", [...orders(0, 1000), ...keyless], "2025-12-01");
    expect((await job.run()).code).toBe(0);
    await job.add("2025-12/b.parquet", [...second, ...keyless], "2025-12-02");
    const failed = (await job.run()).json.failed_files;
    const { warnings } = (await job.cli("verify")).json;
    return { failed, warned: warnings.filter(({ code }) => code === "mostly_rejected").map(({ message }) => message) };
  };
  // A month-to-date export repeats the first file's keys, so its 150 rows without a key may be the first file's too.
  expect(await judge(orders(0, 1100))).toEqual({ failed: [], warned: [] });
  expect(await judge(orders(1000, 1100))).toEqual({
    failed: ["2025-12/b.parquet"],
    warned: [expect.stringContaining("2025-12/b.parquet")],
  });
});
