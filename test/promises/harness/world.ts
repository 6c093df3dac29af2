// An input, an output and a calendar, with the model watching every change.
import { rmSync } from "node:fs";
import { settingsSchema } from "../../../src/config/settings-schema.ts";
import { scratch } from "../../support/scratch.ts";
import { Chance } from "./chance.ts";
import { DeltaReader } from "./delta-reader.ts";
import { decode, encode, rowsIn } from "./json-tables.ts";
import { MemoryStore } from "./memory-store.ts";
import { Model } from "./model.ts";
import { type Order, type SourceFile, spell, VEHICLES } from "./orders.ts";
import { BOOKMARK, landingOf, rejectsOf } from "./places.ts";
import { type Call, Run, type RunOptions } from "./run.ts";

export class World implements Disposable {
  time = Date.parse("2025-12-10T04:00:00Z");
  map = 1;
  /** The `data_version` that the router gives. It changes no answer. */
  mapVersion = "first";
  readonly input = new MemoryStore("memory://input");
  readonly output = new MemoryStore("memory://output", () => this.time);
  readonly workDir = scratch();
  readonly sources = new Map<string, SourceFile>();
  /** Every source file that there has been. */
  readonly versions: SourceFile[] = [];
  readonly orders = new Map<number, Order & { file: SourceFile; row: number }>();
  readonly runs: Run[] = [];
  /** Writes that were reported as failed, and are still on their way. */
  readonly delayed: (() => Promise<unknown>)[] = [];
  readonly trace: string[] = [];
  readonly chance: Chance;
  readonly table = new DeltaReader(this);
  settings;
  readonly model;
  private readonly broken: string[] = [];
  private lastId = 0;
  private actor?: Run;

  constructor({
    seed = 0,
    blockRows = 4,
    fileRows = 6,
    encrypted = false,
    onChange = "keep",
    range = false,
    fleet = false,
    Judge = Model,
  } = {}) {
    this.model = new Judge(this);
    this.chance = new Chance(seed);
    this.settings = settingsSchema.parse({
      input: { on_change: onChange, vehicle: fleet ? "modal" : null },
      osrm: { vehicles: Object.fromEntries(VEHICLES.map((name) => [name, {}])) },
      events: { queue_url: "http://127.0.0.1:9/loaders" },
      output: { file_rows: fileRows, range_columns: range },
      run: { block_rows: blockRows, lease_seconds: 10, min_free_disk_gb: 0 },
    });
    this.output.encrypted = encrypted;
    this.output.onChange = (key, before, after) => {
      this.model.changed(this.actor, key, before, after);
      this.table.changed(this.actor, key, before, after);
    };
  }

  /** A source file appears, or takes the place of one of that name. A row that has an id repeats that order. */
  arrive(key: string, content: string | Omit<Order, "id">[], options = {}) {
    const { modified = this.time, flaw, columns = this.settings.input.carry } = options;
    const rows = typeof content === "string" ? spell(content) : content;
    const orders = rows.map(({ eighths = 0, ...row }, i) => ({ id: this.lastId + i + 1 + eighths / 8, ...row }));
    this.lastId += rows.length;
    const arrival = this.versions.length + 1;
    const stored = this.input.set(key, encode({ arrival, orders, columns, damaged: flaw === "damaged" }), modified);
    const file = { key, month: key.slice(0, 7), modified: stored.modified, arrival, orders, columns, flaw };
    for (const [row, order] of orders.entries()) this.orders.set(order.id, { ...order, file, row });
    this.sources.set(key, file);
    this.versions.push(file);
    this.noteInputChange();
    const listed = orders.map(({ id, key, fate }) => `${id}:${key}${fate === "routed" ? "" : `(${fate})`}`);
    this.trace.push(
      `${key} arrives, stamped ${new Date(file.modified).toISOString()}: ${listed.join(" ")} ${flaw ?? ""}`,
    );
  }

  remove(key: string) {
    this.noteInputChange();
    this.sources.delete(key);
    this.input.files.delete(key);
    this.trace.push(`${key} is removed`);
  }

  /** Changes `input` settings for the runs that start from now on. */
  configure(input: object) {
    this.settings = { ...this.settings, input: { ...this.settings.input, ...input } };
    this.trace.push(`The input settings change: ${JSON.stringify(input)}`);
  }

  /** Turns `output.delta_log` on or off for the runs that start from now on. */
  keepDeltaLog(delta_log: boolean) {
    this.settings = { ...this.settings, output: { ...this.settings.output, delta_log } };
    this.trace.push(`output.delta_log is ${delta_log}`);
  }

