// Opens the IN and the OUT of `route`. Each is a local file, an object in S3, or a pipe.
// An output file appears whole or not at all, while a pipe gets the rows as they come.
import { constants, createReadStream, createWriteStream } from "node:fs";
import * as fs from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import type { Writable } from "node:stream";
import type { ByteSource } from "../../core/bytes.ts";
import { codeOf, Failure, messageOf, ServiceError, Stopped, UsageError } from "../../core/errors.ts";
import { type Store, sourceOf } from "../../store/store.ts";
import { formatOf } from "../../tables/sheet.ts";
import type { Annotation } from "../../tables/tables.ts";
import type { Call } from "../command.ts";
import { openStore, type Side } from "../stores.ts";

export const PIPE = "-";

type Surroundings = Pick<Call, "settings" | "abandon">;

export async function openInput(url: string, call: Surroundings): Promise<ByteSource> {
  if (url === PIPE) {
    if (process.stdin.isTTY) throw new UsageError("IN is -, but nothing is piped in. Pipe CSV in, or name a file.");
    return pipeSource("standard input", process.stdin);
  }
  const local = isS3(url) ? null : await fs.stat(url).catch(() => null);
  if (local?.isDirectory())
    throw new UsageError(`${url} is a folder. Name one file, or use "run" for months of files.`);
  if (local && !local.isFile()) return pipeSource(url, createReadStream(url));
  const { store, key } = locate(url, call, "input");
  const entry = await store.stat(key);
  if (!entry) throw new Failure(`${url} does not exist. Check the name.`);
  return { ...sourceOf(store, entry), name: url };
}

function isS3(url: string): boolean {
  return url.startsWith("s3://");
}

/** Returns the store and the key of one file. */
function locate(url: string, { settings, abandon }: Surroundings, side: Side): { store: Store; key: string } {
  const object = /^(s3:\/\/[^/]+)\/(.*[^/])$/s.exec(url);
  if (!object && /^[a-z][a-z0-9+.-]*:\/\//i.test(url)) {
    throw new UsageError(`${url} names no file that can be reached. Give a local path or s3://bucket/key.`);
  }
  const [root, key] = object ? [object[1]!, object[2]!] : [dirname(url), basename(url)];
  return { store: openStore(root, settings, side, abandon), key };
}

function pipeSource(name: string, stream: AsyncIterable<Uint8Array>): ByteSource {
  const pieces = stream[Symbol.asyncIterator]();
  let held: Uint8Array = new Uint8Array(0);
  return {
    name,
    size: Number.POSITIVE_INFINITY,
    async read(start, end): Promise<Uint8Array> {
      const all = [held];
      for (let size = held.length; size < end - start; size += all.at(-1)!.length) {
        const piece = await pieces.next();
        if (piece.done) break;
        all.push(piece.value);
      }
      const bytes = Buffer.concat(all);
      held = new Uint8Array(bytes.subarray(end - start));
      return bytes.subarray(0, end - start);
    },
  };
}

export interface Output extends AsyncDisposable {
  format: Annotation["output"];
  write(bytes: Uint8Array): Promise<void>;
  finish(): Promise<void>;
}

export async function openOutput(
  url: string,
  input: string,
  spreadsheet: boolean,
  call: Surroundings,
): Promise<Output> {
  const local = url === PIPE || isS3(url) ? null : await fs.stat(url).catch(() => null);
  if (local?.isDirectory())
    throw new UsageError(`${url} is a folder. Give -o a file name, such as ${join(url, "out.csv")}.`);
  await refuseSameFile(url, input);
  const isPipe = url === PIPE || (local !== null && !local.isFile());
  const kind = /\.xlsx$/i.test(url) ? "xlsx" : (formatOf(url) ?? (isPipe ? "csv" : null));
  if (!kind)
    throw new UsageError(`Cannot tell the format of ${url}. End its name in .csv, .csv.gz, .tsv, .xlsx or .parquet.`);
  if (kind === "parquet" && spreadsheet) throw new UsageError(`--spreadsheet is for CSV, but ${url} is Parquet.`);
  const delimiter = /\.tsv(\.gz)?$/i.test(url) ? "\t" : ",";
  const format: Output["format"] = kind !== "csv" ? kind : { delimiter, gzip: /\.gz$/i.test(url), spreadsheet };
  const sink = isPipe ? pipeSink(url) : await fileSink(local ? await fs.realpath(url) : url, call);
  return { format, ...sink };
}

type Sink = Omit<Output, "format">;

/**
 * Refuses an output that is the input file. It compares device and inode, because a link, another spelling or the
 * shell's redirection may lead to the same file.
 */
async function refuseSameFile(output: string, input: string): Promise<void> {
  const identify = async (url: string, standard: string): Promise<string | null> => {
    if (isS3(url)) return url;
    const stats = await fs.stat(url === PIPE ? standard : url, { bigint: true }).catch(() => null);
    return stats?.isFile() ? `${stats.dev}:${stats.ino}` : null;
  };
  const identity = await identify(input, "/dev/stdin");
  if (identity === null || identity !== (await identify(output, "/dev/stdout"))) return;
  throw new UsageError("IN and OUT are the same file, which would be overwritten. Give -o another name.");
}

function pipeSink(url: string): Sink {
  const stream: Writable = url === PIPE ? process.stdout : createWriteStream(url).on("error", () => {});
  return {
    async write(bytes): Promise<void> {
      const error = await new Promise((settle) => stream.write(bytes, settle));
      if (codeOf(error) === "EPIPE") throw new Stopped("Stopped: the reader of the output has gone.", "interrupted");
      if (error) throw cannotWrite(url === PIPE ? "standard output" : url, error);
    },
    async finish(): Promise<void> {},
    async [Symbol.asyncDispose](): Promise<void> {},
  };
}

async function fileSink(url: string, call: Surroundings): Promise<Sink> {
  const { store, key } = locate(url, call, "output");
  const explained = <T>(place: string, work: Promise<T>): Promise<T> =>
    work.catch((error) => Promise.reject(cannotWrite(place, error)));
  // Checks the folder now, so that a mistake does not show only after the routing.
  if (!isS3(url)) await explained(url, fs.access(`${dirname(url)}/`, constants.W_OK));
  const scratch = call.settings.run.work_dir ?? tmpdir();
  const draft = join(scratch, `osrm-distance-route-${crypto.randomUUID()}`);
  await explained(scratch, fs.mkdir(scratch, { recursive: true }));
  const file = await explained(draft, fs.open(draft, "wx"));
  return {
    write: (bytes) => explained(draft, file.appendFile(bytes)),
    finish: () => store.upload(key, draft),
    async [Symbol.asyncDispose](): Promise<void> {
      await file.close();
      await fs.rm(draft, { force: true });
    },
  };
}

function cannotWrite(place: string, error: unknown): ServiceError {
  const remedies: Record<string, string> = {
    ENOENT: "its folder does not exist. Make it, or choose another",
    ENOSPC: "the disk is full. Free some space, or set run.work_dir",
    EACCES: "permission denied. Choose another folder",
  };
  return new ServiceError(`Cannot write ${place}: ${remedies[codeOf(error) ?? ""] ?? messageOf(error)}.`);
}
