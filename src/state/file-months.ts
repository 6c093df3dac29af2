// Stores which months each source file has rows for under `input.month_column`, so that old files need not be opened.
import { z } from "zod";
import type { Store } from "../store/store.ts";
import { type DocumentKind, readDocument, STATE_VERSION, version } from "./document.ts";
import { FILE_MONTHS } from "./names.ts";

const share = z.object({
  rows: z.int(),
  /** The sum of the rows' hashes, modulo 2³². It is the same however the rows are spread over files. */
  sum: z.int(),
});

const survey = z.object({
  etag: z.string(),
  /** The month in which the file was modified. Rows without a date are assigned to it. */
  home: z.string(),
  /** The file is a change log with updates or deletes, so it may delete or move orders of any month. */
  changes: z.boolean().optional(),
  months: z.record(z.string(), share),
});

const schema = z.object({
  version,
  /** The settings that the files were read with. */
  settings: z.string(),
  files: z.record(z.string(), survey),
});

export type Survey = z.output<typeof survey>;

const KIND: DocumentKind<z.output<typeof schema>> = {
  schema,
  remedy: "Delete it. The next run then opens every source file to find its months.",
};

/** Returns the stored surveys by path, or none if they were made with other `settings`. */
export async function readFileMonths(output: Store, settings: string): Promise<Map<string, Survey>> {
  const stored = (await readDocument(output, FILE_MONTHS, KIND))?.value;
  return new Map(Object.entries(stored?.settings === settings ? stored.files : {}));
}

/** Stores the surveys. No fence is needed: each entry is true of its file version, and a lost one is made again. */
export async function writeFileMonths(output: Store, settings: string, files: Map<string, Survey>): Promise<void> {
  await output.put(FILE_MONTHS, JSON.stringify({ version: STATE_VERSION, settings, files: Object.fromEntries(files) }));
}
