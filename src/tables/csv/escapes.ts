// Detects a CSV file that escapes delimiters or line breaks with a backslash instead of quotes.

/**
 * Whether `record` fits the header only if backslashes are escapes, either alone or joined to the record `before` it. A
 * cell that merely ends in a backslash, like a Windows path, does not count, because its row already fits the header.
 */
export function showsEscapes(record: readonly string[], before: readonly string[] | undefined, width: number): boolean {
  if (record.length > width && widthOf(record) === width) return true;
  return before !== undefined && endsInEscape(before.at(-1)!) && widthOf(before) + widthOf(record) - 1 <= width;
}

/** Counts a record's cells as if each escaped delimiter were text. */
function widthOf(record: readonly string[]): number {
  return record.length - record.slice(0, -1).filter(endsInEscape).length;
}

/** Whether a cell ends in an odd number of backslashes. Two backslashes stand for one, and escape nothing. */
function endsInEscape(cell: string): boolean {
  let run = 0;
  while (cell.at(-1 - run) === "\\") run++;
  return run % 2 === 1;
}
