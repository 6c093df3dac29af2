import type { Command } from "../command.ts";
import { compare } from "./compare.ts";
import { explain } from "./explain.ts";
import { report } from "./report.ts";
import { status } from "./status.ts";
import { verify } from "./verify.ts";

export const operatorCommands: Command[] = [status, explain, verify, compare, report];
