import { expect, test } from "bun:test";
import { join } from "node:path";
import { Ajv } from "ajv";
import { parse } from "yaml";
import published from "../../config/settings.schema.json";
import { loadSettings } from "../../src/config/load.ts";
import { settingsJsonSchema } from "../../src/config/settings-schema.ts";
import { ROOT } from "../support/needs.ts";
import { scratch } from "../support/scratch.ts";

const fits = new Ajv({ strictTuples: false, allowUnionTypes: true, formats: { uri: true } }).compile(published);

test("config/settings.schema.json is current: scripts/settings-schema writes it", () => {
  expect(published).toEqual(JSON.parse(JSON.stringify(settingsJsonSchema())));
});

test("every setting has a description, and the default that the program uses", async () => {
  for (const [section, settings] of Object.entries(await loadSettings(undefined, {}, []))) {
    for (const [name, value] of Object.entries(settings)) {
      expect({ name, ...published.properties[section].properties[name] }).toMatchObject({
        name,
        default: value,
        description: expect.any(String),
      });
    }
  }
});

test("the settings files that we ship fit it", async () => {
  const files = ["deploy/kubernetes/settings.yaml", ...new Bun.Glob("config/*.yaml").scanSync(ROOT)];
  for (const file of files) {
    fits(parse(await Bun.file(join(ROOT, file)).text()));
    expect({ file, errors: fits.errors }).toEqual({ file, errors: null });
  }
});

test.each([
  ["# only a comment", true],
  ["input:\n  # url: later", true],
  ["run: { workers: auto, concurrency: 8, deadline_seconds: null }", true],
  ["osrm: { probe: [[-46.6, -23.5], [-46.7, -23.6]] }", true],
  ["inputs: {}", false],
  ["run: { block_row: 5 }", false],
  ["run: { block_rows: 0 }", false],
  ["run: { workers: many }", false],
  ["input: { origin: [lon] }", false],
  ["osrm: { method: nearest }", false],
  ["osrm: { probe: [[0, 100], [0, 0]] }", false],
])("it agrees with the program on %j", async (text, valid) => {
  const file = join(scratch(), "settings.yaml");
  await Bun.write(file, text);
  const [loading] = await Promise.allSettled([loadSettings(file, {}, [])]);
  expect([fits(parse(text)), loading.status === "fulfilled"]).toEqual([valid, valid]);
});
