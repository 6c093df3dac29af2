// Sorts a listing of the input into source files, excluded files, files that nothing reads, and what is no data.
import type { Settings } from "../config/settings-schema.ts";
import type { Month } from "../core/months.ts";
import { oldestFirst } from "../store/store.ts";
import type { TableFile } from "./delta-table.ts";
import { Layout, periodOf } from "./layout.ts";
import { misplaced, type UnreadFile } from "./unread-files.ts";

export interface SourceFile extends TableFile {
  month: Month;
  /** The ETag under which the ledger knows the same content, where that differs from its own. */
  knownAs?: string;
}

/** One month's source files, each list in the order in which they are taken. */
export interface SourceMonth {
  files: SourceFile[];
  excluded: SourceFile[];
  /** Those that may belong to it. While there are any, it must not close. */
  unread?: UnreadFile[];
}

export type Sources = Map<Month, SourceMonth> & { unread?: UnreadFile[] };

/** What engines and file systems leave beside the data, wherever it lies. */
const LITTER = [
  /(^|\/)([_.]|lost\+found\/)|_\$folder\$$/,
  // Redshift's manifest; Athena's manifest and metadata; Iceberg's metadata.
  /manifest(\.json)?$|[\da-f]{12}(-manifest\.csv|(\.csv)?\.metadata)$/,
  /(^|\/)metadata\/([^/]*\.(avro|stats|puffin|metadata\.json(\.gz)?)|version-hint\.text)$/,
];

/** An output may share the input's prefix. */
const OUTPUT = /(^|\/)(osrm_(landing|rejects|runs|success|failed)|control)\//;
const NOTES =
  /(^|\/)(readme|license|thumbs\.db)$|\.(md|txt|pdf|docx?|html|png|jpe?g|ya?ml|toml|ini|sql|py|ipynb|sh|log)$/i;

export class Sorter {
  readonly layout: Layout;
  private readonly globs: Bun.Glob[];

  constructor(private readonly settings: Pick<Settings["input"], "layout" | "exclude">) {
    this.layout = new Layout(settings.layout);
    this.globs = settings.exclude.map((pattern) => new Bun.Glob(pattern));
  }

  isSource(key: string): boolean {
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
      if (isLitter(rest)) continue;
      if (this.isExcluded(key, rest)) source.excluded.push({ ...entry, month });
      else if (fault?.doubtful) unread.push({ key, period: month, cause: fault.cause });
      else source.files.push({ ...entry, month });
    }
    for (const [month, source] of sources) source.unread = unread.filter(({ period }) => month.startsWith(period));
    return Object.assign(sources, { unread });
  }

  private causeOf({ key, fault, partitionPath }: TableFile): string {
    return fault?.cause ?? misplaced(partitionPath ?? key, this.layout.text);
  }

  /** Outside the months, a pattern may also name any folder above the file. */
  private mayHoldOrders({ key, size, fault }: TableFile): boolean {
    if ((size === 0 && !fault) || isLitter(key) || OUTPUT.test(key)) return false;
    if (NOTES.test(key) && periodOf(key) === "") return false;
    const folders = Array.from(key.matchAll(/\//g), ({ index }) => key.slice(0, index + 1));
    return ![key, ...folders].some((path) => this.isExcluded(path, path.slice(path.indexOf("/") + 1)));
  }

  /** A pattern matches the path, the path inside the month, or the name; a plain path always matches itself. */
  private isExcluded(key: string, rest: string): boolean {
    const bare = key.replace(/\/$/, "");
    const spellings = [key, bare, rest, bare.slice(bare.lastIndexOf("/") + 1)].filter(Boolean);
    const matches = (glob: Bun.Glob): boolean => spellings.some((spelling) => glob.match(spelling));
    return this.settings.exclude.includes(key) || this.globs.some(matches);
  }
}

function isLitter(path: string): boolean {
  return LITTER.some((pattern) => pattern.test(path));
}
