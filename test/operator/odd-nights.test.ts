import { beforeAll, describe, expect, test } from "bun:test";
import { systemClock } from "../../src/core/clock.ts";
import { straightLineMeters } from "../../src/core/geometry.ts";
import { personal } from "../../src/core/personal.ts";
import { emptyAnswers, Verdict } from "../../src/core/rows.ts";
import { seededRandom } from "../../src/engines/builtin/random.ts";
import { RunRecorder } from "../../src/runs/recorder.ts";
import { Tally } from "../../src/runs/tally.ts";
import { RunLog } from "../../src/telemetry/run-log.ts";
import { newJob, orders } from "../support/orders.ts";
import { inWords, type Job } from "./harness.ts";

const HOUR = 3_600_000;
const MONDAY = Date.parse("2025-09-01T07:00:00Z");
const WEEK = [1, 0.95, 1, 1.05, 1.3, 0.6, 0.25];
const CENTROID = [-51.217712, -30.034647];

/** Just what the recorder asks of a store. */
function newOutput(files = new Map<string, string>()) {
  return {
    url: "memory",
    files,
    list: async () => [...files.keys()].sort().map((key) => ({ key })),
    get: async (key) => (files.has(key) ? { bytes: Buffer.from(files.get(key)) } : null),
    put: async (key, text) => files.set(key, text),
  };
}

/** Shows the recorder a night of orders, each about 1.5 km from one of 40 stores, and returns its warnings. */
async function night(output, day: number, count: number, odd = {}) {
  const { hour = 0, shuffled, centroid = 0, rejects = 0.01, firstRow = 0, command = "run", error, ...more } = odd;
  const random = seededRandom(day * 24 + hour);
  const store = (n: number) => [-51.25 + (n % 8) * 0.02, -30.1 + Math.floor(n / 8) * 0.025];
  const degrees = new Float64Array(count * 4);
  const answers = emptyAnswers(count);
  for (let row = 0; row < count; row++) {
    const origin = store(row % 40);
    const reach = 0.013 * Math.exp((random() + random() + random() - 1.5) * 1.6);
    const angle = random() * 2 * Math.PI;
    const [x, y] = shuffled ? store(Math.floor(random() * 40)) : origin;
    const destination = random() < centroid ? CENTROID : [x + reach * Math.cos(angle), y + reach * Math.sin(angle)];
    degrees.set([...origin, ...destination], row * 4);
    answers.distances[row] = 1.2 * straightLineMeters(...origin, ...destination);
    answers.verdicts[row] = random() < rejects ? Verdict.no_route : Verdict.routed;
  }
  const winners = Uint32Array.from(answers.verdicts.keys()).filter((row) => answers.verdicts[row] === Verdict.routed);

  const started = new Date(MONDAY + (day * 24 + hour) * HOUR);
  const clock = { ...systemClock, now: () => started };
  const log = new RunLog({ write() {} }, clock);
  const tally = new Tally(command, log, clock);
  const runId = `${started.toISOString().slice(0, 16)}_0`;
  const recorder = new RunRecorder({ runId, tally, clock, log, stop: new AbortController().signal }, output);
  recorder.block({ firstRow, coordinates: { degrees } }, { verdicts: answers.verdicts, answers, winners });
  tally.rows[Verdict.routed] = winners.length;
  tally.rows[Verdict.no_route] = count - winners.length;
  if (error) await tally.attempt(() => tally.timed("route", {}, () => Promise.reject(new Error(error))));
  const summary = {
    ...tally.summary(runId, { input: {}, osrm: {} }),
    new_rejects: count - winners.length,
    nightly: true,
  };
  await recorder.finish({ ...summary, ...more });
  return log.warnings;
}

const codes = (warnings) => warnings.map(({ code }) => code);

