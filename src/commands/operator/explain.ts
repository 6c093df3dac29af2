import { BUILTIN, LOCAL, routerKind } from "../../config/osrm.ts";
import { settingsFor, vehiclesOf } from "../../config/vehicles.ts";
import { messageOf, UsageError } from "../../core/errors.ts";
import { personal } from "../../core/personal.ts";
import { explainKey } from "../../inspect/explain/explain-key.ts";
import { featuresOf } from "../../inspect/explain/geojson.ts";
import { askRouter, type Evidence, type Trip, tripsOf } from "../../inspect/explain/today.ts";
import { failureOf } from "../../routing/fleet.ts";
import { fleetMap } from "../../routing/router.ts";
import type { Call, Command, Outcome } from "../command.ts";
import { openRouter } from "../open-router.ts";
import { openInspection } from "../stores.ts";
import { monthFlag } from "../wiring.ts";
import { describeKey, type Today } from "./explain-text.ts";

type Flags = { month?: string; offline?: boolean; geojson?: boolean };

export const explain: Command<Flags> = {
  usage: "explain <key>",
  summary: "show what became of one order, and why",
  flags: {
    "--month <YYYY-MM>": "search that month alone",
    "--offline": "do not ask the router for today's answer",
    "--geojson": "print the order's points, snapped points and routes, for a map viewer",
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
    const hasRange = explanation.months.some(({ results }) => results.some((each) => each.distance_low !== null));
    const asked = call.flags.offline || trips.length === 0 ? null : await tryRouter(trips, hasRange, call);
    if (call.flags.geojson) {
      for (const { error } of explanation.unreadable) call.log.warn(`Not searched: ${error}`);
      return asGeoJson(key, trips, asked, call);
    }
    const today: Today | null = asked && {
      router: routerKind(call.settings.osrm),
      map_version: asked.mapVersion,
      answers: asked.evidence.map(({ answer }) => answer),
      error: asked.error,
    };
    for (const { answer, problem } of asked?.evidence ?? []) {
      if (problem && answer.status === "ok") call.log.warn(`Roads and ferries may be missing: the router ${problem}.`);
    }
    return { status: "success", json: { ...explanation, today }, text: describeKey(explanation, today) };
  },
};

interface Asked {
  mapVersion: string | null;
  /** The router's evidence for each trip. It is empty if there is an `error`. */
  evidence: Evidence[];
  error: string | null;
}

function asGeoJson(key: string, trips: readonly Trip[], asked: Asked | null, { log, settings }: Call<Flags>): Outcome {
  const { evidence = [], error } = asked ?? {};
  if (trips.length === 0) log.warn(`No two valid points are known for ${personal(key)}. See why without --geojson.`);
  if (error) log.warn(`Only the points are given. ${error}`);
  for (const { problem } of evidence) if (problem) log.warn(`No route: the router ${problem}.`);
  if (evidence.length > 0 && settings.osrm.url === BUILTIN) {
    log.warn("The built-in router does not give a route's shape. For that, use --map FILE --engine osrm.");
  }
  const features = trips.flatMap((trip, at) => featuresOf(key, trip, evidence[at]));
  const json = { type: "FeatureCollection", features };
  return { status: "success", json, text: JSON.stringify(json) };
}

/** Asks the router about the trips without waiting for a server. If that fails, `explain` still prints the rest. */
async function tryRouter(trips: readonly Trip[], hasRange: boolean, call: Call<Flags>): Promise<Asked> {
  const once = { method: "route", attempts: 1, timeout_seconds: 5, container: null } as const;
  const { url, ready_seconds } = call.settings.osrm;
  const output = { ...call.settings.output, range_columns: hasRange || call.settings.output.range_columns };
  const plain = { ...call.settings, input: { ...call.settings.input, vehicle: null }, output };
  const evidence: Evidence[] = [];
  for (const [name, own] of Map.groupBy(trips, ({ vehicle }) => vehicle)) {
    try {
      const vehicle = vehiclesOf(call.settings).find((each) => each.name === name);
      if (name && !vehicle) throw new UsageError(`It needs input.vehicle and osrm.vehicles.${name}.`);
      const settings = vehicle ? settingsFor(vehicle, plain) : plain;
      const osrm = { ...settings.osrm, ...once, ready_seconds: url === LOCAL ? ready_seconds : 0 };
      const router = await openRouter({ ...call, settings: { ...settings, osrm } });
      const found = await askRouter(own, router, call.stop).finally(() => router.close());
      for (const [at, trip] of own.entries()) evidence[trips.indexOf(trip)] = found[at]!;
    } catch (error) {
      call.stop.throwIfAborted();
      const message = messageOf(name ? failureOf([{ name }], error) : error);
      return {
        mapVersion: null,
        evidence: [],
        error: message.replace(/ was not ready within 0 s: it (.*?)\. [A-Z].*/, " $1."),
      };
    }
  }
  const maps = evidence.flatMap(({ answer: { vehicle }, mapVersion }) => (vehicle ? [[vehicle, mapVersion]] : []));
  return { mapVersion: fleetMap(Object.fromEntries(maps)).version ?? evidence[0]!.mapVersion, evidence, error: null };
}
