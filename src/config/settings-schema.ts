// Every setting, with its type, its default and the description that editors show.
import { z } from "zod";
import { BUILTIN, LOCAL } from "./osrm.ts";

export const DEFAULT_LAYOUT = "{year}-{month}";

const name = z.string().min(1);
const optionalName = name.nullable().default(null);
const seconds = z.number().positive().max(2_000_000);
const wholeNumber = z.int().positive();

export const location = name
  .refine((url) => /^s3:\/\/[^/\s]+/.test(url) || !/^([a-z][a-z0-9+.-]*:\/\/|s3:)/i.test(url), {
    error: "must be s3://bucket/prefix or a folder",
  })
  .nullable()
  .default(null);

function autoOrUpTo(most: number): z.ZodDefault<z.ZodType<"auto" | number, "auto" | number>> {
  const error = `must be auto or a whole number from 1 to ${most}`;
  return z.union([z.literal("auto"), z.int().min(1, error).max(most, error)], { error }).default("auto");
}

function isLayout(text: string): boolean {
  const fields = (text.match(/\{[^{}]*\}|[{}]/g) ?? []).sort().join("");
  return fields === "{month}{year}" || fields === "{day}{month}{year}";
}

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}

const POINT = "must be two column names, as in [longitude, latitude], or the name of one column of points";

const point = z
  // A column name with a comma is refused, because it is most likely a list without its brackets.
  .union([z.tuple([name, name]), name.regex(/^[^,]*$/, { error: POINT })], { error: POINT })
  .refine((names) => typeof names === "string" || names[0] !== names[1], { error: "must be two different columns" });

const input = z.strictObject({
  url: location.describe("The bucket prefix or folder that holds the source files."),
  layout: name
    .refine(isLayout, {
      error: "must hold {year}, {month} and perhaps {day}, once each, as in year={year}/month={month}",
    })
    .default(DEFAULT_LAYOUT)
    .describe("How a path under input.url begins, as in year={year}/month={month}."),
  month_column: optionalName.describe(
    "A date or timestamp column that gives each row its month, in place of input.layout.",
  ),
  time_zone: name
    .refine(isTimeZone, { error: "must be a time zone, as in America/Sao_Paulo" })
    .default("UTC")
    .describe("The zone in which an instant of input.month_column is read, as in America/Sao_Paulo."),
  key: name.default("order_number").describe("The column that names an order."),
  origin: point
    .default(["poc_longitude", "poc_latitude"])
    .describe("The store's longitude and latitude columns, or one column of points."),
  destination: point
    .default(["order_longitude", "order_latitude"])
    .describe("The customer's longitude and latitude columns, or one column of points."),
  carry: z.array(name).default([]).describe("More columns to copy to the results."),
  aliases: z
    .record(name, z.array(name))
    .default({})
    .describe("Other names of a column, as in { poc_latitude: [store_lat] }."),
  exclude: z.array(name).default([]).describe("Globs of source files to pass over, by their path under input.url."),
  on_change: z
    .enum(["keep", "replace"])
    .default("keep")
    .describe("When a later file has another pair for a published key: keep the distance, or replace it."),
  operation_column: optionalName.describe("A change log's column of I, U and D, such as Op."),
  on_delete: z
    .enum(["keep", "remove"])
    .default("keep")
    .describe("When a Delta table or a change log deletes an order: keep its result, or remove it."),
  follow: z.array(name).default([]).describe("Carried columns that are kept up to date; needs on_change: replace."),
  vehicle: optionalName.describe("The column that names each row's vehicle, among osrm.vehicles."),
  region: optionalName.describe("The source bucket's region, when it differs from the environment's."),
  role_arn: optionalName.describe("A role to assume for reading, in another account."),
  external_id: optionalName.describe("The ExternalId that this role asks for."),
});

