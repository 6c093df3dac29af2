// The layers of src/, from the top. A folder imports only from the lines below its own.
const LAYERS = [
  ["main.ts"],
  ["commands/", "lambda/"],
  ["inspect/", "backfill/"],
  ["pipeline/"],
  ["runs/"],
  ["results-table/"],
  ["events/", "sources/", "keys/"],
  ["rules/"],
  ["state/"],
  ["routing/", "engines/", "tables/"],
  ["store/", "telemetry/"],
  ["host/"],
  ["config/"],
  ["core/"],
];

const anyOf = (folders) => `^src/(${folders.join("|")})`;
const forbid = (name, from, to) => ({ name, severity: "error", from, to });

export default {
  forbidden: [
    forbid("no-circles", {}, { circular: true }),
    forbid("every-folder-has-a-layer", { pathNot: anyOf(LAYERS.flat()) }, {}),
    ...LAYERS.map((layer, depth) =>
      forbid(
        "imports-point-down",
        { path: anyOf(layer) },
        { path: anyOf(LAYERS.slice(0, depth + 1).flat()), pathNot: "^src/$1" },
      ),
    ),
  ],
  // TypeScript 7 has no API to parse with, which is why package.json also has 6.
  options: { tsPreCompilationDeps: true, includeOnly: "^src/" },
};
