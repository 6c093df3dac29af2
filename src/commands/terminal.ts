// Text for a terminal. Everything passes through `printable`, so a key or a file name cannot drive it.
import { formatCount, printable } from "../core/words.ts";

const MOST_ITEMS = 10;

/** A title and the lines under it. One without lines is left out; a string stands alone. */
export type Section = string | [title: string, lines: readonly string[]];

export function layOut(sections: readonly Section[], emphasize = (title: string): string => title): string {
  const blocks = sections.map((section) => {
    if (typeof section === "string") return printable(section);
    const [title, lines] = section;
    const indented = lines.map((line) => line && `  ${printable(line)}`);
    return lines.length > 0 && [emphasize(printable(title)), ...indented].join("\n");
  });
  return blocks.filter(Boolean).join("\n\n");
}

/** Lines up the cells. The columns whose numbers are `rightAligned` hold figures. */
export function align(rows: readonly (readonly string[])[], rightAligned: readonly number[] = []): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widths = (cells[0] ?? []).map((_, column) => Math.max(...cells.map((row) => Bun.stringWidth(row[column]!))));
  const pad = (cell: string, column: number): string => {
    const gap = " ".repeat(widths[column]! - Bun.stringWidth(cell));
    return rightAligned.includes(column) ? gap + cell : cell + gap;
  };
  return cells.map((row) => row.map(pad).join("  ").trimEnd());
}

/** No lines at all when there are no rows. */
export function table(head: string[], rows: string[][], rightAligned: readonly number[] = []): string[] {
  return rows.length > 0 ? align([head, ...rows], rightAligned) : [];
}

export function firstFew(lines: readonly string[]): string[] {
  const more = lines.length - MOST_ITEMS;
  return more > 1 ? [...lines.slice(0, MOST_ITEMS), `and ${formatCount(more)} more: see --json`] : [...lines];
}
