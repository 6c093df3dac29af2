// Lays out text for a terminal. All of it passes through `printable`, so a key or file name cannot inject control
// codes.
import { formatCount, printable } from "../core/words.ts";

const MOST_ITEMS = 10;

/** A title and the lines under it, or a plain paragraph. A title without lines is not printed. */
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

/** Pads the cells into columns. `rightAligned` lists the columns that hold figures. */
export function align(rows: readonly (readonly string[])[], rightAligned: readonly number[] = []): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widths = (cells[0] ?? []).map((_, column) => Math.max(...cells.map((row) => Bun.stringWidth(row[column]!))));
  const pad = (cell: string, column: number): string => {
    const gap = " ".repeat(widths[column]! - Bun.stringWidth(cell));
    return rightAligned.includes(column) ? gap + cell : cell + gap;
  };
  return cells.map((row) => row.map(pad).join("  ").trimEnd());
}

/** Returns an aligned table with its head, or no lines at all if there are no rows. */
export function table(head: string[], rows: string[][], rightAligned: readonly number[] = []): string[] {
  return rows.length > 0 ? align([head, ...rows], rightAligned) : [];
}

export function firstFew(lines: readonly string[]): string[] {
  const more = lines.length - MOST_ITEMS;
  return more > 1 ? [...lines.slice(0, MOST_ITEMS), `and ${formatCount(more)} more: see --json`] : [...lines];
}
