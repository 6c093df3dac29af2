// Recognizes a file in which a backslash, and no quote, protects a delimiter or a line break.

/**
 * Whether `record` fits the header only if backslashes are escapes, alone or as the rest of the record `before` it. An
 * ordinary cell may end in a backslash too, as a Windows path does, but then its row has the header's width as it is.
 */
export function showsEscapes(record: readonly string[], before: readonly string[] | undefined, width: number): boolean {
  if (record.length > width && widthOf(record) === width) return true;
  return before !== undefined && endsInEscape(before.at(-1)!) && widthOf(before) + widthOf(record) - 1 <= width;
}

/** Counts the cells that are left when each escaped delimiter is text. */
function widthOf(record: readonly string[]): number {
  return record.length - record.slice(0, -1).filter(endsInEscape).length;
}

/** Two backslashes stand for one, and escape nothing. */
function endsInEscape(cell: string): boolean {
  let run = 0;
  while (cell.at(-1 - run) === "\\") run++;
  return run % 2 === 1;
}
