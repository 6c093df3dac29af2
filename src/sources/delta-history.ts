// Derives from a Delta table's commits when each file's rows were written, and which files they may come from.
import type { Ages } from "../rules/live-rows.ts";
import type { Action } from "./delta-log.ts";

type FileAction = Pick<NonNullable<Action["add"]>, "path" | "partitionValues">;

/** Where the rows of a table's file come from. */
export interface Lineage {
  /**
   * The file may carry older rows: its commit removed files or was a RESTORE, or the commit is no longer in the log.
   */
  rewrite: boolean;
  /**
   * The paths whose rows the file may carry, through any number of rewrites, or null if the log no longer shows them. A
   * file that was added again, by a RESTORE or with a deletion vector, is among its own origins.
   */
  readonly origins: string[] | null;
  ages: Ages;
}

/** The addition of one file to the table. */
interface Birth {
  key: string;
  /** The position of the commit that wrote the file's rows, or -1 if that commit is no longer in the log. */
  commit: number;
  time?: number;
  ages: Ages;
  partition?: string;
  /** The older data files whose rows a rewrite may have copied into this one, or null if the Delta log has lost them. */
  parents: Birth[] | null;
  /** The file holds only rows of its parents, as after a compaction or a delete. */
  copies?: boolean;
  /** A RESTORE added the file again, so it may have live rows that an earlier reading of the same path lacked. */
  restored?: boolean;
}

/** Rows whose commit is no longer in the log count as older than all others. */
const LONG_AGO: Ages = { oldest: 0, newest: 0, written: 0 };

export class History {
  /** The time of the last commit so far. It always advances, whatever the writers' clocks say. */
  private clock = 0;
  private readonly births = new Map<string, Birth>();

  /** `commits` are oldest first. */
  constructor(
    commits: readonly Action[][],
    private readonly keyOf: (file: FileAction) => string,
  ) {
    for (const [commit, actions] of commits.entries()) this.apply(actions, commit);
  }

  /** Returns a file's position in the order of writes. A file that only copies rows gets that of its newest parent. */
  placeOf(key: string): Pick<Birth, "commit" | "time"> {
    const { commit, time } = this.birthOf(key);
    return { commit, time };
  }

  lineageOf(key: string): Lineage {
    const birth = this.birthOf(key);
    let origins: Lineage["origins"] | undefined;
    return {
      rewrite: birth.parents?.length !== 0,
      ages: birth.ages,
      // The origins are computed lazily, because few callers need them and a long history makes them long.
      get origins(): Lineage["origins"] {
        origins ??= originsOf(birth);
        return origins;
      },
    };
  }

  /** Whether the file only copies rows, and all of them come from files that pass `test`. */
  copiesOnly(key: string, test: (key: string) => boolean): boolean {
    const { copies, parents } = this.birthOf(key);
    if (!copies) return false;
    // Walks all ancestors: iterating a Set also visits the items that are added during the loop.
    const open = new Set(parents);
    for (const birth of open) {
      if (birth.restored) return false;
      if (test(birth.key)) continue;
      if (!birth.copies) return false;
      for (const parent of birth.parents!) open.add(parent);
    }
    return true;
  }

  private birthOf(key: string): Birth {
    return this.births.get(key) ?? { key, commit: -1, ages: LONG_AGO, parents: null };
  }

  private apply(actions: readonly Action[], commit: number): void {
    const operation = actions.find(({ commitInfo }) => commitInfo)?.commitInfo?.operation;
    const removed = actions.flatMap(({ remove }) =>
      remove ? [{ partition: partitionOf(remove), ...this.birthOf(this.keyOf(remove)) }] : [],
    );
    const removedKeys = new Set(removed.map(({ key }) => key));
    const byPartition = Map.groupBy(removed, ({ partition }) => partition);
    const adds = actions.flatMap((action) => action.add ?? []);
    const now = adds.reduce((latest, add) => Math.max(latest, add.modificationTime), this.clock + 1);
    const ages = { ...(removed.length > 0 ? agesOf(removed) : { oldest: now, newest: now }), written: now };
    this.clock = now;
    for (const add of adds) {
      const [key, partition] = [this.keyOf(add), partitionOf(add)];
      const own = { key, partition, commit, ages, time: add.modificationTime };
      const earlier = this.birthOf(key);
      if (operation === "RESTORE" || removedKeys.has(key)) {
        const restored = operation === "RESTORE" || earlier.restored;
        this.births.set(key, { ...earlier, partition, parents: [earlier], copies: false, restored });
      } else if (operation !== "DELETE" && add.dataChange !== false) {
        this.births.set(key, { ...own, parents: removed });
      } else if (removed.length > 0) {
        // A copy's parents are the removed files with the same partition values, because copied rows keep their
        // partition.
        const parents = (byPartition.has(undefined) ? undefined : byPartition.get(partition)) ?? removed;
        const last = parents.reduce((a, b) => (b.commit > a.commit ? b : a));
        const place = { commit: last.commit, time: last.time ?? own.time, ages: agesOf(parents) };
        this.births.set(key, { ...own, ...place, parents, copies: true });
      }
    }
  }
}

function agesOf(parents: readonly Birth[]): Ages {
  const of = (age: keyof Ages, pick: typeof Math.max): number =>
    parents.reduce((found, { ages }) => pick(found, ages[age]), parents[0]!.ages[age]);
  return { oldest: of("oldest", Math.min), newest: of("newest", Math.max), written: of("written", Math.max) };
}

function originsOf({ parents }: Birth): string[] | null {
  if (!parents) return null;
  // The files of one commit share their list of parents, so each list is visited once.
  const lists = new Set([parents]);
  const keys = new Set<string>();
  for (const list of lists) {
    for (const birth of list) {
      if (!birth.parents) return null;
      keys.add(birth.key);
      lists.add(birth.parents);
    }
  }
  return [...keys];
}

function partitionOf({ partitionValues }: FileAction): string | undefined {
  return partitionValues ? JSON.stringify(Object.entries(partitionValues).sort()) : undefined;
}
