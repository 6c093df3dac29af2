// Sorts a listing of the input into source files, excluded files and unread files, and drops files that hold no data.
import type { Settings } from "../config/settings-schema.ts";
import type { Month } from "../core/months.ts";
import { oldestFirst } from "../store/store.ts";
import type { TableFile } from "./delta-table.ts";
import { Layout, periodOf } from "./layout.ts";
import { misplaced, type UnreadFile, unpartitioned } from "./unread-files.ts";

export interface SourceFile extends TableFile {
  month: Month;
  /** The ETag under which the ledger knows the same content, if the file's current ETag differs. */
  knownAs?: string;
  /** Set under `input.month_column`, where one file may have rows for several months. */
  dated?: {
    /** The number of the file's rows that belong to this month. */
    rows: number;
    /** The month that gets the file's rows without a date. */
    home: Month;
    /** The file is a source file of every month, because it may delete or move any order, or cannot be read. */
    reachesAll: boolean;
    /** A fingerprint of this month's rows in all source files. */
    fingerprint?: string;
  };
}

/** A listing whose files get their months from their rows. */
export interface Undated {
  files: TableFile[];
  excluded: TableFile[];
  unread: UnreadFile[];
}

/** One month's source files, each list in reading order. */
export interface SourceMonth {
  files: SourceFile[];
  excluded: SourceFile[];
  /** The unread files that may belong to the month. The month must not close while there are any. */
  unread?: UnreadFile[];
}

export type Sources = Map<Month, SourceMonth> & { unread?: UnreadFile[] };

/** Patterns for the files that query engines and file systems leave beside the data. */
const LITTER = [
  /(^|\/)([_.]|lost\+found\/)|_\$folder\$$/,
  // These two match Redshift's manifest, Athena's manifest and metadata, and Iceberg's metadata.
  /manifest(\.json)?$|[\da-f]{12}(-manifest\.csv|(\.csv)?\.metadata)$/,
  /(^|\/)metadata\/([^/]*\.(avro|stats|puffin|metadata\.json(\.gz)?)|version-hint\.text)$/,
];

/** Matches the output's own folders, because an output may share the input's prefix. */
const OUTPUT = /(^|\/)(osrm_(landing|rejects|runs|success|failed)|control)\//;
const NOTES =
  /(^|\/)(readme|license|thumbs\.db)$|\.(md|txt|pdf|docx?|html|png|jpe?g|ya?ml|toml|ini|sql|py|ipynb|sh|log)$/i;
const NAMED_NOTE = /(^|[/_. -])(read_?me|leia-?me|notes?|notas?|licen[cs]e|notice|changelog|todo|requirements)[^/]*$/i;

export class Sorter {
  readonly layout: Layout;
  private readonly globs: Bun.Glob[];

  constructor(private readonly settings: Pick<Settings["input"], "layout" | "exclude" | "month_column">) {
    this.layout = new Layout(settings.layout, settings.month_column);
    this.globs = settings.exclude.map((pattern) => new Bun.Glob(pattern));
  }

  isSource(key: string): boolean {
    if (this.settings.month_column) return isUndatedData(key) && !this.isExcludedAnywhere(key);
    const rest = this.layout.place(key)?.rest;
    return rest !== undefined && !isLitter(rest) && !this.isExcluded(key, rest);
  }

  sort(entries: readonly TableFile[]): Sources {
    const sources: Sources = new Map();
    const unread: UnreadFile[] = [];
    for (const entry of entries.toSorted(oldestFirst)) {
      const { key, fault, partitionPath } = entry;
      const place = this.layout.place(partitionPath ?? key) ?? this.layout.place(key);
      if (!place) {
        if (this.mayHoldOrders(entry)) unread.push({ key, period: periodOf(key), cause: this.causeOf(entry) });
        continue;
      }
      const { month, rest } = place;
      const source = sources.get(month) ?? { files: [], excluded: [] };
      sources.set(month, source);
      if (!entry.table && isLitter(rest)) continue;
      if (this.isExcluded(key, rest)) source.excluded.push({ ...entry, month });
      else if (fault?.doubtful) unread.push({ key, period: month, cause: fault.cause });
      else source.files.push({ ...entry, month });
    }
    for (const [month, source] of sources) source.unread = unread.filter(({ period }) => month.startsWith(period));
    return Object.assign(sources, { unread });
  }

  /** Replaces `sort` under `input.month_column`, where a source file may lie in any folder. */
  pick(entries: readonly TableFile[]): Undated {
    const picked: Undated = { files: [], excluded: [], unread: [] };
    for (const entry of entries.toSorted(oldestFirst)) {
      const { key, fault, table } = entry;
      if (table ? OUTPUT.test(key) : !isUndatedData(key)) continue;
      if (this.isExcludedAnywhere(key)) picked.excluded.push(entry);
      else if (fault?.doubtful) picked.unread.push({ key, period: "", cause: fault.cause });
      else picked.files.push(entry);
    }
    return picked;
  }

  private causeOf({ key, fault, partitionPath }: TableFile): string {
    return fault?.cause ?? (partitionPath ? unpartitioned(partitionPath) : misplaced(key, this.layout.text));
  }

  private mayHoldOrders({ key, size, fault, table }: TableFile): boolean {
    const isOurs = table ? !OUTPUT.test(key) : (size > 0 || fault !== undefined) && isData(key);
    return isOurs && !this.isExcludedAnywhere(key);
  }

  /** Whether `input.exclude` matches the file or any folder above it. Used for files outside the months' folders. */
  private isExcludedAnywhere(key: string): boolean {
    const folders = Array.from(key.matchAll(/\//g), ({ index }) => key.slice(0, index + 1));
    return [key, ...folders].some((path) => this.isExcluded(path, path.slice(path.indexOf("/") + 1)));
  }

  /** Whether `input.exclude` lists the path, or has a pattern for the path, its part inside the month, or the name. */
  private isExcluded(key: string, rest: string): boolean {
    const bare = key.replace(/\/$/, "");
    const spellings = [key, bare, rest, bare.slice(bare.lastIndexOf("/") + 1)].filter(Boolean);
    const matches = (glob: Bun.Glob): boolean => spellings.some((spelling) => glob.match(spelling));
    return this.settings.exclude.includes(key) || this.globs.some(matches);
  }
}

/** Whether a file outside the months' folders may hold orders. It is not asked of the files that a Delta log lists. */
function isData(key: string): boolean {
  return !isLitter(key) && !OUTPUT.test(key) && !(NOTES.test(key) && periodOf(key) === "");
}

/** Whether a file may hold orders under `input.month_column`. A `.txt` file may, unless it is named like a note. */
function isUndatedData(key: string): boolean {
  return isData(NAMED_NOTE.test(key) ? key : key.replace(/\.txt$/i, ""));
}

function isLitter(path: string): boolean {
  return LITTER.some((pattern) => pattern.test(path));
}