describe("after sixty nights", () => {
  const past = newOutput();
  const raised = [];
  const fork = () => newOutput(new Map(past.files));
  beforeAll(async () => {
    const noise = seededRandom(7);
    let waiting = 0;
    for (let day = 0; day < 60; day++) {
      const peak = day >= 24 && day < 28 ? 2 : 1;
      waiting += Math.round(1000 * WEEK[day % 7] * peak * (0.85 + 0.3 * noise()));
      const down = day >= 38 && day < 42;
      if (!down) raised.push(...(await night(past, day, waiting)));
      if (!down) waiting = 0;
      if (day % 3 === 0) raised.push(...(await night(past, day, day % 9 === 0 ? 12 : 0, { hour: 5 })));
    }
  });

  test("weekends, a peak, a backlog, and noon windows with few rows or none have raised nothing", () => {
    expect(raised).toEqual([]);
  });

  test.each([
    ["unusual_distance", 1000, { shuffled: true }, /is [5-9]\.?\d? km, where 1\.\d km is usual/],
    ["common_destination", 1000, { centroid: 0.1 }, /^(9|1[01])\.\d% .* -51\.22, .* -30\.03, where 0\.1\d% is usual/],
    ["few_rows", 100, {}, /had 100 new rows, where about [\d,]{3,5} are usual/],
    ["many_rejects", 1000, { rejects: 0.08 }, /^\d\.\d% of the new rows are rejected .* where [01]\.\d+% is usual/],
  ])("%s says what was seen and what is usual, two nights running", async (code, count, odd, message) => {
    const output = fork();
    for (const day of [60, 61]) {
      expect(await night(output, day, count, odd)).toEqual([{ code, message: expect.stringMatching(message) }]);
    }
    expect(await night(output, 62, 250)).toEqual([]);
    expect([...output.files.values()].join()).not.toMatch(/51\.2177|30\.0346/);
  });

  test("a night with no export is odd once a day, for as long as the export stays away", async () => {
    const output = fork();
    const message = expect.stringMatching(/had 0 new rows, where about [\d,]{3,5} are usual.* has arrived/);
    for (let day = 60; day < 85; day++) {
      expect(await night(output, day, 0)).toEqual([{ code: "few_rows", message }]);
      expect(await night(output, day, 0, { hour: 0.5 })).toEqual([]);
      expect(await night(output, day, 0, { hour: 8 })).toEqual([]);
    }
  });

  test("a day's runs are added up", async () => {
    const output = fork();
    expect(await night(output, 60, 1000, { hour: -3 })).toEqual([]);
    expect(await night(output, 60, 0)).toEqual([]);
    expect(await night(output, 60, 1, { hour: 1 })).toEqual([]);
    expect(codes(await night(output, 61, 10))).toEqual(["few_rows"]);
    expect((await night(output, 61, 10, { hour: 8 }))[0].message).toStartWith("The day's 2 runs had 20 new rows");
    expect(await night(output, 61, 600, { hour: 9 })).toEqual([]);
    expect(codes(await night(output, 63, 1, { hour: -5 }))).toEqual(["few_rows"]);
  });

  test("the two halves of a night that was cut short or killed are not odd", async () => {
    const output = fork();
    expect(await night(output, 60, 50, { status: "deadline", rejects: 0 })).toEqual([]);
    expect(await night(output, 60, 900, { hour: 0.5, status: "deadline", rejects: 0 })).toEqual([]);
    expect(await night(output, 60, 50, { hour: 1, rejects: 0.25 })).toEqual([]);
    expect(await night(output, 61, 50, { firstRow: 1000 })).toEqual([]);
    expect(codes(await night(output, 62, 80))).toEqual(["few_rows"]);
  });

  test("an operator's run is neither compared nor remembered", async () => {
    const output = fork();
    expect(await night(output, 60, 50, { nightly: false, shuffled: true })).toEqual([]);
    expect(await night(output, 60, 50, { hour: 1, command: "forget" })).toEqual([]);
    expect(codes(await night(output, 61, 80))).toEqual(["few_rows"]);
  });

  test("a night says that it was not compared, unless the store is back by its end", async () => {
    const down = () => Promise.reject(new Error("S3 is down."));
    expect(await night({ ...fork(), list: down }, 60, 100)).toMatchObject([{ code: "not_compared" }]);
    const lists = [down, past.list];
    expect(codes(await night({ ...fork(), list: () => lists.shift()() }, 60, 100))).toEqual(["few_rows"]);
  });

  test("the summaries of format 1 count as history", async () => {
    const output = fork();
    for (const [key, text] of output.files) {
      if (!key.endsWith("summary.json")) continue;
      const { command, nightly, changed, new_rejects, warnings, new_rows, ...released } = JSON.parse(text);
      output.files.set(key, JSON.stringify(released));
    }
    const found = await night(output, 60, 150, { shuffled: true, centroid: 0.2, rejects: 0.2 });
    expect(codes(found)).toEqual(expect.arrayContaining(["unusual_distance", "many_rejects", "common_destination"]));
    expect(codes(await night(output, 61, 100))).toEqual(["few_rows"]);
  });
});

