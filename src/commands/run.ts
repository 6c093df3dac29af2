import { finishJob } from "../backfill/finish.ts";
import { Job } from "../backfill/job.ts";
import { UsageError } from "../core/errors.ts";
import { publishLeftovers, runNight } from "../pipeline/night.ts";
import { requireDistinctColumns } from "../tables/output-columns.ts";
import { shutDown } from "./appliance/shutdown.ts";
import type { Call, Command } from "./command.ts";
import { callShard, parseShard } from "./shard.ts";
import { configuredStore } from "./stores.ts";
import { asWriter, monthFlag, type RunOutcome, withRouting } from "./wiring.ts";

export type RunFlags = {
  month?: string;
  reprocess?: boolean;
  shutdown?: boolean;
  job?: string;
  shard?: string;
  finish?: boolean;
};

export const run: Command<RunFlags> = {
  usage: "run",
  summary: "the nightly job: route new orders and publish them",
  flags: {
    "--month <YYYY-MM>": "run only that month, even a closed one, and route the orders that it lacks",
    "--reprocess": "with --month: route the whole month again and replace its results",
    "--job <name>": "the backfill that --shard or --finish belongs to",
    "--shard <I/N>": "route share I (from 0, or auto) of N and store the answers",
    "--finish": "publish a backfill whose shares are all complete",
    "--shutdown": "turn the machine off afterwards",
  },
  examples: [
    "run --input s3://orders/exports --output s3://results/osrm_distance",
    "run --config config/production.yaml --set run.deadline_seconds=1500",
    "run --config config/production.yaml --month 2025-11 --reprocess",
    "run --config config/production.yaml --job backlog --shard 0/8",
    "run --config config/production.yaml --job backlog --finish",
  ],
  async run(call) {
    const outcome = await callNight(call);
    if (call.flags.shutdown) await shutDown(call, outcome.status);
    return outcome;
  },
};

export async function callNight(call: Call<RunFlags>): Promise<RunOutcome> {
  const { settings, flags } = call;
  checkFlags(flags);
  requireDistinctColumns(settings);
  const request = { month: monthFlag(flags.month), reprocess: flags.reprocess ?? false };
  const shard = flags.shard ? parseShard(flags.shard, call.environment) : null;
  const input = configuredStore(settings, "input", call.abandon);
  if (flags.job && shard) return callShard(call, input, flags.job, shard, request);
  return asWriter(call, "run", (writer) =>
    withRouting(call, input, writer, (night) =>
      flags.job ? finishJob(new Job(night.output, flags.job), request, night) : runNight(request, night),
    ),
  );
}

function checkFlags({ month, reprocess, job, shard, finish }: RunFlags): void {
  if (reprocess && !month) throw new UsageError("--reprocess replaces one month. Name it with --month.");
  const steps = Number(Boolean(shard)) + Number(Boolean(finish));
  if (job === undefined) {
    if (shard !== undefined || finish)
      throw new UsageError("--shard and --finish belong to a backfill. Name it with --job.");
  } else if (!/^\w[\w.-]{0,99}$/.test(job)) {
    throw new UsageError(`--job ${job} is not a name. Use letters, digits, dots, dashes and underscores.`);
  } else if (steps !== 1) {
    throw new UsageError("--job takes either --shard I/N or --finish.");
  }
}

export const dedupe: Command<{ month?: string }> = {
  usage: "dedupe",
  summary: "run only the publishing step: turn part-* into dedupe_*",
  flags: { "--month <YYYY-MM>": "publish only that month, even a closed one" },
  examples: ["dedupe --output s3://results/osrm_distance", "dedupe --config config/production.yaml --month 2025-11"],
  run(call) {
    const month = monthFlag(call.flags.month);
    return asWriter(call, "dedupe", (writer) => publishLeftovers(month, writer));
  },
};
