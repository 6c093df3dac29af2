// When rejects are too many to blame on the rows: then the map, the settings or the export is wrong.

/** Fewer rows say too little for a share to mean anything. */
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

/** Judges the files together. `mostShare` is `run.max_reject_share`. */
export function isMostlyRejected(files: readonly NewRows[], mostShare: number, fewest = FEWEST_ROWS_JUDGED): boolean {
  const { rows, rejected } = addUp(files);
  return rows >= fewest && rejected > rows * mostShare;
}
