// What the shards of a backfill leave under control/jobs/NAME/. All of it is create-only, and none of it is a result.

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
  /** The settings that answers depend on. */
  settings: z
    .record(z.string(), z.unknown())
    // Format 2 knew no range and no vehicles.
    .transform(
      (settings): Record<string, unknown> => ({ "output.range_columns": false, "input.vehicle": null, ...settings }),
    ),
  /** Some files cannot be read by their paths alone: they are a Delta table's, or have rows for several months. */
  needs_listing: z.boolean().optional(),
  files: z.array(
    z
      .object({ key: z.string(), size: z.int(), etag: z.string(), modified: z.number(), month: z.string().optional() })
      // Format 1 knew only paths that begin with their month.
      .transform((file) => ({ ...file, month: file.month ?? file.key.slice(0, 7) })),
  ),
});

const shareSchema = z.object({
  version,
  shard: z.int(),
  map_version: z.string().nullable(),
  vehicles: z.record(z.string(), z.string().nullable()).optional(),
});

/** Written by the first shard to start, so that all divide the same work whatever arrives meanwhile. */
export type JobPlan = z.output<typeof planSchema>;

/** Says that one shard has stored all its answers, from one map. */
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

  /** Returns the plan that holds: this one, unless another shard was first. */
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

  /** Each map has a folder of its own, so a shard that was retried on another map mixes nothing. */
  answersFolder(mapVersion: string | null, source: Entry): string {
    return `${answersFolder(this.name)}${mapHash(mapVersion)}/${versionHash(source)}/`;
  }

  async isFinished(): Promise<boolean> {
    return (await this.store.stat(`${this.folder}finished.json`)) !== null;
  }

  /** Deletes the answers. The rest stays, so that a late shard or a repeated final step finds nothing to do. */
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

/** The plans of formats 1 and 2 do not record them. */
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
