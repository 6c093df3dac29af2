import { isUtf8 } from "node:buffer";
import { readFile } from "node:fs/promises";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { parseAllDocuments } from "yaml";
import type { z } from "zod";
import { codeOf, messageOf, UsageError } from "../core/errors.ts";
import { nearest } from "../core/words.ts";
import { withoutSecrets } from "./osrm.ts";
import { SETTINGS, type Settings, settingsSchema } from "./settings-schema.ts";
import { requireDistinctVehicles } from "./vehicles.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

/** One setting's value, and where it came from for the error message. */
export interface Assignment {
  path: string;
  /** Sets only this entry of a mapping, as in `input.aliases.poc_latitude`. */
  entry?: string;
  value: unknown;
  origin: string;
}

const PREFIX = "OSRM_DISTANCE_";
const CONFIG_VARIABLE = `${PREFIX}CONFIG`;
const SECTIONS = Object.keys(settingsSchema.shape);

/** Flags beat the environment, which beats the file, which beats the defaults. */
export async function loadSettings(
  file: string | undefined,
  environment: Environment,
  flags: readonly Assignment[],
): Promise<Settings> {
  const path = file ?? environment[CONFIG_VARIABLE];
  const fromFile = path ? flatten(await readSettingsFile(path), path) : [];
  return validate([...fromFile, ...fromEnvironment(environment), ...flags]);
}

