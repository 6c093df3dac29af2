import { counted } from "../core/words.ts";
import { type Plan, planNight } from "../pipeline/plan-night.ts";
import { modeOf } from "../runs/summary.ts";
import { listSources, requireMonth, unreadIn } from "../sources/source-files.ts";
import { readSnapshot } from "../state/snapshot.ts";
import type { Entry } from "../store/store.ts";
import type { Command } from "./command.ts";
import { openInspection } from "./stores.ts";
import { firstFew, layOut, type Section } from "./terminal.ts";
import { monthFlag } from "./wiring.ts";

const names = (files: readonly Entry[]): string[] => [...new Set(files.map(({ key }) => key))];

export const plan: Command<{ month?: string }> = {
  usage: "plan",
  summary: "show what run would do; writes nothing and needs no OSRM",
  flags: { "--month <YYYY-MM>": "show what run --month would do" },
  examples: ["plan --config config/production.yaml", "plan --input orders/ --output results/ --now 2026-01-01 --json"],
  async run(call) {
    const { flags, today, log } = call;
    const only = monthFlag(flags.month);
    await using inspection = openInspection(call);
    const sources = await listSources(inspection);
    requireMonth(sources, only);
    const state = await readSnapshot(inspection.output, today);
    const night = await planNight(sources, state, only, inspection);
    const unsettled = [...state.unsettled];
    const unread = unreadIn(sources, only).map(({ key }) => key);
    const json = {
      months: night.months.map(({ month, standing, files, parts }) => ({
        month,
        mode: modeOf(standing),
        files: names(files),
        unpublished_parts: parts,
      })),
      late_files: names(night.lateFiles),
      unread_files: unread,
      behind_bookmark: names(night.behindBookmark),
      closing: closing(night),
      unsettled,
      warnings: log.warnings,
    };
    return { status: "success", json, text: describe(night, unsettled, unread) };
  },
};

function closing({ bookmarksDue }: Plan): string[] {
  return [...bookmarksDue].filter(([, claim]) => claim === "closed").map(([month]) => month);
}

function describe(night: Plan, unsettled: readonly string[], unread: string[]): string {
  const months = night.months.map(
    ({ month, standing, files, parts }): Section => [
      `${month} (${modeOf(standing)}): ${counted(files.length, "file")} to read`,
      [
        ...files.map(({ key, size }) => `${key}  ${(size / 1e6).toFixed(1)} MB`),
        ...(parts > 0 ? [`${counted(parts, "part")} to publish`] : []),
      ],
    ],
  );
  return layOut([
    ...(months.length > 0 ? months : ["No new files."]),
    ["Done, and about to close", closing(night)],
    ["Left in the middle of a commit, which the next run settles first", unsettled],
    ["Late, in a closed month (land them with run --month)", names(night.lateFiles)],
    ["Data files that nothing reads (see the warnings)", firstFew(unread)],
    ["Unfinished and behind the bookmark, where the previous pipeline would miss them", names(night.behindBookmark)],
  ]);
}
