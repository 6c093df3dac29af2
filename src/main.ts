#!/usr/bin/env bun
import { beforeJob, fetchSettings } from "./commands/appliance/boot.ts";
import { doctor } from "./commands/appliance/doctor.ts";
import { afterJob, markBusy } from "./commands/appliance/shutdown.ts";
import { runCli } from "./commands/cli.ts";
import { demo } from "./commands/demo/demo.ts";
import { prepareMap, serve } from "./commands/engines.ts";
import { compare } from "./commands/operator/compare.ts";
import { explain } from "./commands/operator/explain.ts";
import { report } from "./commands/operator/report.ts";
import { status } from "./commands/operator/status.ts";
import { verify } from "./commands/operator/verify.ts";
import { plan } from "./commands/plan.ts";
import { forget, retract } from "./commands/removals.ts";
import { route } from "./commands/route/route.ts";
import { dedupe, run } from "./commands/run.ts";
import { schema } from "./commands/schema.ts";

const commands = [
  run,
  plan,
  dedupe,
  retract,
  forget,
  demo,
  route,
  prepareMap,
  status,
  explain,
  verify,
  compare,
  report,
  schema,
  doctor,
  fetchSettings,
  beforeJob,
  afterJob,
  markBusy,
  serve,
];

// Ignore write errors, so that a closed terminal or a pipe into `head` does not end a run.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

process.exit(await runCli(commands, process.argv.slice(2)));