test("six nights are too few to call a seventh odd", async () => {
  const output = newOutput();
  for (let day = 0; day < 6; day++) await night(output, day, 300);
  expect(await night(output, 6, 300, { shuffled: true })).toEqual([]);
  expect(codes(await night(output, 7, 20))).toEqual(["few_rows"]);
});

test("a weekday that turns quiet is odd twice, and then usual", async () => {
  const output = newOutput();
  const odd = [];
  for (let day = 0; day < 35; day++) {
    if ((await night(output, day, day > 7 && day % 7 === 6 ? 20 : 200)).length > 0) odd.push(day);
  }
  expect(odd).toEqual([13, 20]);
});

test.each([
  ["at weekends", (day) => day % 7 < 5 && day !== 30, [30]],
  ["on a weekday, from some week on", (day) => day < 14 || day % 7 !== 3, [17, 24]],
  ["every other day, and then for good", (day) => day % 2 === 0 && day < 31, [33, 34]],
  ["on no fixed days", (day) => ![1, 3, 6, 12, 16, 21, 25, 29, 33].includes(day), [12]],
])("where exports skip days %s, only the unusual ones are odd", async (_, hasExport, expected) => {
  const output = newOutput();
  const odd = [];
  for (let day = 0; day < 35; day++) {
    if ((await night(output, day, hasExport(day) ? 50 : 0)).length > 0) odd.push(day);
    expect(await night(output, day, 0, { hour: 8 })).toEqual([]);
  }
  expect(odd).toEqual(expected);
});

test("a job that runs every two hours warns once, when the export is due", async () => {
  const output = newOutput();
  const odd = [];
  for (let day = 0; day < 10; day++) {
    for (let hour = 0; hour < 24; hour += 2)
      if ((await night(output, day, hour === 6 && day < 9 ? 50 : 0, { hour })).length > 0) odd.push([day, hour]);
  }
  expect(odd).toEqual([[9, 6]]);
});

test("runs that follow each other closely are compared before there is a week of days", async () => {
  const output = newOutput();
  for (let run = 0; run < 7; run++) await night(output, 0, 300, { hour: run / 10 });
  expect(codes(await night(output, 0, 1, { hour: 1 }))).toEqual(["few_rows"]);
});

