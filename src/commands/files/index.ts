import type { Command } from "../command.ts";
import { route } from "./route.ts";

export const fileCommands: Command[] = [route];
