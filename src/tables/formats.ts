export type Format = "parquet" | "csv";

/** What a file's name says that it is. */
export function formatOf(name: string): Format | null {
  if (/\.(parquet|parq|pq)$/i.test(name)) return "parquet";
  return /\.(csv|tsv)(\.gz)?$/i.test(name) ? "csv" : null;
}
