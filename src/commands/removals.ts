// The two commands that take rows out of an output.
import { readTextFile } from "../config/load.ts";
import { UsageError } from "../core/errors.ts";
import { counted, formatCount } from "../core/words.ts";
import { forgetKeys } from "../pipeline/edit/forget.ts";
import { Removal } from "../pipeline/edit/removal.ts";
import { retractFile } from "../pipeline/edit/retract.ts";
import type { Session } from "../runs/session.ts";
import type { Call, Command, Outcome } from "./command.ts";
import { configuredStore } from "./stores.ts";
import { firstFew, layOut, type Section, table } from "./terminal.ts";
import { asWriter, openSession } from "./wiring.ts";

const DRY_RUN = { "--dry-run": "say what would be removed, and change nothing" };

const OUT_OF_REACH = [
  "the source files",
  "old versions of objects, in a bucket that keeps them",
  "the copies that loaders have made",
  "logs, summaries and reports of format 1, whose errors may quote a key",
  "the previous pipeline, which publishes these keys again if someone switches back",
];

export const retract: Command<{ dryRun?: boolean }> = {
  usage: "retract <file>",
  summary: "take back the results and rejects of one source file",
  flags: DRY_RUN,
  examples: ["retract 2025-12/test-export.parquet --config config/production.yaml --dry-run"],
  async run(call) {
    const input = configuredStore(call.settings, "input", call.abandon);
    const path = call.args[0]!.replace(`${input.url}/`, "").replace(/^\.\//, "");
    const removal = new Removal({ source_file: path });
    const outcome = await remove(call, "retract", (session) => retractFile(path, removal, { ...session, input }));
    return describe(outcome, removal, call, {}, [
      "The next run routes the keys that other source files hold.",
      `No run reads the retracted content of ${path} again. New content under that name is read.`,
    ]);
  },
};

export const forget: Command<{ keys?: string; dryRun?: boolean }> = {
  usage: "forget [keys...]",
  summary: "erase keys from every month, and keep later runs from publishing them",
  flags: { "--keys <file>": "a file with one key on each line", ...DRY_RUN },
  examples: [
    "forget A1234567 --config config/production.yaml",
    "forget --keys erasures.txt --output results/ --dry-run",
  ],
  async run(call) {
    const keys = [...new Set([...call.args, ...(await readKeys(call.flags.keys))])].filter(Boolean);
    if (keys.length === 0)
      throw new UsageError("forget needs a key. Name some, or give --keys a file with one on each line.");
    const removal = new Removal({ keys: keys.length });
    const outcome = await remove(call, "forget", (session) => forgetKeys(keys, removal, session));
    const not_found = [...removal.notFound];
    return describe(outcome, removal, call, { not_found, out_of_reach: OUT_OF_REACH }, [
      ["Found nowhere, but kept out of later runs (keys are compared as text, exactly)", firstFew(not_found)],
      ["Out of reach of this command, so check these yourself", OUT_OF_REACH],
    ]);
  },
};

async function readKeys(path: string | undefined): Promise<string[]> {
  if (path === undefined) return [];
  const text = await readTextFile(path, "the keys", "--keys");
  return text.split(/[\r\n]+/).map((line) => line.trim());
}

async function remove(
  call: Call<{ dryRun?: boolean }>,
  command: "retract" | "forget",
  work: (session: Session) => Promise<void>,
): Promise<Outcome> {
  if (!call.flags.dryRun) return asWriter(call, command, work);
  await using session = openSession(call, command);
  await work(session);
  const { status, errors, warnings } = session.tally.summary(session.runId, call.settings);
  return { status, json: status === "success" ? { warnings } : { error: errors[0], errors, warnings } };
}

function describe(
  { status, json }: Outcome,
  removal: Removal,
  call: Call<{ dryRun?: boolean }>,
  more: object,
  notes: Section[],
): Outcome {
  const report = removal.describe();
  const dry_run = call.flags.dryRun ?? false;
  const files = report.files.map(({ file, rows_removed, rows_kept }) => [
    file,
    formatCount(rows_removed),
    formatCount(rows_kept),
  ]);
  const gone = `${counted(report.results_removed, "result")} and ${counted(report.rejects_removed, "reject")}`;
  const again = `A loader that appends ${dry_run ? "would get" : "gets"} ${counted(report.delivered_again, "row")} a second time.`;
  const text = layOut([
    [dry_run ? "Files to rewrite" : "Files rewritten", table(["file", "rows removed", "rows kept"], files, [1, 2])],
    [dry_run ? "Files to delete" : "Files deleted", firstFew(report.deleted_files)],
    `${dry_run ? "Would remove" : "Removed"} ${gone}.${report.delivered_again > 0 ? ` ${again}` : ""}`,
    ...(status === "success" ? notes : ["The work is not finished: see the errors, and run this command again."]),
  ]);
  return { status, json: { ...json, dry_run, ...report, ...more }, text };
}
