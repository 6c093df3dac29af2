import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import {
  CopyObjectCommand,
  DeleteObjectsCommand,
  GetObjectCommand,
  type GetObjectCommandOutput,
  HeadObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  type S3Client,
} from "@aws-sdk/client-s3";
import { type Clock, retry, unlessAborted } from "../core/clock.ts";
import { Failure, ServiceError } from "../core/errors.ts";
import { failureOf, httpStatusOf, isMissing, isTransient, type S3Action, TransientError } from "./s3-client.ts";
import { byKey, ChangedError, type Condition, ConflictError, type Entry, type Store } from "./store.ts";

const MOST_KEYS_PER_DELETE = 1000;
/** S3 sends nothing while it copies, so a copy's timeout is extended as if this many bytes were being sent. */
const COPY_ALLOWANCE_BYTES = 30e6;

interface S3Options {
  kmsKeyId?: string | null;
  attempts: number;
  timeoutSeconds: number;
  clock: Clock;
  /** Aborts the requests in flight, and every later one. */
  signal?: AbortSignal;
}

interface Attempt {
  /** The first attempt has the number 1. */
  number: number;
  abortSignal: AbortSignal;
  /** Restarts the timeout, with one more second for each megabyte that is about to be transferred. */
  extend(bytes?: number): void;
}

export function parseS3Url(url: string): { bucket: string; prefix: string } {
  const [bucket = "", ...path] = url.slice("s3://".length).replace(/\/+$/, "").split("/");
  return { bucket, prefix: path.map((folder) => `${folder}/`).join("") };
}

export class S3Store implements Store {
  readonly url: string;
  private readonly bucket: string;
  private readonly prefix: string;
  /**
   * True after a request has used up its attempts. Later requests get one attempt each, so an outage costs little time.
   */
  private down = false;
  private readonly encryption: { ServerSideEncryption?: "aws:kms"; SSEKMSKeyId?: string };

  constructor(
    url: string,
    private readonly client: S3Client,
    private readonly options: S3Options,
  ) {
    this.url = url.replace(/\/+$/, "");
    ({ bucket: this.bucket, prefix: this.prefix } = parseS3Url(url));

    this.encryption = options.kmsKeyId ? { ServerSideEncryption: "aws:kms", SSEKMSKeyId: options.kmsKeyId } : {};
  }

  async list(folder: string): Promise<Entry[]> {
    const entries: Entry[] = [];
    let token: string | undefined;
    do {
      const query = { Bucket: this.bucket, Prefix: this.prefix + folder, ContinuationToken: token };
      const page = await this.call("s3:ListBucket", folder, async (attempt) => {
        const reply = await this.client.send(new ListObjectsV2Command(query), attempt);
        // Retry a reply that is no listing, because the SDK parses a proxy's page or an empty body as an empty listing.
        if (reply.IsTruncated === undefined) throw new TransientError("the reply was no listing");
        return reply;
      });
      for (const { Key = "", Size, ETag, LastModified } of page.Contents ?? []) {
        if (!Key.endsWith("/")) entries.push(toEntry(Key.slice(this.prefix.length), Size, ETag, LastModified));
      }
      token = page.IsTruncated ? page.NextContinuationToken : undefined;
    } while (token);
    return entries.sort(byKey);
  }

  stat(key: string): Promise<Entry | null> {
    return this.call("s3:GetObject", key, async (attempt) => {
      const head = await unlessMissing(this.client.send(new HeadObjectCommand(this.locate(key)), attempt));
      return head && toEntry(key, head.ContentLength, head.ETag, head.LastModified);
    });
  }

  get(key: string): Promise<{ bytes: Uint8Array; etag: string } | null> {
    return this.call("s3:GetObject", key, async (attempt) => {
      const reply = await unlessMissing(this.client.send(new GetObjectCommand(this.locate(key)), attempt));
      return reply && { bytes: await readBody(reply, reply.ContentLength, attempt), etag: unquote(reply.ETag) };
    });
  }

  async read(entry: Entry, start: number, end: number): Promise<Uint8Array> {
    if (start === end) return new Uint8Array();
    const query = { ...this.locate(entry.key), Range: `bytes=${start}-${end - 1}`, IfMatch: `"${entry.etag}"` };
    return this.call("s3:GetObject", entry.key, async (attempt) => {
      const reply = await this.client.send(new GetObjectCommand(query), attempt).catch((error) => {
        throw isRefused(error) || httpStatusOf(error) === 416 ? new ChangedError(this.urlOf(entry.key)) : error;
      });
      return readBody(reply, end - start, attempt);
    });
  }

  put(key: string, bytes: Uint8Array | string, condition?: Condition): Promise<string> {
    const Body = typeof bytes === "string" ? Buffer.from(bytes) : bytes;
    const guard = condition && ("ifMatch" in condition ? { IfMatch: `"${condition.ifMatch}"` } : { IfNoneMatch: "*" });
    const input = { ...this.locate(key), ...this.encryption, ...guard, Body, ContentType: contentTypeOf(key) };
    return this.call("s3:PutObject", key, async (attempt) => {
      attempt.extend(Body.length);
      try {
        return unquote((await this.client.send(new PutObjectCommand(input), attempt)).ETag);
      } catch (error) {
        if (!condition || !isRefused(error)) throw error;
        // An earlier attempt may have succeeded despite its error. It did if the object now holds exactly our bytes.
        const found = attempt.number > 1 ? await this.get(key) : null;
        if (found && Buffer.compare(found.bytes, Body) === 0) return found.etag;
        throw new ConflictError(this.urlOf(key));
      }
    });
  }

