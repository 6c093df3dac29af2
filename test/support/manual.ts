import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./needs.ts";

/** The code blocks of a page in docs/, in order. `language` is a pattern, such as `sql|sh`. */
export const blocksOf = (page: string, language: string) =>
  readFileSync(join(ROOT, "docs", page), "utf8").match(RegExp(`(?<=\`\`\`(${language})\n)[^\`]+`, "g"));
