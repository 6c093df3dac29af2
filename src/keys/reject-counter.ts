import { isMissingKey, type Keys, takeKeys } from "../core/keys.ts";
import type { NewRows } from "../rules/reject-share.ts";
import { rejectsPrefixOf } from "../state/names.ts";
import type { Entry } from "../store/store.ts";
import { KeyIndex } from "./key-index.ts";
import { type StoredFiles, scanRows } from "./scan-rows.ts";

/** The counts of one source file's new rows. */
export class RejectAccount implements NewRows {
  routed = 0;
  rejected = 0;
  keyless = 0;
  /** The file repeats keys, as an export of the month so far does. */
  repeats = false;
  /** The file may hold the rows of several earlier files, as a Delta table's rewrite does. */
  merges = false;
  /** The file has failed for too many rejects, so the same rejects in a later file still count as new. */
  refused = false;
}

const EXCUSED = -1;

/** Separates new rejects from those that an earlier, accepted export already had. */
export class RejectCounter implements Disposable {
  /** Maps each rejected key to the position in `accounts` of the first file that rejected it, or to `EXCUSED`. */
  private readonly index: KeyIndex;
  private readonly accounts: RejectAccount[] = [];
  /** For each source file that an earlier run accepted, the number of its rows that had no key. */
  private storedKeyless: number[] = [];

  constructor(workDir: string) {
    this.index = new KeyIndex(workDir);
  }

  /** Reads the rejects files of accepted exports, so that their rejects do not count as new. */
  async recall(files: readonly Entry[], stored: StoredFiles): Promise<void> {
    const keyless = new Map<string, number>();
    for await (const { cells, spans } of scanRows(files, stored)) {
      for (const { file, start, rows } of spans) {
        let missing = keyless.get(rejectsPrefixOf(file)) ?? 0;
        for (let row = start; row < start + rows; row++) missing += Number(isMissingKey(cells, row));
        keyless.set(rejectsPrefixOf(file), missing);
      }
      this.excuse(cells);
    }
    this.storedKeyless = [...this.storedKeyless, ...keyless.values()];
  }

  /** Excuses these keys, so that their later rejects do not count as new. */
  excuse(keys: Keys): void {
    this.index.admit(keys, () => EXCUSED);
  }

  /** Returns the new rejects among a file's rejected `rows`. Pass all rows of one file before those of the next. */
  newAmong(blockKeys: Keys, rows: Uint32Array, account: RejectAccount): Uint32Array {
    if (rows.length === 0) return rows;
    const { accounts, index } = this;
    if (accounts.at(-1) !== account) accounts.push(account);
    const keys = takeKeys(blockKeys, rows);
    const { known, places: owners } = index.sift(keys);
    index.admit(keys, () => accounts.length - 1);
    // Rows without a key cannot be told apart, so a re-export may repeat as many as an earlier export had.
    const accepted = accounts.slice(0, -1).filter(({ refused }) => !refused);
    const earlier = [...this.storedKeyless, ...accepted.map((each) => each.keyless)];
    const combine = (a: number, b: number): number => (account.merges ? a + b : Math.max(a, b));
    const repeatable = account.repeats || account.merges ? earlier.reduce(combine, 0) : 0;
    return rows.filter((_, i) => {
      if (isMissingKey(keys, i)) return ++account.keyless > repeatable;
      const owner = known[i] ? accounts[owners[i]!] : account;
      return owner === account || owner?.refused;
    });
  }

  [Symbol.dispose](): void {
    this.index[Symbol.dispose]();
  }
}
