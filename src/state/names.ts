// The names of all files and folders under output.url.
import { digest } from "../core/digest.ts";
import type { Status } from "../core/errors.ts";
import type { Month } from "../core/months.ts";
import type { Entry } from "../store/store.ts";

export const BOOKMARK = "control/bookmark.json";
export const LEASE = "control/lease.json";
export const LEDGERS = "control/ledger/";
export const STAGING = "control/staging/";
export const OUTBOX = "control/outbox/";
export const JOBS = "control/jobs/";
export const PAIRS = "control/pairs/";
export const KEYS = "control/keys/";
export const REPLACED = "control/replaced/";
export const FORGOTTEN = "control/forgotten.json";
export const FILE_MONTHS = "control/file-months.json";
export const REMOVALS = "control/removals/";
export const LANDING = "osrm_landing/";
export const DELTA_LOG = `${LANDING}_delta_log/`;
export const REJECTS = "osrm_rejects/";
export const RUNS = "osrm_runs/";
export const SUCCESS_LOGS = "osrm_success/";
export const FAILURE_LOGS = "osrm_failed/";

/** Our block numbers start here, because the previous pipeline counts from 0 and would overwrite our parts. */
const FIRST_BLOCK = 10_000;

const LOG_KEY = /(?:^|\/)(osrm_(?:success|failed)\/(\d{4}-\d\d-\d\d_\d{6})(?:-(\d+))?_(\w+)\.log)$/;

const pad = (number: number, digits: number): string => String(number).padStart(digits, "0");
const partition = (month: Month): string => `year=${month.slice(0, 4)}/month=${month.slice(5)}/`;

export const baseName = (key: string): string => key.slice(key.lastIndexOf("/") + 1);
export const ledgerKey = (month: Month): string => `${LEDGERS}${month}.json`;
export const stagingFolder = (month: Month): string => `${STAGING}${month}/`;
export const pairsFolder = (month: Month): string => `${PAIRS}${month}/`;
export const keysFolder = (month: Month): string => `${KEYS}${month}/`;
export const keyFileKey = ({ key }: Entry): string => `${keysFolder(monthOfKey(key)!)}${baseName(key)}.keys`;
export const landingFolder = (month: Month): string => LANDING + partition(month);
export const rejectsFolder = (month: Month): string => REJECTS + partition(month);
/** The folder of a month's hashes of retracted rows or, without a month, the folder of all months. */
export const retractedFolder = (month?: Month): string => `control/retracted/${month ? `${month}/` : ""}`;
export const retractedKey = (month: Month, path: string): string =>
  `${retractedFolder(month)}${digest(path).slice(0, 12)}.hashes`;
export const jobFolder = (job: string): string => `${JOBS}${job}/`;
export const answersFolder = (job: string): string => `${jobFolder(job)}answers/`;
export const runFolder = (runId: string): string => `${RUNS}${runId}/`;

export const isPart = ({ key }: { key: string }): boolean => /\/month=\d\d\/part-[^/]*\.parquet$/.test(key);
export const isPublished = ({ key }: { key: string }): boolean =>
  /\/month=\d\d\/(dedupe_|consolidated-)[^/]*\.parquet$/.test(key);

export const isResult = (file: { key: string }): boolean => isPart(file) || isPublished(file);
export const isRejects = ({ key }: { key: string }): boolean => key.startsWith(REJECTS) && key.endsWith(".parquet");
export const isAnswers = ({ key }: Entry): boolean => key.startsWith(answersFolder(key.split("/")[2]!));

/** The month of a result, rejects, ledger or staging file. */
export function monthOfKey(key: string): Month | undefined {
  return /^(?:\w+\/year=(\d{4})\/month=|control\/\w+\/(\d{4})-)(\d\d)[/.]/
    .exec(key)
    ?.slice(1)
    .filter(Boolean)
    .join("-");
}

export function partKey(month: Month, source: Pick<Entry, "key">, file: number, block: number): string {
  return `${landingFolder(month)}part-${nameHash(source)}-${pad(file, 3)}-${FIRST_BLOCK + block}.parquet`;
}

export function fileNumberOf(part: Entry): number {
  return Number(/-(\d+)-\d+\.parquet$/.exec(part.key)?.[1] ?? -1);
}

export function publishedKey(month: Month, id: string, index: number): string {
  return `${landingFolder(month)}dedupe_${id}_${pad(index, 3)}.parquet`;
}

/** Returns the path prefix of a source file's rejects files: for one version or, without an ETag, for all versions. */
export function rejectsPrefix(month: Month, { key, etag }: { key: string; etag?: string }): string {
  const ofVersion = etag === undefined ? "" : `${digest(etag).slice(0, 12)}-`;
  return `${rejectsFolder(month)}rejects-${digest(key).slice(0, 12)}-${ofVersion}`;
}

/** Returns the rejects files that belong to one source file. */
export function rejectsFrom(source: { key: string; etag?: string; month: Month }, rejects: readonly Entry[]): Entry[] {
  const prefix = rejectsPrefix(source.month, source);
  return rejects.filter(({ key }) => key.startsWith(prefix));
}

/** Returns the `rejectsPrefix` of the source file version that a rejects file came from. */
export function rejectsPrefixOf({ key }: Entry): string {
  return key.replace(/\d+-\d+\.parquet$/, "");
}

export function rejectsKey(month: Month, source: Entry, file: number, firstRow: number): string {
  return `${rejectsPrefix(month, source)}${pad(file, 3)}-${pad(firstRow, 10)}.parquet`;
}

/** The path for the copy of a file that no run can make again: a file merged by hand, or a damaged part. */
export function replacedKey(runId: string, key: string): string {
  return `${REPLACED}${runId}/${baseName(key)}`;
}

export const isReplacedPart = ({ key }: Entry): boolean => key.startsWith(REPLACED) && key.includes("/part-");

/** Returns a new name for a rejects file that is rewritten without some rows. */
export function renumberedKey(rejects: Entry, file: number): string {
  return rejects.key.replace(/(-\d+)?(-\d+)?\.parquet$/, `-${pad(file, 3)}$2.parquet`);
}

export function versionHash(source: Pick<Entry, "key" | "etag">): string {
  return digest(`${source.key}\n${source.etag}`).slice(0, 16);
}

/** Formats a time for a file name: `YYYY-MM-DD_HHMMSS`, in UTC. */
export function timeName(time: Date): string {
  return time.toISOString().slice(0, 19).replace("T", "_").replaceAll(":", "");
}

export function logKey(time: Date, status: Status, attempt: number): string {
  const folder = status === "success" ? SUCCESS_LOGS : FAILURE_LOGS;
  return `${folder}${timeName(time)}${attempt > 1 ? `-${attempt}` : ""}_${status}.log`;
}

/** The reverse of `logKey`, for a key under any prefix. `time` is as `timeName` spells it. */
export function parseLogKey(key: string): { name: string; time: string; attempt: number; status: string } | null {
  const [, name, time, attempt = 1, status] = LOG_KEY.exec(key) ?? [];
  return name && time && status ? { name, time, attempt: Number(attempt), status } : null;
}

function nameHash(source: Pick<Entry, "key">): string {
  return digest(baseName(source.key).replace(/\.parquet$/, "")).slice(0, 8);
}
