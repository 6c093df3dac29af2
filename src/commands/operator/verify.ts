import type { Settings } from "../../config/settings-schema.ts";
import { UsageError } from "../../core/errors.ts";
import type { Log } from "../../core/log.ts";
import { counted, formatCount } from "../../core/words.ts";
import { COUNTS, KeyList, LISTS, MOST_SAMPLES, type MonthAudit } from "../../inspect/verify/month-audit.ts";
import { type Audit, verifyOutput } from "../../inspect/verify/verify-output.ts";
import { readLease } from "../../state/lease.ts";
import type { Command } from "../command.ts";
import { openInspection } from "../stores.ts";
import { firstFew, layOut, type Section, table } from "../terminal.ts";
import { monthFlag } from "../wiring.ts";

type Totals = Record<(typeof COUNTS)[number], number> &
  Pick<MonthAudit, "unreadable" | "excluded" | "retracted"> &
  Pick<Audit, "unread_files">;

export const verify: Command<{ month?: string; list?: string }> = {
  usage: "verify",
  summary: "read source and results afresh, and count the keys that are missing, published twice, changed or orphaned",
  flags: {
    "--month <YYYY-MM>": "verify only that month",
    "--list <count>": `print the keys behind a count, one a line: ${LISTS.join(", ")}`,
  },
  examples: [
    "verify --config config/production.yaml --month 2025-12",
    "verify --input orders/ --output results/ --json",
    "verify --config config/production.yaml --list orphans > orphans.txt",
  ],
  async run(call) {
    const only = monthFlag(call.flags.month);
    const list = new KeyList(listFlag(call.flags.list));
    await using inspection = openInspection(call);
    const holder = (await readLease(inspection.output).catch(() => null))?.holder;
    if (holder) call.log.warn(`Run ${holder} holds the lease. If it is alive, its unfinished work shows as missing.`);
    const audit = await verifyOutput(only, inspection, list);
    const [totals, { months }, { warnings }] = [addUp(audit), audit, call.log];
    const { input } = call.settings;
    const faults = faultsOf(totals, input);
    const status = faults.length === 0 ? "success" : "pipeline_failed";
    if (list.count) {
      call.log.info(verdict(totals, faults, warnings.length));
      const keys = [...new Set(list.keys)];
      return { status, json: { ...totals, warnings, months, keys }, text: oneALine(keys, call.log) };
    }
    const warned: Section = ["Warnings", warnings.map(({ code, message }) => `${code}: ${message}`)];
    return {
      status,
      json: { ...totals, warnings, months },
      text: layOut([
        ...findings(totals, months),
        ["To mend it", firstFew(months.flatMap((month) => remedies(month, input)))],
        warned,
        verdict(totals, faults, warnings.length),
      ]),
    };
  },
};

function listFlag(text: string | undefined): KeyList["count"] {
  const count = LISTS.find((name) => name === text);
  if (count || text === undefined) return count ?? null;
  throw new UsageError(`--list ${text} is not a count of keys. Choose one of ${LISTS.join(", ")}.`);
}

/** A key with a line break is left out, because `forget --keys` would take its lines for other keys. */
function oneALine(keys: readonly string[], log: Log): string {
  const lines = keys.filter((key) => !/[\r\n]/.test(key));
  if (lines.length < keys.length)
    log.warn(`The list lacks ${counted(keys.length - lines.length, "key")} with a line break. --json lists every key.`);
  return lines.join("\n");
}

function addUp({ months, unread_files }: Audit): Totals {
  const sums = COUNTS.map((name) => [name, months.reduce((sum, month) => sum + month[name], 0)]);
  return {
    ...Object.fromEntries(sums),
    unread_files,
    // Remove repeats, because under `input.month_column` several months may name the same file.
    unreadable: [...new Map(months.flatMap(({ unreadable }) => unreadable).map((each) => [each.file, each])).values()],
    retracted: [...new Set(months.flatMap(({ retracted }) => retracted))],
    excluded: [...new Set(months.flatMap(({ excluded }) => excluded))],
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

function remedies(audit: MonthAudit, { on_change, on_delete }: Settings["input"]): string[] {
  const { month, missing, unpublished, duplicated, stale, deleted, orphans, forgotten_published } = audit;
  const [changed, replacing] = [audit.changed - audit.undecided, on_change === "replace"];
  const run = `run --month ${month}`;
  return [
    forgotten_published > 0 && `forget KEY   erases the forgotten keys of ${month} again`,
    unpublished > 0 && `dedupe --month ${month}   publishes ${counted(unpublished, "key")} from parts`,
    missing > unpublished &&
      `${run}   lands ${counted(missing - unpublished, "missing key")}; first forget any that was erased on purpose`,
    duplicated > 0 && `${run} --reprocess   replaces the month, with each key once`,
    changed > 0 &&
      `${run}${replacing ? "" : " --set input.on_change=replace"}   routes ${counted(changed, "changed key")} anew`,
    stale > 0 && `${run}   updates the followed columns of ${counted(stale, "key")}`,
    deleted > 0 &&
      `${run}${on_delete === "remove" ? "" : " --set input.on_delete=remove"}   removes ${counted(deleted, "deleted key")}`,
    orphans > deleted &&
      audit.unreadable.length === 0 &&
      `retract FILE   takes back orphans of ${month}, if their file was wrong and not merely removed`,
  ].filter((line) => line !== false);
}

/** Returns the findings that make `verify` fail. */
function faultsOf(totals: Totals, { on_change, on_delete }: Settings["input"]): string[] {
  const faults: [count: number, noun: string, fault: string][] = [
    [totals.missing, "key", "missing"],
    [totals.duplicated, "key", "published twice"],
    [on_change === "replace" ? totals.changed - totals.undecided : 0, "key", "changed and not replaced"],
    [on_delete === "remove" ? totals.deleted : 0, "key", "deleted and not removed"],
    [totals.stale, "key", "with outdated input.follow columns"],
    [totals.forgotten_published, "forgotten key", "published"],
    [totals.unreadable.length, "file", "unreadable"],
    [totals.unread_files.length, "file", "that nothing reads"],
  ];
  return faults.filter(([count]) => count > 0).map(([count, noun, fault]) => `${counted(count, noun)} ${fault}`);
}

function verdict(
  { keyless_rows, unknown_pairs, changed, undecided, forgotten }: Totals,
  faults: string[],
  warnings: number,
): string {
  if (faults.length > 0) return `Not verified: ${faults.join(", ")}.`;
  return [
    `Verified${warnings > 0 ? `, with ${counted(warnings, "warning")}` : ""}: every key is published once, or rejected with a reason.`,
    changed > undecided &&
      `The source has changed for ${counted(changed - undecided, "key")}, which input.on_change: keep leaves alone.`,
    unknown_pairs > 0 && `The pair that was routed is unknown for ${counted(unknown_pairs, "older key")}.`,
    forgotten > 0 && `Left out: ${counted(forgotten, "forgotten key")}.`,
    keyless_rows > 0 && `${counted(keyless_rows, "row")} without a key cannot be traced.`,
  ]
    .filter(Boolean)
    .join(" ");
}
