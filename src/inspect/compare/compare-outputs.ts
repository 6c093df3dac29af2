// Joins two outputs by month and key, through local disk.

import { DataType, type Table } from "apache-arrow";
import { FileError, UsageError } from "../../core/errors.ts";
import { keyCount } from "../../core/keys.ts";
import { inBatches } from "../../core/memory.ts";
import type { Month } from "../../core/months.ts";
import { KeyIndex } from "../../keys/key-index.ts";
import { isPart, isPublished, LANDING } from "../../state/names.ts";
import { listByMonth } from "../../state/snapshot.ts";
import { type Entry, type Store, sourceOf } from "../../store/store.ts";
import { keysOf } from "../../tables/columns/key-column.ts";
import { chooseMonths, type Reader } from "../inspection.ts";
import { Buckets, joinRows, type ResultRows } from "./buckets.ts";
import { Differences, KEY_COUNTS, type KeyCounts, noKeys, type Spread, type Tolerance } from "./differences.ts";

/** The Parquet bytes of both outputs that go into one bucket: about half a million rows. */
const BUCKET_BYTES = 6e6;

export interface Comparison extends KeyCounts {
  a: string;
  b: string;
  tolerance: Tolerance;
  passed: boolean;
  keys: number;
  months: (KeyCounts & { month: Month })[];
  distance: ReturnType<Spread["describe"]>;
  duration: ReturnType<Spread["describe"]>;
  samples: Differences["samples"];
}

export async function compareOutputs(
  [a, b]: readonly [Store, Store],
  only: Month | null,
  tolerance: Tolerance,
  reader: Reader,
  bucketBytes = BUCKET_BYTES,
): Promise<Comparison> {
  const [inA, inB] = await Promise.all([listResults(a), listResults(b)]);
  const differences = new Differences(tolerance);
  const total = noKeys();
  const months: Comparison["months"] = [];
  // This index stays empty. Sifting against it only pairs up the rows with equal keys.
  using pairing = new KeyIndex(reader.workDir);

  for (const month of chooseMonths([...inA.keys(), ...inB.keys()], only, [a, b])) {
    reader.log.info(`Comparing ${month}.`);
    const [filesA, filesB] = [inA.get(month) ?? [], inB.get(month) ?? []];
    const count = Math.ceil([...filesA, ...filesB].reduce((sum, { size }) => sum + size, 1) / bucketBytes);
    using left = new Buckets(count, reader.workDir);
    using right = new Buckets(count, reader.workDir);
    await spill(a, filesA, left, reader);
    await spill(b, filesB, right, reader);

    const counts = { month, ...noKeys() };
    for (let bucket = 0; bucket < count; bucket++) {
      // Yield to the event loop, because the join is synchronous and would otherwise not notice a signal.
      await Bun.sleep(0);
      reader.stop.throwIfAborted();
      const pages = left.read(bucket);
      const rows = joinRows([...pages, ...right.read(bucket)]);
      const fromA = pages.reduce((sum, { keys }) => sum + keyCount(keys), 0);
      differences.add(month, rows, fromA, pairing.sift(rows.keys).firstOf, counts);
    }
    for (const name of KEY_COUNTS) total[name] += counts[name];
    months.push(counts);
  }

  const offending = total.beyond_tolerance + total.only_in_a + total.only_in_b;
  const keys = total.equal + total.within_tolerance + offending;
  return {
    ...{ a: a.url, b: b.url, tolerance, passed: offending * 100 <= keys * tolerance.allowed_percent, keys },
    ...total,
    months,
    distance: differences.distance.describe(),
    duration: differences.duration.describe(),
    samples: differences.samples,
  };
}

/**
 * Lists an output's result files, published ones first. Parts count, as the previous pipeline leaves months in them.
 */
async function listResults(output: Store): Promise<Map<Month, Entry[]>> {
  const results = new Map<Month, Entry[]>();
  for (const [month, entries] of await listByMonth(output, LANDING)) {
    const files = [isPublished, isPart].flatMap((is) => entries.filter(is));
    if (files.length > 0) results.set(month, files);
  }
  if (results.size > 0) return results;
  throw new UsageError(`${output.url} holds no results. Name an output's root: the folder above ${LANDING}.`);
}

async function spill(output: Store, files: readonly Entry[], buckets: Buckets, reader: Reader): Promise<void> {
  const { tables, settings, stop } = reader;
  const { key } = settings.input;
  async function* chunks(): AsyncGenerator<ResultRows> {
    for (const file of files) {
      const name = `${output.url}/${file.key}`;
      const source = { ...sourceOf(output, file, stop), name };
      for await (const table of tables.readTable(source, [key, "distance", "duration"])) {
        const { keys } = keysOf(table, key, name);
        yield { keys, distances: numbersOf(table, "distance", name), durations: numbersOf(table, "duration", name) };
      }
    }
  }
  for await (const piece of inBatches(chunks(), ({ keys }) => keyCount(keys))) buckets.add(joinRows(piece));
}

function numbersOf(table: Table, name: string, file: string): Float64Array {
  const column = table.getChild(name);
  if (!column || ![DataType.isFloat, DataType.isInt, DataType.isNull].some((is) => is(column.type))) {
    throw new FileError(`${file} has no column of numbers named "${name}", so it is no result file. Move it away.`);
  }
  const values = column.nullCount === 0 ? column.toArray() : null;
  if (values instanceof Float64Array) return values;
  return Float64Array.from(column, (value) => Number(value ?? Number.NaN));
}
