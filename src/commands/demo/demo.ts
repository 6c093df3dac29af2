import { realpathSync } from "node:fs";
import { join, relative } from "node:path";
import { styleText } from "node:util";
import { loadSettings } from "../../config/load.ts";
import { Failure, messageOf } from "../../core/errors.ts";
import { REASONS } from "../../core/rows.ts";
import { findOsrm } from "../../engines/osrm/programs.ts";
import { LANDING, REJECTS } from "../../state/names.ts";
import type { Tables } from "../../tables/tables.ts";
import { RunLog } from "../../telemetry/run-log.ts";
import type { Call, Command } from "../command.ts";
import { callNight } from "../run.ts";
import { openReader } from "../stores.ts";
import { judgeClaim } from "./demo-claims.ts";
import { createFolder, type DemoFolder, deliver, readRows, storyFor } from "./demo-folder.ts";
import { type Demo, type Night, narrate } from "./demo-text.ts";

const SAMPLE_ROWS = 5;

type Flags = { dir?: string; engine?: string };

export const demo: Command<Flags> = {
  usage: "demo",
  summary: "run four nights on a generated town in a scratch folder, with no server and no AWS",
  flags: { "--dir <folder>": "a new or empty folder to use; a temporary one unless given" },
  examples: ["demo", "demo --dir my-demo --engine builtin"],
  async run(call) {
    const { programs, note } = await chooseRouter(call);
    const folder = await createFolder(call.flags.dir, call.settings, programs);
    await using reader = openReader(call);
    const nights = await playNights(call, folder, reader.tables);
    const json: Demo = {
      router: nights[0]!.router,
      router_note: note,
      ...folder,
      nights,
      ...(await readBack(folder, reader.tables)),
      report: nights[0]!.report,
    };
    return { status: "success", json, text: narrate(json, invocation(), (text) => styleText("bold", text)) };
  },
};

/** Chooses real OSRM if it is installed and the built-in router if not, unless `--engine` names one. */
async function chooseRouter(call: Call<Flags>): Promise<{ programs: string | null; note: string }> {
  const { flags, settings, environment } = call;
  const withoutOsrm = "Routed by the built-in router, not OSRM.";
  if (flags.engine === "builtin") return { programs: null, note: withoutOsrm };
  try {
    const { folder, release } = await findOsrm(settings.osrm.programs, environment);
    return { programs: folder, note: `Routed by real OSRM ${release}.` };
  } catch (error) {
    if (flags.engine) throw error;
    return { programs: null, note: `${withoutOsrm} ${messageOf(error)}` };
  }
}

async function playNights(call: Call, folder: DemoFolder, tables: Tables): Promise<Night[]> {
  // Load only the demo's own settings file, so that no flag or variable can point a night at real data.
  const settings = await loadSettings(folder.config, {}, []);
  const nights: Night[] = [];
  for (const { date, ...scene } of storyFor(call.today)) {
    call.stop.throwIfAborted();
    for (const arrival of scene.arrivals) await deliver(arrival, settings, tables);
    // The night's log is not printed, because it is stored in the output.
    const log = new RunLog({ write() {} }, call.clock);
    const nightCall = { ...call, flags: {}, settings, environment: {}, today: date, log };
    const { status, json: summary } = await callNight(nightCall);
    if (status !== "success") {
      const cause = summary.errors[0] ?? `Its log is under ${folder.output}.`;
      throw new Failure(`Night ${nights.length + 1} of the demo ended as ${status}. ${cause}`, status);
    }
    nights.push({ ...scene, date: date.toISOString().slice(0, 10), ...summary });
  }
  return nights;
}

async function readBack(folder: DemoFolder, tables: Tables): Promise<Pick<Demo, "published" | "samples" | "claims">> {
  const results = await readRows(folder, LANDING, tables);
  const rejects = await readRows(folder, REJECTS, tables);
  const oneOfEach = REASONS.flatMap((reason) => rejects.filter((row) => row.reason === reason).slice(0, 1));
  return {
    published: { rows: results.length, keys: new Set(results.map((row) => row.order_number)).size },
    samples: {
      results: results.slice(0, SAMPLE_ROWS),
      rejects: oneOfEach.map(({ order_number, courier_id, reason, detail }) => ({
        order_number,
        courier_id,
        reason,
        detail,
      })),
    },
    // Every month has the same two claims, and the newest month is read last.
    claims: results
      .filter((row) => row.claimed_meters !== null)
      .slice(-2)
      .map(judgeClaim),
  };
}

/** Returns the command that starts this program from the user's shell. */
function invocation(): string {
  const program = Bun.isStandaloneExecutable ? process.execPath : join(Bun.main, "../../bin/osrm-distance");
  const installed = Bun.which("osrm-distance");
  if (installed && realpathSync(installed) === program) return "osrm-distance";
  const path = relative(".", program);
  return path.startsWith("..") ? program : `./${path}`;
}
