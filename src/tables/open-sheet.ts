// Chooses the reader for a file.
import type { ByteSource } from "../core/bytes.ts";
import { FileError } from "../core/errors.ts";
import type { Wanted } from "./columns/column-names.ts";
import { checkHeader, countFound, findHeader } from "./csv/header.ts";
import { openCsv } from "./csv/read-csv.ts";
import { isEmptyPart, isJsonLines, openJsonLines, refuseJsonDocument } from "./json-lines.ts";
import { contentOf, type Pieces } from "./packing/pieces.ts";
import { kindOf, SIGNATURE_BYTES } from "./packing/signatures.ts";
import { type Member, membersOf, onlyMember } from "./packing/zip.ts";
import { openParquet } from "./parquet/read-parquet.ts";
import { formatOf, type Sheet } from "./sheet.ts";
import { headOf, type Lines, linesOf } from "./text.ts";

const HEAD_CHARACTERS = 2 ** 17;

/** Opens the input file of `route`, in any format. The `wanted` columns are used to find the header. */
export function openAnyFile(source: ByteSource, wanted: readonly Wanted[]): Promise<Sheet> {
  return open(source, wanted, "route");
}

/** Opens a source file of a run. For JSON Lines, only the `wanted` columns are sure to be among the sheet's names. */
export function openSourceFile(source: ByteSource, wanted: readonly Wanted[]): Promise<Sheet> {
  return open(source, wanted, "run");
}

type Command = "run" | "route";

async function open(source: ByteSource, wanted: readonly Wanted[], command: Command): Promise<Sheet> {
  const { name, size } = source;
  // A pipe is always opened as text, because the other formats need random access.
  if (!Number.isFinite(size)) return openText(source, () => contentOf(source), wanted, command);
  if (formatOf(name) === "parquet") return openParquet(source);
  const kind = size > 0 && kindOf(await source.read(0, Math.min(size, SIGNATURE_BYTES)));
  if (kind === "parquet") return openParquet(source);
  if (kind !== "zip") return openText(source, () => contentOf(source), wanted, command);
  const members = await membersOf(source);
  if (!isWorkbook(members)) return openText(source, onlyMember(name, members).pieces, wanted, command);
  if (command === "run") throw new FileError(`${name} is an Excel workbook, which only "route" reads. Save it as CSV.`);
  // SheetJS is large, so a worker loads it only for a workbook.
  const { openWorkbook } = await import("./workbook/read-workbook.ts");
  return openWorkbook(source, members, wanted);
}

function isWorkbook(members: readonly Member[]): boolean {
  return members.some(({ path }) => path === "[Content_Types].xml");
}

async function openText(
  source: ByteSource,
  pieces: () => Pieces,
  wanted: readonly Wanted[],
  command: Command,
): Promise<Sheet> {
  const { name } = source;
  const read = (): Lines => linesOf(name, pieces());
  const [head, lines] = await headOf(read(), HEAD_CHARACTERS);
  if (isJsonLines(head) || (command === "run" && isEmptyPart(name, head))) {
    return openJsonLines(name, lines, Number.isFinite(source.size) ? read : null, wanted, command === "route");
  }
  refuseJsonDocument(name, head);
  const header = checkHeader(name, findHeader(head, wanted), wanted);
  const isNote = countFound(header, wanted) === 0 && header.names.length < wanted.length && !formatOf(name);
  if (command === "run" && isNote) {
    throw new FileError(
      `${name} is text with none of the columns ${wanted.map((column) => column.name).join(", ")}. ` +
        "If it holds orders, give it such a header. If it is a note, list it in input.exclude.",
    );
  }
  return openCsv(name, lines, header, wanted);
}
