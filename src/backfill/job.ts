// The files that a backfill's shards write under control/jobs/NAME/. They are never overwritten, and hold no results.

import { z } from "zod";
import { profileName, routerKind, routingOptions } from "../config/osrm.ts";
import type { Settings } from "../config/settings-schema.ts";
import { vehiclesOf } from "../config/vehicles.ts";
import { digest } from "../core/digest.ts";
import { UsageError } from "../core/errors.ts";
import type { MapInfo } from "../core/rows.ts";
import type { Request } from "../pipeline/plan-night.ts";
import { type DocumentKind, readDocument, STATE_VERSION, toJson, version } from "../state/document.ts";
import { answersFolder, jobFolder, versionHash } from "../state/names.ts";
import { ConflictError, type Entry, type Store } from "../store/store.ts";

const planSchema = z.object({
  version,
  shards: z.int().positive(),
  month: z.string().nullable(),
  reprocess: z.boolean(),
  block_rows: z.int().positive(),
  /** The settings that routing answers depend on. */
  settings: z
    .record(z.string(), z.unknown())
    // A plan of format 2 records neither the range nor the vehicle setting, so both default to off.
    .transform(
      (settings): Record<string, unknown> => ({ "output.range_columns": false, "input.vehicle": null, ...settings }),
    ),
  /** True if shards must list the input, because a file belongs to a Delta table or has rows for several months. */
  needs_listing: z.boolean().optional(),
  files: z.array(
    z
      .object({ key: z.string(), size: z.int(), etag: z.string(), modified: z.number(), month: z.string().optional() })
      // A plan of format 1 records no month for a file, but each of its paths begins with the month.
      .transform((file) => ({ ...file, month: file.month ?? file.key.slice(0, 7) })),
  ),
});

const shareSchema = z.object({
  version,
  shard: z.int(),
  map_version: z.string().nullable(),
  vehicles: z.record(z.string(), z.string().nullable()).optional(),
});

/** The first shard to start writes the plan, so that all shards divide the same files even if more arrive. */
export type JobPlan = z.output<typeof planSchema>;

/** The record that one shard has stored all its answers, and on which map it routed them. */
export type Share = z.output<typeof shareSchema>;

const REMEDY = "Start the backfill again under a new --job name.";
const PLAN: DocumentKind<JobPlan> = { schema: planSchema, remedy: REMEDY };
const SHARE: DocumentKind<Share> = { schema: shareSchema, remedy: REMEDY };

export class Job {
  readonly folder: string;

  constructor(
    private readonly store: Store,
    readonly name: string,
  ) {
    this.folder = jobFolder(name);
  }

  async plan(): Promise<JobPlan | null> {
    return (await readDocument(this.store, `${this.folder}job.json`, PLAN))?.value ?? null;
  }

  /** Stores the plan, unless another shard has stored one first. Returns the stored plan. */
  async begin(plan: Omit<JobPlan, "version">): Promise<JobPlan> {
    await this.create("job.json", plan);
    return (await this.plan())!;
  }

  async shares(): Promise<Share[]> {
    const entries = await this.store.list(`${this.folder}shares/`);
    const found = await Promise.all(entries.map(({ key }) => readDocument(this.store, key, SHARE)));
    return found.flatMap((share) => share?.value ?? []);
  }

  completeShare(shard: number, { version, vehicles }: MapInfo): Promise<void> {
    return this.create(`shares/${shard}-${mapHash(version)}.json`, { shard, map_version: version, vehicles });
  }

  /** Each map has its own folder of answers, so a shard that is retried on another map does not mix the two. */
  answersFolder(mapVersion: string | null, source: Entry): string {
    return `${answersFolder(this.name)}${mapHash(mapVersion)}/${versionHash(source)}/`;
  }

  async isFinished(): Promise<boolean> {
    return (await this.store.stat(`${this.folder}finished.json`)) !== null;
  }

  /** Marks the job finished and deletes its answers. The other files stay, so that a late shard finds nothing to do. */
  async finish(): Promise<void> {
    await this.create("finished.json", {});
    await this.store.delete((await this.store.list(answersFolder(this.name))).map(({ key }) => key));
  }

  private async create(name: string, fields: object): Promise<void> {
    const text = toJson({ version: STATE_VERSION, ...fields });
    await this.store.put(this.folder + name, text, { ifAbsent: true }).catch((error) => {
      if (!(error instanceof ConflictError)) throw error;
    });
  }
}

function mapHash(mapVersion: string | null): string {
  return digest(JSON.stringify(mapVersion)).slice(0, 8);
}

/** The name of a setting that job plans of formats 1 and 2 do not record. */
const ROUTING_OPTIONS = "the routing options of osrm.url";

/** The settings that would make two machines answer the same row differently. */
export function answerSettings(settings: Settings): JobPlan["settings"] {
  const { input, osrm, output } = settings;
  const vehicles = vehiclesOf(settings).map(({ name, profile, url, labels }) => [
    name,
    { profile: profileName(profile), labels: labels.toSorted(), options: routingOptions(url ?? "") },
  ]);
  return {
    "input.origin": input.origin,
    "input.destination": input.destination,
    "input.aliases": input.aliases,
    ...(input.month_column && { "input.month_column": input.month_column, "input.time_zone": input.time_zone }),
    "input.vehicle": input.vehicle,
    ...(input.vehicle && { "osrm.vehicles": Object.fromEntries(vehicles) }),
    "osrm.url": routerKind(osrm),
    [ROUTING_OPTIONS]: routingOptions(osrm.url),
    "osrm.profile": osrm.profile,
    "osrm.method": osrm.method,
    "osrm.max_snap_meters": osrm.max_snap_meters,
    "output.quality_columns": output.quality_columns,
    "output.range_columns": output.range_columns,
    ...(output.range_columns && { "osrm.pin_meters": osrm.pin_meters }),
  };
}

export function requireSameSettings(job: Job, plan: JobPlan, settings: Settings): void {
  for (const [path, value] of Object.entries(answerSettings(settings))) {
    const recorded = plan.settings[path];
    if (path === ROUTING_OPTIONS && recorded === undefined) continue;
    if (
      path === "osrm.profile" ? profileName(`${value}`) === profileName(`${recorded}`) : Bun.deepEquals(value, recorded)
    )
      continue;
    throw new UsageError(
      `Job ${job.name} began with ${path} = ${JSON.stringify(plan.settings[path])}, and this step has ` +
        `${JSON.stringify(value)}. Give every step the same settings, or choose a new --job name.`,
    );
  }
}

export function isSameRequest(plan: JobPlan, request: Request): boolean {
  return plan.month === request.month && plan.reprocess === request.reprocess;
}

export function flagsOf({ month, reprocess }: JobPlan): string {
  return month ? `--month ${month}${reprocess ? " --reprocess" : ""}` : "no --month";
}
