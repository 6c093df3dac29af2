import { UsageError } from "../core/errors.ts";
import { Deadline } from "../pipeline/deadline.ts";
import { requireDistinctColumns } from "../pipeline/encode.ts";
import { runNight as night } from "../pipeline/night.ts";
import { RoutingDesk } from "../pipeline/routing-desk.ts";
import { shutDown } from "./appliance/shutdown.ts";
import type { Call, Command } from "./command.ts";
import { openRouter } from "./router.ts";
import { inSession, monthFlag, type RunOutcome } from "./session.ts";
import { configuredStore } from "./stores.ts";

export type RunFlags = { month?: string; reprocess?: boolean; shutdown?: boolean };

export const run: Command<RunFlags> = {
  usage: "run",
  summary: "the nightly job: route new orders and publish them",
  flags: {
    "--month <YYYY-MM>": "take that month alone, closed or not, and land what is missing",
    "--reprocess": "with --month: replace the month's results",
    "--shutdown": "turn the machine off afterwards",
  },
  examples: [
    "run --input s3://orders/exports --output s3://results/osrm_distance",
    "run --config config/production.yaml --set run.deadline_seconds=1500",
    "run --config config/production.yaml --month 2025-11 --reprocess",
  ],
  async run(call) {
    const outcome = await runNight(call);
    if (call.flags.shutdown) await shutDown(call, outcome.status);
    return outcome;
  },
};

export async function runNight(call: Call<RunFlags>): Promise<RunOutcome> {
  const { settings, flags, clock } = call;
  const request = { month: monthFlag(flags.month), reprocess: flags.reprocess ?? false };
  if (request.reprocess && !request.month)
    throw new UsageError("--reprocess replaces one month. Name it with --month.");
  requireDistinctColumns(settings);
  const input = configuredStore(settings, "input", call.abandon);
  using deadline = new Deadline(settings.run.deadline_seconds, clock);
  return await inSession(call, async (writer) => {
    const router = await openRouter(call);
    const shop = { ...writer, stop: AbortSignal.any([writer.stop, deadline.signal]) };
    const desk = new RoutingDesk(router, shop, () => deadline.noteProgress());
    await night(request, { ...shop, input, desk }).finally(() => router.close());
  });
}
