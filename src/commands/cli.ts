import { fstatSync } from "node:fs";
import { CommanderError, Command as Parser } from "commander";
import { type Assignment, loadSettings, parseSetFlag } from "../config/load.ts";
import { BUILTIN, LOCAL } from "../config/osrm.ts";
import { systemClock } from "../core/clock.ts";
import { EXIT_CODES, Failure, messageOf, Stopped, statusOf, UsageError } from "../core/errors.ts";
import { shown } from "../core/personal.ts";
import { VERSION } from "../core/version.ts";
import { printable } from "../core/words.ts";
import { RunLog } from "../telemetry/run-log.ts";
import type { Command, Outcome } from "./command.ts";

interface CommonFlags extends Record<string, unknown> {
  config?: string;
  input?: string;
  output?: string;
  osrm?: string;
  map?: string;
  engine?: string;
  set?: string[];
  now?: string;
  json?: boolean;
}

const PROGRAM = "osrm-distance";

const COMMON_FLAGS = {
  "--config <file>": "YAML settings",
  "--input <url>": "s3://bucket/prefix or a folder that holds YYYY-MM/ folders",
  "--output <url>": "s3://bucket/prefix or a folder for results, state and logs",
  "--osrm <url>": "OSRM's address, or builtin for the built-in router",
  "--map <file.osm.pbf>": "route on this OpenStreetMap extract, without a server of your own",
  "--engine <name>": "for --map: osrm, or the default builtin, whose numbers are not OSRM's",
  "--now <iso-time>": "the date that decides which months are open; it changes nothing else",
  "--json": "print one JSON object to stdout",
};

/** Runs the command that `argv` names, prints its outcome and returns the exit code. */
export async function runCli(commands: readonly Command[], argv: readonly string[]): Promise<number> {
  const json = argv.includes("--json");
  let outcome: Outcome = { status: "success", json: {} };
  try {
    await buildParser(commands, (result) => {
      outcome = result;
    }).parseAsync(argv, { from: "user" });
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return 0;
    outcome = reportError(error instanceof CommanderError ? asUsageError(error) : error);
  }
  const text = json ? JSON.stringify({ status: outcome.status, ...outcome.json }, null, 2) : outcome.text;
  if (text) await new Promise((written) => process.stdout.write(`${shown(text)}\n`, written));
  return EXIT_CODES[outcome.status];
}

function buildParser(commands: readonly Command[], finish: (outcome: Outcome) => void): Parser {
  const program = new Parser(PROGRAM)
    .description("Road distance and duration for every order, from Parquet files through OSRM.")
    .version(VERSION)
    .exitOverride()
    .configureOutput({ outputError() {} })
    .addHelpText("after", examples(commands.filter((each) => !each.hidden).flatMap((each) => each.examples[0] ?? [])));
  for (const command of commands) {
    const parser = program.command(command.usage, { hidden: command.hidden }).description(command.summary);
    for (const [flag, help] of Object.entries({ ...command.flags, ...COMMON_FLAGS })) parser.option(flag, help);
    parser
      .option(
        "--set <path=value>",
        "change one setting, with its value as YAML; repeatable",
        (text, all: string[] = []) => [...all, text],
      )
      .addHelpText("after", examples(command.examples))
      .action(async () => finish(await invoke(command, parser.args, parser.opts())));
  }
  return program;
}

function examples(lines: readonly string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${PROGRAM} ${line}`).join("\n")}`;
}

async function invoke(command: Command, args: string[], flags: CommonFlags): Promise<Outcome> {
  const assignments = [...commonAssignments(flags), ...(command.assignments?.(flags) ?? [])];
  return command.run({
    args,
    flags,
    settings: await loadSettings(flags.config, process.env, assignments),
    environment: process.env,
    today: parseNow(flags.now),
    clock: systemClock,
    log: new RunLog(Object.assign(process.stderr, { isStored: writesToJournal() }), systemClock),
    ...watchSignals(),
  });
}

function writesToJournal(): boolean {
  const { dev, ino } = fstatSync(process.stderr.fd);
  return process.env.JOURNAL_STREAM === `${dev}:${ino}`;
}

function commonAssignments(flags: CommonFlags): Assignment[] {
  const shorthands = [
    { path: "input.url", value: flags.input, origin: "--input" },
    { path: "output.url", value: flags.output, origin: "--output" },
    { path: "osrm.url", value: routerOf(flags), origin: "--osrm" },
    { path: "osrm.map", value: flags.map, origin: "--map" },
  ];
  return [...(flags.set ?? []).flatMap(parseSetFlag), ...shorthands.filter(({ value }) => value !== undefined)];
}

/** Returns the `osrm.url` that the flags --osrm, --map and --engine select. */
function routerOf({ osrm, map, engine }: CommonFlags): string | undefined {
  if (engine === undefined && !map) return osrm;
  if (engine !== undefined && engine !== "osrm" && engine !== BUILTIN) {
    throw new UsageError(`--engine ${engine} is not an engine. Choose osrm or ${BUILTIN}.`);
  }
  const url = engine === "osrm" || (!engine && osrm === LOCAL) ? LOCAL : BUILTIN;
  if (!osrm || osrm === url) return url;
  throw new UsageError(
    `${engine ? "--engine" : "--map"} chooses a router on this machine and --osrm another. Give one of them.`,
  );
}

function parseNow(text: string | undefined): Date {
  if (text === undefined) return systemClock.now();
  const [, day, time = "00:00", zone = "Z"] = /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+)(Z|[+-][\d:]+)?)?$/.exec(text) ?? [];
  const date = new Date(`${day}T${time}${zone}`);
  // Check that the day exists, because Date turns 30 February into a day in March.
  if (!Number.isNaN(date.getTime()) && new Date(day!).toISOString().startsWith(day!)) return date;
  throw new UsageError(`--now ${text} is not an ISO time. Write it as in 2025-12-01T07:00:00Z.`);
}

function asUsageError(error: CommanderError): UsageError {
  if (error.code === "commander.help") return new UsageError("Name one of the commands above.");
  const [problem = "", hint] = error.message.replace(/^error: /, "").split("\n");
  return new UsageError(`${problem.replace(/\.$/, "")}.${hint ? ` ${hint.slice(1, -1)}` : ""} See ${PROGRAM} --help.`);
}

function reportError(error: unknown): Outcome {
  const message = error instanceof Failure ? error.message : `Unexpected failure: ${messageOf(error)}`;
  process.stderr.write(`error: ${printable(shown(message))}\n`);
  return { status: statusOf(error), json: { error: message } };
}

/** The process ends within 20 s of a signal. It gets 12 s to save and publish, and the rest to upload the log. */
const ABANDON_AFTER_MS = 12_000;
const EXIT_AFTER_MS = 19_000;

function watchSignals(): { stop: AbortSignal; abandon: AbortSignal } {
  const stop = new AbortController();
  const abandon = new AbortController();
  // Listen for SIGHUP only on a terminal, because a listener would undo nohup.
  for (const signal of ["SIGTERM", "SIGINT", ...(process.stderr.isTTY ? ["SIGHUP"] : [])]) {
    process.on(signal, () => {
      if (stop.signal.aborted) return;
      stop.abort(new Stopped(`Stopped by ${signal}.`, "interrupted"));
      const late = new Stopped(`Gave up waiting ${ABANDON_AFTER_MS / 1000} s after ${signal}.`, "interrupted");
      setTimeout(() => abandon.abort(late), ABANDON_AFTER_MS);
      setTimeout(() => process.exit(6), EXIT_AFTER_MS);
    });
  }
  return { stop: stop.signal, abandon: abandon.signal };
}
