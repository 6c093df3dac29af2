// Decides when so many rows are rejected that the map, the settings or the export must be wrong.

/** The share of rejects is judged only from this many rows on, because it means little for fewer. */
const FEWEST_ROWS_JUDGED = 100;

/** A file's new rows: those that routed, and the rejects that no earlier, accepted export had. */
export interface NewRows {
  routed: number;
  rejected: number;
}

export function addUp(files: readonly NewRows[]): { rows: number; rejected: number } {
  const rejected = files.reduce((sum, file) => sum + file.rejected, 0);
  return { rejected, rows: files.reduce((sum, file) => sum + file.routed, rejected) };
}

/** Whether the files, taken together, have too many rejects. `mostShare` is `run.max_reject_share`. */
export function isMostlyRejected(files: readonly NewRows[], mostShare: number, fewest = FEWEST_ROWS_JUDGED): boolean {
  const { rows, rejected } = addUp(files);
  return rows >= fewest && rejected > rows * mostShare;
}
