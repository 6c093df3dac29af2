import { expect, test } from "bun:test";
import { LogHistory } from "./harness/changing/log-history.ts";
import { TableHistory } from "./harness/changing/table-history.ts";
import { CrossedHistory } from "./harness/crossed/history.ts";
import { NightHistory } from "./harness/night-history.ts";

const FIRST_SEED = Number(process.env.SEED ?? 1);

for (const [name, History, usual] of [
  ["nights", NightHistory, 50],
  ["crossed features", CrossedHistory, 25],
  ["a change log", LogHistory, 10],
  ["a Delta table", TableHistory, 15],
] as const) {
  const histories = Number(process.env.HISTORIES ?? usual);
  test(
    `every promise holds through ${histories} random histories of ${name}`,
    async () => {
      const counts = {};
      for (let seed = FIRST_SEED; seed < FIRST_SEED + histories; seed++) {
        await new History(seed, counts).play().catch((error) => {
          error.message = `Replay with SEED=${seed} HISTORIES=1. ${error.message}`;
          throw error;
        });
      }
      if (process.env.HISTORIES) console.table(counts);
      expect(counts.runs).toBeGreaterThan(histories);
    },
    120_000 + histories * 5000,
  );
}
