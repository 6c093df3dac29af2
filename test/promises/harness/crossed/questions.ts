// The commands that only read: `verify`, `explain` and the dry runs. They must agree with the model and with each other.

import { Tally } from "../../../../src/runs/tally.ts";
import { mapOfResult } from "../../../../src/state/month-maps.ts";
import { RunLog } from "../../../../src/telemetry/run-log.ts";
import { DAMAGED, jsonTables } from "../json-tables.ts";
import { inOrder } from "../orders.ts";
import { explainKey, forget, retract, verifyOutput } from "../product.ts";
import type { Run, RunOptions } from "../run.ts";
import { VirtualClock } from "../virtual-clock.ts";
import type { World } from "../world.ts";
import { type MonthView, rowsOf, type SourceRow } from "./month-view.ts";

/** The fates of a row that still owes its key a result or a reject. */
const OWING = ["missing", "waiting", "late", "failed"];

/** A session without a lease, whose stores cannot be written to. */
export function readerOf(world: World) {
  const { settings, workDir } = world;
  const clock = new VirtualClock(() => new Date(world.time));
  const log = new RunLog({ write: (line) => world.trace.push(`  reader: ${line.slice(21, -1)}`) }, clock);
  const [input, output] = [world.input, world.output].map((store) => ({
    url: store.url,
    ...Object.fromEntries(["list", "stat", "get", "read"].map((verb) => [verb, store[verb].bind(store)])),
  }));
  const [tally, stop] = [new Tally("run", log, clock), new AbortController().signal];
  return {
    runId: "reader",
    settings,
    workDir,
    input,
    output,
    tables: jsonTables,
    clock,
    log,
    tally,
    stop,
    today: clock.now(),
  };
}

/** Makes the dry run of a `retract` or a `forget`. Returns the check for the real run that follows it. */
export async function dryRun(world: World, command: RunOptions) {
  const [reader, settled] = [readerOf(world), world.isSettled];
  world.trace.push(`A dry run of ${JSON.stringify(command)}`);
  const planning = command.retract ? retract(command.retract, reader) : forget(command.forget, reader);
  const plan = await planning.catch((error) => void world.trace.push(`  reader: ${error.stack}`));
  const codesOf = ({ warnings }) => warnings.map(({ code }) => code);
  return (run: Run) => {
    if (!run.undisturbed) return;
    if (!settled)
      return world.require(!plan || codesOf(reader.log).includes("unsettled"), "The dry run did not warn of a commit");
    world.requireSame(plan, run.report, `The dry run's plan for run ${run.number}`);
    world.requireSame(codesOf(reader.log), codesOf(run.summary), `The dry run's warnings for run ${run.number}`);
  };
}

/** Asks `verify` about every month, and `explain` about each of these keys. The output must be settled. */
export async function verifyAndExplain(world: World, keys: string[]) {
  world.trace.push("verify and explain are asked");
  const reader = readerOf(world);
  const audit = await verifyOutput(null, reader);
  const explanations = await Array.fromAsync(keys, (key) => explainKey(key, null, reader));
  for (const month of world.model.look().values()) {
    const verified = audit.months.find((each) => each.month === month.name);
    if (!verified) {
      world.require(month.files.length + month.landed.size === 0, `verify passes over ${month.name}`);
      continue;
    }
    checkAudit(world, month, verified);
    checkMaps(world, month, reader.log.warnings);
    for (const { key, forgotten, months } of explanations) {
      world.requireSame(forgotten, world.model.forgotten.has(key), `Whether explain calls ${key} forgotten`);
      const explained = months.find((each) => each.month === month.name) ?? { rows: [], results: [], rejects: [] };
      checkExplanation(world, month, key, explained);
      checkAgreement(world, month, key, verified, explained);
    }
  }
}

/** A row's duration is the number of the run that routed it. A reprocess may keep rows whose map is then unknown. */
function checkMaps(world: World, { name, landed }: MonthView, warnings) {
  const maps = world.ledgerOf(name)?.maps ?? [];
  const known = new Map();
  for (const { order_number, duration, processing_timestamp, vehicle } of landed.values()) {
    const recorded = mapOfResult(maps, processing_timestamp, vehicle)?.version;
    if (recorded === undefined && maps[0]?.since) continue;
    const { mapVersion } = world.runs.find(({ number }) => number === duration);
    world.requireSame(
      recorded,
      vehicle ? `${mapVersion} ${vehicle}` : mapVersion,
      `The map on record for ${order_number} in ${name}`,
    );
    known.set(recorded, vehicle);
  }
  const warned = warnings.some(({ code, message }) => code === "map_changed" && message.startsWith(name));
  world.require(warned || known.size === new Set(known.values()).size, `verify does not name the maps of ${name}`);
}

