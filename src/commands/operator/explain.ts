import { BUILTIN, LOCAL, routerKind } from "../../config/osrm.ts";
import { messageOf, UsageError } from "../../core/errors.ts";
import { personal } from "../../core/personal.ts";
import { explainKey } from "../../inspect/explain/explain-key.ts";
import { featuresOf, type Path, pathQuery } from "../../inspect/explain/geojson.ts";
import { askRouter, type Trip, tripsOf } from "../../inspect/explain/today.ts";
import type { Reply } from "../../routing/exchange.ts";
import type { Router } from "../../routing/router.ts";
import type { Call, Command, Outcome } from "../command.ts";
import { openRouter } from "../open-router.ts";
import { openInspection } from "../stores.ts";
import { monthFlag } from "../wiring.ts";
import { describeKey, type Today } from "./explain-text.ts";

type Flags = { month?: string; offline?: boolean; geojson?: boolean };

export const explain: Command<Flags> = {
  usage: "explain <key>",
  summary: "what became of one order, and why",
  flags: {
    "--month <YYYY-MM>": "search that month alone",
    "--offline": "do not ask the router for today's answer",
    "--geojson": "print its points, where they meet the road, and its route, for a map viewer",
  },
  examples: [
    "explain A1234567 --config config/production.yaml",
    "explain A1234567 --month 2025-11 --offline --json",
    "explain A1234567 --config config/production.yaml --geojson > order.geojson",
  ],
  async run(call) {
    const [key] = call.args;
    if (!key) throw new UsageError("The key is empty. Rows without one are in osrm_rejects/, as missing_key.");
    const only = monthFlag(call.flags.month);
    await using inspection = openInspection(call);
    const explanation = await explainKey(key, only, inspection);
    const trips = explanation.forgotten ? [] : tripsOf(explanation.months);
    if (call.flags.geojson) {
      for (const { error } of explanation.unreadable) call.log.warn(`Not searched: ${error}`);
      return asGeoJson(key, trips, call);
    }
    const today = call.flags.offline || trips.length === 0 ? null : await askToday(trips, call);
    return { status: "success", json: { ...explanation, today }, text: describeKey(explanation, today) };
  },
};

async function askToday(trips: readonly Trip[], call: Call<Flags>): Promise<Today> {
  const { value, error } = await tryRouter(call, (router) => askRouter(trips, router, call.stop));
  return { router: routerKind(call.settings.osrm), map_version: null, answers: [], ...value, error };
}

async function asGeoJson(key: string, trips: readonly Trip[], call: Call<Flags>): Promise<Outcome> {
  const { log, stop, flags, settings } = call;
  const askPaths = async (router: Router): Promise<(Reply<Path> | undefined)[]> => {
    await router.ready(stop);
    return Promise.all(trips.map((trip) => router.ask?.(pathQuery(trip), stop)));
  };
  const asked = flags.offline || trips.length === 0 ? null : await tryRouter(call, askPaths);
  const replies = asked?.value ?? [];
  if (trips.length === 0) log.warn(`No two valid points are known for ${personal(key)}. See why without --geojson.`);
  if (asked?.error) log.warn(`Only the points are given. ${asked.error}`);
  for (const reply of replies) if (reply && reply.kind !== "answer") log.warn(`No route: the router ${reply.problem}.`);
  if (replies.length > 0 && settings.osrm.url === BUILTIN) {
    log.warn("The built-in router does not give a route's shape. For that, use --map FILE --engine osrm.");
  }
  const json = { type: "FeatureCollection", features: trips.flatMap((trip, at) => featuresOf(key, trip, replies[at])) };
  return { status: "success", json, text: JSON.stringify(json) };
}

/** The router is a bonus: a server is not waited for, and without it the rest still stands. */
async function tryRouter<T>(
  call: Call<Flags>,
  work: (router: Router) => Promise<T>,
): Promise<{ value?: T; error: string | null }> {
  const once = { method: "route", attempts: 1, timeout_seconds: 5, container: null } as const;
  const { url, ready_seconds } = call.settings.osrm;
  const osrm = { ...call.settings.osrm, ...once, ready_seconds: url === LOCAL ? ready_seconds : 0 };
  try {
    const router = await openRouter({ ...call, settings: { ...call.settings, osrm } });
    return { value: await work(router).finally(() => router.close()), error: null };
  } catch (error) {
    call.stop.throwIfAborted();
    return { error: messageOf(error).replace(/ was not ready within 0 s: it (.*?)\. [A-Z].*/, " $1.") };
  }
}
