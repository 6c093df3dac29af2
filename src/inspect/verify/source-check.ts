// Looks for each key of a month's source files among its results and rejects, by the rules of a run.
import { Bitset } from "../../core/bitset.ts";
import { isMissingKey, keyAt, takeKeys } from "../../core/keys.ts";
import type { Warning } from "../../core/log.ts";
import type { Month } from "../../core/months.ts";
import { isOwnRow, reasonOf, rowsWhere, Verdict } from "../../core/rows.ts";
import { counted, formatShare } from "../../core/words.ts";
import { FollowedValues } from "../../keys/followed-values.ts";
import { KeyIndex } from "../../keys/key-index.ts";
import type { Lookup, MonthKeys } from "../../keys/month-keys.ts";
import { RejectAccount, RejectCounter } from "../../keys/reject-counter.ts";
import { rejectedRows } from "../../keys/scan-rows.ts";
import { readRows } from "../../pipeline/read/change-log.ts";
import { changesFor } from "../../pipeline/read/survey.ts";
import type { Changes } from "../../rules/changed-keys.ts";
import { decide, Held } from "../../rules/decide.ts";
import { isRewrite } from "../../rules/live-rows.ts";
import { addUp, isMostlyRejected, type NewRows } from "../../rules/reject-share.ts";
import type { SourceStatus } from "../../rules/source-status.ts";
import type { SourceFile } from "../../sources/source-files.ts";
import type { Entry } from "../../store/store.ts";
import type { Block } from "../../tables/tables.ts";
import type { Inspection, MonthFiles } from "../inspection.ts";
import { addSample, type KeyList, type MonthAudit } from "./month-audit.ts";

type FileRows = NewRows & { file: string };

export class SourceCheck implements Disposable {
  readonly changes: Changes;
  /** The keys whose `input.follow` columns differ from the source. */
  readonly followed: Changes;
  readonly newRows: FileRows[] = [];
  /** The places of the published keys that some source row read so far could have landed. */
  private readonly landed = new Bitset();
  /** The missing and forgotten keys found so far, so that each is counted once. */
  private readonly counted: KeyIndex;
  private readonly counter: RejectCounter;
  private readonly values: FollowedValues;

  constructor(
    private readonly audit: MonthAudit,
    private readonly list: KeyList,
    private readonly files: MonthFiles,
    private readonly published: MonthKeys,
    private readonly inParts: KeyIndex,
    private readonly inspection: Inspection,
  ) {
    this.changes = changesFor(files.source, published.places, false);
    this.followed = changesFor(files.source, published.places, false);
    this.values = new FollowedValues(published, (file) => file, inspection);
    this.counted = new KeyIndex(inspection.workDir);
    this.counter = new RejectCounter(inspection.workDir);
  }

  /** Checks one source file against the results and its own `rejects`. Call it for the oldest file first. */
  async read(file: SourceFile, rank: number, status: SourceStatus, rejects: readonly Entry[]): Promise<void> {
    const { audit, published, changes } = this;
    const account = {
      ...new RejectAccount(),
      file: file.key,
      merges: isRewrite(file),
      refused: status.state === "refused",
    };
    const [missingBefore, stored] = [audit.missing, await rejectedRows(rejects, this.inspection)];
    const follows = status.decides && this.inspection.settings.input.follow.length > 0;
    for await (const block of readRows(file, this.inspection, follows ? "optional" : "none")) {
      // A rewrite may carry rows of any age, so a reject in any live file can overrule them.
      const lookup = await published.lookUp(block, [{ start: 0, rows: block.rows, rank: isRewrite(file) ? -1 : rank }]);
      if (status.decides) await published.compare(file, block, changes, lookup);
      if (follows) await this.values.compare(file, block, this.files.ledger?.carried ?? {}, this.followed);
      const verdicts = this.verdictsOf(block, lookup, stored, status.record?.next_row ?? 0);
      this.countNewRows(block, lookup, verdicts, account);
      this.countAbsentKeys(file, block, lookup, verdicts);
      audit.source_rows += rowsWhere(block.rows, (row) => isOwnRow(block, row)).length;
    }
    if (audit.missing > missingBefore)
      audit.missing_by_file.push({ file: file.key, missing: audit.missing - missingBefore });
    this.newRows.push(account);
  }

  [Symbol.dispose](): void {
    for (const scratch of [this.counted, this.counter, this.values]) scratch[Symbol.dispose]();
  }

