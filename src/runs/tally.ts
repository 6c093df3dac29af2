import { routerKind } from "../config/osrm.ts";
import type { Settings } from "../config/settings-schema.ts";
import { vehiclesOf } from "../config/vehicles.ts";
import type { Clock } from "../core/clock.ts";
import { noDoubts, rowsPerDoubt } from "../core/doubts.ts";
import { Failure, messageOf, type Status, statusOf, worstStatus } from "../core/errors.ts";
import type { Month } from "../core/months.ts";
import { type Judged, type MapInfo, REASONS, Verdict } from "../core/rows.ts";
import { noTraffic } from "../routing/router.ts";
import type { OutputMonth } from "../state/snapshot.ts";
import type { Block } from "../tables/tables.ts";
import type { RunLog } from "../telemetry/run-log.ts";
import { type MonthSummary, modeOf, type Summary } from "./summary.ts";

/** The number of rows with each `Verdict`. */
export type VerdictCounts = Float64Array;

export function countVerdicts(verdicts: Uint8Array = new Uint8Array()): VerdictCounts {
  const counts = new Float64Array(Object.keys(Verdict).length);
  for (let row = 0; row < verdicts.length; row++) counts[verdicts[row]!]!++;
  return counts;
}

export function addCounts(total: VerdictCounts, more: VerdictCounts): void {
  for (const [verdict, rows] of more.entries()) total[verdict]! += rows;
}

export function rejectedIn(counts: VerdictCounts): number {
  return REASONS.reduce((sum, reason) => sum + counts[Verdict[reason]]!, 0);
}

/** One timed step of a run, such as routing one block. */
export interface Stage {
  name: "ready" | "index" | "read" | "sift" | "route" | "write" | "publish" | "bookmark";
  started: Date;
  milliseconds: number;
  /** The step's error, or null if it succeeded. */
  error: unknown;
  /** Details of the step, such as the month, the file, rows, bytes, requests, retries and HTTP statuses. */
  extras: Record<string, unknown>;
}

/** Records a run's telemetry and report. It must not fail or delay the run, nor keep the arrays that it is given. */
export interface Recorder {
  stage(stage: Stage): void;
  block(block: Block, judged: Judged): void;
  /** Returns the URL of the run's report, if there is one. */
  finish(summary: Summary): Promise<string | null>;
}

/** Collects the counts, failures and timings of one run, for its summary. */
export class Tally {
  /** The number of rows by verdict. A row is counted only once it is saved. */
  readonly rows = countVerdicts();
  readonly doubts = noDoubts();
  readonly failedFiles = new Set<string>();
  readonly lateFiles = new Set<string>();
  readonly closedMonths: Month[] = [];
  readonly traffic = noTraffic();
  nightly = false;
  changed = 0;
  removed = 0;
  followed = 0;
  newRejects = 0;
  map: MapInfo = { version: null };
  recorder?: Recorder;
  readonly started: Date;
  private readonly start: number;
  private readonly routedByVehicle = new Map<number, number>();
  private readonly months = new Map<Month, MonthSummary>();
  private readonly failures = new Map<string, Status>();
  private readonly stageSeconds: Record<string, number> = {};

  constructor(
    readonly command: Summary["command"],
    private readonly log: RunLog,
    private readonly clock: Clock,
  ) {
    this.started = clock.now();
    this.start = clock.elapsed();
  }

  get status(): Status {
    return worstStatus([...this.failures.values()]);
  }

  month({ month, standing }: Pick<OutputMonth, "month" | "standing">): MonthSummary {
    const summary = this.months.get(month) ?? { month, mode: modeOf(standing), complete: false, published: [] };
    this.months.set(month, summary);
    return summary;
  }

  /** Adds counts of routed rows, by vehicle code. */
  addVehicles(counts: ReadonlyMap<number, number>): void {
    for (const [code, rows] of counts) this.routedByVehicle.set(code, (this.routedByVehicle.get(code) ?? 0) + rows);
  }

  fail(error: unknown): void {
    const message = error instanceof Failure ? error.message : `Unexpected failure: ${messageOf(error)}`;
    if (this.failures.has(message)) return;
    this.failures.set(message, statusOf(error));
    this.log.error(message);
  }

  /**
   * Runs a step and records its failure instead of throwing, so that later steps still run. Returns true on success.
   */
  async attempt(work: () => Promise<unknown>): Promise<boolean> {
    try {
      await work();
      return true;
    } catch (error) {
      this.fail(error);
      return false;
    }
  }

  /** Times a stage. The work may add to `extras`, and may report an error that it does not throw. */
  async timed<T>(name: Stage["name"], extras: Stage["extras"], work: (stage: Stage) => T | Promise<T>): Promise<T> {
    const stage: Stage = { name, started: this.clock.now(), milliseconds: 0, error: null, extras: { ...extras } };
    const start = this.clock.elapsed();
    try {
      return await work(stage);
    } catch (error) {
      stage.error = error;
      throw error;
    } finally {
      stage.milliseconds = Math.round(this.clock.elapsed() - start);
      this.stageSeconds[name] = Math.round((this.stageSeconds[name] ?? 0) * 1000 + stage.milliseconds) / 1000;
      this.recorder?.stage(stage);
    }
  }

  /** Yields the items, and times the wait for each as a stage. */
  async *timedEach<T extends { rows: number }>(
    name: Stage["name"],
    extras: Stage["extras"],
    items: AsyncIterable<T>,
  ): AsyncGenerator<T> {
    const iterator = items[Symbol.asyncIterator]();
    try {
      while (true) {
        const next = await this.timed(name, extras, async (stage) => {
          const result = await iterator.next();
          stage.extras.rows = result.value?.rows ?? 0;
          return result;
        });
        if (next.done) return;
        yield next.value;
      }
    } finally {
      await iterator.return?.();
    }
  }

  summary(runId: string, settings: Settings): Summary {
    const routed = this.rows[Verdict.routed]!;
    const duplicates = this.rows[Verdict.duplicate]!;
    const rejected = rejectedIn(this.rows);
    const reasons = REASONS.map((reason) => [reason, this.rows[Verdict[reason]]!] as const);
    const vehicles = vehiclesOf(settings).map(({ name, code }) => [
      name,
      { routed: this.routedByVehicle.get(code) ?? 0, map_version: this.map.vehicles?.[name] ?? null },
    ]);
    return {
      status: this.status,
      run_id: runId,
      command: this.command,
      nightly: this.nightly,
      router: routerKind(settings.osrm),
      map_version: this.map.version,
      ...(vehicles.length > 0 && { vehicles: Object.fromEntries(vehicles) }),
      rows: { read: routed + duplicates + rejected, routed, duplicates, rejected },
      rejects: Object.fromEntries(reasons.filter(([, rows]) => rows > 0)),
      doubts: rowsPerDoubt(this.doubts),
      changed: this.changed,
      removed: this.removed,
      followed: this.followed,
      new_rejects: this.newRejects,
      months: [...this.months.values()].sort((a, b) => b.month.localeCompare(a.month)),
      closed_months: this.closedMonths,
      failed_files: [...this.failedFiles],
      late_files: [...this.lateFiles],
      errors: [...this.failures.keys()],
      warnings: this.log.warnings,
      seconds: Math.round((this.clock.elapsed() - this.start) / 10) / 100,
      stage_seconds: this.stageSeconds,
      traffic: this.traffic,
      report: null,
    };
  }
}
