// Sends one request to OSRM, and sorts its reply into an answer, a refusal or a fault.

import { unescape as percentDecode } from "node:querystring";
import type { Environment } from "../config/load.ts";
import { withoutSecrets } from "../config/osrm.ts";
import type { Settings } from "../config/settings-schema.ts";
import { codeOf, UsageError } from "../core/errors.ts";
import type { Query } from "./queries.ts";

/**
 * An endpoint says where and how requests go. Only `base` may be shown, because `query` and `headers` can hold secrets.
 */
export interface Endpoint {
  base: string;
  profile: string;
  /** The query of `osrm.url` after an `&`, or empty if it has none. */
  query: string;
  headers: Record<string, string>;
  loopback: boolean;
  timeoutSeconds: number;
}

export function endpointOf(osrm: Settings["osrm"], environment: Environment): Endpoint {
  const url = new URL(osrm.url);
  const loopback = /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/.test(url.hostname);
  // Ask for no compression on loopback, where it only costs time.
  const headers: Record<string, string> = { "accept-encoding": loopback ? "identity" : "gzip" };
  if (url.username || url.password) {
    headers.authorization = `Basic ${Buffer.from(percentDecode(`${url.username}:${url.password}`)).toString("base64")}`;
  }
  for (const [header, variable] of Object.entries(osrm.header_variables)) {
    headers[header.toLowerCase()] = headerValue(header, environment[variable]?.trim());
  }
  return {
    base: withoutSecrets(osrm.url),
    // OSRM takes only letters and digits for the profile in a URL.
    profile: osrm.profile.endsWith(".lua") ? "driving" : encodeURIComponent(osrm.profile),
    query: url.search.replace("?", "&"),
    headers,
    loopback,
    timeoutSeconds: osrm.timeout_seconds,
  };
}

function headerValue(header: string, value: string | undefined): string {
  // Do not name the variable in the message, in case someone wrote the secret itself in place of its name.
  const variable = `The environment variable that osrm.header_variables names for ${header}`;
  if (!value) throw new UsageError(`${variable} is not set. Export it with the header's value.`);
  if (/[^\t -~]/.test(value)) {
    throw new UsageError(`${variable} holds a line break or a character beyond ASCII. Set it to one plain line.`);
  }
  return value;
}

/**
 * OSRM's reply. `status` is the HTTP status, or `none`. `problem` completes "OSRM …", and quotes no URL, header or
 * body.
 */
export type Reply<T> =
  | { kind: "answer"; status: string; answer: T; mapVersion: string | null }
  /** A refusal: OSRM would refuse the same request again. */
  | { kind: "refusal"; status: string; problem: string; code: string }
  /** A fault: a retry may succeed. `busy` is true if the server seems overloaded. */
  | { kind: "fault"; status: string; problem: string; busy: boolean; retryAfterMs: number };

const TOO_LONG = [413, 414, 431];
const BUSY = [429, 503, 504];

/** Sends one request without retries. It throws only if the signal aborts. */
export async function exchange<T>(endpoint: Endpoint, query: Query<T>, signal?: AbortSignal): Promise<Reply<T>> {
  signal?.throwIfAborted();
  const call = new AbortController();
  const abort = (): void => call.abort();
  const timer = setTimeout(abort, endpoint.timeoutSeconds * 1000);
  signal?.addEventListener("abort", abort);
  try {
    // OSRM takes no options after a tile's name, but a proxy may need those of `osrm.url`.
    const extra = query.service === "tile" ? endpoint.query.replace("&", "?") : endpoint.query;
    const response = await fetch(`${endpoint.base}/${query.service}/v1/${endpoint.profile}/${query.text}${extra}`, {
      headers: endpoint.headers,
      signal: call.signal,
      // Do not follow redirects, which would send our headers to a server that nobody configured.
      redirect: "manual",
      ...(endpoint.loopback && { proxy: false as never }),
    });
    const isTile = query.service === "tile" && response.ok;
    const body = isTile ? { code: "Ok", tile: await response.bytes() } : parseJson(await response.text());
    return interpret(response, body, query);
  } catch (error) {
    signal?.throwIfAborted();
    const late = call.signal.aborted;
    const problem = late
      ? `did not answer within ${endpoint.timeoutSeconds} s`
      : `gave no reply (${codeOf(error) ?? "network error"})`;
    return { kind: "fault", status: "none", problem, busy: late, retryAfterMs: 0 };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}

function interpret<T>(response: Response, body: Record<string, unknown> | null, query: Query<T>): Reply<T> {
  const status = String(response.status);
  const answer = response.ok && body?.code === "Ok" ? query.read(body) : undefined;
  const mapVersion = typeof body?.data_version === "string" ? body.data_version : null;
  if (answer) return { kind: "answer", status, answer, mapVersion };

  const { code } = body ?? {};
  if (response.status === 400 && typeof code === "string" && /^(No|Invalid|Too|Disabled)[A-Za-z]{1,20}$/.test(code)) {
    return { kind: "refusal", status, problem: `answered ${code}`, code };
  }
  const problem = response.ok ? "sent something that is not OSRM's answer" : `answered HTTP ${status}`;
  if (TOO_LONG.includes(response.status)) return { kind: "refusal", status, problem, code: "TooBig" };
  const retryAfterMs = retryAfter(response.headers.get("retry-after"));
  return { kind: "fault", status, problem, busy: BUSY.includes(response.status), retryAfterMs };
}

function parseJson(text: string): Record<string, unknown> | null {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/** Parses a `Retry-After` header, which holds seconds or a date, into milliseconds. */
function retryAfter(header: string | null): number {
  if (!header) return 0;
  const milliseconds = /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Math.max(0, milliseconds || 0);
}