  /**
   * Decides each row as a run would, using the stored rejects instead of a router. A row that stays `pending` is
   * missing. Past the ledger's next row, any reject of the same key counts, because a re-export repeats the rejected
   * rows.
   */
  private verdictsOf(block: Block, { held }: Lookup, stored: Bitset, nextRow: number): Uint8Array {
    const { keys, rows, firstRow } = block;
    const hasReject = firstRow + rows > nextRow ? this.published.rejected.sift(keys).known : null;
    return held.map((holding, row) => {
      if (!isOwnRow(block, row)) return Verdict.skipped;
      if (block.inert?.[row] || block.deletes?.[row]) return Verdict.duplicate;
      if (isMissingKey(keys, row)) return Verdict.missing_key;
      const wasRejected = stored.has(firstRow + row);
      const isRejected =
        wasRejected || (holding === Held.nothing && firstRow + row >= nextRow && hasReject![row] === 1);
      // `no_route` stands in for any reject reason here.
      return decide(isRejected ? Verdict.no_route : Verdict.pending, holding, wasRejected);
    });
  }

  /** Counts a block's new rows as the reject guard did. A reject that withdrew a result is not counted. */
  private countNewRows(
    { keys, rows }: Block,
    { held, places }: Lookup,
    verdicts: Uint8Array,
    account: RejectAccount,
  ): void {
    const rejected = rowsWhere(rows, (row) => {
      const [place, isRejected] = [places[row]!, reasonOf(verdicts[row]!) !== undefined];
      if (place >= 0) this.changes.seen.add(place);
      if (verdicts[row] === Verdict.duplicate) {
        if (place >= 0 ? this.landed.add(place) : held[row] === Held.overruled) account.routed++;
        else account.repeats = true;
      }
      return isRejected && !(place >= 0 && this.landed.has(place));
    });
    account.rejected += this.counter.newAmong(keys, rejected, account).length;
    const withdrawn = rowsWhere(rows, (row) => held[row] === Held.overruled && verdicts[row] === Verdict.duplicate);
    this.counter.excuse(takeKeys(keys, withdrawn));
  }

  private countAbsentKeys(file: SourceFile, block: Block, { held, places }: Lookup, verdicts: Uint8Array): void {
    const { audit } = this;
    const { keys, rows, firstRow } = block;
    const firstOfEach = (test: (row: number) => boolean): Uint32Array => {
      const some = rowsWhere(rows, test);
      return this.counted.admit(takeKeys(keys, some)).map((at) => some[at]!);
    };
    const missing = firstOfEach((row) => verdicts[row] === Verdict.pending);
    audit.missing += missing.length;
    const { known: inParts } = this.inParts.sift(takeKeys(keys, missing));
    audit.unpublished += inParts.reduce((sum, known) => sum + known, 0);
    audit.forgotten += firstOfEach((row) => held[row] === Held.forgotten && places[row]! < 0).length;
    audit.keyless_rows += rowsWhere(rows, (row) => verdicts[row] === Verdict.missing_key).length;
    for (const [at, row] of missing.entries()) {
      this.list.add("missing", keys, row);
      if (inParts[at]) this.list.add("unpublished", keys, row);
      addSample(audit.missing_samples, () => ({ key: keyAt(keys, row), file: file.key, row: firstRow + row }));
    }
  }
}

/** Warns of too many rejects. Consecutive mostly rejected files are judged together, and then the whole month. */
export function checkRejects(month: Month, files: readonly FileRows[], mostShare: number): Warning[] {
  const streaks: FileRows[][] = [[]];
  for (const file of files.filter(({ routed, rejected }) => routed + rejected > 0)) {
    if (isMostlyRejected([file], mostShare, 1)) streaks.at(-1)!.push(file);
    else streaks.push([]);
  }
  const judge = (some: readonly FileRows[], name: string): Warning[] => {
    if (!isMostlyRejected(some, mostShare)) return [];
    const { rows, rejected } = addUp(some);
    const message =
      `${formatShare(rejected, rows)} of the ${counted(rows, "new order")} in ${name} were rejected, which is more ` +
      `than run.max_reject_share allows. See the rejects, correct the export, the settings or the map, then: run --month ${month}`;
    return [{ code: "mostly_rejected", message }];
  };
  const nameOf = ([first, ...next]: FileRows[]): string =>
    `${first?.file}${next.length > 0 ? ` and the next ${counted(next.length, "file")}` : ""}`;
  const found = streaks.flatMap((streak) => judge(streak, nameOf(streak)));
  return found.length > 0 ? found : judge(files, month);
}
