import { readFile } from "node:fs/promises";
import { parseAllDocuments } from "yaml";
import { codeOf, messageOf, UsageError } from "../core/errors.ts";

const FILE_PROBLEMS: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  EACCES: "permission denied",
};

export async function readSettingsFile(path: string): Promise<unknown> {
  const bytes = await readFile(path).catch((error) => {
    const problem = FILE_PROBLEMS[codeOf(error) ?? ""] ?? messageOf(error);
    throw new UsageError(`Cannot read the settings in ${path}: ${problem}. Check --config.`);
  });
  // Text pasted from a web page has no-break spaces where YAML needs plain ones.
  const text = decode(bytes)
    .replace(/\r\n?/g, "\n")
    .replace(/(?<=(^|[:-])\s*)\u00a0/gm, " ");
  return parseYaml(text, path);
}

export function parseYaml(text: string, origin: string): unknown {
  try {
    const documents = parseAllDocuments(text, { merge: true, logLevel: "silent" });
    const problem = documents.flatMap((document) => [...document.errors, ...document.warnings])[0];
    if (problem) throw problem;
    const values = documents.map((document) => document.toJS()).filter((value) => value !== null);
    if (values.length > 1) throw new Error("it holds more than one document; remove the --- between them");
    return values[0] ?? null;
  } catch (error) {
    throw new UsageError(`${origin} is not valid YAML: ${messageOf(error).split("\n")[0]?.replace(/:$/, "")}.`);
  }
}

/** Windows editors also save UTF-16 and Windows-1252. */
function decode(bytes: Buffer): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return bytes.subarray(2).toString("utf16le");
  if (bytes[0] === 0xfe && bytes[1] === 0xff && bytes.length % 2 === 0) {
    return bytes.subarray(2).swap16().toString("utf16le");
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}
