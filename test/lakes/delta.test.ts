import { expect, test } from "bun:test";
import { keysOf, newJob, orders, set } from "../support/orders.ts";
import { commit, distances, editCommit, liveRows, putTable } from "./delta-tables.ts";

const HIVE = set({ "input.layout": "year={year}/month={month}", "input.carry": ["city"] });
const cities = (rows) => Object.fromEntries(rows.map((row) => [row.order_number, row.city]));
const bothMonths = async (job) => [...(await job.published("2025-09")), ...(await job.published())];

test.each([
  ["an update and a delete", 3, []],
  ["a compaction and a checkpoint, with the commits before it gone", 6, [0, 1, 2, 3, 4, 5]],
])("after %s, a table's live rows are published and no others", async (_, version, gone) => {
  const job = await newJob();
  await putTable(job, "partitioned", "", version);
  await job.input.delete(gone.map(commit));
  const { code, json } = await job.run(...HIVE);
  const [live, published] = [await liveRows("partitioned", version), await bothMonths(job)];
  expect([code, json.warnings, json.rows.read, json.closed_months]).toEqual([0, [], live.length, ["2025-09"]]);
  expect(distances(published)).toEqual(distances(live));
  expect(cities(published)).toEqual(cities(live));
});

test("a month that is a table is taken in the order of its log, whatever its files' times and names", async () => {
  const job = await newJob();
  await putTable(job, "corrections", "2025-12/", 5);
  // This writer's clock was a day behind.
  await editCommit(job, `2025-12/${commit(3)}`, (text) =>
    text.replace(/(?<="modificationTime":)\d+/, (time) => `${time - 86_400_000}`),
  );
  const log = await Promise.all([0, 1, 2, 3, 4, 5].map((version) => job.input.get(`2025-12/${commit(version)}`)));
  const added = log.map(({ bytes }) => `2025-12/${/"path":"([^"]+)"/.exec(new TextDecoder().decode(bytes))[1]}`);
  await job.add("2025-12/dropped-in.parquet", orders(0, 3));
  const { json } = await job.cli("plan");
  expect(json.months[0].files).toEqual(added);
  expect(json.warnings).toEqual([{ code: "unread_file", message: expect.stringContaining("dropped-in.parquet") }]);
});

test("a file in a folder with a random name has its month and its columns from the log", async () => {
  const job = await newJob();
  await putTable(job, "partitioned", "", 0);
  const moves = [];
  await editCommit(job, commit(0), (text) =>
    text.replace(/(?<="path":")([^"]+)\/(part-[^"]+)/g, (path, _, name) => {
      moves.push(job.input.copy(decodeURIComponent(path), `a7/${name}`));
      return `a7/${name}`;
    }),
  );
  await Promise.all(moves);
  const { code, json } = await job.run(...HIVE);
  expect([code, json.closed_months]).toEqual([0, ["2025-09"]]);
  expect(cities(await bothMonths(job))).toEqual(cities(await liveRows("partitioned", 0)));
});

test("a compaction whose file lands in the folder of one that was read still brings the rows that no night has seen", async () => {
  const job = await newJob();
  await putTable(job, "corrections", "2025-12/", 0);
  await job.run();
  await putTable(job, "corrections", "2025-12/", 6);
  // With random prefixes, the first file and the compaction share a folder, and the other files lie elsewhere.
  for (const version of [1, 2, 3, 4, 5]) {
    let name = "";
    await editCommit(job, `2025-12/${commit(version)}`, (text) => {
      name = /"path":"([^"]+)"/.exec(text)[1];
      return text.replace(name, `a7/${name}`);
    });
    await editCommit(job, `2025-12/${commit(6)}`, (text) => text.replace(name, `a7/${name}`));
  }
  expect((await job.run()).json.rows.routed).toBe(5);
});

test("a partition column may begin with an underscore", async () => {
  const job = await newJob();
  await putTable(job, "corrections", "2025-12/", 0);
  let name = "";
  await editCommit(job, `2025-12/${commit(0)}`, (text) => {
    name = /"path":"([^"]+)"/.exec(text)[1];
    return text.replace(name, `_ingest_date=2025-12-02/${name}`);
  });
  await job.input.copy(`2025-12/${name}`, `2025-12/_ingest_date=2025-12-02/${name}`);
  expect((await job.run()).json.warnings).toEqual([]);
  expect(keysOf(await job.published())).toEqual(["K1", "K10"]);
});

test("a compaction or a delete makes no late file, even once the log has forgotten it", async () => {
  const job = await newJob();
  await putTable(job, "partitioned", "", 1);
  expect((await job.run(...HIVE)).json.closed_months).toEqual(["2025-09"]);
  await putTable(job, "partitioned", "", 5);
  expect((await job.run(...HIVE)).json).toMatchObject({ status: "success", late_files: [] });
  await job.input.delete([0, 1, 2, 3, 4, 5].map(commit));
  expect((await job.run(...HIVE)).json).toMatchObject({ status: "success", late_files: [], months: [] });
});

test("what cannot be read right is refused by name, and costs only itself", async () => {
  const job = await newJob();
  const vector = '"deletionVector":{"storageType":"i","pathOrInlineDv":"x","sizeInBytes":1,"cardinality":1},"size"';
  const edits = {
    "2025-01": [(text) => text.replace('"size"', vector), "has a deletion vector that is damaged"],
    "2025-02": [(text) => text.replace('["deletionVectors"]', '["catalogManaged"]'), "reader feature catalogManaged"],
    "2025-03": [(text) => text.replace('"path":"', '"path":"s3://other/'), "shallow clone"],
    "2025-04": [(text) => text.replace('"path":"', '"path":"gone-'), "is missing, though its Delta table lists it"],
    "2025-05": [(text) => text.slice(0, -20), "0.json is damaged"],
  };
  for (const [month, [edit]] of Object.entries(edits)) {
    await putTable(job, "vectors", `${month}/`);
    await editCommit(job, `${month}/${commit(0)}`, edit);
  }
  await putTable(job, "mapped", "2025-06/");
  await editCommit(job, `2025-06/${commit(0)}`, (text) => text.replace('mode":"name"', 'mode":"magic"'));
  await putTable(job, "corrections", "2025-07/", 5);
  await job.input.delete([`2025-07/${commit(2)}`]);
  // It may have deletion vectors, and has none.
  await putTable(job, "vectors", "2025-08/");

  const { code, json } = await job.run();
  const causes = [...Object.values(edits).map(([, cause]) => cause), "column mapping mode magic", "2.json is missing"];
  expect(json.errors.toSorted()).toEqual(causes.map((cause) => expect.stringContaining(cause)));
  expect([code, json.closed_months, json.rows.read]).toEqual([1, ["2025-08"], 4]);
  expect(keysOf(await job.published("2025-08"))).toEqual(keysOf(orders(0, 4)));
  const whole = await job.cli("plan", "--input", `${job.input.url}/2025-06`);
  expect([whole.code, whole.json.error]).toEqual([1, expect.stringContaining("column mapping")]);
});