  /** Returns when the run has ended or is frozen. */
  async run(options: RunOptions = {}) {
    this.time += 60_000;
    const rivals = this.runs.filter((run) => !run.summary);
    const judge = this.model.expectRun();
    this.trace.push(
      `Run ${this.runs.length + 1} starts at ${new Date(this.time).toISOString()} ${JSON.stringify(options)}`,
    );
    const run = new Run(this, this.runs.length + 1, options);
    this.runs.push(run);
    run.rivalled = rivals.length + this.delayed.length > 0;
    for (const rival of rivals) rival.rivalled = true;
    await run.atRest();
    if (run.summary) await judge(run);
    if (run.summary?.status === "success" && run.undisturbed && !options.shard) this.table.requireComplete();
    return run;
  }

  /** Lets the delayed writes arrive and the frozen runs end. */
  async calm() {
    for (const run of this.runs) await run.wake();
    await this.deliverDelayed();
  }

  async deliverDelayed() {
    for (const write of this.delayed.splice(0)) {
      for (const run of this.runs) run.rivalled ||= !run.summary || run.faults > 0;
      await write().catch(() => {});
    }
  }

  act(run: Run, call: Call, effect: () => unknown) {
    if (call.write) this.trace.push(`    run ${run.number} ${call.verb} ${call.keys}`);
    this.actor = run;
    try {
      return effect();
    } finally {
      this.actor = undefined;
    }
  }

  get bookmark() {
    const stored = this.output.files.get(BOOKMARK);
    return { completed_partitions: [], delta_timestamps: {}, ...(stored && decode(stored.bytes)) };
  }

  ledgerOf(month: string) {
    const stored = this.output.files.get(`control/ledger/${month}.json`);
    return stored && decode(stored.bytes);
  }

  /** No commit is half done. */
  get isSettled() {
    const ledgers = this.output.under("control/ledger/").map(({ bytes }) => decode(bytes));

    return ledgers.every(({ intent, garbage }) => !intent && garbage.length === 0);
  }

  filesOf(month: string) {
    return [...this.sources.values()].filter((file) => file.month === month);
  }

  get months() {
    return [...new Set(this.sources.values().map(({ month }) => month))].sort();
  }

  parts(month = "") {
    return this.output.under(landingOf(month)).filter(({ key }) => key.includes("/part-"));
  }

  published(month = "") {
    return this.output.under(landingOf(month)).filter(({ key }) => !key.includes("/part-"));
  }

  rejects(month = "") {
    return rowsIn(this.output.under(rejectsOf(month)));
  }

  /** What a user can tell two outputs apart by, times and names aside. */
  results() {
    this.throwIfBroken();
    const mapOf = (row) => this.runs[row.duration - 1]?.map;
    return {
      rows: rowsIn(this.published())
        .map((row) => `${row.order_number} ${row.distance} m, map ${mapOf(row)}`)
        .sort(),
      rejects: this.rejects()
        .map((row) => `${row.source_file} ${row.source_row} ${row.reason}`)
        .sort(),
      bookmark: { ...this.bookmark, last_updated: null },
      leftovers: [...this.parts(), ...this.output.under("control/staging/")].map(({ key }) => key),
    };
  }

  /** Notes a broken promise. Throwing would only hand it to the run, as one more failure of the store. */
  require(holds: unknown, complaint: string) {
    if (holds) return;
    this.broken.push(complaint);
    this.trace.push(`BROKEN: ${complaint}`);
  }

  /** Lists are compared in any order. */
  requireSame(found: unknown, expected: unknown, subject: string) {
    const [a, b] = [found, expected].map((value) => (Array.isArray(value) ? value.toSorted() : value));
    if (!Bun.deepEquals(a, b)) this.require(false, `${subject}: ${JSON.stringify(a)}, not ${JSON.stringify(b)}`);
  }

  [Symbol.dispose]() {
    rmSync(this.workDir, { recursive: true, force: true });
    this.throwIfBroken();
  }

  private noteInputChange() {
    for (const run of this.runs) run.inputChanged ||= !run.summary;
  }

  /** The error tells all that led there. */
  private throwIfBroken() {
    const [complaint] = this.broken.splice(0);
    if (!complaint) return;
    const story = this.trace.slice(0, this.trace.findIndex((line) => line.startsWith("BROKEN")) + 1);
    throw new Error(`${complaint}\n\n${story.join("\n")}`);
  }
}
