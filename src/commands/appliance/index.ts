import type { Command } from "../command.ts";

export const applianceCommands: Command[] = [];
