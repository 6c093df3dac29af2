import { join } from "node:path";
import PQueue from "p-queue";
import { BUILTIN, LOCAL, profileName } from "../config/osrm.ts";
import { settingsFor, vehiclesOf } from "../config/vehicles.ts";
import { UsageError } from "../core/errors.ts";
import { startBuiltinRouter } from "../engines/builtin/start.ts";
import { type OsrmServer, startOsrm } from "../engines/osrm/osrm-server.ts";
import { cachedMap } from "../engines/osrm/prepare.ts";
import { recipeFor, requireProfile } from "../engines/osrm/recipe.ts";
import { checkContainer } from "../host/processes.ts";
import { Fleet, failureOf, type Member } from "../routing/fleet.ts";
import { OsrmRouter, type RouterParts } from "../routing/osrm-router.ts";
import type { Router } from "../routing/router.ts";
import type { Call } from "./command.ts";
import { workDir } from "./stores.ts";

type Surroundings = Pick<Call, "settings" | "environment" | "clock" | "log">;

/** One map is prepared at a time, because each takes all the cores and much of the memory. */
const preparing = new PQueue({ concurrency: 1 });

/** Opens the router that the settings name. Nothing is sent, and no map is prepared, before `ready`. */
export async function openRouter(call: Surroundings, { awaitsAll = false } = {}): Promise<Router> {
  if (call.settings.input.vehicle) return openFleet(call, awaitsAll);
  const { url, map, container } = call.settings.osrm;
  if (url === BUILTIN) return openBuiltinRouter(call);
  if (url === LOCAL) return openLocalOsrm(call);
  if (map) {
    throw new UsageError(
      `osrm.map is for a router on this machine, but osrm.url names a server. Set osrm.url to ${LOCAL} or ${BUILTIN}, or drop osrm.map.`,
    );
  }
  const checkServer = container ? (): Promise<void> => checkContainer(container, call.environment.PATH) : undefined;
  return clientOf(call, { checkServer });
}

async function openFleet(call: Surroundings, awaitsAll: boolean): Promise<Router> {
  const members: Member[] = [];
  const fleet = new Fleet(members, call.log, awaitsAll);
  for (const vehicles of Map.groupBy(vehiclesOf(call.settings), ({ url, profile }) => `${url} ${profile}`).values()) {
    try {
      members.push({
        vehicles,
        router: await openRouter({ ...call, settings: settingsFor(vehicles[0]!, call.settings) }),
      });
    } catch (error) {
      await fleet.close();
      throw failureOf(vehicles, error);
    }
  }
  return fleet;
}

/** Returns an OSRM client whose `ready` fails if the map was prepared for another vehicle. */
function clientOf(call: Surroundings, parts: Partial<RouterParts>): Router {
  const checkMap = (version: string | null): void => requireProfile(call.settings.osrm.profile, version);
  return new OsrmRouter({ ...call, checkMap, ...parts });
}

function ownClientOf(call: Surroundings, url: string, stopServer: () => Promise<void>): Router {
  const osrm = { ...call.settings.osrm, url, header_variables: {}, max_requests_per_second: null };
  return clientOf(call, { settings: { ...call.settings, osrm }, stopServer });
}

async function openBuiltinRouter(call: Surroundings): Promise<Router> {
  const { map, profile } = call.settings.osrm;
  if (profileName(profile) !== "car") {
    throw new UsageError(
      `osrm.profile is ${profile}, but the built-in router knows only cars. For another vehicle, use --map FILE --engine osrm.`,
    );
  }
  const server = await startBuiltinRouter(map);
  call.log.warn(`Routing with the built-in router on ${map ?? "a generated town"}: these numbers are not OSRM's.`);
  return ownClientOf(call, server.url, server.close);
}

function openLocalOsrm(call: Surroundings): Router {
  const { map: extract, profile, programs } = call.settings.osrm;
  if (!extract) throw new UsageError("OSRM needs a map to prepare. Give --map an .osm.pbf extract, or set osrm.map.");
  const closing = new AbortController();
  const either = (own: AbortSignal, other?: AbortSignal): AbortSignal => AbortSignal.any(other ? [own, other] : [own]);

  const start = async (signal?: AbortSignal): Promise<{ server: OsrmServer; client: Router }> => {
    const surroundings = { ...call, signal: either(closing.signal, signal) };
    const recipe = await recipeFor({ extract, profile, programs, excludable: false }, call.environment);
    const folder = await preparing.add(() => cachedMap(join(workDir(call), "maps"), recipe, surroundings));
    const server = await startOsrm(recipe.osrm, folder, surroundings);
    return { server, client: ownClientOf(call, server.url, server.close) };
  };
  let started: ReturnType<typeof start> | undefined;
  const once: typeof start = (signal) => (started ??= start(signal));

  // Nothing restarts this server, so requests stop waiting for it as soon as it exits.
  return {
    async ready(signal) {
      const { server, client } = await once(signal);
      return client.ready(either(server.ended, signal));
    },
    async route(pairs, options) {
      const { server, client } = await once(options?.signal);
      return client.route(pairs, { ...options, signal: either(server.ended, options?.signal) });
    },
    ask: async (query, signal) => (await once(signal)).client.ask!(query, signal),
    async close() {
      closing.abort();
      const running = await started?.catch(() => null);
      await running?.client.close();
    },
  };
}
