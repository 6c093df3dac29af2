import type { Settings } from "../config/settings-schema.ts";
import { backoff, type Clock, unlessAborted } from "../core/clock.ts";
import { Failure } from "../core/errors.ts";
import type { Log } from "../core/log.ts";
import { toMicrodegrees } from "../core/rows.ts";
import { formatCount, formatSeconds } from "../core/words.ts";
import { type Endpoint, exchange, type Reply } from "./exchange.ts";
import { type Route, routeQuery } from "./queries.ts";
import type { MapVersion } from "./router.ts";

const ANYWHERE = [0, 0, 0, 0];
const NEAR_METERS = 5000;
const LONGEST_PAUSE_MS = 1000;
/** Every readiness probe gets at least this long, even the last one, or the only one when `ready_seconds` is 0. */
const SHORTEST_TRY_SECONDS = 3;
const DENIED = ["401", "403", "407"];

export interface Wait {
  settings: Settings;
  clock: Clock;
  log: Log;
  /** Called between tries while OSRM starts. It throws when OSRM will never start. */
  checkServer?(): Promise<void>;
}

/** Waits until OSRM answers a real route request, for at most `osrm.ready_seconds`. Returns the map's version. */
export async function waitUntilReady(endpoint: Endpoint, wait: Wait, signal?: AbortSignal): Promise<MapVersion> {
  const { settings, clock, log, checkServer } = wait;
  const { osrm } = settings;
  const query = routeQuery(osrm.probe?.flat().map(toMicrodegrees) ?? ANYWHERE);
  // Allow any radius, because a server with --default-radius would refuse 0,0, and a refusal does not name the map.
  if (!osrm.probe) query.text += "&radiuses=unlimited;unlimited";
  const started = clock.elapsed();
  const msLeft = (): number => Math.max(0, started + osrm.ready_seconds * 1000 - clock.elapsed());

  for (let attempt = 1; ; attempt++) {
    const timeoutSeconds = Math.min(osrm.timeout_seconds, Math.max(SHORTEST_TRY_SECONDS, Math.ceil(msLeft() / 1000)));
    const reply = await exchange({ ...endpoint, timeoutSeconds }, query, signal);
    const problem = problemOf(reply, osrm);
    if (!problem) {
      if (attempt > 1) log.info(`OSRM is ready after ${formatSeconds((clock.elapsed() - started) / 1000)}.`);
      return reply.kind === "answer" ? reply.mapVersion : undefined;
    }

    const subject = `OSRM at ${endpoint.base}`;
    const mistake = mistakeOf(reply.status, problem);
    if (mistake) throw new Failure(`${subject} ${problem}. ${mistake}`, "osrm_timeout");
    if (checkServer) await unlessAborted(checkServer(), signal);
    if (msLeft() === 0) {
      const wayOut =
        reply.kind === "fault"
          ? "Start it, or check osrm.url; for a map that is slow to load, raise osrm.ready_seconds."
          : "Check that it serves the right map, and check osrm.url and osrm.probe.";
      throw new Failure(
        `${subject} was not ready within ${osrm.ready_seconds} s: it ${problem}. ${wayOut}`,
        "osrm_timeout",
      );
    }
    if (attempt === 1) log.info(`Waiting up to ${osrm.ready_seconds} s for ${subject}: it ${problem}.`);

    const asked = Math.max(
      reply.kind === "fault" ? reply.retryAfterMs : 0,
      1000 / (osrm.max_requests_per_second ?? 1000),
    );
    await clock.sleep(Math.min(msLeft(), Math.max(asked, Math.min(backoff(attempt), LONGEST_PAUSE_MS))), signal);
  }
}

/** Returns advice for a problem that waiting will not fix, such as bad credentials, or else null. */
function mistakeOf(status: string, problem: string): string | null {
  if (DENIED.includes(status)) return "Check the credentials in osrm.header_variables or osrm.url.";
  if (/CERT|UNABLE_TO_VERIFY/.test(problem)) {
    return "Check its certificate. For a private authority, set NODE_EXTRA_CA_CERTS to that authority's PEM file.";
  }
  return null;
}

function problemOf(reply: Reply<Route>, osrm: Settings["osrm"]): string | null {
  if (reply.kind === "fault") return reply.problem;
  if (reply.kind === "refusal") {
    if (osrm.probe) return `${reply.problem} for osrm.probe`;
    return reply.code === "NoRoute" || reply.code === "NoSegment" ? null : reply.problem;
  }
  const snap = Math.max(...reply.answer.snaps);
  const far = osrm.probe && snap > (osrm.max_snap_meters ?? NEAR_METERS);
  return far
    ? `found no road within ${formatCount(snap)} m of osrm.probe, so its map looks like another region's`
    : null;
}
