import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { join } from "node:path";
import { type Browser, chromium } from "playwright-core";
import { seededRandom } from "../../src/engines/builtin/random.ts";
import { histogramOf, Reservoir } from "../../src/runs/profile.ts";
import { FAR_FROM_ROAD, NO_ROUTE } from "../support/fake-osrm.ts";
import { available } from "../support/needs.ts";
import { newJob, order, orders, set } from "../support/orders.ts";
import { scratch } from "../support/scratch.ts";
import type { Job } from "./harness.ts";

const executablePath = Bun.which("chromium") ?? Bun.which("chromium-browser");
const MARKUP = `<img src=x onerror="document.title='run'">&amp;`;

let job: Job;
let first: { run_id: string; report: string };
let second: typeof first;

beforeAll(async () => {
  job = await newJob();
  job.osrm.version = `</p>${MARKUP}`;
  await job.add("2025-12/a.parquet", [order(0, { order_number: 1n })]);
  first = (await job.run("--osrm", "builtin")).json;
  const at = (n, [order_longitude, order_latitude]) => order(n, { order_longitude, order_latitude });
  const rows = [...orders(1, 197), at(197, NO_ROUTE), at(198, NO_ROUTE), at(199, FAR_FROM_ROAD), order(200)];
  await job.add(
    "2025-12/b.parquet",
    rows.map((row, i) => ({ ...row, order_number: BigInt(i + 1) })),
  );
  // Its key does not fit the month's integers, so its name reaches the page in an error.
  await job.add(`2025-12/${MARKUP}.parquet`, [order(0, { order_number: `<script>${MARKUP}</script>` })]);
  second = (await job.run(...set({ "output.range_columns": true }))).json;
});

describe.if(available("Chromium (on the PATH)", !!executablePath, { essential: true }))("in a browser", () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  });
  afterAll(() => browser.close());

  async function open(file: string, options = {}) {
    const page = await browser.newPage({ offline: true, ...options });
    const noise: string[] = [];
    page.on("console", (message) => noise.push(message.text()));
    page.on("request", (request) => request.isNavigationRequest() || noise.push(request.url()));
    await page.goto(Bun.pathToFileURL(file).href);
    const card = (title: string) => page.locator(".card", { has: page.getByRole("heading", { name: title }) });
    return { page, noise, card };
  }

  test("the page shows the run's accounting, rejects, histograms, stages and trend, and loads nothing", async () => {
    const { page, noise, card } = await open(second.report);
    expect(await page.locator("dd").allInnerTexts()).toEqual(["200", "19698.0%", "10.50%", "31.5%"]);
    expect(await card("Rejects by reason").getByRole("row", { name: "no_route" }).innerText()).toMatch(/\s2\s+1\.0%/);
    expect(await card("Road distance").innerText()).toContain("From 196 routes");
    expect(await card("Detour").locator("rect").count()).toBeGreaterThan(10);
    expect(await card("Time per stage").innerText()).toMatch(/route[\s\S]*publish/);
    expect(await card("Further out").locator(".dots circle").count()).toBe(3);
    expect(await card("Recent runs").locator("tbody tr").count()).toBe(2);
    expect(await page.getByText("built-in router").count()).toBe(0);
    expect(noise).toEqual([]);
  });

  test("it plots the widths of the ranges and counts the doubts, if the run had the range", async () => {
    const { card } = await open(second.report);
    const rows = (await job.published()).filter((row) => "distance_high" in row);
    const widths = rows.map((row) => row.distance_high - row.distance_low).sort((a, b) => a - b);
    expect(await card("Width of the range").innerText()).toContain(`Median ${Math.round(widths[98])} m;`);
    const coarse = rows.filter(({ doubts }) => doubts?.includes("coarse")).length;
    expect(await card("Doubts").getByRole("row", { name: "coarse" }).innerText()).toContain(`\t${coarse}\t`);
    expect(await (await open(first.report)).card("Width of the range").count()).toBe(0);
  });

  test("a file name or a map version that holds markup shows as text, and a key does not show", async () => {
    const { page } = await open(second.report);
    const text = await page.locator("body").innerText();
    for (const data of [`2025-12/${MARKUP}.parquet`, 'the key "[withheld]"', `map </p>${MARKUP}`]) {
      expect(text).toContain(data);
    }
    expect(text).not.toContain("<script>");
    expect(await page.locator("img, script").count()).toBe(0);
  });

  test("it fits a phone, and follows the reader's colour scheme", async () => {
    const { page } = await open(second.report, { viewport: { width: 320, height: 640 }, colorScheme: "dark" });
    const overflowing = () =>
      [document.documentElement, ...document.querySelectorAll(".card, .notice")].filter(
        (box) => box.scrollWidth > box.clientWidth,
      ).length;
    expect(await page.evaluate(overflowing)).toBe(0);
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const dark = await background();
    await page.emulateMedia({ colorScheme: "light" });
    expect(await background()).not.toBe(dark);
  });

  test("it says when the built-in router made the numbers", async () => {
    const { page } = await open(first.report);
    expect(await page.getByText("These numbers are not OSRM's").isVisible()).toBe(true);
  });
});

test("report gives the page of the last run, or of a named one, as it was stored", async () => {
  const file = join(scratch(), "page.html");
  for (const [run, words] of [
    [second, []],
    [first, [first.run_id]],
  ]) {
    expect((await job.cli("report", ...words, "-o", file)).json).toMatchObject({ file, run: { run_id: run.run_id } });
    expect(await Bun.file(file).text()).toBe(await Bun.file(run.report).text());
  }
  expect((await job.cli("report", "1999")).json.error).toContain("No run's id begins with 1999");
});

test("the sample is even over a stream of any length, and makes few of its items", () => {
  const sample = new Reservoir<number>(2000, seededRandom(1));
  let made = 0;
  for (let block = 0; block < 10; block++) {
    sample.offer(1e6, () => {
      made++;
      return block;
    });
  }
  expect(made).toBeLessThan(25_000);
  const shares = Object.values(Object.groupBy(sample.items, String)).map((items) => items.length);
  expect(shares).toHaveLength(10);
  for (const share of shares) expect(share).toBeWithin(150, 250);
});

test("one outlier does not flatten a histogram", () => {
  const values = [...Array.from({ length: 1000 }, (_, i) => i), 1e9];
  const { step, counts, median } = histogramOf(values, { from: 0, leastSpan: 1 });
  expect({ step, median, counts }).toEqual({ step: 20, median: 500, counts: [...Array(50).fill(20), 1] });
});
