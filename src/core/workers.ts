import { type BirpcReturn, createBirpc } from "birpc";

type Remote<Functions extends object> = BirpcReturn<Functions, object>;

/** Returns the URL of the worker at `path` under `src/`. `scripts/build` makes each `*.worker.ts` an entry point. */
export function workerUrl(path: `${string}.worker.ts`): string {
  // In the executable this module is bundled at several depths, so the path is resolved from the main entry point.
  return Bun.isStandaloneExecutable ? Bun.main.replace(/[^/]*$/, path) : new URL(`../${path}`, import.meta.url).href;
}

/** Connects two threads, so that each can call the other's functions. Buffers are moved, not copied. */
export function connect<Theirs extends object>(port: Worker, ours: object): Remote<Theirs> {
  return createBirpc<Theirs, object>(ours, {
    post: (message) => port.postMessage(message, buffersIn(message)),
    on: (receive) => port.addEventListener("message", ({ data }) => receive(data)),
    timeout: -1,
  });
}

/** The main thread's handle on a worker. If the worker dies, every call rejects, and `death` gives the cause. */
export class WorkerHandle<Theirs extends object> {
  readonly remote: Remote<Theirs>;
  death: string | null = null;

  constructor(
    private readonly worker: Worker,
    ours: object,
  ) {
    this.remote = connect(worker, ours);
    worker.addEventListener("error", ({ message }) => this.kill(`died (${message.trim().split("\n")[0]})`));
    worker.addEventListener("close", () => this.kill("died"));
  }

  kill(cause: string): void {
    this.death ??= cause;
    this.remote.$close();
    this.worker.terminate();
  }
}

/**
 * Returns the buffers to move with a message: those of arrays that fill more than half of their buffer. Small buffers
 * move too, so that a sender that still uses one fails in a small test, and not first on a whole night.
 */
export function buffersIn(value: unknown, found = new Set<ArrayBuffer>()): ArrayBuffer[] {
  if (ArrayBuffer.isView(value)) {
    const { buffer, byteLength } = value;
    if (buffer instanceof ArrayBuffer && byteLength > buffer.byteLength / 2) found.add(buffer);
  } else if (typeof value === "object" && value !== null) {
    for (const item of Object.values(value)) if (typeof item === "object") buffersIn(item, found);
  }
  return [...found];
}