  async upload(key: string, path: string): Promise<void> {
    const input = { ...this.locate(key), ...this.encryption, ContentLength: (await stat(path)).size };
    await this.call("s3:PutObject", key, (attempt) => {
      attempt.extend(input.ContentLength);
      return this.client.send(new PutObjectCommand({ ...input, Body: createReadStream(path) }), attempt);
    });
  }

  copy(from: string, to: string): Promise<boolean> {
    const CopySource = `${this.bucket}/${this.prefix}${from}`.split("/").map(encodeURIComponent).join("/");
    const input = { ...this.locate(to), ...this.encryption, CopySource };
    return this.call("s3:PutObject", to, async (attempt) => {
      attempt.extend(COPY_ALLOWANCE_BYTES);
      const reply = await unlessMissing(this.client.send(new CopyObjectCommand(input), attempt));
      if (reply && !reply.CopyObjectResult?.ETag) throw new TransientError("the reply did not confirm the copy");
      return reply !== null;
    });
  }

  async delete(keys: readonly string[]): Promise<void> {
    for (let at = 0; at < keys.length; at += MOST_KEYS_PER_DELETE) {
      const Objects = keys.slice(at, at + MOST_KEYS_PER_DELETE).map((key) => ({ Key: this.prefix + key }));
      const input = { Bucket: this.bucket, Delete: { Objects, Quiet: true } };
      await this.call("s3:DeleteObject", keys[at]!, async (attempt) => {
        const { Errors = [] } = await this.client.send(new DeleteObjectsCommand(input), attempt);
        const failed = Errors.find((error) => error.Code !== "NoSuchKey");
        if (failed?.Code === "AccessDenied") {
          throw new ServiceError(
            `s3:DeleteObject on s3://${this.bucket}/${failed.Key} was denied. Allow it in the policy.`,
          );
        }
        if (failed) throw new TransientError(`${failed.Key} was not deleted (${failed.Code})`);
      });
    }
  }

  /** Gives a request its timeout, its retries and an error that a person can act on. */
  private async call<T>(action: S3Action, key: string, request: (attempt: Attempt) => Promise<T>): Promise<T> {
    const policy = {
      ...this.options,
      attempts: this.down ? 1 : this.options.attempts,
      isTransient: (error: unknown) => !(error instanceof Failure) && isTransient(error),
    };
    try {
      const result = await retry(policy, (number) => this.timed(number, request));
      this.down = false;
      return result;
    } catch (error) {
      this.down = policy.isTransient(error);
      throw error instanceof Failure ? error : failureOf(action, this.urlOf(key), error);
    }
  }

  private async timed<T>(number: number, request: (attempt: Attempt) => Promise<T>): Promise<T> {
    const { timeoutSeconds, signal } = this.options;
    const timeout = new AbortController();
    const abortSignal = signal ? AbortSignal.any([signal, timeout.signal]) : timeout.signal;
    let timer: Timer | undefined;
    const extend = (bytes = 0): void => {
      clearTimeout(timer);
      const expire = (): void => timeout.abort(new TransientError(`no answer for ${timeoutSeconds} s`));
      timer = setTimeout(expire, timeoutSeconds * 1000 + bytes / 1000);
    };
    extend();
    try {
      return await unlessAborted(request({ number, abortSignal, extend }), abortSignal);
    } finally {
      clearTimeout(timer);
    }
  }

  private locate(key: string): { Bucket: string; Key: string } {
    return { Bucket: this.bucket, Key: this.prefix + key };
  }

  private urlOf(key: string): string {
    return `${this.url}/${key}`;
  }
}

function toEntry(key: string, size = 0, etag?: string, modified = new Date(0)): Entry {
  return { key, size, etag: unquote(etag), modified: Math.floor(modified.getTime() / 1000) * 1000 };
}

function unquote(etag: string | undefined): string {
  if (!etag) throw new TransientError("the reply had no ETag");
  return etag.replaceAll('"', "");
}

function contentTypeOf(key: string): string | undefined {
  return key.endsWith(".log") ? "text/plain;charset=utf-8" : Bun.file(key).type;
}

/** Whether S3 refused a conditional request because its condition did not hold. */
function isRefused(error: unknown): boolean {
  return httpStatusOf(error) === 412 || isMissing(error);
}

function unlessMissing<T>(request: Promise<T>): Promise<T | null> {
  return request.catch((error) => {
    if (isMissing(error)) return null;
    throw error;
  });
}

async function readBody(
  reply: GetObjectCommandOutput,
  size: number | undefined,
  attempt: Attempt,
): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of reply.Body as AsyncIterable<Uint8Array>) {
    chunks.push(chunk);
    attempt.extend();
  }
  const bytes = new Uint8Array(Bun.concatArrayBuffers(chunks));
  if (size !== undefined && bytes.length !== size)
    throw new TransientError(`the body had ${bytes.length} of ${size} bytes`);
  return bytes;
}
