// Runs one shard of a backfill. A shard only computes answers: it takes no lease, writes no ledger and publishes
// nothing.

import { FileError, UsageError } from "../core/errors.ts";
import type { Month } from "../core/months.ts";
import { copyAnswer, emptyAnswers, rowsWhere, takePairs, Verdict } from "../core/rows.ts";
import { countVehicles } from "../core/vehicles.ts";
import { counted } from "../core/words.ts";
import { MonthKeys } from "../keys/month-keys.ts";
import { planNight, type Request } from "../pipeline/plan-night.ts";
import type { Routing } from "../pipeline/read/block-router.ts";
import { recallDeletes } from "../pipeline/read/change-log.ts";
import type { SourceBlock } from "../pipeline/read/read-blocks.ts";
import { type Ask, type Decided, readPass } from "../pipeline/read/read-pass.ts";
import { Reading } from "../pipeline/read/reading.ts";
import { noTraffic, type Routed } from "../routing/router.ts";
import { policyOf, screenRows } from "../rules/decide.ts";
import type { Session } from "../runs/session.ts";
import { listSources, requireMonth, type SourceFile } from "../sources/source-files.ts";
import { Forgotten } from "../state/forgotten.ts";
import { isPublished } from "../state/names.ts";
import { listMonthFiles, readSnapshot } from "../state/snapshot.ts";
import { answerSettings, flagsOf, isSameRequest, type Job, type JobPlan, requireSameSettings } from "./job.ts";
import { type Shard, shareOf } from "./share.ts";
import { StoredAnswers } from "./stored-answers.ts";

type ShardRun = Session & Routing;

export async function runShard(job: Job, shard: Shard, request: Request, run: ShardRun): Promise<void> {
  const { log, tally } = run;
  const plan = (await job.plan()) ?? (await job.begin(await draftPlan(shard, request, run)));
  if (plan.shards !== shard.count || !isSameRequest(plan, request)) {
    throw new UsageError(
      `Job ${job.name} began with ${counted(plan.shards, "shard")} and ${flagsOf(plan)}. ` +
        "Give every shard the same flags, or choose a new --job name.",
    );
  }
  requireSameSettings(job, plan, run.settings);
  if (await job.isFinished()) return log.warn(`Job ${job.name} is finished already. A new backfill needs a new name.`);
  if (plan.files.length > 0 && !(await run.router.isUsable())) return;

  const stored = new StoredAnswers(job, tally.map.version, run, shard.index);
  // All shards use the plan's block size, because the rows are divided among the shards block by block.
  const settings = { ...run.settings, run: { ...run.settings.run, block_rows: plan.block_rows } };
  const shardRun: ShardRun = { ...run, settings, fillAnswers: (...rows) => stored.fill(...rows) };
  for (const [month, files] of Map.groupBy(await filesOf(plan, run), (file) => file.month)) {
    await answerMonth(month, files, request.reprocess, shard, stored, shardRun);
  }
  await job.completeShare(shard.index, tally.map);
  log.info(`Share ${shard.index} of job ${job.name} is complete.`);
}

async function draftPlan(shard: Shard, request: Request, run: ShardRun): Promise<Omit<JobPlan, "version">> {
  const { output, settings, today } = run;
  const sources = await listSources(run);
  requireMonth(sources, request.month);
  const { months } = await planNight(sources, await readSnapshot(output, today), request.month, run);
  const files = months.flatMap((month) => month.files);
  return {
    shards: shard.count,
    ...request,
    block_rows: settings.run.block_rows,
    settings: answerSettings(settings),
    needs_listing: files.some(({ table, dated }) => table || dated),
    files: files.map(({ key, size, etag, modified, month }) => ({ key, size, etag, modified, month })),
  };
}

/** Returns the plan's source files. A planned file that is no longer listed is left to the backfill's final step. */
async function filesOf(plan: JobPlan, run: ShardRun): Promise<SourceFile[]> {
  if (!plan.needs_listing) return plan.files;
  const idOf = ({ month, key, etag }: SourceFile): string => `${month} ${key} ${etag}`;
  const sources = [...(await listSources(run)).values()];
  const listed = new Map(sources.flatMap(({ files }) => files.map((file) => [idOf(file), file])));
  return plan.files.flatMap((file) => listed.get(idOf(file)) ?? []);
}

/** Reads a month as the final step will, but routes only this shard's rows and assumes that all other rows route. */
async function answerMonth(
  month: Month,
  files: readonly SourceFile[],
  reprocess: boolean,
  shard: Shard,
  stored: StoredAnswers,
  run: ShardRun,
): Promise<void> {
  const { output, settings, log, tally } = run;
  // A shard only warns of a bad file, because the final step reads every file itself and reports the fault.
  const passOver = (error: unknown): void => {
    if (!(error instanceof FileError)) throw error;
    log.warn(`Left to the final step: ${error.message}`);
  };
  using keys = new MonthKeys(await Forgotten.read(output), run);
  const listing = await listMonthFiles(output, month);
  if (!reprocess) await keys.read(listing.landing.filter(isPublished), listing).catch(passOver);

  async function route(block: SourceBlock, rows: Uint32Array, ask: Ask): Promise<Routed> {
    const isOurs = shareOf(block.coordinates.degrees, screenRows(block), shard);
    const positions = rowsWhere(rows.length, (at) => isOurs(rows[at]!));
    const answers = emptyAnswers(rows.length);
    answers.verdicts.fill(Verdict.routed);
    if (positions.length === 0) return { answers, traffic: noTraffic(), unfinished: null };
    const ours = positions.map((at) => rows[at]!);
    const routed = await ask(ours);
    await stored.put(block.pieces[0]!.reading.file, block, ours, routed.answers);
    for (const [from, to] of positions.entries()) copyAnswer(routed.answers, from, answers, to);
    for (const verdict of routed.answers.verdicts) if (verdict !== Verdict.pending) tally.rows[verdict]!++;
    const withDistance = ours.filter((_, at) => routed.answers.verdicts[at] === Verdict.routed);
    if (settings.input.vehicle) tally.addVehicles(countVehicles(takePairs(block.coordinates, withDistance)));
    return { ...routed, answers };
  }
  const pass = {
    keys,
    route,
    policy: policyOf(settings.input.on_change, reprocess),
    onBlock: async (block: SourceBlock, { winners }: Decided) => keys.index.add(block.keys, winners),
    onBadFile: async (_: Reading, error: FileError) => passOver(error),
  };
  const readings = files.map((file, rank) => new Reading(file, rank));
  await recallDeletes(readings, keys, run);
  await readPass(readings, pass, run);
}
