// The final step of a backfill: an ordinary run that uses the shards' stored answers, and routes the rows they lack.

import { Failure, ServiceError, UsageError } from "../core/errors.ts";
import { emptyAnswers, type MapInfo } from "../core/rows.ts";
import { runNight } from "../pipeline/night.ts";
import type { Request } from "../pipeline/plan-night.ts";
import type { Night } from "../pipeline/read/block-router.ts";
import { noTraffic, type Router } from "../routing/router.ts";
import { flagsOf, isSameRequest, type Job, type JobPlan, requireSameSettings, type Share } from "./job.ts";
import { StoredAnswers } from "./stored-answers.ts";

export async function finishJob(job: Job, request: Request, night: Night): Promise<void> {
  const plan = await job.plan();
  if (!plan)
    throw new Failure(`Job ${job.name} has no shares: no shard has started. Check --job, or run the shards first.`);
  if (request.month && !isSameRequest(plan, request)) {
    throw new UsageError(`Job ${job.name} began with ${flagsOf(plan)}. Finish it with the same flags, or with none.`);
  }
  const map = commonMap(job, plan, await job.shares());
  requireSameSettings(job, plan, night.settings);
  if (await job.isFinished())
    return night.log.warn(`Job ${job.name} is finished already. A new backfill needs a new name.`);
  const stored = new StoredAnswers(job, map.version, night);
  const router = night.router.through((own) => (plan.files.length > 0 ? pinnedTo(map, own) : own));
  await runNight(plan, { ...night, router, fillAnswers: (...rows) => stored.fill(...rows) });
  if (night.tally.status === "success") await job.finish();
}

/** Returns the map on which all shards have finished their shares. Throws if there is no such map. */
function commonMap(job: Job, plan: JobPlan, shares: readonly Share[]): MapInfo {
  const all = Array.from({ length: plan.shards }, (_, index) => index);
  const missing = all.filter((index) => !shares.some(({ shard }) => shard === index));
  if (missing.length > 0) {
    throw new Failure(
      `Job ${job.name} is not complete: share ${missing.join(", ")} of ${plan.shards} is missing. ` +
        `Run --job ${job.name} --shard ${missing[0]}/${plan.shards}${missing.length > 1 ? " and the others" : ""}, then finish again.`,
    );
  }
  const byMap = [...Map.groupBy(shares, (share) => share.map_version)];
  const whole = byMap.findLast(([, group]) => group.length === plan.shards);
  if (whole) return { version: whole[0], vehicles: whole[1][0]!.vehicles };
  const found = byMap.map(
    ([version, group]) => `${nameOf(version)}: share ${group.map(({ shard }) => shard).join(", ")}`,
  );
  throw new Failure(
    `The shares of job ${job.name} are from different maps (${found.join("; ")}). Run shares again until all are from one map.`,
  );
}

/** Wraps a router so that it is awaited only when a row needs routing, and fails unless it has the shards' map. */
function pinnedTo(map: MapInfo, router: Router): Router {
  const { version } = map;
  let checked: Promise<void> | undefined;
  const check = async (signal?: AbortSignal): Promise<void> => {
    const found = (await router.ready(signal)).version;
    if (found === version) return;
    throw new ServiceError(
      `The shards used ${nameOf(version)}, but OSRM here has ${nameOf(found)}. Finish on the same map.`,
    );
  };
  return {
    ready: async () => map,
    route(pairs, options) {
      checked ??= check(options?.signal);
      return checked.then(
        () => router.route(pairs, options),
        (unfinished: Failure) => ({ answers: emptyAnswers(pairs.length / 4), traffic: noTraffic(), unfinished }),
      );
    },
    close: () => router.close(),
  };
}

function nameOf(version: string | null): string {
  return version === null ? "a map without a version" : `map ${version}`;
}