function checkAudit(world: World, month: MonthView, audit) {
  const { name, published, keys } = month;
  const expected = {
    published: published.size,
    duplicated: 0,
    forgotten_published: 0,
    unknown_pairs: 0,
    source_rows: rowsOf(month.files).length,
    keyless_rows: month.rowsOf("").length,
    changed: month.changedKeys.length,
    orphans: [...published.keys()].filter((key) => !keys.includes(key)).length,
    forgotten: [...world.model.forgotten].filter((key) => month.rowsOf(key).length > 0).length,
    missing: audit.missing_samples.length,
    unpublished: audit.missing_samples.filter(({ key }) => month.landed.has(key)).length,
    retracted: world
      .filesOf(name)
      .filter((file) => !month.files.includes(file))
      .map(({ key }) => key),
  };
  for (const [field, value] of Object.entries(expected))
    world.requireSame(audit[field], value, `verify's ${field} in ${name}`);
  world.requireSame(
    audit.changed_samples.map(({ key }) => key),
    month.changedKeys,
    `verify's changed keys in ${name}`,
  );
  const damaged = world.parts(name).filter(({ size }) => size === DAMAGED.length);
  world.requireSame(
    audit.unreadable.map(({ file }) => file),
    damaged.map(({ key }) => key),
    `verify's unreadable files in ${name}`,
  );

  const isAccounted = (row: SourceRow) => month.isRejected(row) || month.isOverruled(row);
  const isMissing = (key: string) => !published.has(key) && !month.rowsOf(key).every(isAccounted);
  // While a file waits to be read, any reject of the key may account for it.
  const hasReject = (key: string) => month.rejects.some((row) => row.order_number === key);
  const isClear = (key: string) => published.has(key) || !hasReject(key) || !month.isIn(month.pending, key);
  const found = audit.missing_samples.map(({ key }) => key);
  world.requireSame(found.filter(isClear), keys.filter(isMissing).filter(isClear), `verify's missing keys in ${name}`);
}

function checkExplanation(world: World, month: MonthView, key: string, { rows, results }) {
  const about = `${key} in ${month.name}`;
  const result = month.landed.get(key);
  world.requireSame(
    results.map(({ distance, published }) => [distance, published]),
    result ? [[result.distance, month.published.has(key)]] : [],
    `explain's results for ${about}`,
  );
  const own = rowsOf(world.filesOf(month.name).sort(inOrder)).filter((row) => row.key === key);
  world.requireSame(
    rows.map(({ file, row }) => `${file} ${row}`),
    own.map(({ file, row }) => `${file.key} ${row}`),
    `explain's rows for ${about}`,
  );
  for (const [i, { file, row, fate, changed }] of rows.slice(0, own.length).entries()) {
    const allowed = fatesOf(world, month, own[i]);
    world.require(allowed.includes(fate), `explain calls row ${row} of ${file} ${fate}, not ${allowed.join(" or ")}`);
    world.requireSame(
      changed,
      result ? own[i].id !== result.distance : null,
      `explain's changed for row ${row} of ${file}`,
    );
  }
}

/** The fates that `explain` may give a row. There are several where the model does not know how far a run got. */
function fatesOf(world: World, month: MonthView, row: SourceRow) {
  const { key, file, id } = row;
  if (world.model.forgotten.has(key)) return ["forgotten"];
  if (!month.files.includes(file)) return ["retracted"];
  const result = month.landed.get(key);
  const waiting = month.pending.includes(file) ? ["waiting", "late", "failed"] : [];
  const isNamed = result?.source_file === file.key;
  const named = month.rowsOf(key).filter((each) => isNamed && each.file === file);
  const routed = named.find((each) => each.id === result.distance);
  if (routed?.row === row.row) return ["routed"];
  // The result names a file that has been overwritten since, so one of its rows is presumed.
  const presumed = isNamed && !routed ? ["routed"] : [];
  const isOverwritten = world.versions.some((other) => other.key === file.key && other !== file);
  if (month.isRejected(row) && !isOverwritten) return ["rejected"];
  const perhaps = [...waiting, ...presumed, ...(month.isRejected(row) ? ["rejected"] : [])];
  if (result) {
    const mayBeReplaced = month.replacing && month.lastRowsOf(key)[0].file !== file && id !== result.distance;
    return [...perhaps, "duplicate", ...(mayBeReplaced ? ["replaced"] : [])];
  }
  if (!month.isOverruled(row)) return [...perhaps, "missing"];
  // The reject of an overwritten file may look just like one of the version that waits in its place.
  return [...perhaps, "replaced", ...(month.isIn(month.pending, key) ? ["missing"] : [])];
}

function checkAgreement(world: World, month: MonthView, key: string, audit, { rows, results }) {
  const [missing, changed] = [audit.missing_samples, audit.changed_samples].map((samples) =>
    samples.some((each) => each.key === key),
  );
  const fates = rows.map(({ fate }) => fate);
  const disagree = `verify and explain disagree on ${key} in ${month.name}, whose rows are ${fates}`;
  if (fates.includes("missing")) world.require(missing, `${disagree}: verify does not miss it`);
  const isOwed = fates.some((fate) => OWING.includes(fate)) || results.some(({ published }) => !published);
  if (missing) world.require(isOwed, `${disagree}: verify misses it`);
  const last = rows.filter(({ file }) => file === month.lastRowsOf(key)[0]?.file.key);
  const explained = month.published.has(key) && last.length > 0 && last.every((row) => row.changed);
  world.require(changed === explained, `${disagree}: only one of them calls it changed`);
}
