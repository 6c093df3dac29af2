import { counted, formatCount } from "../../core/words.ts";
import { COUNTS, MOST_SAMPLES, type MonthAudit } from "../../inspect/verify/month-audit.ts";
import { type Audit, verifyOutput } from "../../inspect/verify/verify-output.ts";
import { readLease } from "../../state/lease.ts";
import type { Command } from "../command.ts";
import { openInspection } from "../stores.ts";
import { firstFew, layOut, type Section, table } from "../terminal.ts";
import { monthFlag } from "../wiring.ts";

type Totals = Record<(typeof COUNTS)[number], number> &
  Pick<MonthAudit, "unreadable" | "excluded" | "retracted"> &
  Pick<Audit, "unread_files">;

export const verify: Command<{ month?: string }> = {
  usage: "verify",
  summary: "read source and results afresh, and count the keys that are missing, published twice, changed or orphaned",
  flags: { "--month <YYYY-MM>": "that month alone" },
  examples: [
    "verify --config config/production.yaml --month 2025-12",
    "verify --input orders/ --output results/ --json",
  ],
  async run(call) {
    const only = monthFlag(call.flags.month);
    await using inspection = openInspection(call);
    const holder = (await readLease(inspection.output).catch(() => null))?.holder;
    if (holder) call.log.warn(`Run ${holder} holds the lease. If it is alive, its unfinished work shows as missing.`);
    const audit = await verifyOutput(only, inspection);
    const [totals, { months }, { warnings }] = [addUp(audit), audit, call.log];
    const replacing = call.settings.input.on_change === "replace";
    const faults = faultsOf(totals, replacing);
    const warned: Section = ["Warnings", warnings.map(({ code, message }) => `${code}: ${message}`)];
    return {
      status: faults.length === 0 ? "success" : "pipeline_failed",
      json: { ...totals, warnings, months },
      text: layOut([
        ...findings(totals, months),
        ["To mend it", firstFew(months.flatMap((month) => remedies(month, replacing)))],
        warned,
        verdict(totals, faults, warnings.length),
      ]),
    };
  },
};

function addUp({ months, unread_files }: Audit): Totals {
  const sums = COUNTS.map((name) => [name, months.reduce((sum, month) => sum + month[name], 0)]);
  return {
    ...Object.fromEntries(sums),
    unread_files,
    unreadable: months.flatMap(({ unreadable }) => unreadable),
    retracted: months.flatMap(({ retracted }) => retracted),
    excluded: months.flatMap(({ excluded }) => excluded),
  };
}

function findings(totals: Totals, months: readonly MonthAudit[]): Section[] {
  const columns = ["source_rows", "published", "rejected", "missing", "duplicated", "changed", "orphans"] as const;
  const head = ["month", ...columns.map((name) => name.replace("_", " "))];
  const rows = months.map((each) => [each.month, ...columns.map((name) => formatCount(each[name]))]);
  const byFile = months.flatMap(({ missing_by_file }) => missing_by_file);
  const missing = months.flatMap(({ missing_samples }) => missing_samples).slice(0, MOST_SAMPLES);
  const some = (kind: "duplicated" | "changed" | "orphan" | "forgotten", place = "in"): string[] =>
    months
      .flatMap((month) => month[`${kind}_samples`])
      .slice(0, MOST_SAMPLES)
      .map(({ key, file }) => `${key}  ${place} ${file}`);
  return [
    ["Keys by month", table(head, rows, [1, 2, 3, 4, 5, 6, 7])],
    ["Missing keys, by source file", firstFew(byFile.map(({ file, missing }) => `${file}: ${formatCount(missing)}`))],
    ["Some missing keys", missing.map(({ key, file, row }) => `${key}  ${file}, row ${row}`)],
    ["Some keys published twice", some("duplicated", "again in")],
    ["Some keys whose last source file has another pair than was routed", some("changed")],
    ["Some keys that no source holds", some("orphan")],
    ["Some forgotten keys that are published", some("forgotten")],
    ["Unreadable files", firstFew(totals.unreadable.map(({ error }) => error))],
    ["Data files that nothing reads", firstFew(totals.unread_files)],
    ["Not checked, because of input.exclude", firstFew(totals.excluded)],
    ["Not checked, because they are retracted", firstFew(totals.retracted)],
  ];
}

function remedies(audit: MonthAudit, replacing: boolean): string[] {
  const { month, missing, unpublished, duplicated, changed, orphans, forgotten_published } = audit;
  const run = `run --month ${month}`;
  return [
    forgotten_published > 0 && `forget KEY   erases the forgotten keys of ${month} again`,
    unpublished > 0 && `dedupe --month ${month}   publishes ${counted(unpublished, "key")} from parts`,
    missing > unpublished &&
      `${run}   lands ${counted(missing - unpublished, "missing key")}; first forget any that was erased on purpose`,
    duplicated > 0 && `${run} --reprocess   replaces the month, with each key once`,
    changed > 0 &&
      `${run}${replacing ? "" : " --set input.on_change=replace"}   routes ${counted(changed, "changed key")} anew`,
    orphans > 0 &&
      audit.unreadable.length === 0 &&
      `retract FILE   takes back orphans of ${month}, if their file was wrong and not merely removed`,
  ].filter((line) => line !== false);
}

/** What fails the command. */
function faultsOf(totals: Totals, replacing: boolean): string[] {
  const faults: [count: number, noun: string, fault: string][] = [
    [totals.missing, "key", "missing"],
    [totals.duplicated, "key", "published twice"],
    [replacing ? totals.changed : 0, "key", "changed and not replaced"],
    [totals.forgotten_published, "forgotten key", "published"],
    [totals.unreadable.length, "file", "unreadable"],
    [totals.unread_files.length, "file", "that nothing reads"],
  ];
  return faults.filter(([count]) => count > 0).map(([count, noun, fault]) => `${counted(count, noun)} ${fault}`);
}

function verdict(
  { keyless_rows, unknown_pairs, changed, forgotten }: Totals,
  faults: string[],
  warnings: number,
): string {
  if (faults.length > 0) return `Not verified: ${faults.join(", ")}.`;
  return [
    `Verified${warnings > 0 ? `, with ${counted(warnings, "warning")}` : ""}: every key is published once, or rejected with a reason.`,
    changed > 0 && `The source has changed for ${counted(changed, "key")}, which input.on_change: keep leaves alone.`,
    unknown_pairs > 0 && `The pair that was routed is unknown for ${counted(unknown_pairs, "older key")}.`,
    forgotten > 0 && `Left out: ${counted(forgotten, "forgotten key")}.`,
    keyless_rows > 0 && `${counted(keyless_rows, "row")} without a key cannot be traced.`,
  ]
    .filter(Boolean)
    .join(" ");
}
