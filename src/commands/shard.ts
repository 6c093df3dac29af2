import { Job } from "../backfill/job.ts";
import { runShard } from "../backfill/run-shard.ts";
import type { Shard } from "../backfill/share.ts";
import type { Environment } from "../config/load.ts";
import { messageOf, UsageError } from "../core/errors.ts";
import { formatCount } from "../core/words.ts";
import { requireFreeDisk } from "../host/disk.ts";
import type { Request } from "../pipeline/plan-night.ts";
import type { Store } from "../store/store.ts";
import type { Call } from "./command.ts";
import { openSession, type RunOutcome, withRouting } from "./wiring.ts";

const INDEX_VARIABLES = ["AWS_BATCH_JOB_ARRAY_INDEX", "JOB_COMPLETION_INDEX"];

export function parseShard(text: string, environment: Environment): Shard {
  const [, first, count] = /^(auto|\d+)\/(\d+)$/.exec(text) ?? [];
  const index = first === "auto" ? INDEX_VARIABLES.map((name) => environment[name]).find(Boolean) : first;
  if (first === "auto" && index === undefined) {
    throw new UsageError(
      `--shard ${text} needs ${INDEX_VARIABLES.join(" or ")}. Outside an array job, give the index.`,
    );
  }
  if (/^\d+$/.test(index ?? "") && Number(index) < Number(count)) return { index: Number(index), count: Number(count) };
  const given = first === "auto" ? `${text} with index ${index}` : text;
  throw new UsageError(`--shard ${given} is not a share. Write I/N with I from 0 to N-1, as in 0/8, or auto/N.`);
}

/**
 * Runs one shard. Its log is stored with its job, because monitors would take a log in the usual folders for a night.
 */
export async function callShard(
  call: Call<unknown>,
  input: Store,
  name: string,
  shard: Shard,
  request: Request,
): Promise<RunOutcome> {
  await using session = openSession(call, "run");
  const { settings, output, log, tally, runId } = session;
  const job = new Job(output, name);
  log.info(`Shard ${shard.index}/${shard.count} of job ${name}, run ${runId}`);
  await tally.attempt(async () => {
    await requireFreeDisk(session.workDir, settings.run.min_free_disk_gb);
    await withRouting(call, input, session, (run) => runShard(job, shard, request, run));
  });

  const summary = tally.summary(runId, settings);
  log.info(`Answered ${formatCount(summary.rows.read)} rows. Status: ${summary.status} after ${summary.seconds} s`);
  await output
    .put(`${job.folder}logs/${shard.index}-${runId}.txt`, log.text())
    .catch((error) => log.warn(`Cannot store the log: ${messageOf(error)}`));
  return { status: summary.status, json: summary };
}
