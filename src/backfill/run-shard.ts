// One share of a backfill. A shard only computes answers: it takes no lease, writes no ledger and publishes nothing.

import { FileError, UsageError } from "../core/errors.ts";
import type { Month } from "../core/months.ts";
import { Verdict } from "../core/rows.ts";
import { counted } from "../core/words.ts";
import { KeyIndex } from "../keys/key-index.ts";
import { indexFiles } from "../keys/stored-keys.ts";
import { firstCandidates, screenRows } from "../pipeline/land/judge.ts";
import type { Routing } from "../pipeline/night-context.ts";
import { planNight, type Request } from "../pipeline/plan-night.ts";
import type { Session } from "../runs/session.ts";
import { listSources, openOrders, requireMonth, type SourceFile } from "../sources/source-files.ts";
import { Forgotten } from "../state/forgotten.ts";
import { isPublished, landingFolder } from "../state/names.ts";
import { readSnapshot } from "../state/snapshot.ts";
import { type Entry, sourceOf } from "../store/store.ts";
import type { Block } from "../tables/tables.ts";
import type { Job, JobPlan } from "./job.ts";
import { answerSettings, flagsOf, isSameRequest, requireSameSettings } from "./job-settings.ts";
import { type Shard, shareOf } from "./share.ts";
import { StoredAnswers } from "./stored-answers.ts";

type ShardRun = Session & Routing;

interface Task {
  shard: Shard;
  blockRows: number;
  stored: StoredAnswers;
  /** The keys that the final step should find landed by the time it reaches the block at hand. */
  index: KeyIndex;
  forgotten: Forgotten;
}

export async function runShard(job: Job, shard: Shard, request: Request, run: ShardRun): Promise<void> {
  const { log, tally } = run;
  const plan = (await job.plan()) ?? (await job.begin(await draftPlan(shard, request, run)));
  if (plan.shards !== shard.count || !isSameRequest(plan, request)) {
    throw new UsageError(
      `Job ${job.name} began with ${counted(plan.shards, "shard")} and ${flagsOf(plan)}. ` +
        "Give every shard the same, or choose a new --job name.",
    );
  }
  requireSameSettings(job, plan, run.settings);
  if (await job.isFinished()) return log.warn(`Job ${job.name} is finished already. A new backfill needs a new name.`);
  if (plan.files.length > 0 && !(await run.router.isUsable())) return;

  const stored = new StoredAnswers(job, tally.mapVersion, run, shard.index);
  const forgotten = await Forgotten.read(run.output);
  for (const [month, files] of Map.groupBy(plan.files, (file) => file.month)) {
    using index = new KeyIndex(run.workDir);
    if (!request.reprocess) await passingOverBadFiles(indexPublished(month, index, run), run);
    for (const file of files) {
      await passingOverBadFiles(
        answerFile(file, { shard, blockRows: plan.block_rows, stored, index, forgotten }, run),
        run,
      );
    }
  }
  await job.completeShare(shard.index, tally.mapVersion);
  log.info(`Share ${shard.index} of job ${job.name} is complete.`);
}

async function draftPlan(shard: Shard, request: Request, run: ShardRun): Promise<Omit<JobPlan, "version">> {
  const { output, settings, today } = run;
  const sources = await listSources(run);
  requireMonth(sources, request.month);
  const { months } = planNight(sources, await readSnapshot(output, today), request.month, settings);
  return {
    shards: shard.count,
    ...request,
    block_rows: settings.run.block_rows,
    settings: answerSettings(settings),
    files: months.flatMap(({ files }) => files),
  };
}

async function indexPublished(month: Month, index: KeyIndex, run: ShardRun): Promise<void> {
  await indexFiles(index, (await run.output.list(landingFolder(month))).filter(isPublished), run);
}

/** The final step reads every file itself, and reports or routes what a shard could not. */
function passingOverBadFiles(work: Promise<void>, { log }: ShardRun): Promise<void> {
  return work.catch((error) => {
    if (!(error instanceof FileError)) throw error;
    log.warn(`Left to the final step: ${error.message}`);
  });
}

async function answerFile(file: SourceFile, task: Task, run: ShardRun): Promise<void> {
  const { input, stop, log, tally } = run;
  const orders = await openOrders(file, sourceOf(input, file, stop), run, false);
  log.info(`Reading ${file.key}.`);
  const progress = log.progress(file.key, orders.rows);
  try {
    for await (const block of tally.timedEach("read", { file: file.key }, orders.blocks(0, task.blockRows))) {
      stop.throwIfAborted();
      await answerBlock(file, block, task, run, (share) => progress.update(block.firstRow + share * block.rows));
    }
  } finally {
    progress.end();
  }
}

async function answerBlock(
  file: Entry,
  block: Block,
  { shard, stored, index, forgotten }: Task,
  { router, tally }: ShardRun,
  onProgress: (share: number) => void,
): Promise<void> {
  const answers = screenRows(block);
  const isOurs = shareOf(block.coordinates.degrees, answers, shard);
  const sifted = index.sift(block.keys);
  for (const row of forgotten.rowsIn(block.keys)) sifted.known[row] = 1;
  // Nearly every candidate routes. Where one does not, the final step asks for its key's next row.
  const candidates = firstCandidates({ ...sifted, answers });
  index.add(block.keys, candidates);

  await stored.fill(file, block.firstRow, answers);
  const rows = candidates.filter((row) => answers.verdicts[row] === Verdict.pending && isOurs(row));
  if (rows.length === 0) return;
  const routed = await router.route(block, rows, { file: file.key, first_row: block.firstRow }, onProgress);
  await stored.put(file, block, rows, routed.answers);
  for (const verdict of routed.answers.verdicts) if (verdict !== Verdict.pending) tally.rows[verdict]!++;
  if (routed.unfinished) throw routed.unfinished;
}
