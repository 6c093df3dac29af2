/** Stands for the job's `ByteSource`, which stays on the main thread. */
export interface SourceInfo {
  name: string;
  size: number;
}

export type ToWorker =
  | { kind: "start"; job: string; source: SourceInfo | null; args: unknown[] }
  | { kind: "next" }
  | { kind: "end" }
  /** Null when the read failed: the main thread keeps the reason. */
  | { kind: "range"; id: number; bytes: Uint8Array | null };

/** `spent` asks that the worker be given no other job. */
export type Step = { spent: boolean } & (
  | { kind: "value"; value: unknown }
  | { kind: "done" }
  | { kind: "error"; message: string; blame: "file" | "machine" }
);

export type FromWorker = Step | { kind: "read"; id: number; start: number; end: number };

/** The buffers to move with a message rather than copy: those of the arrays in it that fill most of theirs. */
export function buffersIn(value: unknown, found = new Set<ArrayBuffer>()): ArrayBuffer[] {
  if (ArrayBuffer.isView(value)) {
    const { buffer, byteLength } = value;
    if (buffer instanceof ArrayBuffer && byteLength > Math.max(SMALL_BYTES, buffer.byteLength / 2)) found.add(buffer);
  } else if (typeof value === "object" && value !== null) {
    for (const item of Object.values(value)) if (typeof item === "object") buffersIn(item, found);
  }
  return [...found];
}

const SMALL_BYTES = 2 ** 16;
