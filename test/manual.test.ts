// The manual's links and commands. Its recipes and its tutorial are run by tests of their own.
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { SETTINGS } from "../src/config/settings-schema.ts";
import { cli } from "./support/executable.ts";
import { ROOT } from "./support/needs.ts";

const read = (path: string) => readFileSync(join(ROOT, path), "utf8");
const pages = ["README.md", ...new Bun.Glob("docs/*.md").scanSync(ROOT)];
const found = (pattern: RegExp) =>
  pages.flatMap((page) => Array.from(read(page).matchAll(pattern), (match) => [page, ...match.slice(1)]));

const anchorsOf = (page: string) =>
  Array.from(read(page).matchAll(/^#+ (.+)/gm), ([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("every link leads to a file and a heading that exist", () => {
  const broken = found(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g).filter(([page, file, anchor]) => {
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test("the README links to every page", () => {
  expect(pages.slice(1).filter((page) => !read("README.md").includes(`(${page}`))).toEqual([]);
});

test("every setting that a page names exists", () => {
  const named = found(/`((?:input|output|osrm|run|store|events|host)\.\w+)[`:]/g);
  expect(named.filter(([, name]) => !SETTINGS.has(name))).toEqual([]);
});

test("every command that a page shows has the flags that it is given", async () => {
  const shown = found(/^(?:\$ )?osrm-distance ([a-z-]+)((?:\\\n|[^#\n|>])*)/gm);
  for (const [command, uses] of Map.groupBy(shown, ([, command]) => command)) {
    const { code, stdout } = await cli([command, "--help"]);
    const flags = uses.flatMap(([, , rest]) => rest.match(/(?<= )--[a-z-]+/g) ?? []);
    expect({ command, code, unknown: flags.filter((flag) => !stdout.includes(flag)) }).toEqual({
      command,
      code: 0,
      unknown: [],
    });
  }
});