const output = z.strictObject({
  url: location.describe("The bucket prefix or folder for results, rejects, state and logs."),
  file_rows: wholeNumber.default(1_000_000).describe("The most rows in one published file."),
  region: optionalName.describe("The output bucket's region, when it differs from the environment's."),
  kms_key_id: optionalName.describe("The KMS key sent with every write."),
  audit_columns: z.boolean().default(true).describe("Write ingestion_date, processing_timestamp and source_file."),
  quality_columns: z
    .boolean()
    .default(false)
    .describe("Write both snap distances, the straight-line distance and the map's version."),
  range_columns: z.boolean().default(false).describe("Write distance_low, distance_high and doubts."),
  delta_log: z.boolean().default(false).describe("Keep osrm_landing/ a Delta table, partitioned by year and month."),
});

const place = z.tuple([z.number().min(-180).max(180), z.number().min(-90).max(90)]);

const isAddress = (url: string): boolean => /^https?:\/\//.test(url) && URL.canParse(url);

const vehicle = z.strictObject(
  {
    url: name.refine(isAddress, { error: "must be an http:// or https:// address" }).optional(),
    profile: name.optional(),
    labels: z.array(z.union([z.string(), z.int()], { error: "must be text, in quotes" })).optional(),
    container: name.optional(),
  },
  { error: "must be a mapping with only url, profile, labels and container" },
);

const osrm = z.strictObject({
  url: name
    .refine((url) => url === BUILTIN || url === LOCAL || isAddress(url), {
      error: `must be an http:// or https:// address, ${LOCAL} or ${BUILTIN}`,
    })
    .default("http://127.0.0.1:5000")
    .describe("OSRM's address; local to prepare osrm.map and serve it with OSRM; builtin for the built-in router."),
  map: optionalName.describe(
    "An .osm.pbf extract, for osrm.url local or builtin. Without one, the built-in router takes a generated town.",
  ),
  profile: name
    .default("driving")
    .describe(
      "The vehicle: driving or car, motorcycle, bicycle, foot, or a .lua file. For a server, any name in its URLs.",
    ),
  vehicles: z
    .record(z.string().regex(/^[A-Za-z][\w-]*$/), vehicle.nullable(), {
      error: "must map names of plain letters, digits, _ and - to vehicles, as in { bicycle: { labels: [bike] } }",
    })
    .default({})
    .describe(
      "For input.vehicle: each vehicle's url and labels, its profile if that is not its name, and its container.",
    ),
  served_profiles: z
    .array(name)
    .default([])
    .describe("The profiles of the maps on osrm.url's port and the next ports, for vehicles without a url."),
  programs: optionalName.describe(
    "A folder with OSRM's programs and profiles/; if null, the PATH or an installed wheel has them.",
  ),
  method: z
    .enum(["table", "route"])
    .default("table")
    .describe("table batches pairs; route asks for each distinct pair alone."),
  table_size: wholeNumber.max(5000).default(250).describe("The most pairs in one /table request."),
  header_variables: z
    .record(z.string().regex(/^[\w-]+$/, "must be the name of an HTTP header"), name)
    .default({})
    .describe("Headers to send, each with the environment variable that holds its value: { X-Api-Key: OSRM_KEY }."),
  max_requests_per_second: z
    .number()
    .min(0.01)
    .nullable()
    .default(null)
    .describe("A cap for a shared server; null sends as fast as it answers."),
  attempts: wholeNumber.default(5).describe("How often one request is tried."),
  timeout_seconds: seconds.default(30).describe("The longest wait for one reply."),
  ready_seconds: z.number().min(0).default(300).describe("The longest wait for OSRM to start, or to come back."),
  probe: z
    .tuple([place, place], { error: "must be two points, as in [[-46.63, -23.55], [-46.65, -23.56]]" })
    .nullable()
    .default(null)
    .describe("Two [lon, lat] points that must route near a road; with null, any OSRM answer will do."),
  container: optionalName.describe("A Docker container to watch while waiting."),
  max_snap_meters: z
    .number()
    .positive()
    .nullable()
    .default(5000)
    .describe("How far from a road a point may lie; null accepts any distance."),
  pin_meters: z.number().min(0).max(1000).default(25).describe("How far from its door a point may lie, for the range."),
});

