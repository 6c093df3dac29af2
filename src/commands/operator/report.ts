import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { codeOf, Failure, messageOf, UsageError } from "../../core/errors.ts";
import { printable } from "../../core/words.ts";
import { renderReport } from "../../runs/report/page.ts";
import {
  listRuns,
  type RunRecord,
  readHistory,
  readProfile,
  readRun,
  readRuns,
  withNewRows,
} from "../../runs/run-records.ts";
import type { Store } from "../../store/store.ts";
import type { Command } from "../command.ts";
import { configuredStore } from "../stores.ts";

export const report: Command<{ out?: string }> = {
  usage: "report [run]",
  summary: "write a run's report as an HTML page: the last run, or the last whose id begins with [run]",
  flags: { "-o, --out <file.html>": "where to write it; report-RUN_ID.html unless given" },
  examples: ["report --config config/production.yaml", "report 2025-12-01 --output results/ -o night.html"],
  async run({ args: [wanted = ""], flags, settings, stop }) {
    const output = configuredStore(settings, "output", stop);
    const ids = await listRuns(output);
    const run = await withNewRows(output, await findRun(output, ids, wanted));
    const upToRun = ids.filter((id) => secondOf(id) <= secondOf(run.run_id) && id !== run.run_id);
    const earlier = (await readHistory(output, upToRun)).filter(({ started_at }) => started_at < run.started_at);
    const page = renderReport({ run, earlier, profile: await readProfile(output, run.run_id), outputUrl: output.url });
    const file = resolve(flags.out ?? `report-${run.run_id.replace(/[^\w-]/g, "")}.html`);
    await writeFile(file, page).catch((error) => {
      const cause = codeOf(error) === "ENOENT" ? "its folder does not exist" : messageOf(error);
      throw new Failure(`Cannot write ${file}: ${cause}. Name another file with -o.`);
    });
    return { status: "success", json: { file, run }, text: printable(file) };
  },
};

async function findRun(output: Store, ids: readonly string[], wanted: string): Promise<RunRecord> {
  if (ids.length === 0) throw new Failure(`${output.url} holds no run's summary. Check output.url, or run first.`);
  const newest = ids.find((id) => id.startsWith(wanted));
  if (!newest) throw new UsageError(`No run's id begins with ${wanted}. The runs are ${ids.at(-1)} to ${ids[0]}.`);
  const rivals = ids.filter((id) => id.startsWith(wanted) && secondOf(id) === secondOf(newest));
  // `readRuns` skips a damaged summary, so read the newest alone to report the damage.
  const run = (await readRuns(output, rivals))[0] ?? (await readRun(output, newest));
  if (!run) throw new Failure(`The summary of run ${newest} has just been removed. Name another run.`);
  return run;
}

/** Returns the time in a run's id. It has whole seconds only, so runs of the same second are ordered by summary. */
function secondOf(id: string): string {
  return id.slice(0, id.lastIndexOf("_"));
}
