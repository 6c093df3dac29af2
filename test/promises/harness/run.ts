// One run of the real pipeline in this process. Every call that it makes to a store or the router passes a gate.

import { ServiceError, Stopped } from "../../../src/core/errors.ts";
import { emptyAnswers, Verdict } from "../../../src/core/rows.ts";
import { noTraffic } from "../../../src/routing/router.ts";
import { runUnderLease } from "../../../src/runs/session.ts";
import type { Summary } from "../../../src/runs/summary.ts";
import { Tally } from "../../../src/runs/tally.ts";
import { RunLog } from "../../../src/telemetry/run-log.ts";
import { jsonTables } from "./json-tables.ts";
import type { MemoryStore } from "./memory-store.ts";
import { idAt, rangeOf, type SourceFile, VEHICLES, verdictOf } from "./orders.ts";
import {
  BlockRouter,
  Fleet,
  finishJob,
  forget,
  Job,
  publishLeftovers,
  retract,
  runNight,
  runShard,
  vehiclesOf,
} from "./product.ts";
import { VirtualClock } from "./virtual-clock.ts";
import type { World } from "./world.ts";

export interface Call {
  verb: string;
  keys: string[];
  /** Both count from 1; `write` is 0 for a call that changes nothing. */
  number: number;
  write: number;
}

export interface Fault {
  /** The error comes before the call takes effect, after it, after half of a delete, or before a delayed effect. */
  when: "before" | "after" | "partly" | "late";
  /** The run is dead: none of its later calls arrives. */
  fatal?: boolean;
}

export interface RunOptions {
  month?: string;
  reprocess?: boolean;
  dedupe?: boolean;
  retract?: string;
  forget?: string[];
  /** A backfill's name. With `shard` the run is one of its shards, and without it the final step. */
  job?: string;
  shard?: { index: number; count: number };
  /** Sees each call before it is made, and may hold it up or fail it. */
  script?(call: Call, run: Run): Fault | undefined | Promise<Fault | undefined>;
  /** Freezes after this many steps. A call has two: one before it takes effect, and one before the run hears so. */
  freezeAfter?: number;
}

const WRITES = ["put", "copy", "delete"];
const CALL_MS = 100;

export class Run {
  readonly calls: Call[] = [];
  /** The ids of the orders that the router answered. */
  readonly answered = new Set<number>();
  /** The source files of which it read any bytes. */
  readonly opened = new Set<SourceFile>();
  readonly ended: Promise<Summary>;
  readonly map: number;
  readonly mapVersion: string;
  readonly replacing: boolean;
  /** The source files as this run listed them. */
  listing: SourceFile[] = [];
  summary?: Summary;
  /** What a `retract` or a `forget` says that it did. */
  report?: object;
  faults = 0;
  dead = false;
  /** Another run, or a delayed write, was about while this one was. */
  rivalled = false;
  inputChanged = false;
  readonly clock: VirtualClock;
  private readonly stopper = new AbortController();
  private writes = 0;
  private stepsLeft: number;
  private frozen = Promise.withResolvers<void>();
  private woken = Promise.withResolvers<void>();

  constructor(
    private readonly world: World,
    readonly number: number,
    readonly options: RunOptions,
  ) {
    this.map = world.map;
    this.mapVersion = world.mapVersion;
    this.replacing = world.settings.input.on_change === "replace";
    this.stepsLeft = options.freezeAfter ?? Number.POSITIVE_INFINITY;
    this.clock = new VirtualClock(() => new Date(world.time));
    this.ended = this.perform().then((summary) => {
      this.summary = summary;
      return summary;
    });
  }

  get stopped() {
    return this.stopper.signal.aborted;
  }

  get undisturbed() {
    return !(this.rivalled || this.faults > 0 || this.stopped || this.inputChanged);
  }

  /** As SIGTERM or the deadline would. */
  stop() {
    this.stopper.abort(new Stopped("Stopped.", "interrupted"));
  }

  /** Resolves when the run is frozen or has ended. */
  atRest() {
    return Promise.race([this.frozen.promise, this.ended]);
  }

  wake(steps = Number.POSITIVE_INFINITY) {
    this.stepsLeft = steps;
    this.woken.resolve();
    this.woken = Promise.withResolvers();
    if (Bun.peek.status(this.frozen.promise) !== "pending") this.frozen = Promise.withResolvers();
    return this.atRest();
  }

