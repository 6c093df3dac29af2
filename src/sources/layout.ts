// Finds a file's month in its path under input.url, by `input.layout`.
import * as querystring from "node:querystring";
import { DEFAULT_LAYOUT } from "../config/settings-schema.ts";
import type { Month } from "../core/months.ts";

/** A year and a month as lakes spell them: `2026-3`, `20260302`, `2026/03/02/`, `year=2026/month=3`. */
const DATE = new RegExp(
  String.raw`(?<![a-z\d])(?<year>20\d\d)(?<first>[-_./]|/\w+=|(?=\d\d))(?<month>0?[1-9]|1[0-2])` +
    String.raw`(?:(?<second>[-_.]?|/(?:\w+=)?(?=\d\d?/))(?:[0-3]\d|(?<!\d)\d))?(?![a-z\d])`,
  "i",
);

export class Layout {
  readonly text: string;
  private readonly pattern: RegExp;

  /** If `monthColumn` is set, no path has a month. */
  constructor(
    text: string,
    private readonly monthColumn: string | null = null,
  ) {
    this.text = text.replace(/^\/+|\/+$/g, "");
    const pieces = this.text.split(/(\{\w+\}|\*)/).filter(Boolean);
    const body = pieces.map((piece, at) => {
      // A month or day needs two digits if it touches another number, because nothing else separates them.
      const padded = this.text === DEFAULT_LAYOUT || [pieces[at - 1], pieces[at + 1]].some((next) => next?.[0] === "{");
      const zero = padded ? "0" : "0?";
      if (piece === "{year}") return String.raw`(?<year>\d{4})`;
      if (piece === "{month}") return `(?<month>${zero}[1-9]|1[0-2])`;
      if (piece === "{day}") return String.raw`(?:${zero}[1-9]|[12]\d|3[01])`;
      return piece === "*" ? "(?!(?<=^|/)[_.])[^/]*" : RegExp.escape(piece);
    });
    // A layout must match a whole folder name, but may end in the middle of a file name.
    const end = this.text === DEFAULT_LAYOUT ? "/" : String.raw`(?:/|(?!\d)(?=[^/]*$))`;
    this.pattern = new RegExp(`^${body.join("")}${end}`);
  }

  /** Returns a path's month and the rest of the path below the layout's folders, or null if the layout does not fit. */
  place(path: string): { month: Month; rest: string } | null {
    const found = this.monthColumn ? null : this.pattern.exec(path);
    return found && { month: monthIn(found), rest: path.slice(found[0].lastIndexOf("/") + 1) };
  }

  /**
   * Whether a `source_file` cell names this file. The previous pipeline may have written a base name or a whole URL.
   * For a URL, the longest tail that lies in the month is taken as the path under `input.url`.
   */
  names(cell: string, { key, month }: { key: string; month: Month }): boolean {
    if (this.monthColumn) return cell === key;
    const tails = cell.split("/").map((_, at, pieces) => pieces.slice(at).join("/"));
    const path = tails.find((tail) => tail === key || this.place(tail)?.month === month);
    return path ? path === key : key.endsWith(`/${cell}`) && !cell.includes("/");
  }

  /** The deepest folder that is sure to hold all the files of a month. */
  folderOf(month: Month): string {
    if (this.monthColumn) return "";
    if (this.text === DEFAULT_LAYOUT) return `${month}/`;
    const certain = this.text.replace("{year}", month.slice(0, 4)).split(/[{*]/)[0]!;
    return certain.slice(0, certain.lastIndexOf("/") + 1);
  }
}

/** The month of a path under `input.url`, or null when `layout` does not fit it. The file need not exist. */
export function monthOfPath(path: string, layout: string): Month | null {
  return new Layout(layout).place(path)?.month ?? null;
}

/** Returns an `input.layout` that fits the path, or null if the path holds no date. */
export function proposeLayout(path: string): string | null {
  const found = DATE.exec(path);
  if (!found) return null;
  const { first, second } = found.groups!;
  const before = path.slice(0, found.index).replace(/=[^/]*\//g, "=*/");
  const date = `{year}${first}{month}${second === undefined ? "" : `${second}{day}`}`;
  const fits = (layout: string): boolean => monthOfPath(path, layout) === monthIn(found);
  const layout = before + date;
  // Propose no wildcard for a folder such as 2026-03-old, which is more likely a copy than a month.
  return (layout === DEFAULT_LAYOUT ? [layout] : [layout, `${layout}*`]).find(fits) ?? null;
}

/**
 * Returns the prefix of the months that a path may belong to: `2026-03`, `2026`, or empty for any month. Only folders
 * are examined, because the date in a file's name is often that of the export.
 */
export function periodOf(path: string): string {
  const folders = path.slice(0, path.lastIndexOf("/") + 1);
  const found = DATE.exec(folders);
  return found ? monthIn(found) : (/(?:^|[/=])(20\d\d)\//.exec(folders)?.[1] ?? "");
}

/** The columns that Hive keeps in folders' names, as in `city=S%C3%A3o Paulo/`. */
export function folderColumns(path: string): Record<string, string | null> {
  const pairs = Array.from(path.matchAll(/([^/=]+)=([^/]*)\//g), ([, name, value]) => [
    unescapePath(name!),
    value === "__HIVE_DEFAULT_PARTITION__" ? null : unescapePath(value!),
  ]);
  return Object.fromEntries(pairs);
}

/** Decodes the percent escapes in a path. A bare `%` is kept, because some writers do not escape it. */
export function unescapePath(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (escaped) => querystring.unescape(escaped));
}

function monthIn({ groups }: RegExpExecArray): Month {
  return `${groups!.year}-${groups!.month!.padStart(2, "0")}`;
}