const run = z.strictObject({
  block_rows: wholeNumber.max(20_000_000).default(1_500_000).describe("Rows read, routed and saved at a time."),
  workers: autoOrUpTo(256).describe("Routing threads."),
  concurrency: autoOrUpTo(1024).describe("Requests in flight per worker."),
  deadline_seconds: seconds.nullable().default(null).describe("Stop routing and publish this long after the start."),
  lease_seconds: seconds.default(30).describe("How long a lease must stand still before a run takes it over."),
  max_reject_share: z
    .number()
    .min(0)
    .max(1)
    .default(0.5)
    .describe("A file fails when a larger share of its new rows is rejected."),
  min_free_disk_gb: z.number().min(0).default(1).describe("The free space that run.work_dir must have at the start."),
  min_memory_gb: z.number().min(0).default(0).describe("The memory that the machine must have for a run to start."),
  work_dir: optionalName.describe(
    "For scratch files, and logs that await upload; ~/.local/state/osrm-distance if null.",
  ),
});

const store = z.strictObject({
  attempts: wholeNumber.default(5).describe("How often one S3 request is tried."),
  timeout_seconds: seconds.default(15).describe("How long an S3 request may stall; large bodies get 1 s more per MB."),
});

const events = z.strictObject({
  queue_url: z
    .url({ protocol: /^https?$/, error: "must be an SQS queue's URL" })
    .nullable()
    .default(null)
    .describe("An SQS queue, standard or FIFO, that is told of each published file."),
});

// The image's systemd units set these settings. With the defaults, nothing can turn a machine off.
const host = z.strictObject({
  instance_id: z
    .string()
    .regex(/^(auto|i-[0-9a-f]+)$/, "must be auto or an instance id such as i-0123456789abcdef0")
    .nullable()
    .default(null)
    .describe("The EC2 instance that --shutdown stops; auto is this machine, as its firmware names it."),
  poweroff_command: z
    .tuple([name], name, { error: "must be a command, as in [systemctl, poweroff]" })
    .nullable()
    .default(null)
    .describe("What --shutdown runs when it cannot stop an instance."),
  hold_file: optionalName.describe("While this file exists, the boot job is skipped and the machine stays on."),
  parameter: optionalName.describe("The SSM parameter that holds the deployment's windows and settings."),
  runtime_dir: optionalName.describe("A folder, empty at each boot, in which the image's units leave notes."),
});

export const settingsSchema = z.strictObject({
  input: input.prefault({}),
  output: output.prefault({}),
  osrm: osrm.prefault({}),
  run: run.prefault({}),
  store: store.prefault({}),
  events: events.prefault({}),
  host: host.prefault({}),
});

export type Settings = z.output<typeof settingsSchema>;

/** Maps each setting's path, such as `run.block_rows`, to its validator. */
export const SETTINGS: ReadonlyMap<string, z.ZodType> = new Map(
  Object.entries(settingsSchema.shape).flatMap(([section, fields]) =>
    Object.entries<z.ZodType>(fields.unwrap().shape).map(([name, field]) => [`${section}.${name}`, field] as const),
  ),
);

/** Returns the settings file's JSON Schema. It uses draft 7, which every editor supports. */
export function settingsJsonSchema(): object {
  // Allow null, because YAML reads a file or section that holds only comments as null, and the loader accepts that.
  const mayBeEmpty = (mapping: object): object => ({ ...mapping, type: ["object", "null"] });
  const { $schema, properties = {}, ...file } = z.toJSONSchema(settingsSchema, { io: "input", target: "draft-7" });
  const sections = Object.entries(properties).map(([name, section]) => [name, mayBeEmpty(section as object)]);
  return { $schema, title: "osrm-distance settings", ...mayBeEmpty(file), properties: Object.fromEntries(sections) };
}
