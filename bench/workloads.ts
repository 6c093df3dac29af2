// What is measured. Workloads are raced on a folder; scenarios are nights from MinIO, one after the other.
import type { Inputs, MapName } from "./inputs.ts";

export interface Workload {
  title: string;
  map: MapName;
  make(inputs: Inputs): Promise<string>;
  /** The same orders without what the workload is about. */
  plain?(inputs: Inputs): Promise<string>;
}

const COUNTRY = { rows: 500_000, stores: 2000 };
const NIGHT_ROWS = 6_180_000;
const CITY = { rows: 1_000_000, stores: 150 };

export const WORKLOADS: Record<string, Workload> = {
  country: { title: "The country", map: "country", make: (inputs) => inputs.orders(COUNTRY, "country") },
  strays: {
    title: "The country, with 1 % of the customers anywhere in it",
    map: "country",
    make: (inputs) => inputs.orders({ ...COUNTRY, stray: 0.01 }, "country"),
    plain: (inputs) => inputs.orders(COUNTRY, "country"),
  },
  repeats: {
    title: "A night in the country, 60 % repeats",
    map: "country",
    make: (inputs) => inputs.orders({ rows: NIGHT_ROWS, stores: 4000, repeat: 0.6 }, "country"),
  },
  city: { title: "The city", map: "city", make: (inputs) => inputs.orders(CITY) },
  "many-stores": {
    title: "The city, 50 orders a store",
    map: "city",
    make: (inputs) => inputs.orders({ ...CITY, stores: 20_000 }),
  },
  "no-stores": {
    title: "The city, every origin different",
    map: "city",
    make: async (inputs) => inputs.reshape("scatter", await inputs.orders({ rows: 200_000 })),
  },
  "to-stores": {
    title: "The city, with the stores as destinations",
    map: "city",
    make: async (inputs) => inputs.reshape("reverse", await inputs.orders(CITY)),
  },
};

export interface Night {
  title: string;
  files: string[];
  /** The files are uploaded as gzipped text of this format. */
  text?: "csv" | "jsonl";
  /** The orders that it must publish with the baseline's answers. Without them, a stand-in router answers at once. */
  check?: string;
  /** Finds the input and the results of the night before. */
  follows?: boolean;
  /** Runs with `input.on_change: replace`, which the other executable may not know. */
  replaces?: boolean;
}

export interface Scenario {
  title: string;
  nights(inputs: Inputs): Promise<Night[]>;
  /** Added to every request to the store, which are then counted. */
  storeDelayMs?: number;
  flags?: string[];
}

const FILE_ROWS = 6_000_000;
const SMALL_FILE_ROWS = 200;

async function tenNights(inputs: Inputs): Promise<string[]> {
  const files: string[] = [];
  for (let i = 0; i < 10; i++)
    files.push(await inputs.orders({ rows: FILE_ROWS, "first-key": i * FILE_ROWS, seed: i + 1 }));
  return files;
}

async function inSmallFiles(inputs: Inputs, check: string): Promise<Night> {
  return { title: `files of ${SMALL_FILE_ROWS} rows`, files: await inputs.split(check, SMALL_FILE_ROWS), check };
}

export const SCENARIOS: Record<string, Scenario> = {
  "small-files": {
    title: "Small files, with 30 ms per store request",
    storeDelayMs: 30,
    nights: async (inputs) => [
      await inSmallFiles(inputs, await inputs.orders({ rows: 200_000 })),
      await inSmallFiles(inputs, await inputs.orders({ rows: 400_000 })),
    ],
  },
  "large-month": {
    title: "Small files on a large month",
    async nights(inputs) {
      const one = await inputs.orders({ rows: 200_000, "first-key": 10 * FILE_ROWS });
      const many = await inputs.orders({ rows: 200_000, "first-key": 11 * FILE_ROWS });
      const month = await tenNights(inputs);
      const moved = await inputs.reshape("move", SMALL_FILE_ROWS, month[2]!);
      return [
        { title: "the month so far", files: month },
        { title: "one more file", files: [one], check: one, follows: true },
        { ...(await inSmallFiles(inputs, many)), follows: true },
        { title: "known keys at other addresses", files: [moved], check: moved, follows: true, replaces: true },
      ];
    },
  },
  "wide-rows": {
    title: "Rows that carry 10 KB each",
    flags: ["--set", "input.carry=[note]"],
    async nights(inputs) {
      const check = await inputs.orders({ rows: 200_000 });
      return [{ title: "a night", files: [await inputs.reshape("annotate", check)], check }];
    },
  },
  night: {
    title: "A whole night, with 25 more columns",
    async nights(inputs) {
      const first = await inputs.orders({ rows: NIGHT_ROWS });
      const added = await inputs.orders({ rows: NIGHT_ROWS * 0.03, "first-key": NIGHT_ROWS });
      const again = await inputs.reshape("widen", await inputs.reshape("join", first, added));
      return [
        { title: "a night", files: [await inputs.reshape("widen", first)], check: first },
        { title: "exported again, 3 % new", files: [again], check: added, follows: true },
      ];
    },
  },
  text: {
    title: "A night as gzipped text",
    async nights(inputs) {
      const files = [await inputs.orders({ rows: FILE_ROWS })];
      return [
        { title: "CSV", files, text: "csv" },
        { title: "JSON Lines", files, text: "jsonl" },
      ];
    },
  },
  month: {
    title: "A whole month",
    async nights(inputs) {
      const files = await tenNights(inputs);
      return [
        { title: "a night", files: files.slice(0, 1) },
        { title: "a month in one file", files: [await inputs.reshape("join", ...files)] },
        { title: "a month in ten files", files },
      ];
    },
  },
};