test("in status --check, an empty run at noon does not clear the night's warning, but the late export does", async () => {
  const job = await newJob();
  const problems = async () => (await job.cli("status", "--check")).json.check.problems;
  const summaries = async () => (await job.list("osrm_runs/")).filter((key) => key.endsWith("summary.json"));
  const storeEarlier = async (summary, hours: number) => {
    const started_at = new Date(Date.parse(summary.started_at) - hours * HOUR).toISOString();
    await job.output.put(
      `osrm_runs/${started_at.slice(0, 19)}_0/summary.json`,
      JSON.stringify({ ...summary, started_at }),
    );
  };
  const runAfter = async (hours: number) => {
    for (const key of await summaries()) {
      const summary = JSON.parse(await job.text(key));
      await job.output.delete([key]);
      await storeEarlier(summary, hours);
    }
    await job.output.delete(await job.list("osrm_success/"));
    return codes((await job.run()).json.warnings);
  };
  await job.add("2025-12/a.parquet", orders(0, 40));
  await job.run();
  const first = JSON.parse(await job.text((await summaries())[0]));
  for (let day = 1; day < 7; day++) await storeEarlier(first, day * 24);

  expect(await runAfter(24)).toEqual(["few_rows"]);
  expect(await runAfter(8)).toEqual([]);
  expect(await problems()).toEqual([expect.stringMatching(/^few_rows: The run had 0 new rows.* \(from the run of /)]);
  job.osrm.version = "new";
  await job.add("2025-12/b.parquet", orders(0, 80));
  expect(await runAfter(1)).toEqual(["map_changed"]);
  await job.add("2025-12/c.parquet", orders(0, 82));
  expect(await runAfter(1)).toEqual([]);
  expect(await problems()).toEqual([expect.stringMatching(/^map_changed/)]);
});

test("nothing that a run stores shows a key", async () => {
  const output = newOutput();
  await night(output, 0, 5, { error: `No route for ${personal("K-secret")}.` });
  const texts = [...output.files.values()];
  expect(texts.filter((text) => text.includes("No route for [withheld]."))).toHaveLength(3);
  expect(texts.join()).not.toContain("K-secret");
});

describe("on the executable", () => {
  let job: Job;
  const check = (...flags: string[]) => job.cli("status", "--check", ...flags);
  beforeAll(async () => {
    job = await newJob();
    await job.add("2025-12/a.parquet", orders(0, 300));
  });

  test("status --check wants a recent night", async () => {
    expect((await check()).json.check.problems).toEqual([expect.stringContaining("No night")]);
    await job.run();
    expect(await check("--max-age", "26h")).toMatchObject({ code: 0, json: { check: { passed: true } } });
    expect((await check("--max-age", "0s")).json.check.problems).toEqual([expect.stringContaining("--max-age")]);
    expect((await check("--max-age", "26")).code).toBe(2);
  });

  test("an odd night exits 0, and is named in its JSON, its log, its report and status --check", async () => {
    const first = JSON.parse(
      await job.text((await job.list("osrm_runs/")).find((key) => key.endsWith("summary.json"))),
    );
    for (let day = 1; day <= 6; day++) {
      const started_at = new Date(Date.parse(first.started_at) - day * 24 * HOUR).toISOString();
      await job.output.put(
        `osrm_runs/${started_at.slice(0, 10)}_0/summary.json`,
        JSON.stringify({ ...first, started_at }),
      );
    }
    const [order_longitude, order_latitude] = CENTROID;
    const rows = [...orders(0, 570), ...orders(570, 600, { order_longitude, order_latitude })];
    await job.add("2025-12/b.parquet", rows);
    const { code, json } = await job.run();
    expect(code).toBe(0);
    expect(json.warnings).toEqual([{ code: "common_destination", message: expect.stringMatching(/^10\.0% /) }]);
    const [{ message }] = json.warnings;
    const logs = await Promise.all((await job.list("osrm_success/")).map(job.text));
    expect(logs.join()).toContain(`Warning: common_destination: ${message}`);
    const page = await Bun.file(json.report).text();
    expect(page.slice(0, page.indexOf('class="card"'))).toContain(Bun.escapeHTML(message));
    expect(page).toContain('<td class="figure odd">10.0%</td>');

    await job.cli("forget", "K1");
    await job.add("2025-12/c.parquet", orders(600, 601));
    expect((await job.run("--month", "2025-12")).json.warnings).toEqual([]);
    const checked = await inWords(job, "status", "--check");
    expect(checked.code).toBe(1);
    expect(checked.stdout).toContain(`Check failed\n  common_destination: ${message}`);
  });

  test("a run that died, or left only a log, does not pass the check", async () => {
    const lease = { version: 1, holder: "gone", host: "h", renewal: "", renewed_at: "2025-12-01T07:00:00Z" };
    await job.output.put("control/lease.json", JSON.stringify(lease));
    await job.output.put("osrm_success/2999-01-01_070000_success.log", "");
    expect((await check()).json.check.problems).toEqual([
      expect.stringContaining("left no summary"),
      expect.stringContaining("Run gone has died"),
    ]);
  });
});