  private async perform() {
    const { world, clock, options } = this;
    const request = { month: options.month ?? null, reprocess: options.reprocess ?? false };
    const output = this.gated(world.output);
    const log = new RunLog({ write: (line) => world.trace.push(`  run ${this.number}: ${line.slice(21, -1)}`) }, clock);
    const session = {
      runId: `run-${this.number}`,
      settings: world.settings,
      workDir: world.workDir,
      today: clock.now(),
      clock,
      input: this.gated(world.input),
      output,
      tables: jsonTables,
      log,
      stop: this.stopper.signal,
      tally: new Tally("run", log, clock),
    };
    const members = vehiclesOf(world.settings).map((each) => ({ vehicles: [each], router: this.routerFor(each.name) }));
    const router = members.length > 0 ? new Fleet(members, log, Boolean(options.job)) : this.routerFor();
    const routing = (run) => ({ ...run, router: new BlockRouter(router, run) });
    const job = options.job && new Job(output, options.job);
    if (options.shard) {
      await session.tally.attempt(() => runShard(job, options.shard, request, routing(session)));
      return session.tally.summary(session.runId, session.settings);
    }
    return runUnderLease(session, output, async (writer) => {
      if (options.retract) this.report = await retract(options.retract, writer);
      else if (options.forget) this.report = await forget(options.forget, writer);
      else if (options.dedupe) await publishLeftovers(request.month, writer);
      else if (job) await finishJob(job, request, routing(writer));
      else await runNight(request, routing(writer));
    });
  }

  /** The key of a router's call is its vehicle. */
  private routerFor(...vehicle: [string?]) {
    return {
      ready: () => this.gate("ready", vehicle, () => ({ version: [this.mapVersion, ...vehicle].join(" ") })),
      route: (pairs, { signal }) => this.route(pairs, signal, vehicle),
    };
  }

  /** A distance is the order's id, and a duration the number of the run that asked. */
  private async route(pairs: Int32Array, signal: AbortSignal, vehicle: [string?]) {
    const eighths = Math.max(0, VEHICLES.indexOf(vehicle[0]));
    const failure = await this.gate("route", vehicle, () => null).catch((error) => error);
    const unfinished = failure ?? (signal.aborted ? signal.reason : null);
    const answers = emptyAnswers(pairs.length / 4);
    for (let row = 0; row < answers.verdicts.length; row++) {
      if (unfinished && this.world.chance.oneIn(3)) continue;
      const order = this.world.orders.get(idAt(pairs[row * 4 + 2] / 1e6) + eighths / 8);
      answers.verdicts[row] = Verdict[order ? verdictOf(order, this.map) : "far_from_road"];
      [answers.distances[row], answers.durations[row]] = [order?.id, this.number];
      if (order && this.world.settings.output.range_columns) {
        [answers.lows[row], answers.highs[row]] = rangeOf(order.id);
      }
      if (order) this.answered.add(order.id);
    }
    return { answers, traffic: noTraffic(), unfinished };
  }

  private gated(store: MemoryStore) {
    const method =
      (verb: string) =>
      (first, ...rest) => {
        const keys = verb === "copy" ? [rest[0]] : [first.key ?? first].flat();
        return this.gate(verb, keys, (partly) => {
          if (store === this.world.input && first === "") this.listing = [...this.world.sources.values()];
          if (store === this.world.input && verb === "read") this.opened.add(this.world.sources.get(first.key));
          return store[verb](partly ? first.slice(first.length / 2) : first, ...rest);
        });
      };
    const verbs = ["list", "stat", "get", "read", ...WRITES];
    return { url: store.url, ...Object.fromEntries(verbs.map((verb) => [verb, method(verb)])) };
  }

  private async gate(verb: string, keys: string[], effect: (partly?: boolean) => unknown) {
    const { world, clock } = this;
    const call = { verb, keys, number: this.calls.length + 1, write: WRITES.includes(verb) ? ++this.writes : 0 };
    this.calls.push(call);
    // Until its first write, a run can only be waiting for the lease.
    clock.idle = this.writes === 0;
    clock.advance(CALL_MS);
    world.time += CALL_MS;

    const fault = await this.options.script?.(call, this);
    await this.step();
    const error = () => new ServiceError(`The ${verb} of ${keys} failed.`);
    if (this.dead) throw error();
    const apply = (partly = false) => world.act(this, call, () => effect(partly));
    if (!fault) return await Promise.try(apply).finally(() => this.step());

    world.trace.push(`  run ${this.number}: FAULT ${JSON.stringify(fault)} at ${verb} ${keys}`);
    this.faults++;
    this.dead = fault.fatal ?? false;
    if (fault.when === "late" && call.write) world.delayed.push(apply);
    else if (fault.when !== "before")
      await Promise.try(apply, fault.when === "partly" && verb === "delete").catch(() => {});
    throw error();
  }

  private async step() {
    while (this.stepsLeft <= 0) {
      this.frozen.resolve();
      await this.woken.promise;
    }
    this.stepsLeft--;
  }
}
