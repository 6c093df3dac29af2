// A month remembers the maps that its distances came from.
import { expect, test } from "bun:test";
import { routingOptions } from "../../src/config/osrm.ts";
import { mapOfResult } from "../../src/state/month-maps.ts";
import { inWords } from "../operator/harness.ts";
import { newJob, order, orders, set } from "../support/orders.ts";

const LEDGER = "control/ledger/2025-12.json";
const warningsOf = async (call) => (await call).json.warnings;
const mapsOf = async (job) => (await job.cli("status")).json.months[0].maps;

async function begunOnMap(version: string) {
  const job = await newJob();
  job.osrm.version = version;
  await job.add("2025-12/a.parquet", orders(0, 5), "2025-12-01");
  expect(await warningsOf(job.run())).toEqual([]);
  return job;
}

test("a second map warns once, and shows in status and verify until the month is reprocessed", async () => {
  const job = await begunOnMap("november");
  job.osrm.version = "december";
  // An export of known keys takes no distance from the new map.
  await job.add("2025-12/b.parquet", orders(0, 5));
  expect(await warningsOf(job.run())).toEqual([]);

  await job.add("2025-12/c.parquet", orders(0, 9));
  const changed = await warningsOf(job.run(...set({ "run.block_rows": 2 })));
  const message = expect.stringMatching(/^2025-12 .* map "november", then from map "december" since .* --reprocess$/);
  expect(changed).toEqual([{ code: "map_changed", message }]);
  await job.add("2025-12/d.parquet", orders(9, 12));
  expect(await warningsOf(job.run())).toEqual([]);
  expect(await job.cli("verify")).toMatchObject({ code: 0, json: { warnings: changed } });
  expect((await inWords(job, "status")).stdout).toContain(changed[0].message);

  const maps = await mapsOf(job);
  for (const { order_number, processing_timestamp } of await job.published())
    expect(mapOfResult(maps, processing_timestamp).version).toBe(+order_number.slice(1) < 5 ? "november" : "december");
  expect(mapOfResult(maps, null)).toBeUndefined();

  expect(await warningsOf(job.run("--month", "2025-12", "--reprocess"))).toEqual([]);
  expect(await mapsOf(job)).toEqual([{ version: "december", options: "", since: null }]);
  expect(await warningsOf(job.cli("verify"))).toEqual([]);
});

test("a correction with other routing options warns, and no other parameter is compared or stored", async () => {
  const job = await begunOnMap("november");
  const withQuery = (query) => job.run("--osrm", `${job.osrm.url}?${query}`, ...set({ "input.on_change": "replace" }));
  await job.add("2025-12/b.parquet", orders(5, 7), "2025-12-02");
  expect(await warningsOf(withQuery("token=hush1"))).toEqual([]);
  await job.add("2025-12/c.parquet", [order(1, { order_longitude: -51.15 })]);
  expect(await warningsOf(withQuery("token=hush2&exclude=ferry"))).toEqual([
    { code: "map_changed", message: expect.stringContaining('then from map "november" with exclude=ferry since') },
  ]);
  expect((await Promise.all((await job.list("")).map(job.text))).join()).not.toContain("hush");
});

test("the order and the spelling of routing options make no difference", () => {
  expect(routingOptions("http://u:p@osrm/?snapping=any&key=1&exclude=toll%2Cferry")).toBe(
    "exclude=ferry,toll&snapping=any",
  );
  expect(routingOptions("http://osrm?snapping=default") + routingOptions("builtin")).toBe("");
});

test("a month of an earlier format does not warn, and its older rows have no known map", async () => {
  const job = await begunOnMap("november");
  const { maps, ...earlier } = JSON.parse(await job.text(LEDGER));
  await job.output.put(LEDGER, JSON.stringify({ ...earlier, version: 2 }));
  job.osrm.version = "december";
  await job.add("2025-12/b.parquet", orders(5, 6));
  expect(await warningsOf(job.run())).toEqual([]);
  const recorded = await mapsOf(job);
  const known = (await job.published()).filter((row) => mapOfResult(recorded, row.processing_timestamp));
  expect(known).toMatchObject([{ order_number: "K5" }]);
  expect(mapOfResult(recorded, null)).toBeUndefined();
});

test("a month whose rows were all retracted begins its record anew", async () => {
  const job = await begunOnMap("wrong");
  await job.cli("retract", "2025-12/a.parquet");
  job.osrm.version = "right";
  await job.add("2025-12/b.parquet", orders(0, 5));
  expect(await warningsOf(job.run())).toEqual([]);
  expect(await mapsOf(job)).toEqual([{ version: "right", options: "", since: null }]);
});
