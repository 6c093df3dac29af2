// Keeps osrm_landing/ a Delta table. The log is derived from the published files, and nothing else depends on it.
// `output.delta_log` creates the log. After that every command updates it, because any command may delete its files.
import { Failure, type Status } from "../core/errors.ts";
import type { Month } from "../core/months.ts";
import { counted } from "../core/words.ts";
import type { Settled, TableLog } from "../state/commit.ts";
import {
  isSameFile,
  readTableVersion,
  type TableVersion,
  UnreadableLog,
  writeTableVersion,
} from "../state/delta-log.ts";
import { type Lease, refusesConditions } from "../state/lease.ts";
import { Ledger } from "../state/ledger.ts";
import { DELTA_LOG, LANDING, monthOfKey } from "../state/names.ts";
import { readSnapshot } from "../state/snapshot.ts";
import { ConflictError } from "../store/store.ts";
import { NextVersion, type Reader } from "./next-version.ts";

/** Writing a version is retried this often, because each run that lost its lease can still win one race. */
const MOST_ATTEMPTS = 10;

interface Keeper extends Reader {
  runId: string;
  today: Date;
  clock: { now(): Date };
  lease: Lease;
  tally: { command: string; status: Status; fail(error: Failure): void };
}

export class ResultsTable implements TableLog {
  constructor(private readonly keeper: Keeper) {}

  /** Updates the log after a commit. An unreadable log or a file left out does not fail it: `catchUp` reports those. */
  async follow({ month }: Ledger, settled: Settled | null): Promise<void> {
    // Only a lost lease aborts this step, because a run that was asked to stop must still publish.
    const keeper = { ...this.keeper, stop: this.keeper.lease.lost };
    await untilWritten(keeper, async (table) => {
      if (table.version < 0) return;
      const next = new NextVersion(table, keeper);
      await next.take((await readSnapshot(keeper.output, keeper.today)).month(month), settled);
      // Write a version even if nothing changed, so that an overtaken run cannot add a file that is being deleted.
      await this.write(table, next);
    }).catch((error) => {
      if (!(error instanceof UnreadableLog)) throw error;
    });
  }

  /** Creates the log, or adds the published files that it lacks. A `run` fails if a published file cannot be added. */
  async catchUp(): Promise<void> {
    const { tally, log, settings } = this.keeper;
    // After a failure, do not look for a log unless one is configured: the store may be down.
    if (tally.status !== "success" && !settings.output.delta_log) return;
    for (const failure of await this.takeAllMonths()) {
      if (tally.command === "run") tally.fail(failure);
      else log.warn(failure.message, "delta_log");
    }
  }

  private takeAllMonths(): Promise<Failure[]> {
    const { output, settings, today, runId, lease, log } = this.keeper;
    return untilWritten(this.keeper, async (table) => {
      const isNew = table.version < 0;
      if (isNew && !settings.output.delta_log) return [];
      const months = await this.monthsBehind(table);
      if (months.length === 0) return [];
      // Fence the months first, so that an overtaken run cannot change one while it is listed.
      for (const month of months) await Ledger.fence(output, month, runId, lease);
      const [next, state] = [new NextVersion(table, this.keeper), await readSnapshot(output, today)];
      for (const month of months) await next.take(state.month(month), null);
      if (isNew && next.obstacles.size > 0) return failures("output.delta_log is refused", next);
      if (next.differs) {
        // A new log starts with an empty version. A later run without the setting then finds the log, or blocks version
        // 1.
        await this.write(isNew ? await this.write(table, { columns: next.columns, files: new Map() }) : table, next);
        log.info(`The Delta table ${output.url}/${LANDING} now has ${counted(next.files.size, "file")}.`);
      }
      return failures("The Delta table lacks published rows", next);
    }).catch((error) => {
      if (!(error instanceof UnreadableLog)) throw error;
      if (settings.output.delta_log) return [error];
      log.warn(error.message, "delta_log");
      return [];
    });
  }

  private async monthsBehind({ files }: TableVersion): Promise<Month[]> {
    const state = await readSnapshot(this.keeper.output, this.keeper.today);
    const published = new Map(
      state.landed.flatMap((month) => state.month(month).published).map((file) => [file.key, file]),
    );
    const differing = [...files.values(), ...published.values()].filter(
      (file) => !isSameFile(file, files.get(file.key)) || !isSameFile(file, published.get(file.key)),
    );
    return [...new Set(differing.map(({ key }) => monthOfKey(key)!))].sort();
  }

  private async write(before: TableVersion, contents: Pick<NextVersion, "columns" | "files">): Promise<TableVersion> {
    const { lease, clock, log } = this.keeper;
    // Confirm the lease after the months were listed, to prove that no later run had begun to change them.
    await lease.confirm();
    const after = await writeTableVersion(before, contents, clock.now(), this.keeper);
    for (const [name, type] of after.columns) {
      if (type !== null || before.columns.has(name)) continue;
      log.warn(`The column "${name}" is left out of the Delta table: Delta has no type for it.`, "column_left_out");
    }
    return after;
  }
}

/** Runs `step` on the table's newest version, and runs it again if another writer takes the next version first. */
async function untilWritten<T>(keeper: Keeper, step: (table: TableVersion) => Promise<T>): Promise<T> {
  for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
    try {
      return await step(await readTableVersion(keeper));
    } catch (error) {
      if (!(error instanceof ConflictError)) throw error;
    }
  }
  throw refusesConditions(keeper.output, DELTA_LOG);
}

function failures(subject: string, { obstacles }: NextVersion): Failure[] {
  return Array.from(obstacles.values(), (obstacle) => new Failure(`${subject}: ${obstacle}`));
}