export function parseSetFlag(text: string): Assignment[] {
  const [, path, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (path === undefined || value === undefined) {
    throw new UsageError(`--set ${text} has no value. Write it as in --set run.block_rows=500000.`);
  }
  if (SECTIONS.includes(path)) return flatten({ [path]: parseYaml(value, `--set ${path}`) }, "--set");
  const [, setting = "", entry] = /^(\w+\.\w+)\.(.+)$/.exec(path) ?? [];
  if (entry === undefined || !SETTINGS.has(setting)) return [fromText(path.trim(), value, "--set")];
  return [{ path: setting, entry, value: parseYaml(value, `--set ${path}`), origin: "--set" }];
}

export function variableOf(path: string): string {
  return PREFIX + path.replace(".", "_").toUpperCase();
}

function fromEnvironment(environment: Environment): Assignment[] {
  const paths = new Map([...SETTINGS.keys()].map((path) => [variableOf(path), path]));
  return Object.entries(environment).flatMap(([variable, text]) => {
    if (!variable.startsWith(PREFIX) || variable === CONFIG_VARIABLE || !text) return [];
    const path = paths.get(variable);
    if (path) return [fromText(path, text, variable)];
    throw new UsageError(`${variable} is not a setting. Did you mean ${nearest(variable, [...paths.keys()])}?`);
  });
}

/**
 * Parses a setting's text as YAML, unless it is valid as plain text. So a name like `2025` or `a #1` needs no quotes.
 */
function fromText(path: string, text: string, origin: string): Assignment {
  const fits = (value: unknown): boolean => SETTINGS.get(path)?.safeParse(value).success ?? false;
  // A layout such as {year}/{month} starts with a brace, but is not a YAML mapping.
  const isYaml = /^\s*(["'[]|\{(?!\w+\})|(null|~)\s*$)/.test(text);
  // Keep a bare glob as text. YAML would read `*` as an alias, and the error should say that a list is expected.
  const isText = !isYaml && (fits(text) || /^[*{]/.test(text));
  return { path, origin, value: isText ? text : parseYaml(text, `${path} (from ${origin})`) };
}

function flatten(tree: unknown, origin: string): Assignment[] {
  return entriesOf(tree, `${origin} must hold sections such as input: and output:.`).flatMap(([section, fields]) => {
    if (!SECTIONS.includes(section)) throw unknownName(section, origin, [...SECTIONS, ...SETTINGS.keys()]);
    const complaint = `${section} (from ${origin}) must hold settings, each on an indented line as name: value.`;
    return entriesOf(fields, complaint).map(([name, value]) => {
      const path = `${section}.${name}`;
      // Accept quoted numbers and booleans, because templates tend to quote them.
      const quoted = typeof value === "string" && /^(\d+(\.\d+)?|true|false)$/.test(value);
      return quoted ? fromText(path, value, origin) : { path, value, origin };
    });
  });
}

function entriesOf(value: unknown, complaint: string): [string, unknown][] {
  if (value === null) return [];
  if (typeof value !== "object" || Array.isArray(value)) throw new UsageError(complaint);
  return Object.entries(value);
}

function validate(assignments: readonly Assignment[]): Settings {
  const latest = new Map<string, Assignment>();
  for (const { path, entry, value, origin } of assignments) {
    const whole = entry === undefined ? value : { ...(latest.get(path)?.value as object), [entry]: value };
    latest.set(path, { path, value: whole, origin });
  }
  const tree: Record<string, Record<string, unknown>> = {};
  for (const { path, value, origin } of latest.values()) {
    const field = SETTINGS.get(path);
    if (!field) throw unknownName(path, origin, [...SETTINGS.keys()]);
    const issue = field.safeParse(value, { error: expectation }).error?.issues[0];
    if (issue) {
      const place = [path, ...issue.path].join(".");
      const hide = (_: string, each: unknown): unknown => (typeof each === "string" ? withoutSecrets(each) : each);
      const shown = JSON.stringify(value, path === "osrm.url" || path === "osrm.vehicles" ? hide : undefined);
      throw new UsageError(`${place} ${issue.message}, but ${origin} gives ${shown}.`);
    }
    const [section, name] = path.split(".") as [string, string];
    tree[section] = { ...tree[section], [name]: value };
  }
  const settings = settingsSchema.parse(tree);
  requireFollowable(settings.input);
  requireDistinctVehicles(settings);
  return settings;
}

function requireFollowable({ follow, carry, on_change }: Settings["input"]): void {
  const uncarried = follow.find((name) => !carry.includes(name));
  if (uncarried)
    throw new UsageError(`input.follow names "${uncarried}", which is not carried. Add it to input.carry.`);
  if (follow.length > 0 && on_change !== "replace")
    throw new UsageError("input.follow rewrites published rows, so it needs input.on_change: replace. Set that too.");
}

function unknownName(path: string, origin: string, known: readonly string[]): UsageError {
  const leaf = path.split(".").at(-1);
  const misplaced = known.filter((other) => other.endsWith(`.${leaf}`));
  const meant = nearest(path, misplaced.length > 0 ? misplaced : known);
  const hint = meant === path ? "Indent each setting under its section." : `Did you mean ${meant}?`;
  return new UsageError(`${path} (from ${origin}) is not a setting. ${hint}`);
}

const KINDS: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list, as in ['a', 'b']",
  record: "a mapping, as in { name: value }",
};

function expectation(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "invalid_type":
      return `must be ${KINDS[issue.expected] ?? issue.expected}`;
    case "invalid_value":
      return `must be ${issue.values.join(" or ")}`;
    case "too_small":
      if (issue.origin === "string") return "must not be empty";
      return `must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}`;
    case "too_big":
      return `must be at most ${issue.maximum}`;
    default:
      return undefined;
  }
}

const FILE_PROBLEMS: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  EACCES: "permission denied",
};

/** Reads a text file that a person wrote, as UTF-8 or else Windows-1252. `flag` is named in the error. */
export async function readTextFile(path: string, what: string, flag: string): Promise<string> {
  const bytes = await readFile(path).catch((error) => {
    const problem = FILE_PROBLEMS[codeOf(error) ?? ""] ?? messageOf(error);
    throw new UsageError(`Cannot read ${what} in ${path}: ${problem}. Check ${flag}.`);
  });
  return legacyHookDecode(bytes, isUtf8(bytes) ? "utf-8" : "windows-1252");
}

async function readSettingsFile(path: string): Promise<unknown> {
  // Text pasted from a web page has no-break spaces where YAML needs plain ones.
  const text = (await readTextFile(path, "the settings", "--config"))
    .replace(/\r\n?/g, "\n")
    .replace(/(?<=(^|[:-])\s*)\u00a0/gm, " ");
  return parseYaml(text, path);
}

function parseYaml(text: string, origin: string): unknown {
  try {
    const documents = parseAllDocuments(text, { merge: true, logLevel: "silent" });
    const problem = documents.flatMap((document) => [...document.errors, ...document.warnings])[0];
    if (problem) throw problem;
    const values = documents.map((document) => document.toJS()).filter((value) => value !== null);
    if (values.length > 1) throw new Error("it holds more than one document; remove the --- between them");
    return values[0] ?? null;
  } catch (error) {
    const hint = /:\s*(\{(year|month|day)\}|\*\/)/.test(text) ? " Put a layout in quotes." : "";
    throw new UsageError(`${origin} is not valid YAML: ${messageOf(error).split("\n")[0]?.replace(/:$/, "")}.${hint}`);
  }
}
